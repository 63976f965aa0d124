"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from typing import Any

from landmarkxc.errors import DataError, SettingError
from landmarkxc.io.columns import Columns, shown
from landmarkxc.io.options import Request
from landmarkxc.io.records import Builder
from landmarkxc.io.rows import Rows
from landmarkxc.io.source import Source
from landmarkxc.io.table import HEADER_LINES, find_header


def _sheets(source: Source, wanted: str | None) -> dict[str, list[list[Any]]]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise SettingError(
            f"{source.name} is an Excel workbook: install landmarkxc[excel], or save it as CSV"
        ) from None
    try:
        with source.seekable() as file:
            book = CalamineWorkbook.from_filelike(file)
        if wanted is not None and wanted not in book.sheet_names:
            raise DataError(
                f"{source.name} has no sheet {wanted!r} among {shown(book.sheet_names)}"
            )
        names = book.sheet_names if wanted is None else [wanted]
        return {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in names
        }
    except CalamineError as error:
        raise DataError(f"{source.name} cannot be read as an Excel workbook: {error}") from None


def _value(cell: Any) -> Any:
    """A workbook keeps every number as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _names(row: list[Any]) -> list[str]:
    return [str(_value(cell)).strip() for cell in row]


def read_rows(source: Source, request: Request) -> Iterator[Rows]:
    """Yield the rows of the one sheet that has a text column."""
    sheets = {name: rows for name, rows in _sheets(source, request.options.sheet).items() if rows}
    if not sheets:
        return
    starts = {
        name: at
        for name, rows in sheets.items()
        if (at := find_header([*map(_names, rows[:HEADER_LINES])], request)) is not None
    }
    if len(starts) > 1:
        raise DataError(f"{source.name} has rows in {shown([*starts])}; choose one with --sheet")
    sheet = next(iter(starts or sheets))
    start = starts.get(sheet, 0)
    names = _names(sheets[sheet][start])
    try:
        columns = Columns(names, request)
        columns.require()
    except DataError as error:
        raise DataError(f"{source.name}, sheet {sheet!r}: {error}") from None
    rows = [
        (number, cells)
        for number, cells in enumerate(sheets[sheet][start + 1 :], start + 2)
        if not columns.labels or (any(cell != "" for cell in cells) and cells != names)
    ]

    def column(name: str) -> list[Any]:
        at = names.index(name)
        return [None if cells[at] == "" else _value(cells[at]) for _, cells in rows]

    def where(at: int, cause: object) -> str:
        return f"{source.name}, row {rows[at][0]}: {cause}"

    yield Builder(columns, "excel").rows(column, len(rows), where, {})
