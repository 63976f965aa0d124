"""Write tags as JSON Lines, CSV or Parquet."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple

import msgspec
from xopen import xopen

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import SettingError
from landmarkxc.io.formats import format_of_name
from landmarkxc.io.source import COMPRESSED

OUTPUT_FORMATS = ("jsonl", "csv", "tsv", "parquet")
_GROUP_ROWS = 2**15
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


class Tagged(msgspec.Struct, omit_defaults=True, gc=False):
    """One output row."""

    id: int | str
    labels: list[str]
    scores: list[float]
    names: list[str] | None = None
    error: str | None = None


class Fields(NamedTuple):
    """What a table must know before its first row."""

    columns: list[str]
    has_bar: bool  # whether a label or name holds "|", which then cannot join a list


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    runs = cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(_FORMULA_STARTS)
    return "'" + cell if runs else cell


def output_format_of(path: PathLike, asked: str | None) -> str:
    """Return the format that was asked for, else that of the name, else JSON Lines."""
    chosen = asked or format_of_name(path) or "jsonl"
    if chosen not in OUTPUT_FORMATS:
        raise SettingError(f"tags are written as {', '.join(OUTPUT_FORMATS)}, not as {chosen}")
    return chosen


def _table(file: BinaryIO, fields: Fields, delimiter: str) -> Callable[[list[Tagged]], None]:
    import csv

    def cell(value: Any) -> int | str:
        if isinstance(value, list):
            if fields.has_bar:
                return msgspec.json.encode(value).decode()
            value = "|".join(map(str, value))
        return value if isinstance(value, int) else as_text(value or "")

    def write(rows: list[Tagged]) -> None:
        text = io.StringIO()
        # Quoted cells stay whole in a spreadsheet that expects another delimiter.
        table = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        table.writerows([cell(getattr(row, name)) for name in fields.columns] for row in rows)
        file.write(text.getvalue().encode())

    file.write(f"{delimiter.join(fields.columns)}\r\n".encode())
    return write


@contextmanager
def _parquet(file: BinaryIO, fields: Fields) -> Iterator[Callable[[list[Tagged]], None]]:
    from landmarkxc.io.parquet import arrow

    pa = arrow()
    texts = pa.list_(pa.string())
    types = {"labels": texts, "names": texts, "scores": pa.list_(pa.float64())}
    schema = pa.schema([(name, types.get(name, pa.string())) for name in fields.columns])
    group: list[Any] = []

    def flush() -> None:
        writer.write_table(pa.Table.from_batches(group, schema))
        group.clear()

    def write(rows: list[Tagged]) -> None:
        columns = {name: [getattr(row, name) for row in rows] for name in fields.columns}
        columns["id"] = [str(row.id) for row in rows]
        group.append(pa.RecordBatch.from_pydict(columns, schema))
        if sum(map(len, group)) >= _GROUP_ROWS or sum(part.nbytes for part in group) > 2**24:
            flush()

    with pa.parquet.ParquetWriter(file, schema) as writer:
        yield write
        if group:
            flush()


@contextmanager
def open_writer(
    file: BinaryIO, path: PathLike, output_format: str, fields: Fields
) -> Iterator[Callable[[list[Tagged]], object]]:
    """Yield a function that appends rows to `file`, compressed if `path` says so."""
    with ExitStack() as stack:
        if (suffix := PurePath(path).suffix.lower()) in COMPRESSED:
            opener: Any = xopen
            file = stack.enter_context(opener(file, "wb", threads=0, format=suffix[1:]))
        if output_format == "parquet":
            yield stack.enter_context(_parquet(file, fields))
        elif output_format == "jsonl":
            encoder = msgspec.json.Encoder()
            yield lambda rows: file.write(encoder.encode_lines(rows))
        else:
            yield _table(file, fields, "," if output_format == "csv" else "\t")
