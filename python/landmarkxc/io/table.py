"""CSV and TSV with a header, and Annif's TSV, which has none."""

import re
from collections.abc import Iterator
from itertools import islice

from landmarkxc.errors import DataError
from landmarkxc.io.cells import Layout, Records, split_line
from landmarkxc.io.columns import Columns, known_columns
from landmarkxc.io.options import ReadOptions
from landmarkxc.io.rows import TextRows
from landmarkxc.io.source import BLOCK_BYTES, NOT_UTF8, Source

_DELIMITERS = ",\t;|"
_HEADER_LINES = 50
_ANNIF_ROW = re.compile(r'[^\t]*\t"?(?:<\w+:|https?://)[^\t]*')


def first_lines(source: Source) -> list[tuple[int, str]]:
    """Return the first lines that are not blank, with their numbers."""
    lines = enumerate(source.head()[:BLOCK_BYTES].decode(errors="replace").split("\n"), 1)
    return list(islice(((number, line) for number, line in lines if line.strip()), _HEADER_LINES))


def _layout(number: int, header: str, delimiter: str) -> Layout:
    return Layout(number, delimiter, split_line(header, delimiter), f"{delimiter} " in header)


def find_layout(source: Source, options: ReadOptions) -> Layout | None:
    """Find the first line that names a text column. Whatever is above it is a title."""
    lines = first_lines(source)
    delimiters = "\t" + _DELIMITERS if options.format == "tsv" else _DELIMITERS
    lone = None
    for number, line in lines:
        splits = [_layout(number, line, mark) for mark in delimiters]
        best = max(splits, key=lambda layout: known_columns(layout.names, options))
        known = known_columns(best.names, options)
        # One familiar word far down is more likely a cell than a header.
        above = (split_line(text, best.delimiter) for at, text in lines if at < number)
        filled = sum(map(bool, best.names))
        if known > 1 or (known and all(sum(map(bool, row)) < max(filled, 2) for row in above)):
            if filled > 1:
                return best
            lone = lone or best  # a title such as "Text", unless no fuller header follows
        if not lone and _ANNIF_ROW.fullmatch(line.rstrip("\t")):
            headed = any("\t" in text.rstrip("\t") for at, text in lines if at < number)
            start = next(at for at, text in lines if "\t" in text)
            annif = Layout(start - 1, "\t", ["text", "labels"], seldom_quoted=True)
            return None if headed else annif
    return lone


def looks_tabular(source: Source) -> bool:
    """Tell whether the first line is a row of short names, and the next has as many cells."""
    lines = [line for _, line in first_lines(source)[:2]]
    return len(lines) == 2 and any(
        len(names := split_line(lines[0], mark)) == len(split_line(lines[1], mark)) > 1
        and (mark == "\t" or all(len(name.split()) <= 2 for name in names))
        for mark in _DELIMITERS
    )


def _columns(source: Source, options: ReadOptions, with_labels: bool) -> tuple[Layout, Columns]:
    layout = find_layout(source, options)
    if layout is None:  # the first line, so that the error can list its names
        number, line = first_lines(source)[0]
        delimiter = max(_DELIMITERS, key=line.count)
        layout = _layout(number, line, delimiter)
    try:
        if any("\0" in name for name in layout.names):
            raise DataError(NOT_UTF8)
        columns = Columns(layout.names, options, with_labels)
        columns.require_named(options, with_labels)
    except DataError as error:
        raise DataError(source.where(layout.line or 1, error)) from None
    return layout, columns


def read_rows(source: Source, options: ReadOptions, with_labels: bool) -> Iterator[TextRows]:
    """Yield the documents. Blank rows and repeats of the header are skipped."""
    if not first_lines(source):
        if any(block.strip() for _, block in source.blocks()):
            raise DataError(f"{source.name} has no header near its start")
        return
    layout, columns = _columns(source, options, with_labels)
    width, last_text = len(layout.names), max(*columns.bodies, columns.title or 0)
    for records in Records(source, layout).batches():
        rows = TextRows()
        for number, cells in records:
            if isinstance(cells, str):
                rows.add_error(source.where(number, cells))
            elif not (any(map(str.strip, cells)) if width > 1 else cells) or cells == layout.names:
                continue
            elif source.is_garbled(*cells):
                rows.add_error(source.where(number, NOT_UTF8))
            elif len(cells) <= last_text or any(map(str.strip, cells[width:])):
                cause = f"{len(cells)} cells for {width} columns; is a cell missing its quotes?"
                rows.add_error(source.where(number, cause))
            else:
                cells += [""] * (width - len(cells))  # spreadsheets drop empty cells at the end
                row_id = columns.id_of(cells) or None
                rows.add(row_id, columns.text_of(cells), columns.labels_of(cells))
        yield rows
