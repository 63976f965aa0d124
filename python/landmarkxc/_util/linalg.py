"""Dense linear algebra as fixed tiles on single-threaded BLAS, in a thread pool of our own.

Threaded OpenBLAS rounds differently for each thread count, cannot be interrupted, and has crashed
in `syrk` and `potrf` at order 17,000. Large steps are NumPy products, which release the GIL.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from landmarkxc import _core
from landmarkxc._util.sparse import Array
from landmarkxc.errors import SettingError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

T = TypeVar("T")
R = TypeVar("R")

TILE = 256
BLAS_SHARE = 1 / 32
"""A vector fuller than this has a cheaper outer product in BLAS than in sparse form."""

_DEPTH = 1024  # rows in one dense update of a Gram matrix
_SPARSE_WORK = 20_000_000  # multiplications in one sparse update of one strip

_blas_lock = threading.Lock()
_blas_users = 0
_blas_limit = ExitStack()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The setting is process-wide, so the last user restores it."""
    global _blas_users
    with _blas_lock:
        if _blas_users == 0:
            _blas_limit.enter_context(_blas().limit(limits=1))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()


class Pool:
    """Runs tiles. Inside its `with` block BLAS is serial; leaving the block stops all work."""

    def __init__(self, n_threads: int) -> None:
        self._n_threads = n_threads
        self._stopped = False
        self._stack = ExitStack()
        # A BLAS built on OpenMP keeps its thread count for each thread.
        self._executor = ThreadPoolExecutor(n_threads, initializer=partial(_blas().limit, limits=1))

    def __enter__(self) -> Pool:
        self._stack.enter_context(serial_blas())
        return self

    def __exit__(self, *error: object) -> None:
        self._stopped = True
        with self._stack:
            self._executor.shutdown(cancel_futures=True)

    def map(
        self,
        task: Callable[[T], R],
        items: Sequence[T],
        progress: Callable[[float], None] | None = None,
    ) -> list[R]:
        """Return the results in order. A task must not call `map` itself."""
        serial = self._n_threads == 1 or len(items) < 2
        results = []
        for result in map(task, items) if serial else self._executor.map(task, items):
            results.append(result)
            if progress:
                progress(len(results) / len(items))
        return results

    def check(self) -> None:
        """End a long task whose caller has left, as after Ctrl-C."""
        if self._stopped:
            raise CancelledError


def spans(stop: int, size: int = TILE, start: int = 0) -> list[slice]:
    """Cut a range into slices of `size`."""
    return [slice(at, min(at + size, stop)) for at in range(start, stop, size)]


def dense(matrix: csr_array | Array) -> Array:
    """Return an array, without a copy where every entry is stored. Do not write to it."""
    if isinstance(matrix, np.ndarray):
        return matrix
    full = matrix.nnz == matrix.shape[0] * matrix.shape[1] and matrix.has_sorted_indices
    return np.asarray(matrix.data.reshape(matrix.shape) if full else matrix.toarray())


def times(left: csr_array | Array, right: Array) -> Array:
    """Multiply by a dense matrix on one thread."""
    if isinstance(left, np.ndarray) or not left.dtype == right.dtype == np.float32:
        return np.asarray(left @ right)
    return _core.serve.product(left, np.ascontiguousarray(right), 1)


def float_type(trace: float, penalty: float) -> np.dtype[Any]:
    """Choose single precision where `trace / penalty`, a bound on the condition number, allows."""
    return np.dtype(np.float32 if trace < 3e5 * penalty else np.float64)


