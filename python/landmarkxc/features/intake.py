"""What a model's input side offers, whether it takes texts or a feature matrix."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from landmarkxc._util.sparse import Array, Csr, CsrFields, row_entries
from landmarkxc.errors import DataError
from landmarkxc.features.names import NameIndex


class Found(Protocol):
    """What a source of evidence found in a batch of rows."""

    def band(self, start: int, stop: int) -> Self:
        """View a run of rows."""


class Findings(NamedTuple):
    """Labels that were found in each row, each with a strength, and numbers that describe it."""

    labels: Csr
    numbers: Array
    """Entries x numbers."""
    notes: Array
    """For a name's match, entries x 3: the name's number, and its first and last word."""

    @classmethod
    def of(cls, fields: tuple[CsrFields, Array, Array], width: int) -> Findings:
        """Shape what the core returns."""
        return cls(Csr(*fields[0]), fields[1].reshape(-1, width), fields[2].reshape(-1, 3))

    def band(self, start: int, stop: int) -> Findings:
        """View a run of rows."""
        offsets = self.labels.indptr[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        return Findings(self.labels.band(start, stop), self.numbers[entries], self.notes[entries])

    def entry(self, row: int, label: int) -> int | None:
        """Return which entry holds a label of a row, if any does."""
        found = np.flatnonzero(row_entries(self.labels, row)[0] == label)
        return int(self.labels.indptr[row] + found[0]) if len(found) else None


@dataclass(frozen=True, eq=False, slots=True)
class Rows:
    """A batch of input, as a model ranks it."""

    X: Csr
    lengths: Array | None = None
    """Each text's words. A row of features is as long as its non-zeros."""
    texts: Sequence[str] | None = None
    found: Mapping[str, Any] = field(default_factory=dict)
    """A `Found` for each source of evidence that has looked at these rows."""
    passages: Passages | None = None
    words: int = 0
    unknown_words: int = 0

    def __len__(self) -> int:
        return self.X.shape[0]

    def band(self, start: int, stop: int) -> Rows:
        """View a run of rows."""
        return Rows(
            self.X.band(start, stop),
            None if self.lengths is None else self.lengths[start:stop],
            None if self.texts is None else self.texts[start:stop],
            {kind: found.band(start, stop) for kind, found in self.found.items()},
            self.passages and self.passages.band(start, stop),
        )


class Passages(NamedTuple):
    """The texts of a batch that are far longer than any in training, cut into short ones."""

    owners: Array
    """Their rows in the batch."""
    offsets: Array
    """Where each one's passages start among `rows`, and where the last one's end."""
    rows: Rows

    def band(self, start: int, stop: int) -> Passages | None:
        """View the passages of a run of the batch's rows, if they have any."""
        first, last = np.searchsorted(self.owners, [start, stop]).tolist()
        if first == last:
            return None
        offsets = self.offsets[first : last + 1]
        rows = self.rows.band(offsets[0], offsets[-1])
        return Passages(self.owners[first:last] - start, offsets - offsets[0], rows)


class Intake(Hashable, Protocol):
    """Turns input into rows: a `Featuriser` for texts, or a `Scaling` for matrices."""

    @property
    def kind(self) -> str:
        """What it takes: "text" or "features"."""

    def rows(self, data: Any, n_threads: int, names: Mapping[str, NameIndex] = ...) -> Rows:
        """Check and convert a batch. A text is also searched for each index's names."""

    def nothing(self) -> Any:
        """Return one row of input that holds nothing."""

    def feature_name(self, feature: int) -> str:
        """Name a column of the rows."""

    def keeping(self, used: Array) -> tuple[Self, Array]:
        """Forget those unused features that can go without changing a row. Also mark the rest."""


def check_kind(intake: Intake, source: str, *, is_text: bool) -> None:
    """Refuse a file of text for a model of features, and the reverse."""
    if (held := "text" if is_text else "features") != intake.kind:
        raise DataError(f"{source} holds {held}, and this model takes {intake.kind}")
