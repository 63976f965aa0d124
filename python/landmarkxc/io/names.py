"""Files that give each label a name, or a new name."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import DataError
from landmarkxc.io.columns import key
from landmarkxc.io.formats import container_of
from landmarkxc.io.options import ReadOptions
from landmarkxc.io.source import Source, open_source
from landmarkxc.labels.values import clean

_ID_KEYS = ("uri", "id", "labelid", "code", "uid", "label", "tag")
_NAME_KEYS = ("name", "preflabel", "title", "label", "text")
_HOLDS_A_NUMBER = re.compile(r'\s*"?\d+"?[\s,;|]|.*[\t,;|]"?\d+"?(?:[\t,;|]|$)')
_OLD = re.compile(r"(?:old|from|former|current|source|before)(?:label|name|tag|id|uri)?")
_NEW = re.compile(r"(?:new|to|target|after|replacement|renamedto)(?:label|name|tag|id|uri)?")


def _by_line(names: list[str], source: Source, labels: Collection[str] | None) -> dict[str, str]:
    numbers = [int(label) for label in labels or () if label.isdecimal()]
    if numbers and max(numbers) >= len(names):
        raise DataError(
            f"{source.name} has {len(names):,} names, of which the first is label 0's, "
            f"and the data has a label {max(numbers)}"
        )
    return {str(at): name.strip() for at, name in enumerate(names) if name.strip()}


def _field(record: Mapping[str, Any], keys: Collection[str]) -> str | None:
    present = {key(name): name for name in record}
    return next((present[name] for name in keys if name in present), None)


def _json_names(source: Source, labels: Collection[str] | None) -> dict[str, str]:
    """Read a mapping of ids to names, a list of names, or one object for each label."""
    try:
        items = msgspec.json.Decoder().decode_lines(source.whole())
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DataError(f"{source.name} is not well-formed JSON: {error}") from None
    if len(items) == 1 and isinstance(items[0], dict):
        mapping = items[0].get("id2label", items[0])  # as in a Hugging Face configuration
        if isinstance(mapping, dict) and {*map(type, mapping.values())} == {str}:
            return {clean(label): name for label, name in mapping.items()}
        if isinstance(mapping, dict) and {*map(type, mapping.values())} == {int}:
            return {str(label): name for name, label in mapping.items()}
    items = items[0] if len(items) == 1 and isinstance(items[0], list) else items
    if all(isinstance(item, str) for item in items):
        return _by_line(items, source, labels)
    if not all(isinstance(item, dict) for item in items) or not (
        name := _field(items[0], _NAME_KEYS)
    ):
        raise DataError(f"{source.name} holds no objects with a 'name' or a 'title'")
    names = [str(item.get(name) or "") for item in items]
    field = _field(items[0], [other for other in _ID_KEYS if other != key(name)])
    ids = [clean(str(item.get(field))) for item in items]
    # The Extreme Classification Repository's labels have a "uid", and its rows use their places.
    is_by_place = (
        field == "uid" if labels is None else _are_numbers(labels) and not _are_numbers(ids)
    )
    if field is None or is_by_place:
        return _by_line(names, source, labels)
    return {label: text for label, text in zip(ids, names, strict=True) if text}


def _are_numbers(labels: Collection[str]) -> bool:
    return bool(labels) and all(map(str.isdecimal, labels))


def read_label_names(
    path: PathLike,
    encoding: str = "utf-8",
    *,
    language: str | None = None,
    labels: Collection[str] | None = None,
) -> dict[str, str]:
    """Read each label's name from a table of ids and names, a vocabulary, JSON or a plain list.

    In a plain list, line n, from 0, names label n. `labels` are those of the data, and tell a list
    of names from ids and names that only a space parts.
    """
    from landmarkxc.io.skos import is_rdf, read_skos
    from landmarkxc.io.vocabulary import read_table

    with open_source(path, ReadOptions(encoding=encoding).encoding) as source:
        if found := container_of(source):
            raise DataError(f"{source.name} is in the {found} format; save the names as CSV or TSV")
        if re.match(rb'\s*(?:\[\s*["{]|\{\s*")', source.opening()):
            return _json_names(source, labels)
        if is_rdf(source.head()):
            vocabulary = read_skos(source, not encoding.lower().replace("-", "").startswith("utf8"))
        else:
            sample = source.head().decode(errors="replace").split("\n")[:200]
            sample = [line for line in sample if line.strip()]
            has_ids = 2 * sum(bool(_HOLDS_A_NUMBER.match(line)) for line in sample) >= len(sample)
            are_words = bool(sample) and not any(
                re.search(r"\S[\s,;|]+\S", line) for line in sample
            )
            if are_words or (_are_numbers(labels or ()) and not has_ids):
                return _by_line([line for _, line in source.lines()], source, labels)
            vocabulary = read_table(source)
    shown = vocabulary.names[vocabulary.shown_in(language).language]
    names = dict(zip(vocabulary.ids, shown, strict=True))
    if all(label == name for label, name in names.items()):  # an id, a space and a name
        pairs = (line.split(None, 1) for line in names)
        names = {clean(pair[0]): pair[1] for pair in pairs if len(pair) == 2}
    return {label: name for label, name in names.items() if name}


def read_renames(path: PathLike, encoding: str = "utf-8") -> list[tuple[str, str] | str]:
    """Read old and new names by a table's header. Without one, return the lines to be split."""
    from landmarkxc.io.cells import split_line, split_lines

    with open_source(path, ReadOptions(encoding=encoding).encoding) as source:
        container_of(source)
        lines = [line for _, line in source.lines() if line.strip()]
    for mark in "\t,;=" if lines else "":
        keys = list(map(key, split_line(lines[0], mark)))
        old, new = ([at for at, name in enumerate(keys) if p.fullmatch(name)] for p in (_OLD, _NEW))
        old = old or [at for at, name in enumerate(keys) if new and name in _ID_KEYS]
        if old and new:
            rows = [cells for cells in split_lines(lines[1:], mark) if any(cells)]
            if short := next((cells for cells in rows if len(cells) != len(keys)), None):
                raise DataError(f"{source.name}: {mark.join(short)!r:.60} does not fit the header")
            return [(cells[old[0]], cells[new[0]]) for cells in rows if cells[new[0]]]
    lines = [line.strip() for line in lines]
    if wide := next((line for line in lines if line.count("\t") > 1), None):
        raise DataError(
            f"{source.name}: {wide!r:.60} has over two columns; add a header that calls two of "
            "them old and new"
        )
    return [*lines]