def add_gram(total: Array, rows: csr_array | Array, pool: Pool) -> None:
    """Add `rows.T @ rows`, in `total`'s precision, to its tiles on and below the diagonal."""
    strips = spans(len(total))[::-1]  # longest first

    def add_dense(block: Array, strip: slice) -> None:
        total[strip, : strip.start] += block[:, strip].T @ block[:, : strip.start]
        total[strip, strip] += block[:, strip].T @ block[:, strip]

    def add_sparse(block: csr_array, columns: csr_array, strip: slice) -> None:
        total[strip, : strip.stop] += (columns[strip] @ block).toarray()[:, : strip.stop]

    if not isinstance(rows, np.ndarray):
        lengths = np.diff(rows.indptr).astype(np.int64)
        heavy = lengths > BLAS_SHARE * len(total)
        light = np.flatnonzero(~heavy)
        batch = np.cumsum(lengths[light] ** 2) // (_SPARSE_WORK * len(strips))
        for chosen in np.split(light, np.flatnonzero(np.diff(batch)) + 1):
            block = rows[chosen].astype(total.dtype, copy=False)
            pool.map(partial(add_sparse, block, block.T.tocsr()), strips)
        rows = rows[np.flatnonzero(heavy)]
    for span in spans(rows.shape[0], _DEPTH):
        pool.map(partial(add_dense, dense(rows[span]).astype(total.dtype, copy=False)), strips)


def _inverse_factor(tile: Array) -> Array:
    """Invert a tile's Cholesky factor by halves, as NumPy has no triangular solver."""
    half = len(tile) // 2
    if half < 24:
        return np.linalg.inv(np.linalg.cholesky(tile))
    result = np.zeros_like(tile)
    first = result[:half, :half] = _inverse_factor(tile[:half, :half])
    below = tile[half:, :half] @ first.T
    second = result[half:, half:] = _inverse_factor(tile[half:, half:] - below @ below.T)
    result[half:, :half] = -second @ (below @ first)
    return result


class Cholesky:
    """The factor of `matrix + diag(shift)`. It reads and overwrites the lower tiles of `matrix`.

    Diagonal tiles hold the inverse of the factor's, so that every solve is a product.
    """

    def __init__(self, matrix: Array, shift: Array | float, pool: Pool) -> None:
        self._factor = matrix
        self._pool = pool
        matrix[np.diag_indices_from(matrix)] += shift
        for panel in spans(len(matrix)):
            try:
                matrix[panel, panel] = _inverse_factor(self._remainder(panel, panel))
            except np.linalg.LinAlgError:
                raise SettingError(
                    "the regression is singular at this penalty; use a larger penalty"
                ) from None
            pool.map(partial(self._eliminate, panel), spans(len(matrix), 2 * TILE, panel.stop))

    def _remainder(self, panel: slice, rows: slice) -> Array:
        L, done = self._factor, slice(panel.start)
        return np.asarray(L[rows, panel] - L[rows, done] @ L[panel, done].T)

    def _eliminate(self, panel: slice, rows: slice) -> None:
        self._factor[rows, panel] = self._remainder(panel, rows) @ self._factor[panel, panel].T

    def solve(self, rows: Array, start: int = 0) -> Array:
        """Return `rows @ inverse`, on one thread. Columns before `start` are zero and left out."""
        L = self._factor[start:, start:]
        result = np.array(rows, dtype=L.dtype, order="C")
        panels = spans(len(L))
        for panel in panels:
            self._pool.check()
            known = result[:, : panel.start] @ L[panel, : panel.start].T
            result[:, panel] = (result[:, panel] - known) @ L[panel, panel].T
        for panel in reversed(panels):
            self._pool.check()
            known = result[:, panel.stop :] @ L[panel.stop :, panel]
            result[:, panel] = (result[:, panel] - known) @ L[panel, panel]
        return result

    def inverse(self) -> Array:
        """Return the whole inverse, for twice the work of the factorisation."""
        result = np.empty_like(self._factor)

        def fill(strip: slice) -> None:
            shape = strip.stop - strip.start, len(result) - strip.start
            rows = self.solve(np.eye(*shape, dtype=result.dtype), strip.start)
            result[strip.start :, strip] = rows.T
            result[strip, strip.start :] = rows

        self._pool.map(fill, spans(len(result)))
        return result


def squared_lengths(rows: csr_array | Array) -> Array:
    """Return each row's squared length."""
    if isinstance(rows, np.ndarray):
        return np.asarray(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(rows.power(2).sum(axis=1))
