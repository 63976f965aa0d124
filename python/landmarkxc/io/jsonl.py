"""JSON Lines: one object a line."""

import codecs
import io
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from landmarkxc.errors import DataError
from landmarkxc.io.columns import Columns
from landmarkxc.io.options import ReadOptions
from landmarkxc.io.rows import TextRows
from landmarkxc.io.source import NOT_UTF8, Source


def read_rows(source: Source, options: ReadOptions, with_labels: bool) -> Iterator[TextRows]:
    """Yield the documents. Each line may have its own keys."""
    # A label or id such as 1.50 must stay as typed.
    decode = msgspec.json.Decoder(dict, float_hook=str).decode

    @lru_cache(maxsize=64)
    def columns_for(names: tuple[str, ...]) -> Columns:
        columns = Columns(names, options, with_labels)
        if options.id_column and columns.id is None:
            columns.require_named(options, with_labels=False)
        return columns

    for first, block in source.blocks():
        rows = TextRows()
        for number, line in enumerate(io.BytesIO(block), first):
            if line.isspace():
                continue
            row_id = None
            try:
                record = decode(line.removeprefix(codecs.BOM_UTF8))  # joined files keep theirs
                columns, values = columns_for(tuple(record)), tuple(record.values())
                row_id = columns.id_of(values)
                rows.add(row_id, columns.text_of(values), columns.labels_of(values))
            except DataError as error:
                rows.add_error(source.where(number, error), row_id)
            except UnicodeDecodeError:
                rows.add_error(source.where(number, NOT_UTF8))
            except (msgspec.DecodeError, RecursionError) as error:
                cause = NOT_UTF8 if b"\0" in line else f"not one JSON object on a line ({error})"
                rows.add_error(source.where(number, cause))
        yield rows
