"""Named arrays in one safetensors file, compressed, with a format version and a checksum."""

from __future__ import annotations

import hashlib
import json
import math
import sys
from collections.abc import Mapping
from typing import Annotated

import msgspec
import numpy as np
import safetensors.numpy

from landmarkxc._util.atomic import PathLike
from landmarkxc._util.sparse import Array
from landmarkxc.errors import ModelFileError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FORMAT_VERSION = 2
LONGEST_HEADER = 2**24

_OPTION = zstd.CompressionParameter
ZSTD_SETTINGS: tuple[dict[int, int], ...] = (
    {_OPTION.compression_level: 6},
    {_OPTION.compression_level: 1, _OPTION.min_match: 7, _OPTION.hash_log: 6},
)
"""Each array takes the better. Text has repeats to find; in weights, repeats are only chance."""
_TRIAL_ITEMS = 2**16

_KEY = "landmarkxc"
_BLANK = "0" * 64
_DTYPES = frozenset(["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
_Size = Annotated[int, msgspec.Meta(ge=0, le=2**40)]


class _Version(msgspec.Struct):
    format_version: int


class _Label(msgspec.Struct):
    arrays: dict[str, tuple[str, Annotated[list[_Size], msgspec.Meta(max_length=16)]]]
    checksum: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]
    format_version: Annotated[int, msgspec.Meta(ge=1)]


class _Header(msgspec.Struct):
    metadata: dict[str, str] = msgspec.field(name="__metadata__")


def pack(arrays: Mapping[str, Array]) -> bytes:
    """Return the file. The same arrays always give the same bytes."""
    types = {name: (array.dtype.str[1:], array.shape) for name, array in arrays.items()}
    for name, (dtype, _) in types.items():
        if dtype not in _DTYPES:
            raise ModelFileError(f"{name} cannot be saved: it is a {arrays[name].dtype} array")
    tensors = {name: np.frombuffer(_deflate(array), np.uint8) for name, array in arrays.items()}
    label = {"arrays": types, "checksum": _BLANK, "format_version": FORMAT_VERSION}
    # One key, as safetensors writes several in varying order.
    metadata = {_KEY: json.dumps(label, sort_keys=True, separators=(",", ":"))}
    content = safetensors.numpy.save(tensors, metadata)
    _check_inflation(sum(array.nbytes for array in arrays.values()), len(content))
    return content.replace(_BLANK.encode(), _checksum(content, _BLANK).encode(), 1)


def read(path: PathLike) -> bytes:
    """Return a file's content, unless its start shows that it is no model."""
    with open(path, "rb") as stream:
        start = stream.read(9)
        _header_length(start)  # before reading what may be a huge data file
        return start + stream.read()


def format_version(content: bytes) -> int:
    """Return the version in a file's header."""
    return _label(content).format_version


def unpack(content: bytes) -> dict[str, Array]:
    """Check a file and return its arrays."""
    label = _label(content)
    if _checksum(content, label.checksum) != label.checksum:
        raise ModelFileError("it is damaged or cut short: the checksum does not match")
    if any(dtype not in _DTYPES for dtype, _ in label.arrays.values()):
        raise ModelFileError("an array has an unknown type")
    sizes = (int(dtype[1:]) * math.prod(shape) for dtype, shape in label.arrays.values())
    _check_inflation(sum(sizes), len(content))
    try:
        tensors = _frames(content)
        return {name: _inflate(tensors[name], *label.arrays[name]) for name in label.arrays}
    except (safetensors.SafetensorError, zstd.ZstdError, KeyError, ValueError) as error:
        raise ModelFileError(f"its arrays cannot be read: {error}") from error


def stated_checksum(content: bytes) -> str:
    """Return the checksum in a file's header."""
    return _label(content).checksum


def part_sizes(content: bytes) -> dict[str, int]:
    """Total a file's bytes by the first word of the arrays' names."""
    sizes: dict[str, int] = {}
    for name, frame in sorted(_frames(content).items()):
        part = name.partition(".")[0]
        sizes[part] = sizes.get(part, 0) + len(frame)
    return {**sizes, "header": len(content) - sum(sizes.values())}


def _header_length(start: bytes) -> int:
    """Return the length that a file's first nine bytes give, if they can start a model."""
    length = int.from_bytes(start[:8], "little")
    if start[8:9] != b"{" or length > LONGEST_HEADER:
        raise ModelFileError("it is not a landmarkxc model")
    return length


def _frames(content: bytes) -> dict[str, bytes]:
    tensors = safetensors.deserialize(content)  # type: ignore[no-untyped-call, unused-ignore]
    return {name: tensor["data"] for name, tensor in tensors}


def _label(content: bytes) -> _Label:
    header = content[8 : 8 + _header_length(content)]
    try:
        text = msgspec.json.decode(header, type=_Header).metadata[_KEY]
        version = msgspec.json.decode(text, type=_Version).format_version
        if version <= FORMAT_VERSION:
            return msgspec.json.decode(text, type=_Label)
    except (msgspec.DecodeError, ValueError, KeyError, RecursionError) as error:
        raise ModelFileError(
            f"it is damaged, cut short or not a landmarkxc model (header: {error})"
        ) from error
    raise ModelFileError(
        f"its format version {version} is newer than this release's {FORMAT_VERSION}; "
        "upgrade landmarkxc"
    )


def _checksum(content: bytes, stated: str) -> str:
    """Hash the whole file, with zeros in place of the checksum."""
    at, view = content.find(stated.encode()), memoryview(content)
    digest = hashlib.sha256(view[:at])
    digest.update(_BLANK.encode())
    digest.update(view[at + len(_BLANK) :])
    return digest.hexdigest()


def _check_inflation(inflated: int, stored: int) -> None:
    if inflated > 2**28 + 100 * stored:
        raise ModelFileError(
            f"{stored:,} bytes would inflate to {inflated:,}; the limit for a model is 256 MiB "
            "plus 100 times its size"
        )


def _deflate(array: Array) -> bytes:
    """Compress all first bytes, then all second bytes and so on: each plane has its own habits."""
    little = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1)
    planes = little.view(np.uint8).reshape(-1, array.itemsize).T

    def frame(planes: Array, options: dict[int, int]) -> bytes:
        compressor = zstd.ZstdCompressor(options=options)
        blocks = [compressor.compress(plane.tobytes(), compressor.FLUSH_BLOCK) for plane in planes]
        return b"".join([*blocks, compressor.flush()])

    if planes.shape[1] <= _TRIAL_ITEMS:
        return min((frame(planes, options) for options in ZSTD_SETTINGS), key=len)
    middle = planes[:, (planes.shape[1] - _TRIAL_ITEMS) // 2 :][:, :_TRIAL_ITEMS]
    return frame(planes, min(ZSTD_SETTINGS, key=lambda options: len(frame(middle, options))))


def _inflate(frame: bytes, dtype: str, shape: list[int]) -> Array:
    width, count = int(dtype[1:]), math.prod(shape)
    planes = zstd.ZstdDecompressor().decompress(frame, width * count + 1)
    items = np.empty((count, width), np.uint8)
    for place, plane in enumerate(np.frombuffer(planes, np.uint8).reshape(width, count)):
        items[:, place] = plane
    return (items != 0 if dtype == "b1" else items.view(f"<{dtype}")).reshape(shape)
