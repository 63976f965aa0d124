"""Chooses the landmarks: labels that are tied to many others, not to each other, and learnable."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from landmarkxc import _core
from landmarkxc._util.checks import require_non_negative
from landmarkxc._util.sparse import Array
from landmarkxc.errors import SettingError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Added to a label's variance times the rows, so that an edge resting on a few rows is weak.
_SHRINK = 1000.0
# As many landmarks as the commonest labels that hold this share of the positives, but no more than
# there are labels with enough rows to be predicted well. More add size and no accuracy.
_COVERED, _LEARNABLE_ROWS = 0.9, 10
_FEWEST, _MOST = 100, 50_000


def select_landmarks(
    Y: csr_array,
    k: int,
    label_scores: Array | None = None,
    *,
    diversity: float = 1.0,
    score_weight: float = 1.0,
    graph_weight: float = 1.0,
    root: bool = True,
    n_threads: int = 1,
) -> Array:
    """Return min(k, labels) distinct columns of `Y` in order of selection, as int32.

    Greedily maximises `graph_weight * (cut - diversity * inside) + score_weight * scores`, where
    `cut` sums the edges from landmarks to other labels and `inside` those between landmarks, in
    both directions. `diversity` is the paper's lambda and `score_weight` its gamma. An edge is a
    positive, shrunken correlation. Each term is scaled to at most 1 for one label. Labels that are
    never or always on come last. With `root`, a label counts with the square root of its score;
    without it, with the score itself, as in the paper's equation 6.
    """
    if not isinstance(k, Integral) or k < 0:
        raise SettingError(f"n_landmarks must be an integer of at least 0, not {k!r}")
    require_non_negative(diversity=diversity, score_weight=score_weight, graph_weight=graph_weight)
    n_rows, n_labels = Y.shape
    counts = np.bincount(Y.indices, minlength=n_labels)
    spread = counts * (1 - counts / max(n_rows, 1))
    scales = 1 / np.sqrt(spread + _SHRINK)
    degrees = _core.landmarks.degrees(Y, scales, n_threads)
    # The unit counts a label's correlation with itself, so a graph of weak edges stays weak.
    per_edge = graph_weight / ((degrees + spread * scales**2).max(initial=0) or 1)
    gains = per_edge * degrees
    if label_scores is not None:
        shares = label_scores / (label_scores.max(initial=0) or 1)
        # The root keeps a few very frequent labels from flattening all other scores.
        gains += score_weight * (np.sqrt(shares) if root else shares)
    gains[spread == 0] = -np.inf
    # An edge to a landmark leaves the cut, is not won for it, and counts twice inside.
    penalty = 2 * (1 + diversity) * per_edge
    return _core.landmarks.lazy_greedy(Y, scales, gains, penalty, min(k, n_labels), n_threads)


def suitable_count(counts: Array) -> int:
    """Return how many landmarks the second stage should have, given each label's rows."""
    falling = np.sort(counts)[::-1]
    covering = int(np.searchsorted(np.cumsum(falling), _COVERED * falling.sum())) + 1
    learnable = max(int(np.count_nonzero(counts >= _LEARNABLE_ROWS)), _FEWEST)
    return min(covering, learnable, _MOST)
