"""What a model's input side offers, whether it takes texts or a feature matrix."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError


@dataclass(frozen=True, eq=False)
class Rows:
    """A batch of input, as a model ranks it."""

    X: Csr
    blank: Array | None = None
    """Marks the rows that get no tags, as nothing in them is known."""
    words: int = 0
    unknown_words: int = 0

    def __len__(self) -> int:
        return self.X.shape[0]

    def band(self, start: int, stop: int) -> Rows:
        """View a run of rows."""
        blank = None if self.blank is None else self.blank[start:stop]
        return replace(self, X=self.X.band(start, stop), blank=blank)


class Intake(Hashable, Protocol):
    """Turns input into rows: a `Featuriser` for texts, or a `Scaling` for matrices."""

    @property
    def kind(self) -> str:
        """What it takes: "text" or "features"."""

    def rows(self, data: Any, n_threads: int) -> Rows:
        """Check and convert a batch."""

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
