"""Write tags as JSON Lines, CSV or Parquet."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import PurePath
from typing import IO, Any, BinaryIO, NamedTuple, TypeAlias, cast

import msgspec
from msgspec.structs import asdict
from xopen import xopen

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import DataError, SettingError
from landmarkxc.io.formats import format_of_name
from landmarkxc.io.source import COMPRESSED

OUTPUT_FORMATS = ("jsonl", "csv", "tsv", "parquet")
_GROUP_ROWS, _GROUP_BYTES = 2**15, 2**24
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")  # no formula, so it needs no apostrophe
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


class Tagged(msgspec.Struct, omit_defaults=True, gc=False):
    """One output row."""

    id: Any
    labels: list[str]
    scores: list[float]
    names: list[str] | None = None
    error: str | None = None


class Carried(NamedTuple):
    """Input columns that go out beside a batch of rows."""

    columns: Mapping[str, Sequence[Any]]
    types: Mapping[str, Any]
    """The Arrow types that the input declared, for these columns and for "id"."""


class Fields(NamedTuple):
    """What a table must know before its first row."""

    columns: list[str]
    has_bar: bool  # whether a label or name holds "|", which then cannot join a list
    kept: Sequence[str] = ()


Write: TypeAlias = Callable[[list[Tagged], Carried], object]
_ENCODER = msgspec.json.Encoder(enc_hook=str, decimal_format="number")


def kept_name(name: str) -> str:
    """Return what an input column is called in the output, where it may not hide a field."""
    return f"input_{name}" if name in Tagged.__struct_fields__ else name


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


def _json_lines(file: BinaryIO, rows: list[Tagged], carried: Carried) -> None:
    records: list[Any] = rows
    if carried.columns:
        records = [
            {name: value for name, value in asdict(row).items() if value is not None}
            | dict(zip(carried.columns, cells, strict=True))
            for row, *cells in zip(rows, *carried.columns.values(), strict=True)
        ]
    file.write(_ENCODER.encode_lines(records))


def _spelt(value: Any) -> str:
    return _ENCODER.encode(value).decode() if isinstance(value, list | dict | bool) else str(value)


def _table(file: BinaryIO, fields: Fields, delimiter: str) -> Write:
    import csv

    def cell(value: Any) -> float | str:
        if type(value) in (int, float):
            return cast(float, value)
        text = "" if value is None else _spelt(value)
        return text if _NEGATIVE_NUMBER.fullmatch(text) else as_text(text)

    def tags(value: Any) -> float | str:
        if not isinstance(value, list):
            return cell(value)
        return _spelt(value) if fields.has_bar else as_text("|".join(map(str, value)))

    def put(rows: Iterable[Iterable[Any]], quoting: Any) -> None:
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
        file.write(text.getvalue().encode())

    def write(rows: list[Tagged], carried: Carried) -> None:
        columns = [[tags(getattr(row, name)) for row in rows] for name in fields.columns]
        columns += [list(map(cell, values)) for values in carried.columns.values()]
        # Quoted cells stay whole in a spreadsheet that expects another delimiter.
        put(zip(*columns, strict=True), csv.QUOTE_NONNUMERIC)

    put([[*fields.columns, *map(as_text, fields.kept)]], csv.QUOTE_MINIMAL)
    return write


class _Parquet:
    """A column's type is known only after its last row, so batches wait in a temporary file."""

    def __init__(self, spool: IO[bytes], fields: Fields) -> None:
        from landmarkxc.io.parquet import arrow

        self._pa = pa = arrow()
        self._spool, self._fields, self._sizes = spool, fields, list[int]()
        texts, scores = pa.list_(pa.string()), pa.list_(pa.float64())
        self._own = {"labels": texts, "names": texts, "scores": scores, "error": pa.string()}
        names = [*fields.columns, *fields.kept]
        self._types = {name: self._own.get(name, pa.null()) for name in names}
        self._faults = (pa.ArrowException, OverflowError, TypeError)

    def _array(self, values: Sequence[Any], kind: Any) -> Any:
        try:
            return self._pa.array(values, kind)
        except self._faults:  # values of several types meet as text
            spelt = [None if value is None else _spelt(value) for value in values]
            return self._pa.array(spelt, self._pa.string())

    def write(self, rows: list[Tagged], carried: Carried) -> None:
        pa, declared = self._pa, self._own | dict(carried.types)
        columns = {name: [getattr(row, name) for row in rows] for name in self._fields.columns}
        batch = pa.record_batch(
            {
                name: self._array(values, declared.get(name))
                for name, values in {**columns, **carried.columns}.items()
            }
        )
        for field in batch.schema:
            pair = [pa.schema([field]), pa.schema([field.with_type(self._types[field.name])])]
            try:
                self._types[field.name] = pa.unify_schemas(pair, promote_options="permissive")[
                    0
                ].type
            except self._faults:
                self._types[field.name] = pa.string()
        sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_stream(sink, batch.schema, options=options) as stream:
            stream.write_batch(batch)
        self._sizes.append(self._spool.write(sink.getvalue()))

    def _converted(self, column: Any, kind: Any) -> Any:
        if column.type == kind:
            return column
        values = column.to_pylist()
        if kind == self._pa.string():
            values = [None if value is None else _spelt(value) for value in values]
        try:
            return self._pa.array(values, kind)
        except self._faults as error:
            raise DataError(f"a column's values do not fit one Parquet type: {error}") from None

    def finish(self, file: BinaryIO) -> None:
        pa, group = self._pa, list[Any]()
        known = [
            (name, pa.string() if kind == pa.null() else kind) for name, kind in self._types.items()
        ]
        schema = pa.schema(known)
        self._spool.seek(0)
        try:
            with pa.parquet.ParquetWriter(file, schema) as writer:
                for left, size in zip(count(len(self._sizes) - 1, -1), self._sizes):
                    batch = pa.ipc.open_stream(self._spool.read(size)).read_next_batch()
                    columns = [self._converted(batch[name], kind) for name, kind in known]
                    group.append(pa.record_batch(columns, schema=schema))
                    is_large = sum(part.nbytes for part in group) > _GROUP_BYTES
                    if is_large or not left or sum(map(len, group)) >= _GROUP_ROWS:
                        writer.write_table(pa.Table.from_batches(group, schema))
                        group.clear()
        except pa.ArrowNotImplementedError as error:
            raise DataError(f"a kept column cannot be written as Parquet: {error}") from None


@contextmanager
def open_writer(
    file: BinaryIO, path: PathLike, output_format: str, fields: Fields
) -> Iterator[Write]:
    """Yield a function that appends rows to `file`, compressed if `path` says so."""
    with ExitStack() as stack:
        if (suffix := PurePath(path).suffix.lower()) in COMPRESSED:
            opener: Any = xopen
            file = stack.enter_context(opener(file, "wb", threads=0, format=suffix[1:]))
        if output_format == "parquet":
            import tempfile

            spool = stack.enter_context(tempfile.SpooledTemporaryFile(_GROUP_BYTES))
            table = _Parquet(spool, fields)
            yield table.write
            table.finish(file)
        elif output_format == "jsonl":
            yield partial(_json_lines, file)
        else:
            yield _table(file, fields, "," if output_format == "csv" else "\t")
