"""Matrices as NumPy and SciPy save them, read a band of rows at a time."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from landmarkxc._util.resources import require_memory
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError
from landmarkxc.io.options import MAX_FEATURES, Reading, Request
from landmarkxc.io.records import finite_rows
from landmarkxc.io.rows import FeatureRows
from landmarkxc.io.source import Source

_BAND_VALUES = 2**18
_BAND_ROWS = 2**14
_Band = Callable[[Callable[[int, object], None]], Csr]  # takes what reports a bad row


class _Values:
    """One .npy array, read from its start to its end. Nothing is ever unpickled."""

    def __init__(self, file: IO[bytes]) -> None:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        self.shape, self.is_by_column, self._dtype = read_header(file)
        self._file = file
        if self._dtype.kind not in "biuf":
            raise ValueError(f"it holds values of type {self._dtype}, not numbers")

    def take(self, count: int) -> Array:
        size = count * self._dtype.itemsize
        require_memory(size, "the array", "save it in smaller parts")
        if len(content := self._file.read(size)) != size:
            raise ValueError("it is cut short")
        return np.frombuffer(content, self._dtype)


def _dense_bands(file: IO[bytes]) -> Iterator[_Band]:
    values = _Values(file)
    if len(values.shape) != 2 or not 0 < values.shape[1] <= MAX_FEATURES:
        raise ValueError(f"its shape is {values.shape}, not rows x columns")
    n_rows, width = values.shape
    whole = values.take(n_rows * width).reshape(width, n_rows).T if values.is_by_column else None
    step = max(1, min(_BAND_ROWS, _BAND_VALUES // width))
    for start in range(0, n_rows, step):
        if whole is None:
            band = values.take(min(step, n_rows - start) * width).reshape(-1, width)
        else:
            band = whole[start : start + step]
        yield partial(finite_rows, band)


def _checked(band: Csr, fail: Callable[[int, object], None]) -> Csr:
    ids = band.indices
    if ids.dtype.kind not in "iu" or (len(ids) and not 0 <= ids.min() <= ids.max() < band.shape[1]):
        raise ValueError("a column number is outside its shape")
    with np.errstate(over="ignore"):
        data = band.data.astype(np.float32)
    bad = np.flatnonzero(~np.isfinite(data))
    for row in np.unique(np.searchsorted(band.indptr, bad, "right") - 1).tolist():
        fail(row, "a feature is not a finite number")
    data[bad] = 0
    return Csr(data, ids.astype(np.int32), band.indptr.astype(np.int64), band.shape)


def _sparse_bands(
    offsets: Array, width: int, take: Callable[[int, int], tuple[Array, Array]]
) -> Iterator[_Band]:
    offsets = offsets.astype(np.int64)
    if not len(offsets) or offsets[0] or (np.diff(offsets) < 0).any() or width > MAX_FEATURES:
        raise ValueError("its row offsets or its shape are not sound")
    start = 0
    while start < len(offsets) - 1:
        full = int(np.searchsorted(offsets, offsets[start] + _BAND_VALUES))
        stop = min(full, start + _BAND_ROWS, len(offsets) - 1)
        data, indices = take(int(offsets[start]), int(offsets[stop]))
        indptr = offsets[start : stop + 1] - offsets[start]
        yield partial(_checked, Csr(data, indices, indptr, (stop - start, width)))
        start = stop


def _archive_bands(file: IO[bytes]) -> Iterator[_Band]:
    with zipfile.ZipFile(file) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]

        def member(name: str) -> IO[bytes]:
            return archive.open(f"{name}.npy")

        if len(names) == 1:
            yield from _dense_bands(member(names[0]))
        elif "format" not in names:
            raise ValueError(
                f"it holds the arrays {', '.join(names[:8])}; save each to its own file"
            )
        elif npy.read_array(member("format")).astype(str).item() == "csr":
            data, indices, indptr = map(_Values, map(member, ("data", "indices", "indptr")))
            width = int(_Values(member("shape")).take(2)[1])
            yield from _sparse_bands(
                indptr.take(indptr.shape[0]),
                width,
                lambda start, stop: (data.take(stop - start), indices.take(stop - start)),
            )
        else:  # stored by column or by entry, so no row is complete before the end
            from scipy.sparse import load_npz

            file.seek(0)
            stored: Any = load_npz(file)
            if hasattr(stored, "check_format"):
                stored.check_format()
            X = stored.tocsr()
            yield from _sparse_bands(
                X.indptr,
                X.shape[1],
                lambda start, stop: (X.data[start:stop], X.indices[start:stop]),
            )


def read_rows(source: Source, request: Request) -> Iterator[FeatureRows]:
    """Yield the rows of a dense or sparse matrix. It has no labels of its own."""
    name, first = request.options.format, 0

    def fail(errors: dict[int, str], at: int, cause: object) -> None:
        errors[at] = f"{source.name}, row {first + at + 1}: {cause}"

    with source.seekable() as file:
        try:
            for band in _dense_bands(file) if name == "npy" else _archive_bands(file):
                errors: dict[int, str] = {}
                X = band(partial(fail, errors))
                yield FeatureRows(X, errors=errors, reading=Reading(format=name))
                first += X.shape[0]
        except (
            ValueError,
            LookupError,
            EOFError,
            TokenError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise DataError(f"{source.name} cannot be read as a .{name} matrix: {error}") from None
