"""From rows to tags: candidates, evidence, rescoring, link, cut."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from landmarkxc import _core
from landmarkxc._util.frozen import Frozen
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sparse import NOTHING, Array, Csr
from landmarkxc.errors import SettingError
from landmarkxc.features.intake import Rows
from landmarkxc.features.names import NameIndex
from landmarkxc.labels.table import LabelTable
from landmarkxc.metrics import inverse_propensity
from landmarkxc.model import added, passages
from landmarkxc.model.added import AddedNames
from landmarkxc.model.cut import Cut as Cut
from landmarkxc.model.linear import LinearScorer, TopK, by_score
from landmarkxc.model.link import Link
from landmarkxc.model.second_stage import SecondStage
from landmarkxc.model.sources import Shortlist
from landmarkxc.model.steering import allowed_labels

if TYPE_CHECKING:
    from landmarkxc._core.serve import Ranking

UNHEARD = -30.0
"""The raw score of a concept that had no training row, in a row where nothing speaks for it."""
_FIRST_WIDTH = 32  # places tried first where only a threshold limits the tags
_BAND_ROWS = 2048  # whose evidence stays in the cache
_BELOW = np.float32(1e-3)  # how far the best of the other labels is kept below the last candidate
_REMEMBERED = 64  # sets of allowed labels, and tail powers


class _Allowed(NamedTuple):
    marks: Array
    among: _core.serve.Filter
    n_scored: int
    """How many of them the linear scorer ranks."""
    concepts: Array
    """Those of the rest that were asked for by name, and so are listed even without evidence."""


class _Rescored(NamedTuple):
    """Rows' candidates with their final raw scores. Every other label lies below them."""

    rows: Rows
    candidates: Csr
    next_best: Array
    """For each row, a linear score that no other label exceeds."""

    def shifts(self) -> Array:
        """Return what is added to the other labels' linear scores."""
        lowest = np.full(len(self.rows), np.inf, np.float32)
        filled = self.candidates.lengths() > 0
        starts = self.candidates.indptr[:-1][filled]
        lowest[filled] = np.minimum.reduceat(self.candidates.data, starts)
        shifts: Array = np.minimum(lowest - _BELOW - self.next_best, 0)
        return shifts


