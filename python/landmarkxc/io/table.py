"""CSV and TSV: under a header, by column number, or as Annif writes them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from landmarkxc.errors import DataError
from landmarkxc.io.cells import Layout, Records, split_line, split_lines
from landmarkxc.io.columns import Columns, header_score
from landmarkxc.io.options import Request, as_names
from landmarkxc.io.records import Builder
from landmarkxc.io.rows import Rows
from landmarkxc.io.source import BLOCK_BYTES, NOT_UTF8, Source

HEADER_LINES = 50
_DELIMITERS = ",\t;|"
_ANNIF_ROW = re.compile(r'[^\t]*\t"?(?:<\w+:|https?://)[^\t]*')
_ANNIF_NAMES = ["text", "labels"]
_MOST_WORDS_IN_A_NAME = 3


def first_lines(source: Source) -> list[tuple[int, str]]:
    """Return the first lines that are not blank, with their numbers."""
    lines = enumerate(source.head()[:BLOCK_BYTES].decode(errors="replace").split("\n"), 1)
    return list(islice(((number, line) for number, line in lines if line.strip()), HEADER_LINES))


def find_header(rows: Sequence[Sequence[str]], request: Request) -> int | None:
    """Find the first row that names a text column. Whatever is above it is a title."""
    lone, widest = None, 0
    for at, names in enumerate(rows):
        score, filled = header_score(names, request), sum(map(bool, names))
        # One familiar word far down is more likely a cell than a header.
        if score > 1 or (score and widest < max(filled, 2)):
            if filled > 1:
                return at
            if lone is None and at < 3:  # a title such as "Text", unless no fuller header follows
                lone = at
        widest = max(widest, filled)
    return lone


def _layout(number: int, header: str, delimiter: str) -> Layout:
    return Layout(number, delimiter, split_line(header, delimiter), f"{delimiter} " in header)


def _headed(lines: list[tuple[int, str]], request: Request) -> Layout | None:
    found = []
    for mark in "\t" + _DELIMITERS if request.options.format == "tsv" else _DELIMITERS:
        if (at := find_header([split_line(line, mark) for _, line in lines], request)) is not None:
            found.append(_layout(*lines[at], mark))

    def merit(layout: Layout) -> tuple[bool, int, int]:
        return sum(map(bool, layout.names)) > 1, -layout.line, header_score(layout.names, request)

    return max(found, key=merit, default=None)


def _annif(lines: list[tuple[int, str]], request: Request) -> Layout | None:
    """Annif's rows are a text, a tab and URIs. Rows without URIs may come before the first."""
    for number, line in lines:
        if _ANNIF_ROW.fullmatch(line.rstrip("\t")):
            above = [text for at, text in lines if at < number]
            if any("\t" in text.rstrip("\t") for text in above):
                return None
            # A title above them is no row to learn from; when tagging, every line gets its row.
            start = next(at for at, text in lines if "\t" in text) if request.with_labels else 1
            return Layout(start - 1, "\t", _ANNIF_NAMES, has_header=False)
    return None


def _widths(lines: Iterable[tuple[int, str]], delimiter: str) -> list[int]:
    texts = [line for _, line in lines]
    if delimiter == "\t" and len(counts := {text.count("\t") + 1 for text in texts}) == 1:
        return [*counts] * len(texts)
    return list(map(len, split_lines(texts, delimiter)))


def _delimiter(lines: list[tuple[int, str]]) -> str:
    """Return the delimiter that gives the most rows the width of the first."""

    def evenness(mark: str) -> int:
        widths = _widths(lines, mark)
        return widths.count(widths[0]) if widths[0] > 1 else 0

    return max("\t,;|", key=evenness)


def _numbered(lines: list[tuple[int, str]], request: Request) -> Layout | None:
    """Columns that are given by number, by the caller or by the model, have no header."""
    asked, mark = as_names(request.options.text_column), _delimiter(lines)
    widths = _widths(lines, mark)
    width = max(widths, key=widths.count)
    if split_line(lines[0][1], mark) == list(map(str, range(width))) and asked:
        return _layout(*lines[0], mark)  # pandas' header for columns without names
    fits_model = width == request.like.numbered_columns
    if mark != "\t":  # prose has commas too
        fits_model = fits_model and request.options.format == "csv"
    if all(re.fullmatch(r"[\d,.]+", name) for name in asked) if asked else fits_model:
        start = 0
        if request.with_labels and asked[:1] != ["1"]:  # a title would pass for a row's labels
            filled = (at for at, line in lines if sum(map(bool, split_line(line, mark))) > 1)
            start = next(filled, 1) - 1
        return Layout(start, mark, [str(at + 1) for at in range(width)], has_header=False)
    return None


def find_layout(source: Source, request: Request) -> Layout | None:
    """Settle a table's delimiter and column names from its first lines."""
    lines = first_lines(source)
    if not lines:
        return None
    annif = None if request.options.text_column else _annif(lines, request)
    headed = None if annif else _headed(lines, request)
    if headed and len(headed.names) > 1:
        return headed
    return annif or _numbered(lines, request) or headed


