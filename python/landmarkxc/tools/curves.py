"""The numbers behind the report's plots."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from landmarkxc._util.sparse import Array
from landmarkxc.evaluation.results import LabelResult

_BINS = 10
_BAND_STARTS = (0, 1, 3, 10, 30, 100, 300, 1000)


class Calibration(NamedTuple):
    """Tags in equal bins of probability. Empty bins are left out."""

    stated: Array
    observed: Array
    tags: Array
    error: float
    """Expected calibration error: the gap between the two, weighted by tags."""


class Thresholds(NamedTuple):
    """Precision and recall of the tags that score at least each threshold."""

    threshold: Array
    precision: Array
    recall: Array


class Band(NamedTuple):
    """The labels that had a similar number of training rows, pooled."""

    training_rows: str
    labels: int
    support: int
    precision: float | None
    recall: float | None


def calibration(probabilities: Array, correct: Array) -> Calibration:
    """Both arguments have one entry for each tag given."""
    bins = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    tags = np.bincount(bins)
    stated, observed = (np.bincount(bins, values)[tags > 0] for values in (probabilities, correct))
    tags = tags[tags > 0]
    error = float(np.abs(stated - observed).sum() / max(len(bins), 1))
    return Calibration(stated / tags, observed / tags, tags, error)


def thresholds(scores: Array, correct: Array, n_true: int, n_points: int = 200) -> Thresholds:
    """`scores` and `correct` have one entry for each tag given; `n_true` counts true labels."""
    order = np.argsort(-scores, kind="stable")
    falling, found = scores[order], np.cumsum(correct[order])
    cuts = np.linspace(falling[-1], falling[0], n_points) if len(scores) else falling
    kept = np.searchsorted(-falling, -cuts, side="right").clip(min=1)
    return Thresholds(cuts, found[kept - 1] / kept, found[kept - 1] / max(n_true, 1))


def frequency_bands(results: Sequence[LabelResult]) -> list[Band]:
    """Pool the labels that are true or predicted somewhere, from rare to frequent."""
    bands = []
    for low, high in zip(_BAND_STARTS, [*_BAND_STARTS[1:], np.inf], strict=True):
        inside = [r for r in results if low <= r.training_rows < high and r.f1 is not None]
        if not inside:
            continue
        correct = sum(r.correct for r in inside)
        support, predicted = sum(r.support for r in inside), sum(r.predicted for r in inside)
        span = f"{low:,}+" if high == np.inf else f"{low}–{high - 1}" if low else "0"
        precision = correct / predicted if predicted else None
        recall = correct / support if support else None
        bands.append(Band(span, len(inside), support, precision, recall))
    return bands
