"""Chooses the landmarks: labels that are tied to many others, not to each other, and learnable."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np

from landmarkxc import _core
from landmarkxc.errors import SettingError
from landmarkxc.sparse import Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SHRINK = 100.0


def require_non_negative(**settings: object) -> None:
    """Refuse any setting that is not a finite number of at least 0."""
    for name, value in settings.items():
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise SettingError(f"{name} must be a finite number of at least 0, not {value!r}")


def select_landmarks(
    Y: csr_array,
    k: int,
    label_scores: Array | None = None,
    *,
    diversity: float = 1.0,
    score_weight: float = 1.0,
    graph_weight: float = 1.0,
    n_threads: int = 1,
) -> Array:
    """Return min(k, labels) distinct columns of `Y` in order of selection, as int32."""
    if not isinstance(k, Integral) or k < 0:
        raise SettingError(f"n_landmarks must be an integer of at least 0, not {k!r}")
    require_non_negative(diversity=diversity, score_weight=score_weight, graph_weight=graph_weight)
    n_rows, n_labels = Y.shape
    counts = np.bincount(Y.indices, minlength=n_labels)
    spread = counts * (1 - counts / max(n_rows, 1))
    scales = 1 / np.sqrt(spread + _SHRINK)
    degrees = _core.landmarks.degrees(Y, scales, n_threads)
    per_edge = graph_weight / (degrees.max(initial=0) or 1)
    gains = per_edge * degrees
    if label_scores is not None:
        gains += score_weight * (label_scores / (label_scores.max(initial=0) or 1))
    gains[spread == 0] = -np.inf
    penalty = 2 * (1 + diversity) * per_edge
    return _core.landmarks.lazy_greedy(Y, scales, gains, penalty, min(k, n_labels), n_threads)