def is_table(source: Source, request: Request) -> bool:
    """Tell a table from plain text, where neither the file's name nor an option does."""
    lines, layout = first_lines(source), find_layout(source, request)
    if layout is None:  # even rows, which reading will refuse for lack of a text column
        widths = _widths(lines, mark := _delimiter(lines))
        is_even = len(widths) > 1 and min(widths) == max(widths) > 1
        is_prose = mark != "\t" and not _are_names(split_line(lines[0][1], mark))
        return is_even and not is_prose and f"{mark} " not in lines[0][1]
    if not layout.has_header:
        return True
    is_first = layout.line == lines[0][0]
    if len(layout.names) == 1:
        like = request.like
        return is_first and like.format in ("csv", "tsv") and layout.names[0] in like.text_column
    widths = _widths((line for line in lines if line[0] > layout.line), layout.delimiter)
    is_even = 2 * widths.count(len(layout.names)) > len(widths)
    if header_score(layout.names, request) > 1 and not layout.padded:
        return is_first or is_even
    is_clear = header_score(layout.names, request) > 1 or not layout.padded
    return is_first and is_clear and (is_even or not (widths or layout.padded))


def _are_names(cells: Sequence[str]) -> bool:
    are_short = all(len(cell.split()) <= _MOST_WORDS_IN_A_NAME for cell in cells)
    return are_short and not any(cell.isdigit() or "://" in cell for cell in cells)


def _unknown_layout(source: Source, request: Request) -> Layout:
    """Take the first line for the header, so that the error can list its names."""
    lines = first_lines(source)
    layout = _layout(*lines[0], _delimiter(lines))
    if "\0" in lines[0][1]:
        raise DataError(source.where(layout.line, NOT_UTF8))
    if request.options.text_column or _are_names(layout.names):
        return layout
    if len(layout.names) == 1:
        raise DataError(f"{source.name} has no header; --format text reads each line as a document")
    cells = ", ".join(f"{at} is {cell[:24]!r}" for at, cell in enumerate(layout.names[:8], 1))
    text = 1 + layout.names.index(max(layout.names, key=len))
    labels = f" --label-column {text - 1 or 2}" if request.with_labels else ""
    raise DataError(
        f"{source.name} has no header that names a text column; give columns by number, as in "
        f"--text-column {text}{labels} (on line {layout.line}, {cells})"
    )


def _batch(
    source: Source, layout: Layout, builder: Builder, records: list[tuple[int, list[str] | str]]
) -> Rows:
    roles, width = builder.columns, len(layout.names)
    place = {name: at for at, name in enumerate(layout.names)}
    last_text = max((place[name] for name in roles.texts), default=0)
    header = layout.names if layout.has_header and width > 1 else None
    numbers: list[int] = []
    table: list[list[str]] = []
    errors = {}
    for number, cells in records:
        cause = None
        if isinstance(cells, str):
            cause = cells
        elif cells == header:
            continue
        elif not cells[0].strip() and not any(map(str.strip, cells)):
            # Empty cells are a row that needs its answer. A bare line under a wide header is not.
            if roles.labels or (header and len(cells) == 1):
                continue
            cells = [""] * width
        elif source.is_garbled(*cells):
            cause = NOT_UTF8
        elif len(cells) != width:
            if len(cells) <= last_text or any(map(str.strip, cells[width:])):
                cause = f"{len(cells)} cells for {width} columns; is a cell missing its quotes?"
            cells += [""] * (width - len(cells))  # spreadsheets drop empty cells at the end
        if cause is not None:
            errors[len(table)] = source.where(number, cause)
        numbers.append(number)
        table.append(cells if cause is None and isinstance(cells, list) else [""] * width)

    def column(name: str) -> list[str]:
        at = place[name]
        return [cells[at] for cells in table]

    return builder.rows(column, len(table), lambda at, why: source.where(numbers[at], why), errors)


def read_rows(source: Source, request: Request) -> Iterator[Rows]:
    """Yield the rows. Repeats of the header are skipped, and so are empty labelled rows."""
    if not first_lines(source):
        if any(block.strip() for _, block in source.blocks()):
            raise DataError(f"{source.name} has no header near its start")
        return
    layout = find_layout(source, request) or _unknown_layout(source, request)
    try:
        columns = Columns(layout.names, request)
        if not (request.is_part and columns.texts):
            columns.require()
    except DataError as error:
        raise DataError(source.where(layout.line or 1, error)) from None
    is_annif = layout.names is _ANNIF_NAMES
    name = "annif" if is_annif else "tsv" if layout.delimiter == "\t" else "csv"
    width = 0 if layout.has_header or is_annif else len(layout.names)
    builder = Builder(columns, name, numbered_columns=width)
    for records in Records(source, layout).batches():
        had_labels = bool(columns.labels)
        rows = _batch(source, layout, builder, records)
        # The values may only now have shown the label columns, and so which empty rows to skip.
        yield (
            rows if had_labels == bool(columns.labels) else _batch(source, layout, builder, records)
        )
