"""What it says of a label that one of its names is in the text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.features.intake import Findings, Rows
from landmarkxc.features.names import MATCH_NUMBERS, NameIndex
from landmarkxc.features.text import Featuriser
from landmarkxc.model.arrays import Reader, Writer, require
from landmarkxc.model.sources.base import Known, Shortlist, Source

TALLY_STEPS = 4
"""A tally is stored as log2(1 + tally) in this many steps to the unit."""
_MOST_PROPOSED = 48
# A label's record starts as this many matches that were right as often as any label's are.
_IMAGINED_MATCHES = 3.0
# A label's names are hopeless where under this share of their matches were right, counting a tenth
# of a match in their favour.
_HOPELESS, _DOUBT = 0.01, 0.1
_TRUST = 0.7  # the weight of its record beside a match's strength, in the choice of proposals


class Match(NamedTuple):
    """Where a label's name is in a text."""

    name: str
    words: str
    """The words of the text that matched, case-folded."""
    place: int
    """That of the first of them among the text's words, from 1."""
    in_title: bool
    times: int
    """How often any of the label's names matched."""


def match_of(
    index: NameIndex, rows: Rows, kind: str, row: int, label: int, known: Known
) -> Match | None:
    """Describe a label's best match in a row, if it has one."""
    found: Findings = rows.found[kind]
    entry = found.entry(row, label)
    if entry is None or rows.texts is None or not isinstance(known.intake, Featuriser):
        return None
    name, first, last = found.notes[entry].tolist()
    numbers = dict(zip(MATCH_NUMBERS, found.numbers[entry].tolist(), strict=True))
    words = known.intake.stretch(rows.texts[row], first, last + 1)
    times = round(2 ** numbers["count"])
    return Match(index.names[name], words, first + 1, numbers["fit in the title"] > 0, times)


@dataclass(frozen=True, eq=False, repr=False)
class Names(Source):
    """The matches of a label's names, and how often they were right in the training texts."""

    index: NameIndex
    described: Array
    """The labels that had names in training. A later edit may name others, for display."""
    own: dict[int, str]
    """The labels that are their own names, as they were spelt in training."""
    tallies: Array
    """Labels x 2, as uint8: the matches that were right, and those that were wrong."""

    kind: ClassVar[str] = "names"
    # A logistic fit on samples of 60 to 400 training rows from four public collections, in English
    # and German, from titles to reports. The first numbers are `MATCH_NUMBERS`.
    prior: ClassVar[Mapping[str, float]] = {
        "matched": -2.5,
        "strength": 0.15,
        "count": 0.3,
        "spread": 0.05,
        "first place": -0.05,
        "fit in the title": 0.5,
        "share of the title": 1.1,
        "fit": 1.4,
        "by a synonym": -0.1,
        "in another language": 0.0,
        "words of the name": 0.3,
        "letters of the name": 0.8,
        "inside a longer name": -0.6,
        "times right": 0.4,
        "times wrong": -0.7,
        "record": -0.3,
        "gap to the best match": -0.15,
    }
    from_training_rows: ClassVar[tuple[str, ...]] = ("times right", "times wrong", "record")

    @cached_property
    def names(self) -> NameIndex:
        """Everyday words are most of all matches and almost never right, so only titles count."""
        right, wrong = (np.exp2(self.tallies / np.float32(TALLY_STEPS)) - 1).T
        return self.index.confined(right + _DOUBT < _HOPELESS * (wrong + 1))

    def propose(self, rows: Rows, n_threads: int) -> Csr:
        found = rows.found[self.kind].labels
        return Csr(*_core.rerank.strongest(found, self._bias, _MOST_PROPOSED, n_threads))

    def describe(self, shortlist: Shortlist, planes: Array, n_threads: int) -> None:
        labels, numbers, _ = shortlist.rows.found[self.kind]
        _core.rerank.describe_findings(
            planes, shortlist.candidates, labels, numbers, self._records, self._bias, n_threads
        )

    def explain(
        self, shortlist: Shortlist, row: int, label: int, share: float, known: Known
    ) -> dict[str, Any]:
        match = match_of(self.index, shortlist.rows, self.kind, row, label, known)
        return {"evidence": [(self.kind, share)], "match": match}

    def write(self, out: Writer, name: str) -> None:
        out.arrays[f"{name}.tallies"] = self.tallies.T.ravel()
        out.arrays[f"{name}.described"] = self.described
        out.json(f"{name}.own", sorted(self.own.items()))

    @classmethod
    def read(cls, stored: Reader, name: str, known: Known) -> Names:
        tallies = stored.array(f"{name}.tallies", "u1")
        n_labels, odd = divmod(len(tallies), 2)
        require(not odd and 0 < n_labels <= len(known.table), name, "has the wrong length")
        require(known.intake.kind == "text", name, "needs a model of text")
        own = dict(stored.json(f"{name}.own", list[tuple[int, str]]))
        require(all(0 <= label < n_labels for label in own), name, "has a label out of range")
        described = stored.array(f"{name}.described", "b1", n_labels)
        return cls(
            NameIndex.of(known.table, described, own), described, own, tallies.reshape(2, -1).T
        )

    @cached_property
    def _records(self) -> Array:
        """Labels x 3: both tallies as logarithms, and the log of their rate over the usual rate."""
        logs = np.ascontiguousarray(self.tallies / np.float32(TALLY_STEPS))
        right, wrong = (np.exp2(logs) - 1).T
        usual = (right.sum(dtype=float) + 1) / (right.sum(dtype=float) + wrong.sum(dtype=float) + 2)
        rate = (right / usual + _IMAGINED_MATCHES) / (right + wrong + _IMAGINED_MATCHES)
        return np.column_stack([logs, np.log2(rate)]).astype(np.float32)

    @cached_property
    def _bias(self) -> Array:
        return np.ascontiguousarray(self._records[:, 2] * np.float32(_TRUST))
