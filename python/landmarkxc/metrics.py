"""Ranking metrics of extreme classification, as fractions.

`Y_true` is an indicator matrix (sparse, an array or a data frame) or one list of column numbers
for each row. It may have more columns than the model: such labels are misses. `top_indices` holds
each row's predicted columns, best first, with -1 for no prediction.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from numbers import Integral
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError, SettingError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CUTOFFS = (1, 3, 5)
"""The k that "mean P@k" and "mean PSP@k" are taken over."""
PLACE_WORTH = tuple(sum(1 / k for k in CUTOFFS if place < k) / len(CUTOFFS) for place in range(5))
"""What a hit at each place adds to mean P@k."""

PROPENSITY_A, PROPENSITY_B = 0.55, 1.5
"""Jain, Prabhu and Varma's constants, for data that has none of its own."""

_ID_BITS = 31


class PerLabel(NamedTuple):
    """One entry for each label. A ratio with nothing to divide by is 0."""

    support: Array
    predicted: Array
    correct: Array
    precision: Array
    recall: Array
    f1: Array


def inverse_propensity(
    label_counts: Any, n_rows: int, A: float = PROPENSITY_A, B: float = PROPENSITY_B
) -> Array:
    """Return each label's weight, 1 + C (count + B)^-A with C = (ln n_rows - 1)(B + 1)^A."""
    if not (0 <= A < math.inf and 0 < B < math.inf):
        raise SettingError(f"propensities need A >= 0 and B > 0, not A={A!r} and B={B!r}")
    counts = np.asarray(label_counts, dtype=np.float64)
    if counts.ndim != 1 or not (counts >= 0).all():
        raise DataError("label_counts must hold one non-negative number for each label")
    # Under three rows the formula's C is negative, and would favour frequent labels.
    scale = math.log(max(n_rows, math.e)) - 1
    return 1 + scale * ((B + 1) / (counts + B)) ** A


def hits(Y_true: Any, top_indices: Any) -> Array:
    """Return which predictions are true, rows x k. Only the first of a repeated one is."""
    return _core.hits(*_paired(Y_true, top_indices))


def best_weights(Y_true: Any, weights: Any, k: int) -> Array:
    """Return each row's `k` largest true-label weights, falling, padded with 0: rows x k."""
    truth = _indicator(Y_true, "Y_true")
    weights = np.asarray(weights, dtype=np.float64)
    if truth.nnz and truth.indices.max() >= len(weights):
        raise DataError(f"label {truth.indices.max()} has no weight; there are {len(weights)}")
    values = weights[truth.indices]
    rows = np.repeat(np.arange(truth.shape[0]), np.diff(truth.indptr))
    values = values[np.lexsort((-values, rows))]
    ranks = np.arange(truth.nnz) - truth.indptr[rows]
    kept = ranks < k
    best = np.zeros((truth.shape[0], k))
    best[rows[kept], ranks[kept]] = values[kept]
    return best


def per_label(Y_true: Any, top_indices: Any, k: int | None = None) -> PerLabel:
    """Count and rate each label's predictions among the first `k` places (None: all of them)."""
    truth, top = _paired(Y_true, top_indices)
    top = top[:, :k]
    cutoff = max(top.shape[1], 1)
    tally = Tally(cutoff, max(truth.shape[1], int(top.max(initial=-1)) + 1), None)
    tally.add(truth, top)
    return tally.per_label(cutoff)


def evaluate(
    Y_true: Any,
    top_indices: Any,
    k: int | Iterable[int] = CUTOFFS,
    Y_train: Any = None,
    *,
    label_counts: Any = None,
    n_rows: int | None = None,
    A: float = PROPENSITY_A,
    B: float = PROPENSITY_B,
) -> dict[str, float]:
    """Return `{"P@1": 0.65, ...}` for each cut-off in `k`.

    - `P`, `R` and `nDCG` are means over all rows; a row without true labels scores 0. `P` divides
      by the cut-off, however few places are filled.
    - `F1` is the mean over rows of each row's F1 between its predictions and its true labels.
    - `PSP` and `PSnDCG` weight hits by inverse propensity and divide by the best reachable total.
      They need `Y_train`, or its `label_counts` and `n_rows`.
    - `coverage` is the share of the labels in `Y_true` that are rightly predicted at least once.
    - `micro-F1` pools all predictions. `macro-F1` is the mean over labels that are true or
      predicted somewhere.
    """
    truth, top = _paired(Y_true, top_indices)
    cutoffs = _checked_cutoffs(k)
    counts, n_rows = _training_counts(Y_train, label_counts, n_rows)
    truth, top, labels = _renumbered(truth, top[:, : max(cutoffs)])
    weights = None
    if counts is not None:
        seen = np.pad(counts, (0, 1))[np.minimum(labels, len(counts))]
        weights = inverse_propensity(seen, n_rows, A, B)
    tally = Tally(cutoffs, len(labels), weights)
    tally.add(truth, top)
    return tally.values()


