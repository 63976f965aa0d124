"""A model's labels: their ids, names, training rows and status, through any renaming."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import islice

import numpy as np

from landmarkxc._util.frozen import Frozen
from landmarkxc._util.sparse import Array
from landmarkxc.errors import SettingError
from landmarkxc.labels.vocabulary import Vocabulary

_MOST_COMPARED = 2000  # labels, in the search for one that was misspelt


class Status(IntEnum):
    """Whether a label can be a tag, and if not, why. Model files hold these numbers."""

    ACTIVE = 0
    RETIRED = 1
    UNTRAINED = 2
    """It had no training row, and is no concept of a vocabulary."""


@dataclass(frozen=True, eq=False, repr=False)
class LabelTable(Frozen):
    """One entry for each column of a model."""

    counts: Array
    """Positive training rows."""
    n_rows: int
    status: Array
    """A `Status`, as uint8."""
    ids: tuple[str, ...] | None = None
    """None where columns have only numbers."""
    names: tuple[str, ...] | None = None
    """Display names, "" where a label has none."""
    renamed: dict[str, str] = field(default_factory=dict)
    """Each former label's present one."""
    retired: tuple[str, ...] = ()
    """Every label that was retired, sorted, even if this model's data lacked it."""
    language: str | None = None
    """That of `names`, "" if the vocabulary stated none, and None without a vocabulary."""
    translations: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The names in other languages."""
    synonyms: dict[str, dict[int, tuple[str, ...]]] = field(default_factory=dict)
    """By language, then by column."""
    notations: tuple[str, ...] | None = None

    @classmethod
    def counted(cls, counts: Array, n_rows: int) -> LabelTable:
        """Number the columns. Those with a training row are active."""
        status = np.where(counts > 0, Status.ACTIVE, Status.UNTRAINED).astype(np.uint8)
        return cls(counts, n_rows, status)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def active(self) -> Array:
        """Which columns can be tags."""
        return np.asarray(self.status == Status.ACTIVE)

    @cached_property
    def n_zero_shot(self) -> int:
        """How many labels can be tags although they had no training row."""
        return int(np.count_nonzero(self.active & (self.counts == 0)))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Each column's id, or its number as text."""
        return self.ids or tuple(map(str, range(len(self))))

    @cached_property
    def display(self) -> tuple[str, ...]:
        """Each column's display name, or ""."""
        return self.names or ("",) * len(self)

    @cached_property
    def columns(self) -> dict[str, int]:
        """The column of each present label."""
        return dict(zip(self.labels, range(len(self)), strict=True))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Every label as a concept, numbered by its column."""
        names = {self.language or "": self.display, **self.translations}
        return Vocabulary(self.labels, names, self.synonyms, self.notations, self.language or "")

    @cached_property
    def described(self) -> Array:
        """Which labels have a name of any kind."""
        marks = np.zeros(len(self), bool)
        for names in filter(None, [self.names, *self.translations.values()]):
            marks |= np.fromiter(map(bool, names), bool, len(self))
        for lists in self.synonyms.values():
            marks[list(lists)] = True
        return marks

    def language_for(self, wanted: str | None) -> str | None:
        """Return the one of the table's languages that suits the one wanted."""
        return self.vocabulary.shown_in(wanted).language if wanted else self.language

    def names_in(self, language: str | None) -> tuple[str, ...]:
        """Return each column's name in a language, or its display name where it has none there."""
        chosen = self.language_for(language)
        if chosen not in self.translations:
            return self.display
        if chosen not in self._names_in:
            pairs = zip(self.translations[chosen], self.display, strict=True)
            self._names_in[chosen] = tuple(name or shown for name, shown in pairs)
        return self._names_in[chosen]

    @cached_property
    def _names_in(self) -> dict[str, tuple[str, ...]]:
        return {}

    @cached_property
    def named(self) -> dict[str, list[int]]:
        """The columns that have each preferred name, in any language."""
        columns: dict[str, list[int]] = {}
        for names in (self.display, *self.translations.values()):
            for column, name in enumerate(names):
                if name and column not in (known := columns.setdefault(name, [])):
                    known.append(column)
        return columns

    def present(self, labels: Sequence[str]) -> list[str]:
        """As `current`, for a data file's labels, which may also name a vocabulary's concepts."""
        present = [self.current(label) for label in labels]
        unknown = [label for label in present if label not in self.columns]
        if self.language is None or not unknown:
            return present
        # The first label is sure to be found, and a file may have no other that is.
        found = self.vocabulary.resolve([self.labels[0], *unknown])[1:]
        ids = {label: self.labels[at] for label, at in zip(unknown, found, strict=True) if at >= 0}
        return [ids.get(label, label) for label in present]

    def status_of(self, column: int) -> str:
        """Spell a column's status. Columns past the table's are a data file's own."""
        return Status(self.status[column]).name.lower() if column < len(self) else "unseen"

    def current(self, label: str) -> str:
        """Return what a label is called now. A name that is in use means its present label."""
        return (
            label if not self.renamed or label in self.columns else self.renamed.get(label, label)
        )

    def knowing(self, renamed: Mapping[str, str]) -> LabelTable:
        """Accept more former names. The table's own history comes first."""
        return replace(self, renamed={**renamed, **self.renamed})

    def retiring(self, labels: set[str]) -> LabelTable:
        """Return the table in which exactly these labels are on record as retired."""
        status = self.status.copy()
        status[[self.columns[label] for label in labels if label in self.columns]] = Status.RETIRED
        return replace(self, status=status, retired=tuple(sorted(labels)))

    def find(self, label: object) -> int:
        """Return the column of a label, given its present, former or display name."""
        name = self.current(str(label))
        if name in self.columns:
            return self.columns[name]
        shown = self.named.get(name, [])
        if len(shown) == 1:
            return shown[0]
        if shown:
            choices = ", ".join(repr(self.labels[column]) for column in shown)
            raise SettingError(f"several labels are shown as {name!r}; choose one of {choices}")
        from difflib import get_close_matches

        wanted = name[:100].casefold()
        start = wanted[:3] if len(self) > _MOST_COMPARED else ""
        folded = ((each.casefold(), each) for each in (*self.labels, *self.named))
        alike = dict(islice((pair for pair in folded if pair[0].startswith(start)), _MOST_COMPARED))
        near = [alike[each] for each in get_close_matches(wanted, alike, n=3)]
        hint = f"; the nearest are {', '.join(map(repr, near))}" if near else ""
        raise SettingError(f"the model has no label {name!r}{hint}")
