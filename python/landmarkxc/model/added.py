"""Names that were added to a finished model, and make their labels tags without training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from landmarkxc._util.frozen import Frozen
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.features.intake import Findings, Rows
from landmarkxc.features.names import MATCH_NUMBERS, NameIndex
from landmarkxc.model.arrays import Reader, Writer, narrowest
from landmarkxc.model.link import Link

KIND = "added names"
# The log-odds of a match, from its strength and the logarithm of its fit.
_EVEN, _PER_STRENGTH, _PER_FIT = -0.3, 0.7, 1.5
# Someone who adds one name expects it in their texts. Of a whole vocabulary most are not the
# subject, so the log-odds fall by this much with each doubling of the names added together.
_PER_DOUBLING = 0.22


@dataclass(frozen=True, eq=False, repr=False)
class AddedNames(Frozen):
    """A label scores at least what a match of these names is worth. No other score moves."""

    names: tuple[str, ...] = ()
    labels: Array = field(default_factory=lambda: np.empty(0, np.int32))
    company: Array = field(default_factory=lambda: np.empty(0, np.uint8))
    """For each name, log2 of the number of labels that got names in the same edit."""

    def adding(self, pairs: Sequence[tuple[int, str]]) -> AddedNames:
        """Add (column, name) pairs."""
        known = set(zip(self.labels.tolist(), self.names, strict=True))
        pairs = [pair for pair in dict.fromkeys(pairs) if pair not in known]
        labels = np.array([label for label, _ in pairs], np.int32)
        company = np.full(len(pairs), np.log2(max(len(np.unique(labels)), 1)), np.uint8)
        return AddedNames(
            (*self.names, *(name for _, name in pairs)),
            np.concatenate([self.labels, labels]),
            np.concatenate([self.company, company]),
        )

    @cached_property
    def index(self) -> NameIndex:
        kinds = np.zeros(len(self.names), np.uint8)
        return NameIndex(self.names, self.labels, kinds, int(self.labels.max(initial=0)) + 1)

    def scores(self, rows: Rows, link: Link) -> Csr:
        """Return the labels that each row matched, with their raw scores."""
        found: Findings = rows.found[KIND]
        log_odds = _EVEN + _PER_STRENGTH * found.labels.data
        log_odds += _PER_FIT * np.log2(found.numbers[:, MATCH_NUMBERS.index("fit")])
        log_odds -= _PER_DOUBLING * self.company[found.notes[:, 0]]
        return found.labels._replace(data=link.raw_scores(log_odds))

    def write(self, out: Writer) -> None:
        if self.names:
            out.json("added.names", self.names)
            out.arrays |= {"added.labels": narrowest(self.labels), "added.company": self.company}

    @classmethod
    def read(cls, stored: Reader, n_labels: int) -> AddedNames:
        if "added.names" not in stored.arrays:
            return cls()
        names = stored.json("added.names", tuple[str, ...])
        labels = stored.ids("added.labels", len(names), n_labels)
        return cls(names, labels, stored.array("added.company", "u1", len(names)))
