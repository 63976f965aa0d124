"""Find which of a file's columns hold the text, the labels and the id."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from landmarkxc.errors import DataError
from landmarkxc.io.options import Reading, Request, as_names

_TITLES = ("title", "headline")
_BODIES = ("text", "body", "content", "abstract", "description", "document", "fulltext")
_LABELS = (
    *("labels", "label", "tags", "tag", "subjects", "subjecturis"),
    *("categories", "category", "topics", "keywords"),
)
_IDS = ("id", "documentid", "docid", "uid")
# As particular tools write them. These count only where no usual name is present.
_OTHER_BODIES = ("comment_text", "data.text")
_OTHER_LABELS = ("cats", "target_ind", "accept", "annotations", "topic")
_VECTORS = ("features", "embedding", "embeddings", "vector")
# Columns that may say whether a row's label applies. Their values decide whether they do.
_VERDICT = re.compile(
    r"(is|has|label)\w+|answer|verdict|accept(ed)?|rejected|relevan(t|ce)|applies|decision|value"
    r"|status|score|match(es)?|correct|positive|present|assigned|selected|valid|flag|target|y"
)
_NUMBERED_LABEL = re.compile(r"(label|tag|subject|category|topic|keyword|class)s?\d+")


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """Return what is compared of a column's name."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def shown(names: Sequence[str]) -> str:
    """List some names for a message."""
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(repr(name[:40]) for name in names[:12]) + more or "none"


def nested_names(request: Request) -> list[str]:
    """Return the dotted paths that are worth looking for inside a record."""
    options, like = request.options, request.like
    given = (options.text_column, options.label_column, options.id_column, options.feature_column)
    stored = (like.text_column, like.label_column, like.id_column, like.feature_column)
    groups = (*given, *stored, request.keep, _OTHER_BODIES)
    return [name for group in groups for name in as_names(group) if "." in name]


def header_score(names: Sequence[str], request: Request) -> int:
    """Count the names that a header would have; 0 unless one is a text column."""
    options, like = request.options, request.like
    asked = [name for name in as_names(options.text_column) if not name.isdecimal()]
    texts = asked or [*_TITLES, *_BODIES, *_OTHER_BODIES, *like.text_column]
    others = [*_LABELS, *_IDS, *as_names(options.label_column), *as_names(options.id_column)]
    keys = {key(name) for name in names if len(name) < 200 and not name.isdecimal()}
    found = keys & set(map(key, texts))
    return len(found | keys & set(map(key, others))) if found else 0


