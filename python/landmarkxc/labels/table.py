"""A model's labels: their ids, names, training rows and status, through any renaming."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from landmarkxc._util.frozen import Frozen
from landmarkxc._util.sparse import Array
from landmarkxc.errors import SettingError


class Status(IntEnum):
    """Whether a label can be a tag, and if not, why. Model files hold these numbers."""

    ACTIVE = 0
    RETIRED = 1
    UNTRAINED = 2
    """It had no training row."""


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
        shown = [column for column, text in enumerate(self.display) if text and text == name]
        if len(shown) == 1:
            return shown[0]
        if shown:
            choices = ", ".join(repr(self.labels[column]) for column in shown)
            raise SettingError(f"several labels are shown as {name!r}; choose one of {choices}")
        from difflib import get_close_matches

        near = get_close_matches(name, self.labels, n=3)
        hint = f"; the nearest are {', '.join(map(repr, near))}" if near else ""
        raise SettingError(f"the model has no label {name!r}{hint}")
