"""The second stage: a short list of candidates, evidence for each, and one small rescorer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from landmarkxc import _core
from landmarkxc._util.frozen import Frozen
from landmarkxc._util.sparse import Array
from landmarkxc.features.intake import Found, Rows
from landmarkxc.model.linear import LinearScorer
from landmarkxc.model.network import Network
from landmarkxc.model.sources import Shortlist, Source

NO_LINEAR_SCORE = -8.0
"""What a candidate with no training row starts from: about where the last trained ones lie."""


def prior_weights(sources: Sequence[Source]) -> Array:
    """Return the weight of each of the sources' numbers before any training."""
    return np.array([weight for source in sources for weight in source.prior.values()], np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class SecondStage(Frozen):
    """Gives new raw scores to the linear scorer's `leading` labels, and to those proposed."""

    leading: int
    sources: tuple[Source, ...]
    network: Network

    @classmethod
    def untrained(cls, leading: int, sources: Sequence[Source]) -> SecondStage:
        """Weigh the evidence by the sources' priors."""
        return cls(leading, tuple(sources), Network.linear(prior_weights(sources)))

    @cached_property
    def spans(self) -> list[slice]:
        """The planes of each source."""
        ends = accumulate((len(source.prior) for source in self.sources), initial=0)
        return [slice(start, stop) for start, stop in pairwise(ends)]

    def plane_of(self, kind: str, number: str) -> int:
        """Return where one of a source's numbers is among the planes."""
        named = [(source.kind, name) for source in self.sources for name in source.prior]
        return named.index((kind, number))

    def searched(self, rows: Rows, n_threads: int) -> Rows:
        """Return the rows, and their passages, with what each source finds in them."""
        rows = self._with_found(rows, [source.find(rows, n_threads) for source in self.sources])
        if (passages := rows.passages) is None:
            return rows
        found = [source.find_in_passages(passages, rows, n_threads) for source in self.sources]
        return replace(
            rows, passages=passages._replace(rows=self._with_found(passages.rows, found))
        )

    def _with_found(self, rows: Rows, found: Sequence[Found | None]) -> Rows:
        pairs = zip(self.sources, found, strict=True)
        own = {source.kind: each for source, each in pairs if each is not None}
        return replace(rows, found={**rows.found, **own})

    def shortlist(
        self, scorer: LinearScorer, trained: _core.serve.Filter, rows: Rows, n_threads: int
    ) -> Shortlist:
        """Choose the candidates of rows that were `searched`."""
        proposed = (source.propose(rows, n_threads) for source in self.sources)
        proposals = [each for each in proposed if each is not None]
        candidates = scorer.shortlist(
            rows.X, trained, self.leading, proposals, NO_LINEAR_SCORE, n_threads
        )
        return Shortlist(rows, candidates, self.leading)

    def evidence(self, shortlist: Shortlist, n_threads: int) -> Array:
        """Return every source's numbers x the candidates."""
        planes = np.empty((self.spans[-1].stop, len(shortlist.candidates.data)), np.float32)
        for source, span in zip(self.sources, self.spans, strict=True):
            source.describe(shortlist, planes[span], n_threads)
        return planes

    def shares(self, planes: Array) -> Iterator[tuple[Source, Array]]:
        """Yield what each source adds to the candidates' scores, given the sources before it."""
        heard, before = np.zeros_like(planes), planes[0]
        for source, span in zip(self.sources, self.spans, strict=True):
            heard[span] = planes[span]
            after = self.network.scores(heard)
            yield source, after - before
            before = after

    def keeping(self, features: Array) -> SecondStage:
        """Remove the features not marked, which must be unused."""
        return replace(self, sources=tuple(source.keeping(features) for source in self.sources))
