"""Pools the tags of a long text's passages into scores for the whole text."""

import numpy as np

from landmarkxc._util.sparse import Array, Csr
from landmarkxc.model.linear import TopK

TAGS_OF_A_PASSAGE = 10
_SUREST = 0.99  # so that no one passage decides alone


def pooled(top: TopK, offsets: Array, n_labels: int) -> Csr:
    """Return texts x labels of log-odds, given each passage's best labels and their probabilities.

    A label is right for a text unless every passage misses it. A passage counts as one over the
    root of its place, and each doubling of the text as one more independent passage: a long text
    has a few subjects, and repeats them.
    """
    counts = np.diff(offsets)
    owners = np.arange(len(counts)).repeat(counts)
    weights = 1 / np.sqrt(1 + np.arange(len(owners)) - offsets[owners])
    weights *= ((1 + np.log2(counts)) / np.bincount(owners, weights))[owners]
    given = top.indices >= 0
    keys = (owners[:, None] * n_labels + top.indices)[given]
    surprises = (-np.log1p(-_SUREST * top.scores.astype(float)) * weights[:, None])[given]
    keys, places = np.unique(keys, return_inverse=True)
    totals = np.bincount(places, surprises).clip(min=1e-12)
    log_odds = totals + np.log(-np.expm1(-totals))
    indptr = np.searchsorted(keys, np.arange(len(counts) + 1) * n_labels)
    labels = (keys % n_labels).astype(np.int32)
    return Csr(log_odds.astype(np.float32), labels, indptr, (len(counts), n_labels))
