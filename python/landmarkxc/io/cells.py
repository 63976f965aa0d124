"""Split delimited text into records of cells."""

import importlib.util
from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from landmarkxc.errors import DataError
from landmarkxc.io.options import MAX_COLUMNS, MAX_LINE_BYTES
from landmarkxc.io.source import Source


@cache
def _csv() -> Any:
    """Return our own instance of the csv module, whose cell limit is otherwise process-wide."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None and spec.loader is not None  # noqa: PT018
    module: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE_BYTES)
    return module


def split_line(line: str, delimiter: str) -> list[str]:
    """Split one line leniently, and trim its cells."""
    reader = _csv().reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


class Layout(NamedTuple):
    """A table's columns. Its records start after line `line`."""

    line: int
    delimiter: str
    names: list[str]
    padded: bool = False  # a space follows each delimiter
    seldom_quoted: bool = False  # a cell in quotes usually means those quotes


class Records:
    """The records of a source. After a badly quoted one, reading resumes on its second line."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._source, self._layout = source, layout
        self._delimiter, self._width = layout.delimiter, len(layout.names)
        self._blocks = source.line_blocks()
        self._lines: deque[tuple[int, str]] = deque()
        self._taken: list[tuple[int, str]] = []
        self._refills = 0

    def batches(self) -> Iterator[Iterator[tuple[int, list[str] | str]]]:
        """Yield about a block of records at a time: a line number, and cells or what is wrong."""
        while self._lines or self._refill():
            yield self._batch()

    def _refill(self) -> bool:
        self._lines.extend(next(self._blocks, ()))
        self._refills += 1
        return bool(self._lines)

    def _batch(self) -> Iterator[tuple[int, list[str] | str]]:
        refills = self._refills
        while self._lines and refills == self._refills:
            number, line = self._lines.popleft()
            if number > self._layout.line:
                yield number, self._quoted(number, line) if '"' in line else self._plain(line)

    def _plain(self, line: str) -> list[str]:
        if self._layout.padded:
            return [cell.lstrip(" ") for cell in line.split(self._delimiter, MAX_COLUMNS)]
        if self._width > 1:
            return line.split(self._delimiter, MAX_COLUMNS)
        return [line] if line.strip() else []

    def _continued(self, number: int, line: str) -> Iterator[str]:
        size = len(line)
        yield line + "\n"
        while self._lines or self._refill():
            self._taken.append(self._lines.popleft())
            line = self._taken[-1][1]
            size += len(line) + 64  # a line costs more to hold than its characters
            if size > MAX_LINE_BYTES:
                cause = f"a quoted cell is still open after {len(self._taken):,} lines"
                raise DataError(self._source.where(number, cause))
            yield line + "\n"

    def _quoted(self, number: int, line: str) -> list[str] | str:
        if self._layout.seldom_quoted and self._is_whole(line) and not line.endswith('"'):
            return self._plain(line)
        self._taken, csv, padded = [], _csv(), self._layout.padded
        lines = self._continued(number, line)
        cells: list[str] | str
        try:
            cells = next(
                csv.reader(lines, delimiter=self._delimiter, strict=True, skipinitialspace=padded)
            )
        except csv.Error as error:
            cells = f"a quoted cell is malformed or never closed ({error})"
        # Tab-separated files are often written with no quoting at all.
        if self._delimiter == "\t" and self._is_whole(line):
            misread = isinstance(cells, str) or len(cells) != self._width
            if misread or (self._taken and all(self._is_whole(text) for _, text in self._taken)):
                self._lines.extendleft(reversed(self._taken))
                return self._plain(line)
        if isinstance(cells, str):
            self._lines.extendleft(reversed(self._taken))
        elif self._width == 1 and not line.startswith('"'):
            return [line]
        return cells

    def _is_whole(self, line: str) -> bool:
        return line.count("\t") == self._width - 1
