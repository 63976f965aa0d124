"""The concepts that may be given as tags, with their names in each language."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

from landmarkxc.errors import DataError, SettingError

_BRACKETED_URI = re.compile(r"<[A-Za-z][\w+.-]*:[^<>\s]+>")
_MOST_SHOWN = 5  # of the concepts that share a name, in a message


def clean_id(value: object) -> str:
    """Return an id trimmed, in NFC, and without the angle brackets around a URI."""
    text = normalize("NFC", str(value).strip())
    return text[1:-1] if text[:1] == "<" and _BRACKETED_URI.fullmatch(text) else text


def clean_name(text: str) -> str:
    """Return a name in NFC, with one space between its words."""
    return normalize("NFC", " ".join(text.split()))


def language_code(text: str) -> str:
    """Spell a language tag in the usual way: "EN_gb" becomes "en-GB"."""
    first, *rest = text.strip().lower().replace("_", "-").split("-")
    return "-".join([first, *(s.upper() if len(s) == 2 else s.title() for s in rest)])


@dataclass(frozen=True, repr=False)
class Vocabulary:
    """Concepts, stored column by column. A concept's number is its place in `ids`.

    `names` and `synonyms` are keyed by language, or by "" where none was stated. A concept
    with no preferred name in a language has "" there. `language` is the key that is shown.
    """

    ids: tuple[str, ...]
    names: dict[str, tuple[str, ...]]
    synonyms: dict[str, dict[int, tuple[str, ...]]]
    notations: tuple[str, ...] | None = None
    language: str = ""

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} concepts, language={self.language!r}>"

    @classmethod
    def of(cls, value: object) -> Vocabulary:
        """Accept a vocabulary, or a mapping from id to a name or to names, the preferred first."""
        if isinstance(value, Vocabulary):
            return value
        if not isinstance(value, Mapping):
            raise DataError(
                "a vocabulary is the result of read_vocabulary, or a mapping from id to a name "
                f"or a list of names, not {type(value).__name__}"
            )
        if not value:
            raise DataError("the vocabulary has no concepts")
        ids = tuple(map(clean_id, value))
        if not all(ids):
            raise DataError("the vocabulary has an empty id")
        if len(set(ids)) < len(ids):
            raise DataError(
                f"the vocabulary has the id {Counter(ids).most_common(1)[0][0]!r} twice"
            )
        names = list(map(_given_names, ids, value.values()))
        preferred = tuple(each[0] if each else "" for each in names)
        others = {concept: each[1:] for concept, each in enumerate(names) if len(each) > 1}
        return cls(ids, {"": preferred}, {"": others})

    def every_name(self, concept: int) -> list[str]:
        """Return a concept's preferred names and synonyms, in all languages."""
        names = [each[concept] for _, each in sorted(self.names.items()) if each[concept]]
        return names + [
            name for _, lists in sorted(self.synonyms.items()) for name in lists.get(concept, ())
        ]

    def subset(self, concepts: Sequence[int]) -> Vocabulary:
        """Keep these concepts."""

        def picked(column: Sequence[str]) -> tuple[str, ...]:
            return tuple(column[concept] for concept in concepts)

        return Vocabulary(
            picked(self.ids),
            {key: picked(names) for key, names in self.names.items()},
            {
                key: {at: lists[old] for at, old in enumerate(concepts) if old in lists}
                for key, lists in self.synonyms.items()
            },
            self.notations and picked(self.notations),
            self.language,
        )

    def shown_in(self, language: str | None) -> Vocabulary:
        """Choose the language to show: by default, the one with most names, English on a tie.

        "en" also finds "en-GB", and the reverse. Names of no stated language suit any choice.
        """
        choices = list(self.names)
        if language is not None and choices != [""]:
            code = language_code(language)
            related = [key for key in choices if _primary(key) == _primary(code)]
            if not related:
                listed = ", ".join(sorted(filter(None, choices)))
                raise SettingError(f"the vocabulary has no names in {language!r}, only in {listed}")
            choices = [code] if code in related else related

        def merit(key: str) -> tuple[int, bool, bool]:
            return -self.names[key].count(""), key == "en", _primary(key) == "en"

        best = max(sorted(choices), key=merit) if len(choices) > 1 else choices[0]
        return replace(self, language=best)

    def resolve(self, labels: Iterable[object]) -> list[int]:
        """Return the number of each label's concept, or -1 for a label that is not here.

        A label is an id, or else a name in any language. Names are tried as written and then
        without case, each time the preferred names before the synonyms.
        """
        keys = list(map(clean_id, labels))
        number_of = dict(zip(self.ids, range(len(self)), strict=True))
        for spelling in (str, str.casefold):
            for are_preferred in (True, False):
                if missing := [key for key in keys if key not in number_of]:
                    number_of.update(self._find_names(missing, spelling, are_preferred))
        numbers = [number_of.get(key, -1) for key in keys]
        if numbers and max(numbers) < 0:
            name = next(filter(None, self.names[self.language]), "")
            raise DataError(
                f"no training label is in the vocabulary: labels look like {keys[0]!r}, "
                f"its ids like {self.ids[0]!r} and its names like {name!r}"
            )
        return numbers

    def _named(self, are_preferred: bool) -> Iterator[tuple[str, Iterable[tuple[int, str]]]]:
        if are_preferred:
            yield from ((language, enumerate(names)) for language, names in self.names.items())
            return
        for language, lists in self.synonyms.items():
            yield language, ((concept, name) for concept, each in lists.items() for name in each)

    def _find_names(
        self, labels: Sequence[str], spelling: Callable[[str], str], are_preferred: bool
    ) -> Iterator[tuple[str, int]]:
        spelt = {label: spelling(clean_name(label)) for label in labels if label}
        holders: dict[str, list[tuple[str, int]]] = {name: [] for name in spelt.values()}
        for language, names in self._named(are_preferred):
            for concept, name in names:
                if (found := holders.get(spelling(name))) is not None:
                    found.append((language, concept))
        # "Gift" is one concept in English and another in German: the other labels tell which.
        use = Counter(language for found in holders.values() for language in dict(found))
        for label, name in spelt.items():
            if not (found := holders[name]):
                continue
            most = max(use[language] for language, _ in found)
            concepts = sorted({concept for language, concept in found if use[language] == most})
            if len(concepts) > 1:
                shown = ", ".join(repr(self.ids[concept]) for concept in concepts[:_MOST_SHOWN])
                raise DataError(
                    f"the label {label!r} is a name of {len(concepts)} concepts ({shown}); "
                    "give it by its id"
                )
            yield label, concepts[0]


def _primary(language: str) -> str:
    return language.partition("-")[0]


def _given_names(concept: str, value: object) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, Iterable) and not isinstance(names, Mapping):
        # A set has no first member, and its order changes from run to run.
        listed = sorted(names, key=str) if isinstance(names, set | frozenset) else list(names)
        if all(isinstance(name, str) for name in listed):
            return tuple(dict.fromkeys(filter(None, map(clean_name, listed))))
    raise DataError(f"the concept {concept!r} needs a name or a list of names, not {value!r:.60}")