@dataclass(frozen=True, eq=False, repr=False)
class Ranker(Frozen):
    """The parts of a model that rank rows. Training measures and adjusts these alone."""

    scorer: LinearScorer
    link: Link
    table: LabelTable
    second_stage: SecondStage | None = None
    added: AddedNames = field(default_factory=AddedNames)

    @cached_property
    def names(self) -> dict[str, NameIndex]:
        """What the featuriser should match, by the source that reads the matches."""
        sources = self.second_stage.sources if self.second_stage else ()
        indexes = {source.kind: source.names for source in sources if source.names is not None}
        return indexes | ({added.KIND: self.added.index} if self.added.names else {})

    def rescaled(self, factor: float, shift: float) -> Ranker:
        """Scale and shift the scores of the last stage."""
        if (second := self.second_stage) is None:
            return replace(self, scorer=self.scorer.rescaled(factor, shift))
        network = second.network.rescaled(factor, shift)
        return replace(self, second_stage=replace(second, network=network))

    def rank(self, rows: Rows, cut: Cut, n_threads: int) -> TopK:
        """Return each row's tags."""
        if cut.k is None:
            return self._uncapped(rows, cut, n_threads)
        if (size := 8 * cut.k * max(len(rows), 1)) > 2**20:
            require_memory(size, f"the top {cut.k:,} of every row", "lower k")
        self.scorer.native(n_threads)
        allowed, how = self._allowed(cut.only, cut.exclude), self._ranking(cut, cut.k)
        top = self._top(rows, allowed, how, n_threads)
        if rows.passages is not None and self.link.calibrated:
            owners = rows.passages.owners
            whole = self._cut(self._pooled(rows, n_threads), allowed, how, n_threads)
            top.indices[owners], top.scores[owners] = whole
        if (blank := self.blank(rows)) is not None:
            top.indices[blank], top.scores[blank] = -1, 0
        if self.added.names:
            self._lift(top, self.added.scores(rows, self.link), allowed, how)
        return top

    def raw_scores(self, rows: Rows, n_threads: int) -> Array:
        """Return dense rows x labels, as if every label were active."""
        size = 4 * len(rows) * len(self.table)
        require_memory(size, "a score for every row and label", "use predict_topk")
        linear = self.scorer.scores(rows.X, n_threads)
        scores, n_scored = linear, linear.shape[1]
        if n_scored < len(self.table):
            scores = np.full((len(rows), len(self.table)), UNHEARD, np.float32)
            scores[:, :n_scored] = linear
        gaps = self._untrained[self._untrained < n_scored]

        def settle(places: Array, rescored: _Rescored) -> None:
            scores[places[:, None], gaps] = UNHEARD
            candidates = rescored.candidates
            scores[places[candidates.row_numbers()], candidates.indices] = candidates.data

        owners = np.arange(0) if rows.passages is None else rows.passages.owners
        of_long_texts = linear[owners]  # a copy, as the second stage shifts them too
        scores[:, gaps] = UNHEARD
        if self.second_stage is not None:
            for start, band in _bands(rows):
                rescored = self._rescored(band, n_threads)
                scores[start : start + len(band), :n_scored] += rescored.shifts()[:, None]
                settle(np.arange(start, start + len(band)), rescored)
        if rows.passages is not None:
            pooled = self._pooled(rows, n_threads)
            scores[owners, :n_scored] = of_long_texts + pooled.shifts()[:, None]
            scores[owners, n_scored:] = UNHEARD
            settle(owners, pooled)
        return self.lifted(rows, scores)

    def lifted(self, rows: Rows, scores: Array) -> Array:
        """Raise dense raw scores, in place, where an added name matched."""
        if self.added.names:
            lifted = self.added.scores(rows, self.link)
            places = lifted.row_numbers(), lifted.indices
            scores[places] = np.maximum(scores[places], lifted.data)
        return scores

    def blank(self, rows: Rows) -> Array | None:
        """Mark the texts in which nothing is known, if there are any. They get no tags."""
        if rows.lengths is None or not (blank := rows.X.lengths() == 0).any():
            return None
        for source in self.second_stage.sources if self.second_stage else ():
            if (proposed := source.propose(rows, 1)) is not None:
                blank &= proposed.lengths() == 0
        return np.asarray(blank)

    def shortlist(self, rows: Rows, n_threads: int) -> Shortlist:
        """Return the second stage's candidates. Retired labels are among them, to inform others."""
        assert self.second_stage is not None
        self.scorer.native(n_threads)
        return self.second_stage.shortlist(self.scorer, self._trained, rows, n_threads)

    def _top(self, rows: Rows, allowed: _Allowed, how: Ranking, n_threads: int) -> TopK:
        if self.second_stage is None:
            return self.scorer.top(rows.X, allowed.among, how, n_threads)
        rescored = (self._rescored(band, n_threads) for _, band in _bands(rows))
        return TopK.stack([self._cut(band, allowed, how, n_threads) for band in rescored])

    def _rescored(self, rows: Rows, n_threads: int) -> _Rescored:
        second, shortlist = self.second_stage, self.shortlist(rows, n_threads)
        assert second is not None
        scores = second.network.scores(second.evidence(shortlist, n_threads), n_threads)
        candidates = shortlist.candidates
        n_leading = min(second.leading, self._n_trained)
        last = np.minimum(candidates.indptr[:-1] + n_leading, candidates.indptr[1:]) - 1
        next_best = candidates.data[last] if len(scores) else np.zeros(len(rows), np.float32)
        return _Rescored(rows, candidates._replace(data=scores), next_best)

    def _pooled(self, rows: Rows, n_threads: int) -> _Rescored:
        """Score the long texts by their passages."""
        assert rows.passages is not None
        owners, offsets, pieces = rows.passages
        how = self._ranking(Cut(), passages.TAGS_OF_A_PASSAGE)
        top = self._top(pieces, self._everything, how, n_threads)
        if (blank := self.blank(pieces)) is not None:
            top.indices[blank] = -1
        log_odds = passages.pooled(top, offsets, len(self.table))
        whole = Rows(rows.X.take(owners))
        best = self.scorer.top(whole.X, self._trained, by_score(1), n_threads)
        candidates = log_odds._replace(data=self.link.raw_scores(log_odds.data))
        return _Rescored(whole, candidates, best.scores[:, 0])

    def _cut(self, rescored: _Rescored, allowed: _Allowed, how: Ranking, n_threads: int) -> TopK:
        """Take the best allowed candidates, and the best other labels where those are too few."""
        top = TopK(*_core.rerank.cut(rescored.candidates, allowed.marks, how, n_threads))
        k, _, threshold = how[:3]
        last = min(k, allowed.n_scored + len(allowed.concepts)) - 1
        if last < 0 or not (short := top.indices[:, last] < 0).any():
            return top
        shifts = rescored.shifts()
        if threshold > 0:
            short &= self.link.probabilities(rescored.next_best + shifts) >= threshold
        if len(rows := np.flatnonzero(short)):
            X = rescored.rows.X if len(rows) == len(short) else rescored.rows.X.take(rows)
            concepts = allowed.concepts[:k]
            offsets = np.arange(len(rows) + 1) * len(concepts)
            listed = np.tile(concepts, len(rows))
            proposals = [Csr(listed, listed, offsets, (len(rows), len(self.table)))]
            others = self.scorer.shortlist(X, allowed.among, k, proposals, UNHEARD, n_threads)
            scored = self.table.counts[others.indices] > 0
            others.data[scored] += shifts[rows].repeat(others.lengths())[scored]
            _core.rerank.extend(*top, rows, others, how, n_threads)
        return top

    def _lift(self, top: TopK, lifted: Csr, allowed: _Allowed, how: Ranking) -> None:
        """Merge labels with raw scores of their own into the tags. Each keeps its higher score."""
        k, _, threshold, boosts = how[:4]
        chances = self.link.probabilities(lifted.data)
        kept = allowed.marks[lifted.indices] & (chances >= threshold)
        if not kept.any():
            return

        def keys_of(labels: Array, chances: Array) -> Array:
            return np.asarray(chances * np.exp(boosts[labels] if len(boosts) else 0.0))

        # Of a row's many matches, only the best k can be tags.
        merits = np.where(kept, keys_of(lifted.indices, chances), -1).astype(np.float32)
        entries = Csr(
            merits,
            np.arange(len(kept), dtype=np.int32),
            lifted.indptr,
            (len(top.indices), len(kept)),
        )
        best = Csr(*_core.rerank.strongest(entries, NOTHING, k, 1)).indices
        kept = best[kept[best]]
        owners = lifted.row_numbers()[kept]
        rows = np.flatnonzero(np.bincount(owners))
        given = top.indices[rows] >= 0
        # The tags keep their order, in which a boost lifts no other label above a candidate.
        keys = np.minimum.accumulate(keys_of(top.indices[rows], top.scores[rows]), axis=1)[given]
        keys = np.concatenate([keys, keys_of(lifted.indices[kept], chances[kept])])
        owners = np.concatenate([rows[np.nonzero(given)[0]], owners])
        labels = np.concatenate([top.indices[rows][given], lifted.indices[kept]])
        chances = np.concatenate([top.scores[rows][given], chances[kept]])
        order = np.lexsort((-keys, owners))
        _, first = np.unique((owners * len(self.table) + labels)[order], return_index=True)
        order = order[np.sort(first)]
        places = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
        order, places = order[places < k], places[places < k]
        top.indices[owners[order], places] = labels[order]
        top.scores[owners[order], places] = chances[order]

    def _uncapped(self, rows: Rows, cut: Cut, n_threads: int) -> TopK:
        """Widen k until no row fills it."""
        k = min(_FIRST_WIDTH, len(self.table))
        while True:
            top = self.rank(rows, replace(cut, k=k), n_threads)
            width = int((top.indices >= 0).any(axis=0).sum())
            if width < k or k == len(self.table):
                return TopK(top.indices[:, :width], top.scores[:, :width])
            k = min(4 * k, len(self.table))

    def _ranking(self, cut: Cut, k: int) -> Ranking:
        bend = self.link.bend if self.link.calibrated else None
        threshold = -math.inf if cut.threshold is None else cut.threshold
        if not cut.tail_power:
            return k, bend, threshold, NOTHING, 0
        if bend is None:
            raise SettingError("tail_power needs probabilities; train with calibrate=True")
        if (boosts := self._memory.get(cut.tail_power)) is None:
            each = (cut.tail_power * self._log_propensity_weights).astype(np.float32)
            boosts = self._remember(cut.tail_power, (each, float(each.min())))
        return k, bend, threshold, boosts[0], boosts[1]

    def _allowed(self, only: tuple[str, ...] | None, exclude: tuple[str, ...] | None) -> _Allowed:
        allowed: _Allowed | None = self._memory.get((only, exclude))
        if allowed is None:
            marks = allowed_labels(self.table, only, exclude)
            asked = self._untrained[marks[self._untrained] & (only is not None)]
            allowed = self._among(marks)._replace(concepts=asked)
            self._remember((only, exclude), allowed)
        return allowed

    def _among(self, marks: Array) -> _Allowed:
        scored = marks & (self.table.counts > 0)
        among = self.scorer.native().filter(scored)
        return _Allowed(marks, among, int(np.count_nonzero(scored)), self._untrained[:0])

    def _remember(self, key: object, value: Any) -> Any:
        if len(self._memory) >= _REMEMBERED:
            self._memory.clear()
        self._memory[key] = value
        return value

    @cached_property
    def _memory(self) -> dict[object, Any]:
        return {}

    @cached_property
    def _everything(self) -> _Allowed:
        return self._among(np.ones(len(self.table), bool))

    @property
    def _trained(self) -> _core.serve.Filter:
        return self._everything.among

    @property
    def _n_trained(self) -> int:
        return self._everything.n_scored

    @cached_property
    def _untrained(self) -> Array:
        return np.flatnonzero(self.table.counts == 0).astype(np.int32)

    @cached_property
    def _log_propensity_weights(self) -> Array:
        return np.asarray(np.log(inverse_propensity(self.table.counts, self.table.n_rows)))


def _bands(rows: Rows) -> Iterator[tuple[int, Rows]]:
    if len(rows) <= _BAND_ROWS:
        yield 0, rows
        return
    for start in range(0, len(rows), _BAND_ROWS):
        yield start, rows.band(start, start + _BAND_ROWS)
