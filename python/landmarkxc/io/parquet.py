"""Parquet tables of documents or vectors."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
import numpy as np

from landmarkxc.errors import DataError, SettingError
from landmarkxc.io.columns import Columns
from landmarkxc.io.options import MAX_LINE_BYTES, Request
from landmarkxc.io.records import Builder, reach
from landmarkxc.io.rows import Rows, TextRows
from landmarkxc.io.source import BLOCK_BYTES, Source

_MOST_ROWS = 2**12  # in a batch; the sizes in a file's index are those of encoded values


def arrow() -> Any:
    """Return pyarrow with its Parquet module loaded."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise SettingError("Parquet needs pyarrow: install landmarkxc[parquet]") from None
    return pyarrow


def _paths(name: str, kind: Any) -> Iterator[str]:
    """Yield the dotted names of the fields inside a column."""
    while hasattr(kind, "value_type"):
        kind = kind.value_type
    for field in kind if arrow().types.is_struct(kind) else ():
        yield f"{name}.{field.name}"
        yield from _paths(f"{name}.{field.name}", field.type)


def _class_names(schema: Any, columns: list[str]) -> dict[str, tuple[str, ...]]:
    """Return the names that Hugging Face's `datasets` stores for columns of class numbers."""
    try:
        stored = msgspec.json.decode((schema.metadata or {}).get(b"huggingface", b"{}"))
    except msgspec.DecodeError:
        return {}
    classes = {}
    for name in columns:
        feature = reach(stored, ["info", "features", *name.split(".")])
        names = reach(feature, ["names"]) or reach(feature, ["feature", "names"])
        if isinstance(names, list):
            classes[name] = tuple(map(str, names))
    return classes


def _matrix(column: Any) -> Any:
    """Return lists of equally many numbers as one array, and None for any other column."""
    types, kind = arrow().types, getattr(column.type, "value_type", None)
    if kind is None or not (types.is_floating(kind) or types.is_integer(kind)) or column.null_count:
        return None
    if not hasattr(column, "flatten"):
        return None
    is_fixed = types.is_fixed_size_list(column.type)
    if not is_fixed and np.ptp(np.diff(np.from_dlpack(column.offsets))):
        return None
    values = column.flatten()
    return None if values.null_count else np.from_dlpack(values).reshape(len(column), -1)


def _table_rows(table: Any, source: Source, request: Request) -> Iterator[Rows]:
    schema = table.schema_arrow
    roots = {path: field.name for field in schema for path in _paths(field.name, field.type)}
    roots = {path: root for path, root in roots.items() if path not in schema.names}
    columns = Columns([*schema.names, *roots], request)
    if not request.is_part:
        columns.require()
    wanted = list(dict.fromkeys(roots.get(name, name) for name in columns.used()))
    builder = Builder(columns, "parquet", classes=_class_names(schema, columns.labels))
    carried = {None: columns.id} | columns.keep
    types = {role: schema.field(name).type for role, name in carried.items() if name in wanted}

    def column(batch: Any, name: str) -> Any:
        if name in roots:
            path = name.removeprefix(f"{roots[name]}.").split(".")
            return [reach(value, path) for value in batch[roots[name]].to_pylist()]
        is_vector = name == columns.vector and name not in columns.keep.values()
        matrix = _matrix(batch[name]) if is_vector else None
        return batch[name].to_pylist() if matrix is None else matrix

    def where(first: int, at: int, cause: object) -> str:
        return f"{source.name}, row {first + at + 1}: {cause}"

    number = 0
    # A group at a time: asked for the whole file, the reader keeps every group that it has read.
    for group in range(table.num_row_groups):
        size = table.metadata.row_group(group)
        row_bytes = 1 + size.total_byte_size // max(size.num_rows, 1)
        if row_bytes > MAX_LINE_BYTES:
            raise DataError(f"from row {number + 1}, rows are over {MAX_LINE_BYTES >> 20} MiB each")
        step = max(1, min(_MOST_ROWS, BLOCK_BYTES // row_bytes))
        for batch in table.iter_batches(step, [group], wanted, use_threads=False):
            rows = builder.rows(partial(column, batch), len(batch), partial(where, number), {})
            if isinstance(rows, TextRows) and batch.nbytes > MAX_LINE_BYTES:
                for at, text in enumerate(rows.texts):
                    if len(text) > MAX_LINE_BYTES:
                        cause = f"longer than {MAX_LINE_BYTES >> 20} MiB"
                        rows.errors[at], rows.texts[at] = where(number, at, cause), ""
            rows.types = types
            number += len(batch)
            yield rows


def read_rows(source: Source, request: Request) -> Iterator[Rows]:
    """Yield the rows, reading only the columns that are used."""
    pyarrow = arrow()
    with source.seekable() as file:  # the index is at the end
        try:
            table = pyarrow.parquet.ParquetFile(file, buffer_size=BLOCK_BYTES, pre_buffer=False)
            yield from _table_rows(table, source, request)
        except DataError as error:
            if str(error).startswith(source.name):
                raise
            raise DataError(f"{source.name}: {error}") from None
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise DataError(f"{source.name} cannot be read as Parquet: {error}") from error
