"""A fitted kernel regression, exp(-gamma * |x - y|^2), as it is served and saved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from landmarkxc._util.linalg import BLAS_SHARE, dense, serial_blas, spans, squared_lengths
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.contracts import State
from landmarkxc.errors import ModelFileError

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def to_kernel(products: Array, row_lengths: Array, column_lengths: Array, gamma: float) -> None:
    """Turn inner products into kernel values, in place."""
    products *= 2
    products -= row_lengths[:, None]
    products -= column_lengths
    products *= gamma
    np.clip(products, -30, 0, out=products)  # subnormal numbers would slow every later product
    np.exp(products, out=products)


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
        self._common = counts > BLAS_SHARE * rows.shape[0]
        self._common_columns = columns[self._common].toarray()
        self._rare_columns = columns[~self._common]

    def kernel(self, X: csr_array) -> Array:
        """Return rows x centres."""
        result: Array = dense(X[:, self._used[self._common]]) @ self._common_columns
        if self._rare_columns.nnz:
            result += (X[:, self._used[~self._common]] @ self._rare_columns).toarray()
        to_kernel(result, squared_lengths(X), self._lengths, self.gamma)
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


def restore_kernel(state: State, /) -> KernelPredictor:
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
