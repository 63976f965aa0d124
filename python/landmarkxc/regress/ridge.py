"""Ridge regression with intercepts: one factorisation serves every label."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral
from typing import Any, ClassVar, TypeAlias

import numpy as np
from scipy.sparse import csr_array, vstack

from landmarkxc._util.checks import require_positive
from landmarkxc._util.linalg import Pool, float_type
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sparse import Array, transposed
from landmarkxc.contracts import Context, Linear
from landmarkxc.errors import SettingError
from landmarkxc.regress import search
from landmarkxc.regress.solvers import (
    ConjugateGradients,
    Design,
    Dual,
    Primal,
    Solver,
    label_blocks,
)

BlockFit: TypeAlias = Callable[[slice], tuple[Array, Array]]
"""Gives a run of labels their weights (labels x features) and their scores at the mean row."""

_SOLVERS: dict[str, type[Primal | Dual | ConjugateGradients]] = {
    "primal": Primal,
    "dual": Dual,
    "cg": ConjugateGradients,
}
_LARGEST_FACTOR = 20_000
_SEARCH_ORDER = 2048
_SEARCH_ROWS = 16_384


@dataclass(frozen=True)
class Ridge:
    """Least squares with an L2 penalty on the weights, as scikit-learn's `Ridge` states it."""

    penalty: float | None = None
    """The paper's lambda1 or lambda2. None chooses it by leave-one-out precision."""
    solver: str = "auto"
    """"primal", "dual", "cg" (conjugate gradients), or "auto" for the cheapest."""
    max_weights: int = 50_000_000
    """Where features x labels is more, each label keeps only its largest weights."""

    tunable: ClassVar[tuple[str, ...]] = ("penalty",)

    def __post_init__(self) -> None:
        require_positive("penalty", self.penalty)
        if self.solver not in (choices := ["auto", *_SOLVERS]):
            raise SettingError(f"solver must be one of {', '.join(choices)}, not {self.solver!r}")
        if not isinstance(self.max_weights, Integral) or self.max_weights < 1:
            raise SettingError(f"max_weights must be a positive integer, not {self.max_weights!r}")

    def resolve(self, X: csr_array, Y: csr_array, context: Context, /) -> Ridge:
        """Fill in the penalty."""
        if self.penalty is not None:
            return self
        with Pool(context.n_threads) as pool:
            return replace(self, penalty=_best_penalty(X, Y, context, pool))

    def fit(self, X: csr_array, Y: csr_array, context: Context, /) -> Linear:
        """Fit every column of `Y`."""
        penalty = self.resolve(X, Y, context).penalty
        assert penalty is not None
        n_features, n_labels = X.shape[1], Y.shape[1]
        labels = transposed(Y)
        whole = n_features * n_labels <= self.max_weights
        require_memory(
            4 * n_features * n_labels if whole else 24 * self.max_weights,
            "holding the ridge weights",
            "lower the ridge option max_weights",
        )
        weights = np.empty((n_features, n_labels if whole else 0), np.float32)
        intercepts = np.empty(n_labels, np.float32)
        quotas = _quotas(np.diff(labels.indptr), n_features, self.max_weights)
        name = _cheapest_solver(X, n_labels) if self.solver == "auto" else self.solver

        with Pool(context.n_threads) as pool:
            design = Design(X, context.sample_weight)
            solve = _SOLVERS[name](design, float(penalty), n_labels, pool)
            block_fit = self._block_fit(design, labels, solve, context, pool)

            def fit_block(block: slice) -> Any:
                found, means = block_fit(block)
                if whole:
                    weights[:, block] = found.T
                else:
                    found = _largest(found, quotas[block])
                intercepts[block] = means - found @ design.mean
                return None if whole else found

            blocks = pool.map(fit_block, label_blocks(solve, design, n_labels), context.progress)
        if whole:
            return Linear(weights, intercepts)
        return Linear(transposed(vstack(blocks, format="csr"), context.n_threads), intercepts)

    def _block_fit(
        self, design: Design, labels: csr_array, solve: Solver, context: Context, pool: Pool
    ) -> BlockFit:
        means = design.label_means(labels)
        return lambda block: (solve(labels[block]), means[block])


def _cheapest_solver(X: csr_array, n_labels: int) -> str:
    """Choose by shape alone, never by this machine's memory, so that a model is reproducible."""
    order = min(X.shape)
    # Some fifty pairs of sparse passes, at a tenth of BLAS's speed, against one factorisation.
    iterating_pays = (
        order > _SEARCH_ORDER and 1000 * (X.nnz + max(X.shape)) * n_labels < order**3 / 6
    )
    if order > _LARGEST_FACTOR or iterating_pays:
        return "cg"
    return "primal" if X.shape[1] <= X.shape[0] else "dual"


def _quotas(counts: Array, n_features: int, max_weights: int) -> Array:
    """Share the weights out by the root of each label's count, with at least one each."""
    shares = np.sqrt(counts)
    quotas: Array = max_weights * shares / max(shares.sum(), 1)
    return quotas.clip(1, n_features).astype(np.int64)


def _largest(weights: Array, quotas: Array) -> csr_array:
    """Keep, in each row, its quota of the entries of largest magnitude."""
    values, ids = [], []
    for row, quota in zip(np.ascontiguousarray(weights, np.float32), quotas, strict=True):
        sizes = np.abs(row)
        least = np.partition(sizes, -quota)[-quota]
        above = np.flatnonzero(sizes > least)
        tied = np.flatnonzero(sizes == least)[: quota - len(above) if least else 0]
        ids.append(np.sort(np.concatenate([above, tied])).astype(np.int32))
        values.append(row[ids[-1]])
    offsets = np.cumsum([0, *map(len, ids)], dtype=np.int32)
    return csr_array((np.concatenate(values), np.concatenate(ids), offsets), shape=weights.shape)


def _best_penalty(X: csr_array, Y: csr_array, context: Context, pool: Pool) -> float:
    """Search in doublings of the rows' mean squared length.

    The best penalty is a ratio of noise to signal, so a sample's holds for all the rows.
    """
    primal = X.shape[1] <= min(X.shape[0], _SEARCH_ORDER)
    design, Y = search.sample(X, Y, _SEARCH_ROWS if primal else _SEARCH_ORDER, context)
    start = float(f"{2 * design.trace / design.n_rows:.3g}")
    if start == 0 or design.n_rows < 3 or Y.nnz == 0:
        return start or 1.0

    @cache
    def products(dtype: np.dtype[Any]) -> Array:
        return design.row_products(dtype, pool, 3, "give the penalty")

    held = (
        search.PrimalLeaveOneOut(design, Y, context.seed, pool)
        if primal
        else search.DualLeaveOneOut(design, Y, pool)
    )

    def rate(step: int) -> search.Merit:
        penalty = start * 2.0**step
        dtype = float_type(design.trace, penalty)
        if isinstance(held, search.PrimalLeaveOneOut):
            scores = held.scores(penalty, dtype)
        else:
            scores = held.scores(products(dtype).copy(), penalty)
        return search.merit(scores, held.truth, held.weight)

    return start * 2.0 ** search.climb(rate)
