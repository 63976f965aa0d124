"""Three ways to minimise sum(w * (y - X @ weights - intercept)^2) + penalty * |weights|^2.

Each solver is set up once, then takes blocks of labels (labels x rows) from any thread and
returns their weights (labels x features).
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from landmarkxc._util.linalg import (
    Cholesky,
    Pool,
    add_gram,
    dense,
    float_type,
    spans,
    squared_lengths,
    times,
)
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sparse import Array, Csr, is_dense, transposed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Solver: TypeAlias = Callable[["csr_array"], Array]

LABEL_BLOCK = 128
_BLOCK_ENTRIES = 2**23
_CG_BLOCK = 32  # the width of the core's sparse product; more would only leave threads idle
_CG_TOLERANCE = 1e-4
_CG_STEPS = 1000


def scale_columns(matrix: csr_array, factors: Array) -> csr_array:
    """Multiply each column by its factor."""
    data = matrix.data * factors[matrix.indices]
    return type(matrix)((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def square(order: int, dtype: np.dtype[Any], copies: int, way_out: str) -> Array:
    """Allocate a zero matrix, if there is room for `copies` of it."""
    require_memory(copies * order**2 * dtype.itemsize, f"a solve of order {order:,}", way_out)
    return np.zeros((order, order), dtype)


class Design:
    """Weighted training rows, held densely where most entries are stored. BLAS must be serial."""

    def __init__(self, X: csr_array, sample_weight: Array | None) -> None:
        self.n_rows: int = X.shape[0]
        self.n_features: int = X.shape[1]
        self.is_dense: bool = is_dense(X.nnz, X.shape)
        self.rows = Csr.of(X)
        self.X: Any = dense(X) if self.is_dense else X
        self.is_weighted = sample_weight is not None
        self.weight = np.ones(self.n_rows, np.float32) if sample_weight is None else sample_weight
        self.total = float(self.weight.sum(dtype=np.float64))
        self.lengths = squared_lengths(self.X)
        self.trace = float(self.weight.astype(np.float64) @ self.lengths)
        share = self.weight.astype(np.float64) / self.total
        self.mean: Array = np.zeros(self.n_features)
        for part in spans(self.n_rows, 2**14):  # each is widened to double precision
            self.mean += share[part] @ self.X[part]

    @cached_property
    def columns(self) -> Any:
        """The transpose of `X`."""
        return self.X.T if self.is_dense else transposed(self.X)

    def label_means(self, labels: csr_array) -> Array:
        """Return each label's weighted share of the rows."""
        return np.asarray(labels @ self.weight.astype(np.float64) / self.total)

    def feature_squares(self) -> Array:
        """Return each feature's weighted sum of squares."""
        squares = np.zeros(self.n_features)
        for part in spans(self.n_rows, 2**14):
            squares += self.weight[part] @ self.X[part].astype(np.float64) ** 2
        return squares

    def moments(self, labels: csr_array, dtype: np.dtype[Any]) -> Array:
        """Return the weighted products of labels with centred features, labels x features."""
        weighted = scale_columns(labels, self.weight) if self.is_weighted else labels
        products = times(weighted, self.X) if self.is_dense else (weighted @ self.X).toarray()
        counts = self.total * self.label_means(labels)
        return np.asarray(products - np.outer(counts.astype(dtype), self.mean.astype(dtype)))

    def covariance(self, dtype: np.dtype[Any], pool: Pool) -> Array:
        """Return the weighted Gram matrix of the centred features, in its lower tiles."""
        result = square(self.n_features, dtype, 1, "use the ridge solver 'cg'")
        rows = self.X
        if self.is_weighted:
            roots = np.sqrt(self.weight, dtype=dtype)[:, None]
            rows = rows * roots if self.is_dense else rows.multiply(roots).tocsr()
        add_gram(result, rows, pool)
        mean = (self.mean * self.total**0.5).astype(dtype)
        for strip in spans(self.n_features):
            result[strip, : strip.stop] -= np.outer(mean[strip], mean[: strip.stop])
        return result

    def row_products(self, dtype: np.dtype[Any], pool: Pool, copies: int, way_out: str) -> Array:
        """Return `X @ X.T`, in its lower tiles."""
        result = square(self.n_rows, dtype, copies, way_out)
        add_gram(result, self.columns, pool)
        return result


