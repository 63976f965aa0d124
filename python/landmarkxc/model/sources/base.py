"""What a source of evidence does. Each is fitted, saved and explained alone."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from landmarkxc._util.frozen import Frozen
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.features.intake import Found, Intake, Passages, Rows
from landmarkxc.features.names import NameIndex
from landmarkxc.labels.table import LabelTable
from landmarkxc.model.arrays import Reader, Writer


class Shortlist(NamedTuple):
    """A batch of rows, and their candidates."""

    rows: Rows
    candidates: Csr
    """Rows x labels, holding linear scores."""
    leading: int
    """A row's first so many are the linear scorer's best, in order. Sources proposed the rest."""


class Known(NamedTuple):
    """The other parts of a model, which a source need not store again."""

    intake: Intake
    n_features: int
    table: LabelTable
    landmarks: Array
    propagation: Csr | None


@dataclass(frozen=True, eq=False, repr=False)
class Source(Frozen, ABC):
    """Gives a few numbers for each candidate. They are 0 where it has nothing to say."""

    kind: ClassVar[str]
    prior: ClassVar[Mapping[str, float]]
    """Its numbers in order, each with the log-odds that it adds until training says otherwise."""
    from_training_rows: ClassVar[tuple[str, ...]] = ()
    """The numbers that are 0 for a label with no training row, in a text that is new to it."""

    @property
    def names(self) -> NameIndex | None:
        """Names for the featuriser to match. The matches arrive as `rows.found[kind]`."""
        return None

    def find(self, rows: Rows, n_threads: int) -> Found | None:
        """Do the work that depends on the rows alone. It is kept as `rows.found[kind]`."""
        return None

    def find_in_passages(self, passages: Passages, rows: Rows, n_threads: int) -> Found | None:
        """Do the same for the passages of `rows`, which have been searched."""
        return self.find(passages.rows, n_threads)

    def propose(self, rows: Rows, n_threads: int) -> Csr | None:
        """Return labels that should be candidates, whatever their linear scores."""
        return None

    @abstractmethod
    def describe(self, shortlist: Shortlist, planes: Array, n_threads: int) -> None:
        """Fill all of `planes`, which is its numbers x the candidates."""

    def explain(
        self, shortlist: Shortlist, row: int, label: int, share: float, known: Known
    ) -> dict[str, Any]:
        """Return the fields of a candidate's `Explanation` that say where `share` came from."""
        return {"evidence": [(self.kind, share)]}

    def used_features(self) -> Array | bool:
        """Mark the features that it reads."""
        return False

    def keeping(self, features: Array) -> Self:
        """Remove the features not marked, which must be unused."""
        return self

    def write(self, out: Writer, name: str) -> None:
        """Store what `read` needs, in arrays whose names start with `name`."""

    @classmethod
    @abstractmethod
    def read(cls, stored: Reader, name: str, known: Known) -> Self:
        """Rebuild a saved source, checking all of it."""