class Columns:
    """The roles of some names: as asked, else as in the model's data, else as is usual."""

    def __init__(self, names: Sequence[str], request: Request) -> None:
        self.names, self._request = names, request
        self._by_key: dict[str, list[str]] = {}
        for name in names:
            self._by_key.setdefault(key(name), []).append(name)
        self.missing: list[str] = []
        options, like = request.options, request.like

        ids = self._asked(options.id_column) if options.id_column else self._stored(like.id_column)
        self.id = next(iter(ids if options.id_column else ids or self._present(_IDS)), None)
        self.keep = {name: next(iter(self._asked([name])), None) for name in request.keep}
        self.wants_labels = request.with_labels and not options.label_file
        self.labels = self._label_columns() if self.wants_labels else []
        self.title, self.bodies = self._text_columns()
        self.vector = self._vector_column()
        if self.vector:
            self.title, self.bodies = None, []
        self.texts = [self.title, *self.bodies] if self.title else self.bodies
        spare = self.rest() if len(self.labels) == 1 else []
        self.verdicts = [name for name in spare if _VERDICT.fullmatch(key(name))]

    def rest(self) -> list[str]:
        """Return the columns that have no role, less a data frame's index."""
        used = {self.id, self.vector, *self.texts, *self.labels}
        used |= {name.split(".")[0] for name in used if name}
        index = re.compile(r"|index|Unnamed: \d+|__index_level_\d+__")
        return [name for name in self.names if name not in used and not index.fullmatch(name)]

    def used(self) -> list[str]:
        """Return the columns that must be read."""
        undecided = self.rest() if self.wants_labels and not self.labels else []
        roles = [
            self.id,
            self.vector,
            *self.verdicts,
            *self.texts,
            *self.labels,
            *self.keep.values(),
        ]
        return list(dict.fromkeys(name for name in [*roles, *undecided] if name is not None))

    def reading(self, name: str) -> Reading:
        """Describe the roles, for a file of the format `name`."""
        options, like = self._request.options, self._request.like
        named = {
            "text": options.text_column
            or ("text" in like.named and self._stored(like.text_column)),
            "labels": options.label_column
            or ("labels" in like.named and self._stored(like.label_column)),
        }
        return Reading(
            format=name,
            text_column=tuple(self.texts),
            feature_column=self.vector,
            label_column=tuple(self.labels),
            id_column=self.id,
            named=tuple(role for role, is_named in named.items() if is_named),
        )

    def no_text(self, names: Sequence[str]) -> DataError:
        """Word the lack of a text column among `names`."""
        asked = as_names(self._request.options.text_column)
        wanted = f"no column {shown(asked)}" if asked else "no text column"
        return DataError(f"{wanted} among {shown(names)}; name one with --text-column")

    def require(self) -> None:
        """Refuse names that lack a text, or a column which the caller named."""
        options, like = self._request.options, self._request.like
        if not (self.texts or self.vector or options.feature_column):
            raise self.no_text(self.names)
        if self.missing:
            raise DataError(f"no column {self.missing[0]!r} among {shown(self.names)}")
        title, *bodies = like.text_column or ("",)
        if bodies and not options.text_column and list(map(key, self.texts)) == [key(title)]:
            harmless = {*self._present((*_LABELS, *like.label_column)), *self.keep.values()}
            if unread := [name for name in self.rest() if name not in harmless]:
                raise DataError(
                    f"the model was trained on {shown(like.text_column)}, and here {shown(bodies)} "
                    f"is missing while {shown(unread)} is unread; choose with --text-column"
                )

    def _present(self, wanted: Iterable[str]) -> list[str]:
        """Return the file's spelling of the wanted names that it has, in the order wanted."""
        found = []
        for name in wanted:
            alike = self._by_key.get(key(name), [])
            matches = [other for other in alike if other == name] or alike
            if len(matches) > 1:
                raise DataError(f"several columns are named {shown(matches)}")
            found += matches[:1]
        return list(dict.fromkeys(found))

    def _stored(self, names: str | Sequence[str] | None) -> list[str]:
        return self._present(as_names(names))

    def _named(self, name: str) -> list[str]:
        """Resolve a name, a number from 1, names joined by commas, or a range `first..last`."""
        if found := self._present([name]):
            return found
        if name.isdecimal() and 1 <= int(name) <= len(self.names):
            return [self.names[int(name) - 1]]
        mark = "," if "," in name else ".."
        parts = [self._named(part) for part in name.split(mark)] if mark in name else []
        if not parts or not all(parts):
            return []
        if mark == ",":
            return [column for part in parts for column in part]
        first, last = (self.names.index(part[0]) for part in (parts[0], parts[-1]))
        return list(self.names[first : last + 1])

    def _asked(self, given: str | Sequence[str] | None) -> list[str]:
        found = {name: self._named(name) for name in as_names(given)}
        self.missing += [name for name, columns in found.items() if not columns]
        return list(dict.fromkeys(column for columns in found.values() for column in columns))

    def _label_columns(self) -> list[str]:
        options, like = self._request.options, self._request.like
        if options.label_column:
            return self._asked(options.label_column)
        stored = self._stored(like.label_column)
        if stored and ("labels" in like.named or len(like.label_column) == 1):
            return stored
        found = self._present(_LABELS)
        if found and key(found[0]) == "labels":
            return found[:1]
        numbered = [name for name in self.names if _NUMBERED_LABEL.fullmatch(key(name))]
        stems = {key(name).rstrip("0123456789") for name in [*found, *numbered]}
        if len(stems) == 1:
            return [*found, *numbered]
        found = found or numbered or self._present(_OTHER_LABELS)
        if len(found) > 1:
            raise DataError(f"labels could be in {shown(found)}; choose with --label-column")
        return found

    def _text_columns(self) -> tuple[str | None, list[str]]:
        options, like = self._request.options, self._request.like
        if options.text_column:
            texts = self._asked(options.text_column)
            has_title = bool(self._named(as_names(options.text_column)[0]))
        else:
            taken = (self.id, *self.labels)
            usual = [name for name in self._present(_TITLES + _BODIES) if name not in taken]
            stored = self._stored(like.text_column) if "text" in like.named else []
            title = self._stored(like.text_column[:1]) if len(like.text_column) > 1 else []
            if stored and stored != title:
                texts, has_title = stored, bool(title)
            else:
                texts = list(dict.fromkeys([*stored, *usual]))
                if all(key(name) in _TITLES for name in texts):
                    texts += self._present(_OTHER_BODIES)[:1]
                has_title = bool(stored) or (bool(texts) and key(texts[0]) in _TITLES)
        return (texts[0], texts[1:]) if has_title and len(texts) > 1 else (None, texts)

    def _vector_column(self) -> str | None:
        options, like = self._request.options, self._request.like
        if options.feature_column:
            self.title, self.bodies = None, []
            return next(iter(self._asked(options.feature_column)), None)
        if options.text_column:
            return None
        takes_features = like.format is not None and not like.text_column
        found = self._stored(like.feature_column)
        if not found and (takes_features or not self.bodies):
            found = self._present(_VECTORS)
        if len(found) > 1:
            raise DataError(f"vectors could be in {shown(found)}; choose with --feature-column")
        return next(iter(found), None)
