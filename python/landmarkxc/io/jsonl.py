"""JSON: one object a line, or one array of objects."""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from landmarkxc.errors import DataError
from landmarkxc.io.columns import Columns, header_score, nested_names
from landmarkxc.io.options import Request
from landmarkxc.io.records import Builder, Typed, reach
from landmarkxc.io.rows import Rows
from landmarkxc.io.source import NOT_UTF8, Source, split_name

_ARRAY_BATCH = 1024
_MOST_FIELDS = 256  # of a struct; with more keys, looking each one up costs what the struct saves
_DECODER = msgspec.json.Decoder(dict, float_hook=Typed)
_FAULTS = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)


class Batch(NamedTuple):
    """Objects, of which a bad one is empty, and how to word a problem with one."""

    records: list[dict[str, Any]]
    where: Callable[[int, object], str]
    errors: dict[int, str]


def _decoded(items: Sequence[bytes], where: Callable[[int, object], str], complaint: str) -> Batch:
    batch = Batch([], where, {})
    for at, item in enumerate(items):
        try:
            # Joined files keep their byte-order marks.
            batch.records.append(_DECODER.decode(item.removeprefix(codecs.BOM_UTF8)))
        except _FAULTS as error:
            is_garbled = isinstance(error, UnicodeDecodeError) or b"\0" in item
            batch.errors[at] = where(at, NOT_UTF8 if is_garbled else f"{complaint} ({error})")
            batch.records.append({})
    return batch


def _where(source: Source, first: int, block: bytes) -> Callable[[int, object], str]:
    @cache
    def numbers() -> list[int]:
        return [at for at, line in enumerate(io.BytesIO(block), first) if not line.isspace()]

    return lambda at, cause: source.where(numbers()[at], cause)


def _items(content: bytes, request: Request) -> list[msgspec.Raw]:
    """Return an array's items, or those of the one array of objects that an object wraps."""
    decode = msgspec.json.decode
    if re.match(rb"\s*\[", content):
        return decode(content, type=list[msgspec.Raw])
    objects = msgspec.json.Decoder(msgspec.Raw).decode_lines(content)
    if len(objects) == 1:
        fields = decode(objects[0], type=dict[str, msgspec.Raw])
        arrays = [raw for raw in fields.values() if re.match(rb"\[\s*\{", memoryview(raw))]
        if len(arrays) == 1 and not header_score(list(fields), request):
            return decode(arrays[0], type=list[msgspec.Raw])
    return objects


def _array_batches(source: Source, request: Request) -> Iterator[Batch]:
    def where(first: int, at: int, cause: object) -> str:
        return f"{source.name}, item {first + at + 1}: {cause}"

    content = source.whole()
    try:
        items = _items(content, request)
    except _FAULTS as error:
        cause = NOT_UTF8 if b"\0" in content[:64] else f"not one JSON array of objects ({error})"
        raise DataError(f"{source.name}: {cause}") from None
    for first in range(0, len(items), _ARRAY_BATCH):
        part = map(bytes, items[first : first + _ARRAY_BATCH])
        objects = [b'{"text":%b}' % item if item[:1] == b'"' else item for item in part]
        yield _decoded(objects, partial(where, first), "not a JSON object")


def _is_one_value(source: Source) -> bool:
    start = source.opening().lstrip()
    if re.match(rb"\[|\{\s*[\r\n]", start):
        return True
    is_one_line = source.is_file and not re.search(rb"[\r\n]", start.rstrip())
    wraps_array = re.search(rb'":\s*\[\s*\{', start) is not None
    return is_one_line and wraps_array and split_name(source.path)[1] == ".json"


def _column(records: list[dict[str, Any]], paths: Sequence[str], name: str) -> list[Any]:
    if name in paths:
        path = name.split(".")
        return [record[name] if name in record else reach(record, path) for record in records]
    return [record.get(name) for record in records]


class _Table:
    """The keys that a file has shown so far, and the roles that they have."""

    def __init__(self, source: Source, request: Request, format_name: str) -> None:
        self._source, self._request, self._paths = source, request, nested_names(request)
        self._names: dict[str, None] = {}
        self._familiar: set[str] = set()  # the keys of rows that have a text
        self._builder = Builder(Columns([], request), format_name)
        self._settled: tuple[Any, dict[str, Any]] | None = None

    def rows(self, batch: Batch) -> Rows:
        """Read any objects."""
        records, names, paths = batch.records, self._names, self._paths
        names |= dict.fromkeys(chain.from_iterable(records))
        for path in paths:
            may_be_there = path not in names and path.split(".")[0] in names
            if may_be_there and any(x is not None for x in _column(records, paths, path)):
                names[path] = None
        if len(names) > len(self._builder.columns.names):
            try:
                self._builder.columns, self._settled = Columns(list(names), self._request), None
            except DataError as error:
                raise DataError(f"{self._source.name}: {error}") from None
        if not self._request.options.feature_column:
            self._blame_textless(batch)
        return self._builder.rows(partial(_column, records, paths), len(records), *batch[1:])

    def usual_rows(self, block: bytes, where: Callable[[int, object], str]) -> Rows | None:
        """Read lines that have no new key. Structs decode twice as fast, and skip unused values."""
        names, columns = self._names, self._builder.columns
        is_nested = any(path.split(".")[0] in names for path in self._paths)
        if is_nested or not 0 < len(names) <= _MOST_FIELDS or not names.keys() <= self._familiar:
            return None
        try:
            if self._settled is None:
                field_of, used = {name: f"f{at}" for at, name in enumerate(names)}, columns.used()
                record = msgspec.defstruct(
                    "Record",
                    [
                        (field_of[name], Any if name in used else msgspec.Raw, None)
                        for name in names
                    ],
                    rename={field: name for name, field in field_of.items()},
                    forbid_unknown_fields=True,
                    gc=False,
                )
                self._settled = msgspec.json.Decoder(record, float_hook=Typed), field_of
            decoder, field_of = self._settled
            records = list(map(decoder.decode, io.BytesIO(block)))
        except (*_FAULTS, ValueError):  # a struct cannot have every key, such as one with a quote
            return None
        return self._builder.rows(
            lambda name: list(map(attrgetter(field_of[name]), records)), len(records), where, {}
        )

    def _blame_textless(self, batch: Batch) -> None:
        """An absent text is a null, unless the row has a string that no row with a text has."""
        columns, familiar, records = self._builder.columns, self._familiar, batch.records
        roots = {*columns.texts, *(name.split(".")[0] for name in columns.texts)}
        if columns.vector or any(all(root in record for record in records) for root in roots):
            familiar.update(columns.names)
            return
        familiar.update(filter(None, [columns.id, *columns.labels, *columns.keep.values()]))
        familiar.update(chain.from_iterable(r for r in records if not roots.isdisjoint(r)))
        for at, record in enumerate(records):
            strange = (value for name, value in record.items() if name not in familiar)
            if any(type(value) in (str, dict) for value in strange):
                batch.errors[at] = batch.where(at, columns.no_text(list(record)))


def read_rows(source: Source, request: Request) -> Iterator[Rows]:
    """Yield the rows. A key that an object lacks is a null."""
    if _is_one_value(source):
        yield from map(_Table(source, request, "json").rows, _array_batches(source, request))
        return
    table = _Table(source, request, "jsonl")
    for first, block in source.blocks():
        where = _where(source, first, block)
        if (rows := table.usual_rows(block, where)) is None:
            lines = [line for line in io.BytesIO(block) if not line.isspace()]
            rows = table.rows(_decoded(lines, where, "not one JSON object on a line"))
        yield rows
