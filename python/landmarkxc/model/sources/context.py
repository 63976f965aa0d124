"""What the linear scores say of a candidate beside the others in its row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from landmarkxc import _core
from landmarkxc._util.sparse import Array
from landmarkxc.model.arrays import Reader
from landmarkxc.model.sources.base import Known, Shortlist, Source


@dataclass(frozen=True, eq=False, repr=False)
class Context(Source):
    """Every second stage starts with this source, whose first number is the linear score."""

    counts: Array
    """Each label's training rows."""

    kind: ClassVar[str] = "context"
    prior: ClassVar[Mapping[str, float]] = {
        "linear score": 1.0,
        "gap to the best": 0.0,
        "rank": 0.0,
        "sum of probabilities": 0.0,
        "length of the row": 0.0,
        "training rows": 0.0,
        "no training row": 3.6,  # fitted with the prior of `Names`, which proposes such labels
    }

    def describe(self, shortlist: Shortlist, planes: Array, n_threads: int) -> None:
        rows, candidates, leading = shortlist
        lengths = rows.X.lengths() if rows.lengths is None else rows.lengths
        _core.rerank.describe_context(planes, candidates, leading, lengths, self.counts, n_threads)

    @classmethod
    def read(cls, stored: Reader, name: str, known: Known) -> Context:
        return cls(known.table.counts)
