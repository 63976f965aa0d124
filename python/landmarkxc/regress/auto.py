"""Chooses a linear regressor from the shape of the data, and then by trials on held-out rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from landmarkxc._util.sampling import sample_rows, split
from landmarkxc._util.sparse import Array, Csr, is_dense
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

# Up to this many rows, one held-out share is too few to judge by, so each row is held out in turn.
_FEW_ROWS, _FOLDS = 640, 5
# Few rows get trials if a dense ridge model would be this small. Beyond it labels are many and
# rare, and screened does better.
_SMALL_MODEL = 1_000_000
# Few rows barely move the weights at the usual cost. This one suits those that have little noise,
# and needs more passes to settle.
_CLOSE_FIT = Screened(cost=3.0, epochs=8)
# On dense features, screened reads every stored value for each label, where ridge solves once.
_FEW_LABELS, _MOST_READS = 32, 50_000_000


@dataclass(frozen=True)
class Auto:
    """Screened, unless features are dense or few, or another does better on small data."""

    def resolve(self, X: csr_array, Y: csr_array, context: Context, /) -> Ridge | Screened:
        """Return the regressor to use, with its settings filled in."""
        (n_rows, n_features), n_labels = X.shape, Y.shape[1]
        # Screening costs in proportion to the positives, and a solve to the square of the features.
        affordable = max(_FEW_FEATURES, (30 * Y.nnz) ** 0.5)
        few = n_features <= min(affordable, n_rows, _MOST_WEIGHTS / n_labels)
        if few or is_dense(X.nnz, X.shape):
            return _for_few_features(_Trial(X, Y, context), X, Y, context)
        if n_rows <= _FEW_ROWS and n_features * n_labels <= _SMALL_MODEL:
            return _for_few_rows(_Trial(X, Y, context), Ridge().resolve(X, Y, context))
        return Screened()

    def fit(self, X: csr_array, Y: csr_array, context: Context, /) -> Linear:
        """Fit every column of `Y`."""
        return self.resolve(X, Y, context).fit(X, Y, context)


class _Trial:
    """Rates regressors on the same held-out rows."""

    def __init__(self, X: csr_array, Y: csr_array, context: Context) -> None:
        rows = sample_rows(X.shape[0], _TRIAL_ROWS, context.seed)
        splits = [split(len(rows), context.seed)]
        if 2 * _FOLDS <= len(rows) <= _FEW_ROWS:
            folds = np.random.default_rng(context.seed).permutation(len(rows)) % _FOLDS
            splits = [(folds != fold, folds == fold) for fold in range(_FOLDS)]
        Y, weight = search.commonest(Y), context.sample_weight
        self._fits, self._held = [], []
        for kept, held in ((rows[kept], rows[held]) for kept, held in splits if len(held)):
            weights = None if weight is None else weight[kept]
            quiet = replace(context, sample_weight=weights, progress=None)
            self._fits.append((X[kept], Y[kept], quiet))
            self._held.append((Csr.of(X[held]), Y[held].toarray()))

    def resolved(self, regressor: Ridge) -> Ridge:
        """Fill in the penalty as for a trial fit."""
        return regressor.resolve(*self._fits[0]) if self._fits else regressor

    def precisions(self, regressor: Ridge | Screened) -> Array:
        """Return each held-out row's mean of P@1, P@3 and P@5. With no such row, all tie at 0."""
        found = []
        for (X, Y, context), (inputs, truth) in zip(self._fits, self._held, strict=True):
            fitted = regressor.fit(X, Y, context)
            scores = Weights.of(fitted.weights, fitted.intercepts).outputs(
                inputs, context.n_threads
            )
            found.append(search.precisions(scores, truth))
        return np.concatenate(found) if found else np.zeros(1)


def _for_few_rows(trial: _Trial, ridge: Ridge) -> Ridge | Screened:
    """Leave the usual regressor for the one that gains most, less half a standard error."""
    usual = trial.precisions(Screened())
    leads: dict[Ridge | Screened, float] = {Screened(): 0.0}
    for rival in (_CLOSE_FIT, ridge):
        gains = trial.precisions(rival) - usual
        leads[rival] = gains.mean() - gains.std() / np.sqrt(len(gains)) / 2
    return max(leads, key=leads.__getitem__)


def _for_few_features(
    trial: _Trial, X: csr_array, Y: csr_array, context: Context
) -> Ridge | Screened:
    """Compare the discriminant with ridge at one penalty, and with screened where that is cheap."""
    discriminant = trial.resolved(Discriminant(steps=0))
    of_discriminant = trial.precisions(discriminant).mean()
    of_ridge = trial.precisions(Ridge(discriminant.penalty)).mean()
    cheap = Y.shape[1] <= min(_FEW_LABELS, _MOST_READS / max(X.nnz, 1))
    if cheap and trial.precisions(Screened()).mean() > max(of_discriminant, of_ridge):
        return Screened()
    counts = label_counts(Y)
    mostly_common = 2 * counts[counts >= _COMMON * X.shape[0]].sum() >= Y.nnz
    # A near tie goes to ridge where labels are common. Elsewhere it goes to the discriminant,
    # which gains more from the rows that the trial leaves out.
    needed = _MARGIN if mostly_common else -_MARGIN
    chosen = Discriminant() if of_discriminant - of_ridge > needed else Ridge()
    return chosen.resolve(X, Y, context)