class KernelSystem:
    """Solves (K + diag(penalty / w)) a + b = y with sum(a) = 0: the intercept is unpenalised.

    It overwrites `kernel`. With `invert`, a label costs one row of the inverse for each positive.
    """

    def __init__(
        self, kernel: Array, penalty: float, weight: Array, pool: Pool, invert: bool
    ) -> None:
        shift = np.minimum(penalty / weight.astype(np.float64), 1e15)  # w may be nearly 0
        self._factor = Cholesky(kernel, shift, pool)
        self._ones = self._factor.solve(np.ones((1, len(kernel))))[0]
        self._to_intercept = self._ones / self._ones.sum()
        self._inverse = self._factor.inverse() if invert else None

    @staticmethod
    def inverse_pays(n_rows: int, n_labels: int) -> bool:
        """Inverting costs as much as solving for a third as many labels as there are rows."""
        return 3 * n_labels > n_rows

    def solve(self, labels: csr_array) -> tuple[Array, Array]:
        """Return a (labels x rows) and b."""
        if self._inverse is None:
            coefficients = self._factor.solve(labels.toarray())
        else:
            coefficients = times(labels, self._inverse)
        intercepts = labels @ self._to_intercept
        coefficients -= np.outer(intercepts, self._ones)
        return coefficients, intercepts

    def pivots(self) -> Array:
        """Return what divides a row's a to give its leave-one-out residual. Needs `invert`."""
        assert self._inverse is not None
        return np.asarray(self._inverse.diagonal() - self._ones * self._to_intercept)


class Primal:
    """One factor of order `n_features`."""

    def __init__(self, design: Design, penalty: float, n_labels: int, pool: Pool) -> None:
        self._design = design
        self._dtype = float_type(design.trace, penalty)
        self._factor = Cholesky(design.covariance(self._dtype, pool), penalty, pool)

    def __call__(self, labels: csr_array) -> Array:
        return self._factor.solve(self._design.moments(labels, self._dtype))


class Dual:
    """One factor of order `n_rows`."""

    def __init__(self, design: Design, penalty: float, n_labels: int, pool: Pool) -> None:
        invert = KernelSystem.inverse_pays(design.n_rows, n_labels)
        dtype = float_type(design.trace, penalty)
        kernel = design.row_products(dtype, pool, 1 + invert, "use the ridge solver 'cg'")
        self._system = KernelSystem(kernel, penalty, design.weight, pool, invert)
        self._columns = design.columns

    def __call__(self, labels: csr_array) -> Array:
        coefficients = self._system.solve(labels)[0]
        # Only large coefficients cancel. For others single precision is exact enough, and faster.
        if np.abs(coefficients).max() < 100:
            coefficients = coefficients.astype(np.float32, copy=False)
        return times(self._columns, coefficients.T).T


class ConjugateGradients:
    """No factor: the labels of a block share each pass over the non-zeros.

    The system's diagonal is the preconditioner. Without it, common words would add steps as rows
    are added.
    """

    def __init__(self, design: Design, penalty: float, n_labels: int, pool: Pool) -> None:
        self._design = design
        self._columns = design.columns
        self._mean = design.mean.astype(np.float32)
        # Dividing through by the mean weight keeps squares within single precision.
        self._unit = design.total / design.n_rows
        self._weight = design.weight[:, None] / self._unit
        self._penalty = penalty / self._unit
        # Centring stops short, or the rounding errors of a constant feature would be magnified.
        diagonal = design.feature_squares() - 0.99 * design.total * design.mean**2 + penalty
        shares = diagonal / diagonal.max(initial=penalty)
        self._preconditioner = 1 / shares.clip(min=1e-5).astype(np.float32)[:, None]
        self._pool = pool

    def _apply(self, weights: Array) -> Array:
        scores = times(self._design.X, weights)
        scores -= self._mean @ weights
        scores *= self._weight
        self._pool.check()
        return np.asarray(times(self._columns, scores) + self._penalty * weights)

    def __call__(self, labels: csr_array) -> Array:
        residual = self._design.moments(labels, np.dtype(np.float32)).T.copy()
        residual /= self._unit
        weights, direction = np.zeros_like(residual), np.zeros_like(residual)
        size = previous = squared_lengths(residual.T)
        # The floor is for a label that is always on, whose residual is only rounding error.
        goal = np.maximum(_CG_TOLERANCE**2 * size, 1e-14 * self._design.trace / self._unit)
        for _ in range(_CG_STEPS):
            self._pool.check()
            if not (unsolved := size > goal).any():
                return weights.T
            descent = self._preconditioner * residual
            slope = np.einsum("ij,ij->j", descent, residual)
            direction *= np.divide(slope, previous, out=np.zeros_like(size), where=unsolved)
            direction += descent
            image = self._apply(direction)
            curvature = np.einsum("ij,ij->j", direction, image)
            step = np.divide(slope, curvature, out=np.zeros_like(size), where=unsolved)
            weights += step * direction
            residual -= step * image
            previous, size = slope, squared_lengths(residual.T)
        message = f"ridge did not converge in {_CG_STEPS} steps; use a larger penalty"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return weights.T


def label_blocks(solver: Solver, design: Design, n_labels: int) -> list[slice]:
    """Cut the labels into blocks that bound a solver's dense arrays, whatever the thread count."""
    longest = max(design.n_features, 1 if isinstance(solver, Primal) else design.n_rows)
    most = _CG_BLOCK if isinstance(solver, ConjugateGradients) else LABEL_BLOCK
    return spans(n_labels, int(np.clip(_BLOCK_ENTRIES // longest // 16 * 16, 16, most)))
