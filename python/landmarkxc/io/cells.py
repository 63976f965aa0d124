"""Split delimited text into records of cells."""

import csv
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from landmarkxc.errors import DataError
from landmarkxc.io.options import MAX_COLUMNS, MAX_LINE_BYTES
from landmarkxc.io.source import Source


class _LongCells:
    """Lifts the csv module's limit on a cell, which is process-wide, while any reader needs it."""

    def __init__(self) -> None:
        self._lock, self._readers, self._before = threading.Lock(), 0, 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._readers:
                self._before = csv.field_size_limit(MAX_LINE_BYTES)
            self._readers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                csv.field_size_limit(self._before)


_LONG_CELLS = _LongCells()
_QUOTE_SAMPLE = 4  # lines that show whether most of a block needs the csv module


def split_lines(lines: list[str], delimiter: str) -> list[list[str]]:
    """Split lines leniently, and trim their cells. A quoted cell may span several."""
    with _LONG_CELLS:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in cells] for cells in reader]


def split_line(line: str, delimiter: str) -> list[str]:
    """Split one line leniently, and trim its cells."""
    return split_lines([line], delimiter)[0]


class Layout(NamedTuple):
    """A table's columns. Its records start after line `line`."""

    line: int
    delimiter: str
    names: list[str]
    padded: bool = False  # a space follows each delimiter
    has_header: bool = True  # without one, a cell in quotes usually means those quotes


class Records:
    """The records of a source. After a badly quoted one, reading resumes on its second line."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._source, self._layout = source, layout
        self._delimiter, self._width = layout.delimiter, len(layout.names)
        self._blocks = source.line_blocks()
        self._lines: deque[tuple[int, str]] = deque()
        self._taken: list[tuple[int, str]] = []  # the lines of the record that is being read
        self._size = self._refills = 0
        self._reader = csv.reader(
            iter(self._next_line, None),
            delimiter=self._delimiter,
            strict=True,
            skipinitialspace=layout.padded,
        )

    def batches(self) -> Iterator[list[tuple[int, list[str] | str]]]:
        """Yield about a block of records at a time: a line number, and cells or what is wrong."""
        while self._lines or self._refill():
            with _LONG_CELLS:
                batch = self._batch()
            yield batch

    def _refill(self) -> bool:
        self._lines.extend(next(self._blocks, ()))
        self._refills += 1
        return bool(self._lines)

    def _batch(self) -> list[tuple[int, list[str] | str]]:
        batch: list[tuple[int, list[str] | str]] = []
        lines, refills, start = self._lines, self._refills, self._layout.line
        is_plain_csv = self._delimiter != "\t" and self._width > 1 and lines[0][0] > start
        if is_plain_csv and any('"' in line for _, line in islice(lines, _QUOTE_SAMPLE)):
            batch = self._sound_records()
        while lines and refills == self._refills:
            number, line = lines[0]
            if number > start and '"' in line:
                batch.append((number, self._quoted(line)))
                continue
            lines.popleft()
            if number > start:
                batch.append((number, self._plain(line)))
        return batch

    def _sound_records(self) -> list[tuple[int, list[str] | str]]:
        """Take the block's records in one pass, up to the first that is bad or unfinished."""
        first, taken, batch = self._lines[0][0], 0, list[tuple[int, list[str] | str]]()
        reader = csv.reader([line + "\n" for _, line in self._lines], self._reader.dialect)
        with suppress(csv.Error):
            for cells in reader:
                batch.append((first + taken, cells or [""]))
                taken = reader.line_num
        rest = list(islice(self._lines, taken, None))
        self._lines.clear()
        self._lines.extend(rest)
        return batch

    def _plain(self, line: str) -> list[str]:
        if self._width == 1:
            return [line]
        cells = line.split(self._delimiter, MAX_COLUMNS)
        return [cell.lstrip(" ") for cell in cells] if self._layout.padded else cells

    def _next_line(self) -> str:
        if not self._lines and not self._refill():
            raise csv.Error("unexpected end of data")
        self._taken.append(taken := self._lines.popleft())
        self._size += len(taken[1]) + 64  # a line costs more to hold than its characters
        if self._size > MAX_LINE_BYTES and len(self._taken) > 1:
            cause = f"a quoted cell is still open after {len(self._taken):,} lines"
            raise DataError(self._source.where(self._taken[0][0], cause))
        return taken[1] + "\n"

    def _quoted(self, line: str) -> list[str] | str:
        is_whole = self._delimiter == "\t" and self._is_whole(line)
        quotes_are_text = is_whole and not self._layout.has_header and not line.endswith('"')
        if quotes_are_text or (self._width == 1 and not line.startswith('"')):
            return self._plain(self._lines.popleft()[1])
        self._taken, self._size = [], 0
        cells: list[str] | str
        try:
            cells = next(self._reader)
        except csv.Error as error:
            cells = f"a quoted cell is malformed or never closed ({error})"
        if is_whole:  # tab-separated files are often written with no quoting at all
            later = self._taken[1:]
            misread = isinstance(cells, str) or len(cells) != self._width
            if misread or (later and all(self._is_whole(text) for _, text in later)):
                self._lines.extendleft(reversed(later))
                return self._plain(line)
        if isinstance(cells, str):
            self._lines.extendleft(reversed(self._taken[1:]))
        return cells

    def _is_whole(self, line: str) -> bool:
        return line.count("\t") == self._width - 1
