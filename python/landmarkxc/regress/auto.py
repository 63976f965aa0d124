"""Chooses a linear regressor from the shape of the data, and then by a trial on a sample."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from landmarkxc._util.sampling import sample_rows, split
from landmarkxc._util.sparse import Csr, is_dense
from landmarkxc.contracts import Context, Linear
from landmarkxc.labels.parse import label_counts
from landmarkxc.model.linear import Weights
from landmarkxc.regress import search
from landmarkxc.regress.discriminant import Discriminant
from landmarkxc.regress.ridge import Ridge
from landmarkxc.regress.screened import Screened

_FEW_FEATURES = 1200
_MOST_WEIGHTS = 20_000_000
_TRIAL_ROWS = 4096
_COMMON = 0.1
_MARGIN = 0.01


@dataclass(frozen=True)
class Auto:
    """Screened, unless features are dense or few, as a label then needs all of them."""

    def resolve(self, X: csr_array, Y: csr_array, context: Context, /) -> Ridge | Screened:
        n_rows, n_features = X.shape
        dense = is_dense(X.nnz, X.shape)
        # Screening costs in proportion to the positives, and a solve to the square of the features.
        affordable = max(_FEW_FEATURES, (30 * Y.nnz) ** 0.5)
        few = n_features <= min(affordable, n_rows, _MOST_WEIGHTS / Y.shape[1])
        if not (dense or few):
            return Screened()
        counts = label_counts(Y)
        mostly_common = 2 * counts[counts >= _COMMON * n_rows].sum() >= Y.nnz
        # A near tie goes to ridge where labels are common. Elsewhere it goes to the discriminant,
        # which gains more from the rows that the trial leaves out.
        needed = _MARGIN if mostly_common else -_MARGIN
        chosen = Discriminant() if _discriminant_lead(X, Y, context) > needed else Ridge()
        return chosen.resolve(X, Y, context)

    def fit(self, X: csr_array, Y: csr_array, context: Context, /) -> Linear:
        return self.resolve(X, Y, context).fit(X, Y, context)


def _discriminant_lead(X: csr_array, Y: csr_array, context: Context) -> float:
    """Compare the mean of P@1, P@3 and P@5 at one penalty. Ridge leads where evidence is weak."""
    rows = sample_rows(X.shape[0], _TRIAL_ROWS, context.seed)
    kept, held = (rows[part] for part in split(len(rows), context.seed))
    if not len(held):
        return 0.0
    Y, weight = search.commonest(Y), context.sample_weight
    trial = replace(context, sample_weight=None if weight is None else weight[kept], progress=None)
    data, inputs, truth = (X[kept], Y[kept], trial), Csr.of(X[held]), Y[held].toarray()

    def precision(regressor: Ridge) -> float:
        fitted = regressor.fit(*data)
        scores = Weights.of(fitted.weights, fitted.intercepts).outputs(inputs, context.n_threads)
        return search.merit(scores, truth, np.full(len(held), 1 / len(held)))[0]

    discriminant = Discriminant(steps=0).resolve(*data)
    return precision(discriminant) - precision(Ridge(discriminant.penalty))
