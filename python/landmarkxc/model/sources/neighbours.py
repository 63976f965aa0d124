"""The votes of the training rows that are most like a text."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import NOTHING, Array, Csr
from landmarkxc.features.intake import Findings, Rows
from landmarkxc.model.arrays import Reader, Writer, require
from landmarkxc.model.linear import TopK, Weights
from landmarkxc.model.sources.base import Known, Shortlist, Source

QUERY_TERMS = 40
"""A text looks for its neighbours by its heaviest terms alone."""
_NEAREST = 30
_MOST_PROPOSED = 16
_NO_LABEL_NUMBERS = np.empty((0, 0), np.float32)


class Votes(NamedTuple):
    """Each row's nearest training rows with their cosines, and the labels that they vote for."""

    nearest: TopK
    findings: Findings

    def band(self, start: int, stop: int) -> Votes:
        """View a run of rows."""
        nearest = TopK(*(each[start:stop] for each in self.nearest))
        return Votes(nearest, self.findings.band(start, stop))


@dataclass(frozen=True, eq=False, repr=False)
class Neighbours(Source):
    """Each of the nearest rows votes for its labels with its cubed cosine."""

    index: Weights
    """Features x training rows: their heaviest terms, in 8 bits."""
    labels: Csr
    """Training rows x labels. The values are not used."""
    ids: tuple[int | str, ...]
    """What each training row is called."""

    kind: ClassVar[str] = "neighbours"
    prior: ClassVar[Mapping[str, float]] = dict.fromkeys(
        ["votes", "share of the votes", "nearest voter", "nearest row", "gap to the most votes"],
        0.0,
    )
    from_training_rows: ClassVar[tuple[str, ...]] = tuple(prior)

    def find(self, rows: Rows, n_threads: int) -> Votes:
        query = Csr(*_core.rerank.strongest(rows.X, self._searched, QUERY_TERMS, n_threads))
        nearest = self.index.top(query, min(_NEAREST, len(self.ids)), n_threads)
        votes = self._voters.vote(*nearest, n_threads)
        return Votes(nearest, Findings.of(votes, len(self.prior) - 1))

    def propose(self, rows: Rows, n_threads: int) -> Csr:
        found = rows.found[self.kind].findings.labels
        return Csr(*_core.rerank.strongest(found, NOTHING, _MOST_PROPOSED, n_threads))

    def describe(self, shortlist: Shortlist, planes: Array, n_threads: int) -> None:
        labels, numbers, _ = shortlist.rows.found[self.kind].findings
        _core.rerank.describe_findings(
            planes, shortlist.candidates, labels, numbers, _NO_LABEL_NUMBERS, NOTHING, n_threads
        )

    def explain(
        self, shortlist: Shortlist, row: int, label: int, share: float, known: Known
    ) -> dict[str, Any]:
        rows, cosines = (each[row] for each in shortlist.rows.found[self.kind].nearest)
        rows, cosines = rows[cosines > 0], cosines[cosines > 0]
        theirs = self.labels.take(rows)
        voters = theirs.row_numbers()[theirs.indices == label].tolist()
        named = [(self.ids[rows[at]], float(cosines[at])) for at in voters]
        return {"evidence": [(self.kind, share)], "neighbours": named}

    def used_features(self) -> Array:
        return self.index.values.lengths() > 0

    def keeping(self, features: Array) -> Neighbours:
        return replace(self, index=self.index.keeping(features))

    def write(self, out: Writer, name: str) -> None:
        out.weights(f"{name}.index", self.index)
        out.matrix(f"{name}.labels", self.labels)
        out.json(f"{name}.ids", self.ids)

    @classmethod
    def read(cls, stored: Reader, name: str, known: Known) -> Neighbours:
        ids = stored.json(f"{name}.ids", tuple[int | str, ...])
        require(ids, name, "has no rows")
        index = stored.weights(f"{name}.index", known.n_features, len(ids))
        return cls(index, stored.matrix(f"{name}.labels", len(ids), len(known.table), "u1"), ids)

    @cached_property
    def _searched(self) -> Array:
        """A bias that keeps terms with no postings out of a query, as a model may forget those."""
        return np.where(self.used_features(), 0, -2).astype(np.float32)

    @cached_property
    def _voters(self) -> _core.rerank.Voters:
        return _core.rerank.Voters(self.labels)
