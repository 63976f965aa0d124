"""A file or pipe, plain or compressed, as blocks of whole UTF-8 lines."""

import codecs
import io
import os
import re
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import IO, Any

import numpy as np
from xopen import xopen

from landmarkxc._util.atomic import PathLike
from landmarkxc._util.resources import require_memory
from landmarkxc.errors import DataError
from landmarkxc.io.options import MAX_LINE_BYTES

BLOCK_BYTES = 2**20
HEAD_BYTES = 2**16
_START_BYTES = 512  # enough for the signature of any format
NOT_UTF8 = "the text is not UTF-8; name its encoding with --encoding, such as cp1252 or utf-16"
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def split_name(path: PathLike) -> tuple[str, str]:
    """Return a path less its suffix, and that suffix in lower case. Compression's is dropped."""
    stem, suffix = os.path.splitext(os.fspath(path).rstrip("/" + os.sep))
    if suffix.lower() in COMPRESSED:
        stem, suffix = os.path.splitext(stem)
    return stem, suffix.lower()


class Source:
    """An open input. Lines count from 1, and every kind of line end arrives as a line feed."""

    def __init__(self, path: PathLike, stream: Any, encoding: str) -> None:
        self.path = os.fspath(path)
        self.name = "standard input" if path == "-" else self.path
        self.stream = stream
        self.is_file = path != "-" and os.path.isfile(path)
        self.before_waiting: Callable[[], None] | None = None  # called when a pipe runs dry
        self._encoding = encoding
        self._has_bad_bytes = False
        self._unread: list[bytes] = []  # what `start` has looked at
        self._chunks = self._utf8_chunks()
        self._opening: list[bytes] = []
        self._blocks = self._read_blocks()
        self._seen: list[tuple[int, bytes]] = []

    def where(self, line: int, cause: object) -> str:
        """Word a problem with one line."""
        return f"{self.name}, line {line}: {cause}"

    def start(self) -> bytes:
        """Return the first bytes, not yet decoded, without consuming them."""
        while not self._unread or (self.is_file and sum(map(len, self._unread)) < _START_BYTES):
            if not (chunk := self._read()):
                break
            self._unread.append(chunk)
        return b"".join(self._unread)[:HEAD_BYTES]

    def opening(self) -> bytes:
        """Return the first text without consuming it. Unlike `head`, it needs no line end."""
        while not (text := b"".join(self._opening).removeprefix(codecs.BOM_UTF8)).strip() or (
            self.is_file and len(text) < _START_BYTES
        ):
            if len(text) > HEAD_BYTES or (chunk := next(self._chunks, None)) is None:
                break
            self._opening.append(chunk)
        return text

    def whole(self) -> bytes:
        """Return all the text, for a format that has no lines. Only `opening` may come first."""
        content = bytearray()
        for chunk in chain(self._opening, self._chunks):
            content += chunk
            require_memory(3 * len(content), f"{self.name}, read whole,", "write JSON Lines")
        return bytes(content).removeprefix(codecs.BOM_UTF8)

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Yield the bytes as a file that can be read in any order: a copy, if need be."""
        if self.is_file and isinstance(getattr(self.stream, "raw", None), io.FileIO):
            self.stream.seek(0)
            yield self.stream
            return
        import tempfile

        with tempfile.TemporaryFile() as file:
            file.writelines(iter(self.read_chunk, b""))
            file.seek(0)
            yield file

    def head(self) -> bytes:
        """Return the start of the text without consuming it, or waiting for a pipe to fill."""
        head = b"".join(block for _, block in self._seen)
        while len(head) < HEAD_BYTES and (self.is_file or not head.strip()):
            if (block := next(self._blocks, None)) is None:
                break
            self._seen.append(block)
            head += block[1]
        return head

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """Yield the number of each block's first line, and the block, which ends a line."""
        seen, self._seen = self._seen, []
        return chain(seen, self._blocks)

    def line_blocks(self) -> Iterator[Iterator[tuple[int, str]]]:
        """Yield each block's numbered lines. Test them with `is_garbled`."""
        for first, block in self.blocks():
            try:
                text = block.decode()
            except UnicodeDecodeError:
                text, self._has_bad_bytes = block.decode(errors="surrogateescape"), True
            yield enumerate(text.split("\n")[:-1], first)

    def is_garbled(self, *texts: str) -> bool:
        """Tell whether text from `line_blocks` held bytes that are not UTF-8."""
        return self._has_bad_bytes and any(re.search("[\udc80-\udcff]", text) for text in texts)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number. Bytes that are not UTF-8 stop the file."""
        for number, line in chain.from_iterable(self.line_blocks()):
            if self.is_garbled(line):
                raise DataError(self.where(number, NOT_UTF8))
            yield number, line

    def read_chunk(self) -> bytes:
        """Return the next decompressed bytes: from a pipe, only what has arrived."""
        return self._unread.pop(0) if self._unread else self._read()

    def _read(self) -> bytes:
        if self.before_waiting and not self.is_file and not self._has_input():
            self.before_waiting()
        try:
            chunk: bytes = (self.stream.read if self.is_file else self.stream.read1)(BLOCK_BYTES)
        except MemoryError:
            raise
        except Exception as error:  # each decompressor has error classes of its own
            raise DataError(f"{self.name} is damaged or cut short: {error}") from error
        return chunk

    def _has_input(self) -> bool:
        try:
            return bool(select.select([self.stream], [], [], 0)[0])
        except (OSError, ValueError):  # Windows cannot poll a pipe
            return False

    def _utf8_chunks(self) -> Iterator[bytes]:
        chunks = iter(self.read_chunk, b"")
        if codecs.lookup(self._encoding).name in ("utf-8", "utf-8-sig"):
            yield from chunks
            return
        try:
            yield from (text.encode() for text in codecs.iterdecode(chunks, self._encoding))
        except UnicodeError as error:
            raise DataError(f"{self.name} is not {self._encoding} text: {error}") from None

    def _read_blocks(self) -> Iterator[tuple[int, bytes]]:
        number, unfinished, after_return = 1, bytearray(), False
        for chunk in chain(self._opening, self._chunks):
            if after_return:
                chunk = chunk.removeprefix(b"\n")
            after_return = chunk.endswith(b"\r")
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            end = chunk.rfind(b"\n") + 1
            if len(unfinished) + (chunk.find(b"\n") if end else len(chunk)) > MAX_LINE_BYTES:
                raise DataError(self.where(number, f"longer than {MAX_LINE_BYTES >> 20} MiB"))
            if end:
                block = b"".join((unfinished, memoryview(chunk)[:end]))
                unfinished.clear()
                yield number, block.removeprefix(codecs.BOM_UTF8) if number == 1 else block
                number += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            unfinished += memoryview(chunk)[end:]
        if last := bytes(unfinished).removeprefix(codecs.BOM_UTF8):
            yield number, last + b"\n"


@contextmanager
def open_source(path: PathLike, encoding: str) -> Iterator[Source]:
    """Open a path, or standard input for "-"."""
    with ExitStack() as stack:
        raw = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        stream = xopen(raw, "rb", threads=0)
        if stream is not raw:
            stack.enter_context(stream)
        yield Source(path, stream, encoding)
