"""Chooses a regressor's settings by the precision of leave-one-out scores, in closed form."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from landmarkxc._util.linalg import Cholesky, Pool, dense, spans, times
from landmarkxc._util.sampling import sample_rows
from landmarkxc._util.sparse import Array, transposed
from landmarkxc.contracts import Context
from landmarkxc.metrics import PLACE_WORTH
from landmarkxc.regress.solvers import LABEL_BLOCK, Design, KernelSystem

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Merit: TypeAlias = tuple[float, float]
"""Larger is better: precision, then minus the squared error, which decides for a lone label."""

_MOST_LABELS = 2048
_MOST_SCORES = 2**21
_FARTHEST_STEP = 10
_SMALL_GAINS = np.array([0.001, 0.05])  # as shares of the precision and of the squared error


def commonest(Y: csr_array) -> csr_array:
    """Bound a search to the commonest labels, which decide precision."""
    if Y.shape[1] <= _MOST_LABELS:
        return Y
    counts = np.bincount(Y.indices, minlength=Y.shape[1])
    return Y[:, np.sort(np.argsort(-counts, kind="stable")[:_MOST_LABELS])]


def sample(X: csr_array, Y: csr_array, most: int, context: Context) -> tuple[Design, csr_array]:
    """Bound a search to `most` rows and to the commonest labels."""
    weight = context.sample_weight
    if X.shape[0] > most:
        rows = sample_rows(X.shape[0], most, context.seed)
        X, Y, weight = X[rows], Y[rows], None if weight is None else weight[rows]
    return Design(X, weight), commonest(Y)


def merit(scores: Array, truth: Array, weight: Array) -> Merit:
    """Rate dense scores, rows x labels, and overwrite them."""
    errors = scores - truth
    squared_error = weight @ np.einsum("ij,ij->i", errors, errors)
    return float(weight @ precisions(scores, truth)), -float(squared_error)


def precisions(scores: Array, truth: Array) -> Array:
    """Return each row's mean of P@1, P@3 and P@5, and overwrite the scores."""
    rows, result = np.arange(len(scores)), np.zeros(len(scores))
    for worth in PLACE_WORTH[: scores.shape[1]]:
        best = scores.argmax(axis=1)
        result += worth * truth[rows, best]
        scores[rows, best] = -np.inf
    return result


def climb(rate: Callable[[int], Merit]) -> int:
    """Walk from step 0 until the merit falls or levels off, and return the best step.

    A small gain alone is no reason to stop, as the foot of a hill is flat too.
    """
    best, best_merit = 0, rate(0)
    for way in (1, -1):
        last_gains = np.zeros(2)
        while abs(best) < _FARTHEST_STEP and (next_merit := rate(best + way)) > best_merit:
            gains = np.subtract(next_merit, best_merit)
            best, best_merit = best + way, next_merit
            if (gains < _SMALL_GAINS * np.abs(best_merit)).all() and 0 < gains[1] < last_gains[1]:
                break
            last_gains = gains
        if best:
            break
    return best


class PrimalLeaveOneOut:
    """Ridge's scores for a sample of the rows, each as if the fit had not seen it."""

    def __init__(self, design: Design, Y: csr_array, seed: int, pool: Pool) -> None:
        self._design, self._pool = design, pool
        self._covariances: dict[np.dtype[np.floating], Array] = {}
        labels = transposed(Y)
        moments = pool.map(
            lambda block: design.moments(labels[block], np.dtype(np.float32)),
            spans(Y.shape[1], LABEL_BLOCK),
        )
        self._moments = np.concatenate(moments).T
        self._label_means = design.label_means(labels).astype(np.float32)
        rows = sample_rows(design.n_rows, max(2048, _MOST_SCORES // max(Y.shape[1], 256)), seed)
        self._X = design.X[rows]
        self._centred = dense(self._X) - design.mean.astype(np.float32)
        self.truth: Array = Y[rows].toarray()
        self.weight: Array = design.weight[rows]

    def scores(self, penalty: float, dtype: np.dtype[np.floating]) -> Array:
        """Return rows x labels."""
        design, pool = self._design, self._pool
        if dtype not in self._covariances:
            self._covariances[dtype] = design.covariance(dtype, pool)
        inverse = Cholesky(self._covariances[dtype].copy(), penalty, pool).inverse()
        mean = design.mean.astype(dtype)
        solved = times(self._X, inverse)
        solved -= mean @ inverse
        leverage = np.einsum("ij,ij->i", solved, self._centred) + 1 / design.total
        leverage = np.minimum(self.weight * leverage, 1 - 1e-6)[:, None]
        result = np.empty_like(self.truth)

        def fill(block: slice) -> None:
            weights = inverse @ self._moments[:, block]
            fitted = times(self._X, weights)
            fitted += self._label_means[block] - mean @ weights
            fitted -= leverage * self.truth[:, block]
            np.divide(fitted, 1 - leverage, out=result[:, block])

        pool.map(fill, spans(result.shape[1]))
        return result


class DualLeaveOneOut:
    """A kernel regression's scores for every row, each as if the fit had not seen it."""

    def __init__(self, design: Design, Y: csr_array, pool: Pool) -> None:
        self._pool = pool
        self._labels = transposed(Y)
        self.truth: Array = Y.toarray()
        self.weight = design.weight

    def scores(self, kernel: Array, penalty: float) -> Array:
        """Return rows x labels, and overwrite `kernel`."""
        system = KernelSystem(kernel, penalty, self.weight, self._pool, invert=True)
        pivots = system.pivots()
        result = self.truth.copy()

        def fill(block: slice) -> None:
            result[:, block] -= (system.solve(self._labels[block])[0] / pivots).T

        self._pool.map(fill, spans(result.shape[1], LABEL_BLOCK))
        return result
