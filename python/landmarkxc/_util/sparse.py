"""A bare CSR matrix, so that serving needs no SciPy, and its bridges to SciPy's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from landmarkxc import _core
from landmarkxc.errors import DataError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Array: TypeAlias = NDArray[Any]
CsrFields: TypeAlias = tuple[Array, Array, Array, tuple[int, int]]

NOTHING: Array = np.empty(0, np.float32)
"""Stands for an optional array that is left out."""


class Csr(NamedTuple):
    """Compressed sparse rows, with SciPy's field names. The core takes either kind."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]

    @classmethod
    def of(cls, matrix: CsrLike) -> Csr:
        """View a SciPy CSR matrix."""
        return cls(matrix.data, matrix.indices, matrix.indptr, matrix.shape)

    @classmethod
    def of_dense(cls, matrix: Array) -> Csr:
        """Copy the non-zeros of a dense matrix."""
        stored = matrix != 0
        columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)
        indptr = np.concatenate([[0], np.cumsum(np.count_nonzero(stored, axis=1))])
        return cls(matrix[stored], columns[stored], indptr, (matrix.shape[0], matrix.shape[1]))

    @classmethod
    def empty(cls, n_rows: int, n_columns: int) -> Csr:
        """Return a matrix of zeros."""
        offsets = np.zeros(n_rows + 1, np.int64)
        return cls(NOTHING, np.empty(0, np.int32), offsets, (n_rows, n_columns))

    def band(self, start: int, stop: int) -> Csr:
        """View a run of rows."""
        indptr = self.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        shape = (len(indptr) - 1, self.shape[1])
        return Csr(self.data[entries], self.indices[entries], indptr - indptr[0], shape)

    def take(self, rows: Array) -> Csr:
        """Copy some rows."""
        entries, indptr = self.entries_of(rows)
        return Csr(self.data[entries], self.indices[entries], indptr, (len(rows), self.shape[1]))

    def where(self, kept: Array) -> Csr:
        """Copy the entries that are marked."""
        places = np.flatnonzero(kept)
        indptr = np.searchsorted(places, self.indptr)
        return Csr(self.data[places], self.indices[places], indptr, self.shape)

    def entries_of(self, rows: Array) -> tuple[Array, Array]:
        """Return where these rows' entries lie, and the offsets of each row among them."""
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        indptr = np.zeros(len(rows) + 1, np.int64)
        np.cumsum(lengths, out=indptr[1:])
        return np.arange(indptr[-1]) + (starts - indptr[:-1]).repeat(lengths), indptr

    def lengths(self) -> Array:
        """Return each row's number of entries."""
        lengths: Array = self.indptr[1:] - self.indptr[:-1]
        return lengths

    def row_numbers(self) -> Array:
        """Return each entry's row."""
        return np.arange(self.shape[0]).repeat(self.lengths())

    @classmethod
    def stack(cls, bands: Sequence[Csr]) -> Csr:
        """Join runs of rows."""
        if len(bands) == 1:
            return bands[0]
        data, indices = (
            np.concatenate(arrays) for arrays in zip(*(b[:2] for b in bands), strict=True)
        )
        indptr = np.cumsum(np.concatenate([[0], *(band.lengths() for band in bands)]))
        return cls(data, indices, indptr, (len(indptr) - 1, bands[0].shape[1]))

    def to_scipy(self) -> csr_array:
        """View as a SciPy array."""
        from scipy.sparse import csr_array

        # SciPy would widen the ids to match 64-bit offsets, doubling their memory.
        narrow = self.indptr[-1] < 2**31
        indptr = self.indptr.astype(np.int32, copy=False) if narrow else self.indptr
        return csr_array((self.data, self.indices, indptr), shape=self.shape)


CsrLike: TypeAlias = "Csr | csr_array"


def transposed(matrix: CsrLike, n_threads: int = 1) -> csr_array:
    """Return the transpose as float32 CSR with sorted ids."""
    return Csr(*_core.transpose(matrix, n_threads)).to_scipy()


def is_dense(n_stored: int, shape: Sequence[int]) -> bool:
    """Tell whether features count as dense: over a quarter of them are not zero."""
    return 4 * n_stored > shape[0] * shape[1]


def row_entries(matrix: CsrLike, row: int) -> tuple[Array, Array]:
    """Return the ids and values of one row."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span], matrix.data[span]


def as_csr(matrix: Any, name: str) -> Csr:
    """View or convert a sparse matrix, checking what a conversion would trust."""
    if not isinstance(matrix, Csr) and matrix.format != "csr":
        try:
            if hasattr(matrix, "check_format"):
                matrix.check_format()
            matrix = matrix.tocsr()
        except ValueError as error:
            raise DataError(f"malformed sparse matrix {name}: {error}") from error
    ids = matrix.indices
    if ids.dtype != np.int32 and ids.size and not 0 <= ids.min() <= ids.max() < matrix.shape[1]:
        raise DataError(f"malformed sparse matrix: an index is outside the columns of {name}")
    return Csr.of(matrix)


def scaled(
    X: Csr | Array,
    centres: Array = NOTHING,
    factors: Array = NOTHING,
    power: float = 1.0,
    unit_rows: bool = False,
    n_threads: int = 1,
) -> Csr:
    """Return a checked float32 copy with sorted ids and no zeros or repeats, scaled if asked."""
    data, ids, offsets = X[:3] if isinstance(X, Csr) else (X, None, None)
    how = (centres, factors, power, unit_rows)
    return Csr(*_core.serve.scale(data, ids, offsets, X.shape[0], X.shape[1], *how, n_threads))
