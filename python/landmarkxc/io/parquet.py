"""Parquet tables of documents."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from landmarkxc.errors import DataError, SettingError
from landmarkxc.io.columns import Columns
from landmarkxc.io.options import MAX_LINE_BYTES, ReadOptions
from landmarkxc.io.rows import TextRows
from landmarkxc.io.source import BLOCK_BYTES, COMPRESSED, Source


def arrow() -> Any:
    """Return pyarrow with its Parquet module loaded."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise SettingError("Parquet needs pyarrow: install landmarkxc[parquet]") from None
    return pyarrow


def _table_rows(
    table: Any, source: Source, options: ReadOptions, with_labels: bool
) -> Iterator[TextRows]:
    names = table.schema_arrow.names
    found = Columns(names, options, with_labels)
    found.require_named(options, with_labels)
    used = {found.id, found.labels, found.title, *found.bodies}
    wanted = [name for at, name in enumerate(names) if at in used]
    columns = Columns(wanted, options, with_labels)
    number = 0
    # A group at a time: asked for the whole file, the reader keeps every group that it has read.
    for group in range(table.num_row_groups):
        size = table.metadata.row_group(group)
        row_bytes = 1 + size.total_byte_size // max(size.num_rows, 1)
        if row_bytes > MAX_LINE_BYTES:
            raise DataError(f"from row {number + 1}, rows are over {MAX_LINE_BYTES >> 20} MiB each")
        step = max(1, min(1024, BLOCK_BYTES // row_bytes))
        for batch in table.iter_batches(step, [group], wanted, use_threads=False):
            rows = TextRows()
            for values in zip(*(batch[name].to_pylist() for name in wanted), strict=True):
                number += 1
                try:
                    if len(text := columns.text_of(values)) > MAX_LINE_BYTES:
                        raise DataError(f"longer than {MAX_LINE_BYTES >> 20} MiB")
                    rows.add(columns.id_of(values), text, columns.labels_of(values))
                except DataError as error:
                    rows.add_error(f"{source.name}, row {number}: {error}")
            yield rows


def read_rows(source: Source, options: ReadOptions, with_labels: bool) -> Iterator[TextRows]:
    """Yield the documents, reading only the columns that are used."""
    pyarrow = arrow()
    with ExitStack() as stack:
        file = source.stream
        if not source.is_file or source.path.endswith(COMPRESSED):
            file = stack.enter_context(tempfile.TemporaryFile())  # the index is at the end
            file.writelines(iter(source.read_chunk, b""))
        try:
            table = pyarrow.parquet.ParquetFile(file, buffer_size=BLOCK_BYTES, pre_buffer=False)
            yield from _table_rows(table, source, options, with_labels)
        except DataError as error:
            raise DataError(f"{source.name}: {error}") from None
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise DataError(f"{source.name} cannot be read as Parquet: {error}") from error
