"""Decides whether the later words of long texts should count less than the first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from landmarkxc._util.sparse import Array
from landmarkxc.errors import DataError
from landmarkxc.features.text import RULES, Featuriser

_LONG = 2000  # characters; fading changes a shorter text little
_FEWEST_TEXTS, _MOST_TEXTS = 30, 400
_MOST_CHARACTERS = 8_000_000
_COMMON = 0.3  # terms in a larger share of the sample cost most of the time and tell little
_CLEARLY = 3  # standard errors; fading wrongly left off costs reports a fifth of their accuracy


def should_fade(texts: Sequence[str], Y: Any, n_threads: int) -> bool:
    """Return true unless a sample of the long texts is clearly tagged better without fading.

    Reports and articles name their subject first. Logs and forms may name it anywhere.
    """
    lengths = np.array([len(text) if isinstance(text, str) else 0 for text in texts])
    long = np.flatnonzero((lengths > _LONG) & (np.diff(Y.indptr) > 0))
    if len(long) < max(_FEWEST_TEXTS, len(texts) // 4):
        return True
    count = int(np.clip(_MOST_CHARACTERS // lengths[long].mean(), _FEWEST_TEXTS, _MOST_TEXTS))
    rows = np.random.default_rng(0).permutation(long)[:count]
    sample = [texts[row] for row in rows]
    try:
        even = Featuriser.fit(sample, bigrams=False, n_threads=n_threads, fade=False)
    except DataError:  # The sample has no words.
        return True
    truth = Y[rows]
    truth = truth[:, np.unique(truth.indices)].toarray() > 0
    with_fading, without = (
        _left_out_gain(featuriser.transform(sample, n_threads).to_scipy(), truth)
        for featuriser in (replace(even, rules=RULES), even)
    )
    loss = without - with_fading
    return bool(loss.mean() <= _CLEARLY * loss.std() / np.sqrt(len(loss)))


def _left_out_gain(X: Any, truth: Array) -> Array:
    """Return each row's mean reciprocal rank of its labels, by ridge on the other rows."""
    counts = np.bincount(X.indices, minlength=X.shape[1])
    X = X[:, np.flatnonzero((counts > 1) & (counts <= max(3, _COMMON * X.shape[0])))]
    likeness = (X @ X.T).toarray()
    np.fill_diagonal(likeness, 2)  # a row's own length, and a penalty of 1
    inverse = np.linalg.inv(likeness)
    scores = truth - inverse @ truth / inverse.diagonal()[:, None]
    # A label that only this row has cannot be learnt from the others.
    scores[truth.sum(axis=0) == truth] = -np.inf
    ranks = np.argsort(-scores, axis=1, kind="stable")
    hits = np.take_along_axis(truth, ranks, axis=1)
    gain: Array = hits @ (1 / np.arange(1, truth.shape[1] + 1)) / truth.sum(axis=1)
    return gain
