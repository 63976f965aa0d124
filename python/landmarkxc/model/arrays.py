"""How ids, JSON, matrices and weights become named arrays, and the checks on reading them."""

import math
from typing import Any

import msgspec
import numpy as np

from landmarkxc import _core
from landmarkxc._util.resources import thread_count
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError, ModelFileError
from landmarkxc.model.linear import Weights

_LARGEST_CODE = 127
_FEWEST_PACKED = 1000  # entries; fewer do not pay for the arrays that packing adds
_MOST_TO_A_BYTE = 8  # packed entries, so that a small file cannot claim much memory
_FEW_CELLS = 2**17  # a larger matrix that is mostly full loads sooner unpacked, and is no bigger


def narrowest(values: Array) -> Array:
    """Return counts or ids in the smallest unsigned type that holds them."""
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))


def require(condition: Any, name: str, fault: str) -> None:
    """Refuse a file whose array `name` has this fault."""
    if not condition:
        raise ModelFileError(f"it is inconsistent: {name} {fault}")


def _has_rising_ids(matrix: Csr) -> bool:
    rises = np.append(np.diff(matrix.indices) > 0, True)
    rises[matrix.indptr[1:] - 1] = True
    return bool(rises.all())


class Writer:
    """Gathers the arrays of a file."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}

    def json(self, name: str, value: Any) -> None:
        try:
            text = msgspec.json.encode(value, order="sorted")
        except (TypeError, ValueError) as error:
            raise ModelFileError(f"only arrays and JSON can be saved: {error}") from error
        self.arrays[name] = np.frombuffer(text, np.uint8)

    def matrix(self, name: str, matrix: Csr, ordered_as: str = "") -> None:
        """`ordered_as` names an earlier matrix whose order of columns suits this one too."""
        self.arrays[f"{name}.lengths"] = narrowest(np.diff(matrix.indptr))
        if not self._pack(name, matrix, ordered_as):
            ids = narrowest(matrix.indices)
            # Gaps are small, so they compress. They wrap around where a row starts.
            self.arrays[f"{name}.gaps"] = np.diff(ids, prepend=ids.dtype.type(0))
            self.arrays[f"{name}.values"] = matrix.data

    def _pack(self, name: str, matrix: Csr, ordered_as: str) -> bool:
        """Store a matrix of few distinct values in the compact form, if it can have that."""
        if len(matrix.data) < _FEWEST_PACKED or not _has_rising_ids(matrix):
            return False
        arrays = {}
        if matrix.data.dtype == np.float32:
            if len(palette := np.unique(matrix.data)) > _LARGEST_CODE:
                return False
            arrays["palette"] = palette
            matrix = matrix._replace(data=np.searchsorted(palette, matrix.data))
        elif matrix.data.dtype != np.int8 or matrix.data.min() < -_LARGEST_CODE:
            return False
        n_threads = thread_count(None)
        if (order := self.arrays.get(f"{ordered_as}.order")) is None:
            order = arrays["order"] = narrowest(_core.close_order(matrix, n_threads))
        arrays["packed"], chunks = _core.pack(matrix, order, n_threads)
        if len(matrix.data) > _MOST_TO_A_BYTE * len(arrays["packed"]):
            return False
        arrays["chunks"] = narrowest(chunks)
        self.arrays |= {f"{name}.{key}": array for key, array in arrays.items()}
        return True

    def weights(self, name: str, weights: Weights) -> None:
        values = weights.values
        if (
            weights.steps is not None
            and 2 * len(values.data) > math.prod(values.shape) > _FEW_CELLS
        ):
            codes = np.zeros(values.shape, np.int8)
            codes[np.arange(len(codes)).repeat(np.diff(values.indptr)), values.indices] = (
                values.data
            )
            # By output, so that a trimmed label is one run of zeros.
            self.arrays[f"{name}.dense"] = codes.T.ravel()
        else:
            self.matrix(name, values)
        self.arrays[f"{name}.intercepts"] = weights.intercepts
        if weights.steps is not None:
            self.arrays[f"{name}.steps"] = weights.steps


class Reader:
    """Hands out each array once, checked."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays
        self._orders: dict[str, Array] = {}

    def array(self, name: str, dtypes: str, length: int | None = None) -> Array:
        require(name in self.arrays, name, "is missing")
        array = self.arrays.pop(name)
        require(array.dtype.str[1:] in dtypes.split(), name, f"has type {array.dtype}")
        require(array.ndim == 1 and length in (None, len(array)), name, "has the wrong length")
        require(array.dtype.kind != "f" or np.isfinite(array).all(), name, "is not finite")
        return array

    def ids(self, name: str, length: int | None, limit: int) -> Array:
        ids = self.array(name, "u1 u2 u4", length)
        require(not len(ids) or int(ids.max()) < limit, name, "is out of range")
        return ids.astype(np.int32)

    def json(self, name: str, schema: Any) -> Any:
        text = self.array(name, "u1").tobytes()
        try:
            return msgspec.json.decode(text, type=schema)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise ModelFileError(f"it is inconsistent: {name}: {error}") from error

    def strings(self, name: str, length: int) -> tuple[str, ...] | None:
        if name not in self.arrays:
            return None
        strings: tuple[str, ...] = self.json(name, tuple[str, ...])
        require(len(strings) == length, name, "has the wrong length")
        return strings

    def matrix(self, name: str, rows: int, cols: int, dtype: str, ordered_as: str = "") -> Csr:
        lengths = self.ids(f"{name}.lengths", rows, cols + 1)
        indptr = np.zeros(rows + 1, np.int64)
        np.cumsum(lengths, out=indptr[1:])
        if f"{name}.packed" in self.arrays:
            return self._unpack(name, indptr, cols, dtype, ordered_as)
        gaps = self.array(f"{name}.gaps", "u1 u2 u4", int(indptr[-1]))
        ids = np.cumsum(gaps, dtype=gaps.dtype)
        require(not len(ids) or int(ids.max()) < cols, name, "has an id out of range")
        values = self.array(f"{name}.values", dtype, len(ids))
        return Csr(values, ids.astype(np.int32), indptr, (rows, cols))

    def _unpack(self, name: str, indptr: Array, cols: int, dtype: str, ordered_as: str) -> Csr:
        packed, chunks = (
            self.array(f"{name}.packed", "u1"),
            self.array(f"{name}.chunks", "u1 u2 u4"),
        )
        require(indptr[-1] <= _MOST_TO_A_BYTE * len(packed), name, "has too many entries")
        if (order := self._orders.get(ordered_as)) is None:
            order = self._orders[name] = self.ids(f"{name}.order", cols, cols)
        try:
            codes = Csr(*_core.unpack(packed, chunks, indptr, order, thread_count(None)))
        except DataError as error:
            raise ModelFileError(f"it is inconsistent: {name} {error}") from error
        values = codes.data.astype(np.int8)
        if dtype == "i1":
            return codes._replace(data=values)
        palette = self.array(f"{name}.palette", dtype)
        fits = values.min(initial=0) >= 0 and values.max(initial=0) == len(palette) - 1
        require(fits, name, "has a value out of range")
        return codes._replace(data=palette[values])

    def weights(self, name: str, rows: int, cols: int) -> Weights:
        steps = None
        if f"{name}.steps" in self.arrays:
            steps = self.array(f"{name}.steps", "f4", cols)
            require(np.abs(steps).max(initial=0) < 1e36, name, "has a step out of range")
        if steps is not None and f"{name}.dense" in self.arrays:
            codes = self.array(f"{name}.dense", "i1", rows * cols)
            require(len(codes), name, "is empty")  # or a tiny file could claim any number of rows
            values = Csr.of_dense(np.ascontiguousarray(codes.reshape(cols, rows).T))
        else:
            values = self.matrix(name, rows, cols, "f4" if steps is None else "i1")
        return Weights(values, self.array(f"{name}.intercepts", "f4", cols), steps)
