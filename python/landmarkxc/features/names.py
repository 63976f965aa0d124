"""The names that texts are searched for. cpp/name_index.hpp has the rules of a match."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from landmarkxc import _core
from landmarkxc._util.frozen import Frozen
from landmarkxc._util.sparse import Array
from landmarkxc.labels.table import LabelTable

MATCH_NUMBERS = (
    "matched",
    "strength",
    "count",
    "spread",
    "first place",
    "fit in the title",
    "share of the title",
    "fit",
    "by a synonym",
    "in another language",
    "words of the name",
    "letters of the name",
    "inside a longer name",
)
"""What the core says of a label's matches in a text, in order."""
_SYNONYM, _OTHER_LANGUAGE, _TITLES_ONLY = 1, 2, 4


@dataclass(frozen=True, eq=False, repr=False)
class NameIndex(Frozen):
    """Names, each with its label's column and its kind. An empty name matches nothing."""

    names: tuple[str, ...]
    labels: Array
    kinds: Array
    n_labels: int

    @classmethod
    def of(cls, table: LabelTable, described: Array, own: Mapping[int, str]) -> NameIndex:
        """Gather the names of the labels marked `described`, and those that are their `own`."""
        n_labels, columns = len(described), np.flatnonzero(described)
        marks = described.tolist()
        names: list[str] = []
        labels, kinds = [], []

        def add(more: list[str], owners: object, kind: int) -> None:
            names.extend(more)
            labels.append(np.asarray(owners, np.int32))
            kinds.append(np.full(len(more), kind, np.uint8))

        add(list(own.values()), list(own), 0)
        add(list(compress(table.display, marks)), columns, 0)
        for _, translated in sorted(table.translations.items()):
            add(list(compress(translated, marks)), columns, _OTHER_LANGUAGE)
        for language, lists in sorted(table.synonyms.items()):
            pairs = [
                (at, name)
                for at in sorted(lists)
                if at < n_labels and marks[at]
                for name in lists[at]
            ]
            kind = _SYNONYM | _OTHER_LANGUAGE * (language not in ("", table.language))
            add([name for _, name in pairs], [at for at, _ in pairs], kind)
        return cls(tuple(names), np.concatenate(labels), np.concatenate(kinds), n_labels)

    def confined(self, labels: Array) -> NameIndex:
        """Return the index in which the marked labels' names match only in titles."""
        if not labels.any():
            return self
        return replace(self, kinds=self.kinds | labels[self.labels] * np.uint8(_TITLES_ONLY))

    def matcher(self, n_threads: int) -> _core.text.NameMatcher:
        """Return the core's matcher, which is built on first use."""
        if not self._built:
            self._built.append(self._build(n_threads))
        return self._built[0]

    @cached_property
    def _built(self) -> list[_core.text.NameMatcher]:
        return []

    def _build(self, n_threads: int) -> _core.text.NameMatcher:
        return _core.text.NameMatcher(self.names, self.labels, self.kinds, self.n_labels, n_threads)
