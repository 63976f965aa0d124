"""Chooses between the screened regressor and ridge from the shape of the data."""

from __future__ import annotations

from dataclasses import dataclass

from scipy.sparse import csr_array

from landmarkxc.contracts import Context, Linear
from landmarkxc.regress.ridge import Ridge
from landmarkxc.regress.screened import Screened
from landmarkxc.scaling import DENSE_SHARE

_FEW_FEATURES = 1200
_MOST_WEIGHTS = 20_000_000


@dataclass(frozen=True)
class Auto:
    """Ridge where features are dense or few, as a label then needs all of them; else screened."""

    def choose(self, X: csr_array, Y: csr_array) -> Ridge | Screened:
        n_rows, n_features = X.shape
        dense = X.nnz > DENSE_SHARE * n_rows * n_features
        few = n_features <= min(_FEW_FEATURES, n_rows, _MOST_WEIGHTS / Y.shape[1])
        return Ridge() if dense or few else Screened()

    def resolve(self, X: csr_array, Y: csr_array, context: Context, /) -> Ridge | Screened:
        chosen = self.choose(X, Y)
        return chosen.resolve(X, Y, context) if isinstance(chosen, Ridge) else chosen

    def fit(self, X: csr_array, Y: csr_array, context: Context, /) -> Linear:
        return self.choose(X, Y).fit(X, Y, context)
