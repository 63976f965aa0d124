"""A bare CSR matrix, so that serving needs no SciPy, and its bridges to SciPy's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from landmarkxc import _core

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Array: TypeAlias = NDArray[Any]
CsrFields: TypeAlias = tuple[Array, Array, Array, tuple[int, int]]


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
