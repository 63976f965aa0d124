"""The regressor for dense features and many rare labels, such as text embeddings.

Ridge finds a good direction for each label, but a rare label's scores stay near zero even on its
own rows. Here each label's scores get the same spread, and its log-odds are added.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from scipy.sparse import csr_array

from landmarkxc._util.linalg import Pool
from landmarkxc._util.sparse import Array, Csr, transposed
from landmarkxc.contracts import Context
from landmarkxc.errors import SettingError
from landmarkxc.model.linear import Weights
from landmarkxc.model.link import SLOPE
from landmarkxc.regress.ridge import BlockFit, Ridge
from landmarkxc.regress.solvers import Design, Solver, label_blocks

# The penalty counts in a label's variance, about doubling it, so true spreads come out near 1.
_SPREAD = 1.4
_REFINED_LABELS = 2048  # a step hardly moves rarer ones
_RIVALS = 32
_SHARPNESS = 0.5
_STEP = 0.6


@dataclass(frozen=True)
class Discriminant(Ridge):
    """Standardised ridge scores plus log-odds, then a few steps away from each label's rivals."""

    penalty: float | None = None
    """None is the mean eigenvalue of the rows' scatter. Results depend little on it."""
    steps: int = 2
    """Gradient steps of a softmax loss. Each costs about as much as tagging the training rows."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.steps, Integral) or self.steps < 0:
            raise SettingError(f"steps must be an integer from 0 up, not {self.steps!r}")

    def resolve(self, X: csr_array, Y: csr_array, context: Context, /) -> Discriminant:
        """Fill in the penalty."""
        if self.penalty is not None:
            return self
        with Pool(1):
            design = Design(X, context.sample_weight)
            scatter = design.trace - design.total * float(design.mean @ design.mean)
        penalty = max(scatter, 1e-3 * design.trace) / min(X.shape)
        return replace(self, penalty=float(f"{penalty:.3g}") or 1.0)

    def _block_fit(
        self, design: Design, labels: csr_array, solve: Solver, context: Context, pool: Pool
    ) -> BlockFit:
        shares = design.label_means(labels)
        chances = shares.clip(0.25 / design.n_rows, 1 - 0.25 / design.n_rows)
        odds = np.log(chances / (1 - chances))

        def standardised(rows: csr_array) -> Array:
            weights = solve(rows)
            variances = np.einsum("ij,ij->i", weights, design.moments(rows, weights.dtype))
            # The floor keeps the rounding errors of a constant label from being magnified.
            spreads = np.sqrt((variances / design.total).clip(min=1e-6 / design.n_rows**2))
            return np.asarray(weights * (_SPREAD / spreads)[:, None])

        def in_blocks(solver: Solver, rows: csr_array) -> Array:
            blocks = label_blocks(solve, design, rows.shape[0])
            return np.vstack(pool.map(lambda block: solver(rows[block]), blocks))

        seen = int(np.count_nonzero(shares))
        most = min(_REFINED_LABELS, self.max_weights // design.n_features, seen)
        head = np.sort(np.argsort(-shares, kind="stable")[: max(most, 1)])
        truth = labels[head]
        refined = in_blocks(standardised, truth)
        for _ in range(self.steps if most > 1 else 0):
            expected = _softmax(design, refined, odds[head] - refined @ design.mean, truth, context)
            # Newton's step for a label's own curvature, damped as if by a row for each feature.
            curvatures = (shares[head] + design.label_means(expected)) / 2
            lengths = _STEP / (curvatures + design.n_features / design.n_rows)
            errors = truth - expected
            refined += lengths[:, None] * in_blocks(solve, errors)
            odds[head] += lengths * design.label_means(errors)

        def fit(block: slice) -> tuple[Array, Array]:
            columns = np.arange(block.start, block.stop)
            done = np.isin(columns, head)
            weights = np.empty((len(columns), design.n_features), refined.dtype)
            weights[done] = refined[np.searchsorted(head, columns[done])]
            if not done.all():
                weights[~done] = standardised(labels[columns[~done]])
            return weights / SLOPE, 0.5 + odds[block] / SLOPE

        return fit


def _softmax(
    design: Design, weights: Array, intercepts: Array, labels: csr_array, context: Context
) -> csr_array:
    """Share each row's number of labels out among its best-scoring ones: labels x rows."""
    linear = Weights.of(weights.T.astype(np.float32), intercepts.astype(np.float32))
    k = min(_RIVALS, len(weights))
    top = linear.top(design.rows, k, context.n_threads)
    chances = np.exp(_SHARPNESS * (top.scores - top.scores[:, :1]))
    counts = np.bincount(labels.indices, minlength=design.n_rows)
    chances *= (counts / chances.sum(axis=1))[:, None]
    offsets = np.arange(design.n_rows + 1) * k
    shape = (design.n_rows, len(weights))
    return transposed(Csr(chances.clip(max=1).ravel(), top.indices.ravel(), offsets, shape))
