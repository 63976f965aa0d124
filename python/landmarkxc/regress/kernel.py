"""Kernel ridge regression with exp(-gamma * |x - y|^2): exact, or Nyström's approximation."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache, partial
from numbers import Integral
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from landmarkxc._util.checks import require_positive
from landmarkxc._util.linalg import (
    Cholesky,
    Pool,
    add_gram,
    float_type,
    spans,
    times,
)
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sampling import sample_rows
from landmarkxc._util.sparse import Array, transposed
from landmarkxc.contracts import Context
from landmarkxc.errors import SettingError
from landmarkxc.model.kernel import Centres, KernelPredictor, restore_kernel, to_kernel
from landmarkxc.regress import search
from landmarkxc.regress.solvers import (
    LABEL_BLOCK,
    Design,
    KernelSystem,
    scale_columns,
    square,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_SEARCH_ROWS = 3072
_NYSTROM_WORK = 5e11  # rows x centres^2
_NYSTROM_JITTER = 1e-3  # duplicate centres would make the system singular
_FIRST_PENALTY = 0.5
_FIRST_WIDTH = 1.4  # gamma x the mean squared distance between rows
_WIDTH_STEP = 1.5


def _to_kernel_matrix(products: Array, lengths: Array, gamma: float, pool: Pool) -> Array:
    """Do the same to the lower tiles of a square matrix, and return it."""

    def convert(strip: slice) -> None:
        to_kernel(products[strip, : strip.stop], lengths[strip], lengths[: strip.stop], gamma)

    pool.map(convert, spans(len(products)))
    return products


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

    tunable: ClassVar[tuple[str, ...]] = ("penalty", "gamma")

    def __post_init__(self) -> None:
        require_positive("gamma", self.gamma)
        require_positive("penalty", self.penalty)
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
            rows = X[sample_rows(n_rows, self.n_centres or affordable, context.seed)]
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

    restore = staticmethod(restore_kernel)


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
