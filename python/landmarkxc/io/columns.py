"""Find the text, labels and id among named columns, and take them from a record."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from landmarkxc.errors import DataError
from landmarkxc.io.options import ReadOptions
from landmarkxc.io.rows import LabelCell

_TITLES = ("title", "headline")
_BODIES = ("text", "body", "content", "abstract", "description", "document", "fulltext")
_LABELS = (
    *("labels", "label", "tags", "tag", "subjects", "subjecturis"),
    *("categories", "category", "topics", "keywords"),
)
_IDS = ("id", "documentid", "docid", "uid")


@lru_cache(maxsize=256)
def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def _shown(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:12]) or "none"


def _matches(names: Sequence[str], wanted: Iterable[str]) -> list[int]:
    """Return the positions of the wanted names that are present, in the order wanted."""
    keys = [_key(name) for name in names]
    found = []
    for name in wanted:
        if (wanted_key := _key(name)) not in keys:
            continue
        places = [at for at, key in enumerate(keys) if key == wanted_key]
        exact = [at for at in places if names[at] == name]
        if len(exact or places) > 1:
            raise DataError(f"several columns are named {_shown([names[at] for at in places])}")
        found += exact or places
    return found


def _asked_texts(options: ReadOptions) -> Sequence[str]:
    asked = options.text_column or ()
    return [asked] if isinstance(asked, str) else asked


def known_columns(names: Sequence[str], options: ReadOptions) -> int:
    """Count the names that a header would have; 0 unless one is a text column."""
    texts = {_key(name) for name in _asked_texts(options) or _TITLES + _BODIES}
    others = {*_LABELS, *_IDS, _key(options.label_column or "id"), _key(options.id_column or "id")}
    keys = {_key(name) for name in names if len(name) < 200}
    return len(keys & (texts | others)) if keys & texts else 0


def as_typed(value: Any, what: str) -> str:
    """Return a scalar as the text that stood for it."""
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or isinstance(value, list | dict | bytes):
        raise DataError(f"{what} must be a string or a number, not {value!r:.40}")
    return str(value)


def _text(value: Any) -> str:
    if type(value) is str:
        return value
    if isinstance(value, list):  # paragraphs
        return "\n".join(as_typed(part, "a text") for part in value if part is not None)
    return "" if value is None else as_typed(value, "a text")


def _label(value: Any) -> str:
    if isinstance(value, dict):  # Annif's subjects
        value = value.get("uri") or value.get("label") or value
    return as_typed(value, "a label")


class Columns:
    """The roles of one list of column names."""

    def __init__(self, names: Sequence[str], options: ReadOptions, with_labels: bool) -> None:
        self.names = names
        self.id = self._one(options.id_column, _IDS)
        self.labels = self._label_column(options.label_column) if with_labels else None
        asked = _asked_texts(options)
        texts = _matches(names, asked or _TITLES + _BODIES)
        if not asked:
            texts = [at for at in texts if at not in (self.id, self.labels)]
        if not texts:
            wanted = f"no column {_shown(asked)}" if asked else "no text column"
            raise DataError(f"{wanted} among {_shown(names)}; name one with --text-column")
        has_title = bool(asked) or _key(names[texts[0]]) in _TITLES
        self.title = texts.pop(0) if has_title and len(texts) > 1 else None
        self.bodies = texts

    def _one(self, asked: str | None, usual: Sequence[str]) -> int | None:
        return next(iter(_matches(self.names, [asked] if asked else usual)), None)

    def _label_column(self, asked: str | None) -> int | None:
        found = [] if asked else [self.names[at] for at in _matches(self.names, _LABELS)]
        if len(found) > 1 and _key(found[0]) != "labels":
            raise DataError(f"labels could be in {_shown(found)}; choose with --label-column")
        return self._one(asked, _LABELS)

    def require_named(self, options: ReadOptions, with_labels: bool) -> None:
        """Refuse a table that lacks a column which the caller named."""
        named = [*_asked_texts(options), options.id_column, with_labels and options.label_column]
        for name in named:
            if isinstance(name, str) and not _matches(self.names, [name]):
                raise DataError(f"no column {name!r} among {_shown(self.names)}")

    def id_of(self, values: Sequence[Any]) -> int | str | None:
        """Return a record's id. Whole numbers stay numbers."""
        value = None if self.id is None else values[self.id]
        return value if value is None or type(value) in (int, str) else as_typed(value, "an id")

    def text_of(self, values: Sequence[Any]) -> str:
        """Return a record's text, with its title as the first line."""
        if len(self.bodies) == 1:
            body = _text(values[self.bodies[0]])
        else:
            body = "\n".join(filter(None, [_text(values[at]) for at in self.bodies]))
        title = "" if self.title is None else _text(values[self.title])
        return title.replace("\n", " ") + "\n" + body if title else body

    def labels_of(self, values: Sequence[Any]) -> LabelCell:
        """Return a record's labels."""
        if self.labels is None:
            return None
        value = values[self.labels]
        if isinstance(value, list):
            return [item if type(item) is str else _label(item) for item in value]
        if value is None:
            return []
        return value if isinstance(value, str) else [_label(value)]
