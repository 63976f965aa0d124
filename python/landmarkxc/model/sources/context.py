"""What the linear scores say of a candidate beside the others in its row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import NOTHING, Array
from landmarkxc.model.arrays import Reader, Writer, require
from landmarkxc.model.sources.base import Known, Shortlist, Source

_OF_THE_ROW = slice(3, 5)  # the sum of probabilities, and the length
_USUAL = (0.01, 0.99)  # quantiles


@dataclass(frozen=True, eq=False, repr=False)
class Context(Source):
    """Every second stage starts with this source, whose first number is the linear score."""

    counts: Array
    """Each label's training rows."""
    limits: Array = field(default_factory=NOTHING.view)
    """The lowest, then the highest, of the two numbers of a whole row that training saw.

    A row unlike any there is read as the nearest that was: the rescorer knows nothing beyond.
    """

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
    from_training_rows: ClassVar[tuple[str, ...]] = ("training rows",)

    def describe(self, shortlist: Shortlist, planes: Array, n_threads: int) -> None:
        rows, candidates, leading = shortlist
        lengths = rows.X.lengths() if rows.lengths is None else rows.lengths
        _core.rerank.describe_context(planes, candidates, leading, lengths, self.counts, n_threads)
        if len(self.limits):
            low, high = self.limits.reshape(2, 2, 1)
            np.minimum(np.maximum(planes[_OF_THE_ROW], low), high, out=planes[_OF_THE_ROW])

    @staticmethod
    def limits_of(planes: Array) -> Array:
        """Return the `limits` for the planes of one candidate from each of some rows."""
        return np.quantile(planes[_OF_THE_ROW], _USUAL, axis=1).ravel().astype(np.float32)

    def write(self, out: Writer, name: str) -> None:
        out.arrays[f"{name}.limits"] = self.limits

    @classmethod
    def read(cls, stored: Reader, name: str, known: Known) -> Context:
        limits = stored.array(f"{name}.limits", "f4")
        require(len(limits) in (0, 4), name, "has the wrong length")
        return cls(known.table.counts, limits)