class Tally:
    """The sums behind `evaluate`, over bands of rows. `weights` are inverse propensities."""

    def __init__(self, k: int | Iterable[int], n_labels: int, weights: Array | None) -> None:
        self._cutoffs, self._weights, self._n_rows = _checked_cutoffs(k), weights, 0
        self._sums = {cutoff: defaultdict[str, float](float) for cutoff in self._cutoffs}
        self._labels = {cutoff: np.zeros((3, n_labels), np.int64) for cutoff in self._cutoffs}

    def add(self, truth: csr_array, top: Array) -> None:
        """Count some rows."""
        found, n_true = hits(truth, top), np.diff(truth.indptr)
        depth = min(max(self._cutoffs), int(n_true.max(initial=0)))
        discounts = 1 / np.log2(np.arange(max(top.shape[1], depth)) + 2)
        ideal_dcg = np.concatenate([[1.0], np.cumsum(discounts)])  # an empty row divides 0 by 1

        def ndcg(gains: Array, cutoff: int) -> float:
            gains = gains[:, :cutoff]
            dcg = (gains * discounts[: gains.shape[1]]).sum(axis=1)
            return float((dcg / ideal_dcg[np.minimum(n_true, min(cutoff, depth))]).sum())

        if self._weights is not None:
            gains = found * np.pad(self._weights, (0, 1))[top]
            best = best_weights(truth, self._weights, depth)
        self._n_rows += len(top)
        for cutoff, sums in self._sums.items():
            n_hits, given = found[:, :cutoff].sum(axis=1), _first_mentions(top[:, :cutoff])
            n_given = (given >= 0).sum(axis=1)
            sums["P"] += n_hits.sum() / cutoff
            sums["R"] += (n_hits / np.maximum(n_true, 1)).sum()
            sums["F1"] += (2 * n_hits / np.maximum(n_true + n_given, 1)).sum()
            sums["nDCG"] += ndcg(found, cutoff)
            if self._weights is not None:
                sums["gain"] += gains[:, :cutoff].sum()
                sums["best gain"] += best[:, :cutoff].sum()
                sums["gain DCG"] += ndcg(gains, cutoff)
                sums["best DCG"] += ndcg(best, cutoff)
            counted = truth.indices, given[given >= 0], top[:, :cutoff][found[:, :cutoff]]
            for total, labels in zip(self._labels[cutoff], counted, strict=True):
                total += np.bincount(labels, minlength=len(total))

    def per_label(self, cutoff: int) -> PerLabel:
        """Count and rate each label's predictions within one of the cut-offs."""
        support, predicted, correct = self._labels[cutoff]
        return PerLabel(
            support,
            predicted,
            correct,
            precision=correct / np.maximum(predicted, 1),
            recall=correct / np.maximum(support, 1),
            f1=2 * correct / np.maximum(predicted + support, 1),
        )

    def values(self) -> dict[str, float]:
        """Return the metrics of the rows so far."""
        if not self._n_rows:
            raise DataError("there are no rows to evaluate")
        by_metric: dict[str, dict[str, float]] = {}
        for cutoff, sums in self._sums.items():
            values = {name: sums[name] / self._n_rows for name in ("P", "R", "F1", "nDCG")}
            if self._weights is not None:
                values["PSP"] = _ratio(sums["gain"], sums["best gain"])
                values["PSnDCG"] = _ratio(sums["gain DCG"], sums["best DCG"])
            each = self.per_label(cutoff)
            involved = each.support + each.predicted
            values["coverage"] = _ratio(*map(np.count_nonzero, (each.correct, each.support)))
            values["micro-F1"] = _ratio(2 * each.correct.sum(), involved.sum())
            values["macro-F1"] = _ratio(each.f1.sum(), np.count_nonzero(involved))
            for name, value in values.items():
                by_metric.setdefault(name, {})[f"{name}@{cutoff}"] = float(value)
        return {key: value for group in by_metric.values() for key, value in group.items()}


