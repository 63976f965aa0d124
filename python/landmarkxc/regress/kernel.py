"""Kernel ridge regression with exp(-gamma * |x - y|^2): exact, or Nyström's approximation."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from landmarkxc.contracts import Context, State
from landmarkxc.errors import ModelFileError, SettingError
from landmarkxc.linalg import (
    DENSE_SHARE,
    Cholesky,
    Pool,
    add_gram,
    dense,
    float_type,
    serial_blas,
    spans,
    times,
)
from landmarkxc.regress import search
from landmarkxc.regress.solvers import (
    LABEL_BLOCK,
    Design,
    KernelSystem,
    scale_columns,
    square,
    squared_lengths,
)
from landmarkxc.resources import require_memory
from landmarkxc.sparse import Array, Csr, transposed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SEARCH_ROWS = 3072
_NYSTROM_WORK = 5e11  # rows x centres^2
_NYSTROM_JITTER = 1e-3  # duplicate centres would make the system singular
_FIRST_PENALTY = 0.5
_FIRST_WIDTH = 1.4  # gamma x the mean squared distance between rows
_WIDTH_STEP = 1.5


def _to_kernel(products: Array, row_lengths: Array, column_lengths: Array, gamma: float) -> None:
    """Turn inner products into kernel values, in place."""
    products *= 2
    products -= row_lengths[:, None]
    products -= column_lengths
    products *= gamma
    np.clip(products, -30, 0, out=products)  # subnormal numbers would slow every later product
    np.exp(products, out=products)


def _to_kernel_matrix(products: Array, lengths: Array, gamma: float, pool: Pool) -> Array:
    """Do the same to the lower tiles of a square matrix, and return it."""

    def convert(strip: slice) -> None:
        _to_kernel(products[strip, : strip.stop], lengths[strip], lengths[: strip.stop], gamma)

    pool.map(convert, spans(len(products)))
    return products


class Centres:
    """The rows that new rows are compared with. Their common features go through BLAS."""

    def __init__(self, rows: csr_array, gamma: float) -> None:
        self.rows = rows
        self.gamma = gamma
        self._lengths = squared_lengths(rows)
        # Only the features in use are indexed: memory follows the centres, not the stated width.
        self._used, counts = np.unique(rows.indices, return_counts=True)
        ids = np.searchsorted(self._used, rows.indices)
        shape = rows.shape[0], len(self._used)
        columns = Csr(rows.data, ids.astype(np.int32), rows.indptr, shape).to_scipy().T.tocsr()
        self._common = counts > DENSE_SHARE * rows.shape[0]
        self._common_columns = columns[self._common].toarray()
        self._rare_columns = columns[~self._common]

    def kernel(self, X: csr_array) -> Array:
        """Return rows x centres."""
        result: Array = dense(X[:, self._used[self._common]]) @ self._common_columns
        if self._rare_columns.nnz:
            result += (X[:, self._used[~self._common]] @ self._rare_columns).toarray()
        _to_kernel(result, squared_lengths(X), self._lengths, self.gamma)
        return result


@dataclass(frozen=True)
class KernelPredictor:
    """`kernel(X, centres) @ coefficients + intercepts`."""

    centres: Centres
    coefficients: Array
    intercepts: Array

    def predict(self, X: Any, /) -> Array:
        """Return rows x outputs."""
        rows = Csr.of(X).to_scipy()
        result = np.empty((rows.shape[0], len(self.intercepts)), np.float32)
        with serial_blas():
            for span in spans(len(result)):
                result[span] = self.centres.kernel(rows[span]) @ self.coefficients + self.intercepts
        return result

    def state(self) -> State:
        """Return what `Rbf.restore` takes. It includes training rows."""
        rows = self.centres.rows
        return {
            "gamma": self.centres.gamma,
            "n_features": int(rows.shape[1]),
            "values": rows.data,
            "ids": rows.indices.astype(np.int32, copy=False),
            "offsets": rows.indptr.astype(np.int64),
            "coefficients": self.coefficients,
            "intercepts": self.intercepts,
        }


@dataclass(frozen=True)
class Rbf:
    """Kernel ridge regression with an unpenalised intercept."""

    gamma: float | None = None
    """Larger is narrower. None chooses it by leave-one-out precision, as for `penalty`."""
    penalty: float | None = None
    max_exact: int = 20_000
    """The most rows that are solved exactly, in 4 * rows^2 bytes."""
    n_centres: int | None = None
    """Rows sampled as centres beyond that. None is 4,096, or fewer where rows are many."""

    def __post_init__(self) -> None:
        search.check_positive("gamma", self.gamma)
        search.check_positive("penalty", self.penalty)
        if not isinstance(self.max_exact, Integral) or self.max_exact < 0:
            raise SettingError(f"max_exact must be a number of rows, not {self.max_exact!r}")
        centres = self.n_centres
        if centres is not None and (not isinstance(centres, Integral) or centres < 1):
            raise SettingError(f"n_centres must be a positive integer or None, not {centres!r}")

    def resolve(self, X: csr_array, Y: csr_array, context: Context, /) -> Rbf:
        """Fill in the penalty, then the width, on a sample of the rows."""
        if self.gamma is not None and self.penalty is not None:
            return self
        with Pool(context.n_threads) as pool:
            design, Y = search.sample(X, Y, _SEARCH_ROWS, context)
            spread = 2 * (design.trace / design.total - float(design.mean @ design.mean))
            gamma = self.gamma or float(f"{_FIRST_WIDTH / (spread if spread > 1e-6 else 1):.3g}")
            penalty = self.penalty or _FIRST_PENALTY * design.total / design.n_rows
            if design.n_rows < 3 or Y.nnz == 0:
                return replace(self, gamma=gamma, penalty=penalty)
            products = design.row_products(np.dtype(np.float32), pool, 3, "give gamma and penalty")
            held = search.DualLeaveOneOut(design, Y, pool)

            @cache
            def rate(gamma: float, penalty: float) -> search.Merit:
                kernel = products.astype(float_type(design.total, penalty))
                _to_kernel_matrix(kernel, products.diagonal(), gamma, pool)
                return search.merit(held.scores(kernel, penalty), held.truth, held.weight)

            if self.penalty is None:
                penalty *= 2.0 ** search.climb(lambda step: rate(gamma, penalty * 2.0**step))
            if self.gamma is None:
                best = search.climb(lambda step: rate(gamma * _WIDTH_STEP**step, penalty))
                gamma *= _WIDTH_STEP**best
        return replace(self, gamma=gamma, penalty=penalty)

    def fit(self, X: csr_array, Y: csr_array, context: Context, /) -> KernelPredictor:
        """Fit every column of `Y`."""
        chosen = self.resolve(X, Y, context)
        assert chosen.gamma is not None
        assert chosen.penalty is not None
        n_rows = X.shape[0]
        exact = n_rows <= self.max_exact
        if exact:
            rows = X
        else:
            affordable = int(np.clip(math.sqrt(_NYSTROM_WORK / n_rows), 256, 4096))
            rows = X[search.sample_rows(n_rows, self.n_centres or affordable, context.seed)]
        require_memory(
            (8 if exact else 24) * rows.shape[0] * Y.shape[1],
            f"a kernel model of {Y.shape[1]:,} labels",
            "use it for the landmarks only, or choose fewer landmarks",
        )
        centres = Centres(rows, float(chosen.gamma))
        with Pool(context.n_threads) as pool:
            solve = _exact if exact else _nystrom
            coefficients, intercepts = solve(X, Y, centres, float(chosen.penalty), context, pool)
        return KernelPredictor(
            centres, np.ascontiguousarray(coefficients.T, np.float32), intercepts.astype(np.float32)
        )

    @staticmethod
    def restore(state: State, /) -> KernelPredictor:
        """Rebuild a saved predictor, checking every part."""
        values = _saved_array(state, "values", np.float32, 1)
        ids = _saved_array(state, "ids", np.int32, 1)
        offsets = _saved_array(state, "offsets", np.int64, 1)
        coefficients = _saved_array(state, "coefficients", np.float32, 2)
        intercepts = _saved_array(state, "intercepts", np.float32, 1)
        gamma, n_features = state.get("gamma"), state.get("n_features")
        if not (isinstance(gamma, float) and 0 < gamma < float(np.finfo(np.float32).max)):
            raise ModelFileError(f"the kernel model's gamma is {gamma!r}, not a positive number")
        if not (
            isinstance(n_features, int)
            and 0 <= n_features < 2**31
            and len(offsets) > 1
            and coefficients.shape == (len(offsets) - 1, len(intercepts))
            and offsets[0] == 0
            and offsets[-1] == len(values) == len(ids)
            and (offsets[:-1] <= offsets[1:]).all()
            and ((ids >= 0) & (ids < n_features)).all()
        ):
            raise ModelFileError("the kernel model's centres and coefficients do not fit together")
        rows = Csr(values, ids, offsets, (len(coefficients), n_features)).to_scipy()
        return KernelPredictor(Centres(rows, gamma), coefficients, intercepts)


def _saved_array(state: State, name: str, dtype: type, ndim: int) -> Array:
    array = state.get(name)
    if not (isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == ndim):
        raise ModelFileError(f"the kernel model's {name} are missing or of the wrong type")
    if not np.isfinite(array).all():
        raise ModelFileError(f"the kernel model's {name} are not all finite")
    return array


def _exact(
    X: csr_array, Y: csr_array, centres: Centres, penalty: float, context: Context, pool: Pool
) -> tuple[Array, Array]:
    """Return coefficients (labels x rows) and intercepts."""
    design, labels = Design(X, context.sample_weight), transposed(Y)
    invert = KernelSystem.inverse_pays(*Y.shape)
    dtype = float_type(design.total, penalty)
    kernel = design.row_products(dtype, pool, 1 + invert, "lower the rbf option max_exact")
    _to_kernel_matrix(kernel, kernel.diagonal().copy(), centres.gamma, pool)
    system = KernelSystem(kernel, penalty, design.weight, pool, invert)
    blocks = pool.map(
        lambda block: system.solve(labels[block]), spans(Y.shape[1], LABEL_BLOCK), context.progress
    )
    coefficients, intercepts = zip(*blocks, strict=True)
    return np.concatenate(coefficients), np.concatenate(intercepts)


def _nystrom(
    X: csr_array, Y: csr_array, centres: Centres, penalty: float, context: Context, pool: Pool
) -> tuple[Array, Array]:
    """Solve (C'WC + penalty * K) a = C'Wy, where C is the centred kernel of rows and centres.

    C is streamed. The product squares its condition number, so sums are in double precision.
    """
    n_rows, order = X.shape[0], centres.rows.shape[0]
    weight = np.ones(n_rows) if context.sample_weight is None else context.sample_weight
    weight = weight.astype(np.float64)

    def kernel(rows: csr_array) -> Array:
        parts = pool.map(lambda span: centres.kernel(rows[span]), spans(rows.shape[0]))
        return np.concatenate(parts, dtype=np.float64)

    system = square(order, np.dtype(np.float64), 3, "lower the rbf option n_centres")
    system += penalty * kernel(centres.rows)
    moments, sums = np.zeros((Y.shape[1], order)), np.zeros(order)
    blocks = spans(Y.shape[1], LABEL_BLOCK)

    def add_moments(labels: csr_array, values: Array, block: slice) -> None:
        moments[block] += times(labels[block], values)

    for span in spans(n_rows, 2048):
        roots = np.sqrt(weight[span])
        values = kernel(X[span])
        values *= roots[:, None]
        add_gram(system, values, pool)
        pool.map(partial(add_moments, scale_columns(transposed(Y[span]), roots), values), blocks)
        sums += roots @ values
        if context.progress:
            context.progress(span.stop / n_rows)

    mean, label_means = sums / weight.sum(), weight @ Y / weight.sum()
    system -= np.outer(sums, mean)
    moments -= np.outer(label_means, sums)
    factor = Cholesky(system, penalty * _NYSTROM_JITTER, pool)
    coefficients = np.concatenate(pool.map(lambda block: factor.solve(moments[block]), blocks))
    return coefficients, label_means - coefficients @ mean
