"""The header of an ARFF file, and which of its attributes Mulan or MEKA take as labels."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from landmarkxc.errors import DataError
from landmarkxc.io.options import MAX_COLUMNS, MAX_LINE_BYTES, Request
from landmarkxc.io.source import NOT_UTF8, Source, split_name

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*+(\{{.*\}}|\w+)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Attribute(NamedTuple):
    """`kind` is "numeric", "nominal" (with its `values`), "string" or "date"."""

    name: str
    kind: str
    values: list[str]


def _unquoted(word: str) -> str:
    if len(word) < 2 or word[0] not in "'\"" or word[-1] != word[0]:
        return word
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), word[1:-1])


def words(text: str) -> list[str]:
    """Split on commas and spaces outside quotes."""
    if "'" in text or '"' in text:
        return [_unquoted(word) for word in _WORD.findall(text)]
    return text.replace(",", " ").split()


def _attribute(line: str) -> Attribute:
    found = _ATTRIBUTE.match(line)
    if not found:
        raise DataError(f"expected @relation, @attribute or @data, not {line[:40]!r}")
    name, kind = _unquoted(found[1]), found[2]
    if kind.startswith("{") and (values := words(kind[1:-1])):
        return Attribute(name, "nominal", values)
    kind = {"real": "numeric", "integer": "numeric"}.get(kind.lower(), kind.lower())
    if kind not in ("numeric", "string", "date"):
        raise DataError(f"attributes of type {kind[:40]!r} are not supported")
    return Attribute(name, kind, [])


def read_header(source: Source, lines: Iterator[tuple[int, str]]) -> tuple[str, list[Attribute]]:
    """Consume `lines` through @data. Return the relation's line and the attributes."""
    relation, size = "", 0
    attributes: list[Attribute] = []
    for number, line in lines:
        line, size = line.strip(), size + len(line) + 1
        keyword = line[:9].lower()
        try:
            if size > MAX_LINE_BYTES or len(attributes) > MAX_COLUMNS:
                limits = f"{MAX_LINE_BYTES >> 20} MiB or {MAX_COLUMNS:,} attributes"
                raise DataError(f"the header is past the limit of {limits}")
            if not line or line.startswith("%"):
                continue
            if source.is_garbled(line):
                raise DataError(NOT_UTF8)
            if keyword.startswith("@data"):
                if len({attribute.name for attribute in attributes}) < len(attributes):
                    names = Counter(attribute.name for attribute in attributes)
                    raise DataError(f"several attributes are named {names.most_common(1)[0][0]!r}")
                return relation, attributes
            if keyword == "@relation":
                relation = line
            else:
                attributes.append(_attribute(line))
        except DataError as error:
            raise DataError(source.where(number, error)) from None
    raise DataError(f"{source.name} has no @data line")


def _xml_beside(source: Source) -> Path | None:
    """Mulan ships one name.xml for name.arff, name-train.arff and name-test.arff."""
    path = Path(split_name(source.path)[0])
    stems = (path.name, re.sub(r"[-_.](train|test|valid|validation|dev)\d*$", "", path.name))
    candidates = (path.parent / f"{stem}.xml" for stem in stems if source.is_file)
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _listed_labels(xml: Path, attributes: list[Attribute], source: Source) -> list[int]:
    try:
        elements = ElementTree.parse(xml).iterfind(".//{*}label")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DataError(f"{xml} is not well-formed XML: {error}") from None
    listed = {element.get("name", "") for element in elements}
    if absent := listed - {attribute.name for attribute in attributes}:
        raise DataError(f"{xml} lists the label {min(absent)!r}, which {source.name} lacks")
    return [at for at, attribute in enumerate(attributes) if attribute.name in listed]


def label_positions(
    source: Source, request: Request, relation: str, attributes: list[Attribute]
) -> list[int]:
    """Mulan's list wins: files converted from MEKA keep a -C that is no longer true."""
    if xml := request.options.label_xml or _xml_beside(source):
        return _listed_labels(Path(xml), attributes, source)
    if request.like.format == "arff":
        stored = set(request.like.label_column)
        features = {name for name, _ in request.like.attributes}
        places = [at for at, attribute in enumerate(attributes) if attribute.name in stored]
        if not re.search(r"[\s:]-[Cc]\s", relation) or len(places) + len(features) == len(
            attributes
        ):
            return places
    found = re.search(r"[\s:]-[Cc]\s+(-?\d{1,9})", relation)
    count = int(found[1]) if found else 0
    if abs(count) > len(attributes):
        raise DataError(f"{source.name} has -C {count} and only {len(attributes)} attributes")
    positions = list(range(len(attributes)))
    return positions[:count] if count >= 0 else positions[count:]