def _checked_cutoffs(k: int | Iterable[int]) -> list[int]:
    cutoffs = list(k) if isinstance(k, Iterable) else [k]
    if not cutoffs or not all(isinstance(c, Integral) and c >= 1 for c in cutoffs):
        raise SettingError(f"k must be one or more positive integers, not {k!r}")
    return cutoffs


def _first_mentions(top: Array) -> Array:
    """Sort each row, and put -1 in place of a label's repeats."""
    ordered = np.sort(top, axis=1)
    return np.where(np.diff(ordered, axis=1, prepend=-1) > 0, ordered, -1)


def mean_over_k(values: Mapping[str, float], name: str = "P") -> float:
    """Return the mean of one of `evaluate`'s metrics over the cut-offs that it was measured at."""
    return fmean(value for key, value in values.items() if key.startswith(f"{name}@"))


def _ratio(count: Any, whole: Any) -> float:
    return float(count / whole) if whole else 0.0


def _training_counts(Y_train: Any, counts: Any, n_rows: int | None) -> tuple[Array | None, int]:
    if Y_train is not None:
        if counts is not None:
            raise SettingError("give Y_train or label_counts, not both")
        train = _indicator(Y_train, "Y_train")
        return np.bincount(train.indices), train.shape[0]
    if (counts is None) != (n_rows is None):
        raise SettingError("label_counts and n_rows go together: give both, or Y_train")
    return None if counts is None else np.asarray(counts), n_rows or 0


def _renumbered(truth: csr_array, top: Array) -> tuple[csr_array, Array, Array]:
    """Number the labels in use from 0, so that memory does not follow the largest id."""
    labels, ids = np.unique(np.concatenate([[-1], truth.indices, top.ravel()]), return_inverse=True)
    true_ids, top_ids = np.split(ids[1:] - 1, [truth.nnz])
    narrow = Csr(truth.data, true_ids, truth.indptr, (len(top), len(labels) - 1))
    return narrow.to_scipy(), top_ids.reshape(top.shape), labels[1:]


def _paired(Y_true: Any, top_indices: Any) -> tuple[csr_array, Array]:
    truth = _indicator(Y_true, "Y_true")
    try:
        top = np.asarray(top_indices)
    except ValueError as error:
        raise DataError("the rows of top_indices differ in length; pad them with -1") from error
    if top.ndim != 2:
        raise DataError(f"top_indices must be rows x k, not of shape {top.shape}")
    if len(top) != truth.shape[0]:
        raise DataError(f"Y_true has {truth.shape[0]} rows but top_indices has {len(top)}")
    return truth, _ids(top, "top_indices", lowest=-1)


def _ids(values: Array, name: str, lowest: int) -> Array:
    if values.size and values.dtype.kind not in "iu":
        raise DataError(f"{name} must hold column numbers, not values of type {values.dtype}")
    if values.size and not lowest <= values.min() <= values.max() < 2**_ID_BITS:
        raise DataError(f"{name} must hold numbers from {lowest} to {2**_ID_BITS - 1}")
    return values.astype(np.int64, copy=False)


def _indicator(Y: Any, name: str) -> csr_array:
    """Return CSR whose stored entries are the true labels, sorted and distinct."""
    from scipy.sparse import csr_array, issparse

    if isinstance(Y, Csr):
        Y = Y.to_scipy()
    if issparse(Y) or getattr(Y, "ndim", None) == 2:
        try:
            matrix = csr_array(Y if issparse(Y) else np.asarray(Y, dtype=np.float32))
            matrix.check_format()
        except (TypeError, ValueError) as error:
            raise DataError(f"{name} is not a usable matrix: {error}") from error
        if matrix.ndim != 2 or not ((matrix.data == 1) | (matrix.data == 0)).all():
            raise DataError(f"as a matrix, {name} must be rows x labels and hold only 0 and 1")
    else:
        try:
            rows = [list(row) for row in Y]
            flat = np.array(list(chain.from_iterable(rows)))
        except (TypeError, ValueError) as error:
            raise DataError(f"{name} must be a matrix or lists of column numbers") from error
        ids = _ids(flat, name, lowest=0)
        offsets = np.cumsum([0, *map(len, rows)])
        shape = (len(rows), int(ids.max(initial=-1)) + 1)
        matrix = csr_array((np.ones(len(ids), dtype=bool), ids, offsets), shape=shape)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.astype(bool, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix
