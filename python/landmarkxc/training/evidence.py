"""Fits the second stage's sources of evidence on a fold's rows."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import NOTHING, Array, Csr
from landmarkxc.features.names import NameIndex
from landmarkxc.labels.table import LabelTable
from landmarkxc.model.linear import Weights
from landmarkxc.model.sources import Context, Encoded, Landmarks, Names, Neighbours, Source
from landmarkxc.model.sources.names import TALLY_STEPS
from landmarkxc.training.corpus import Corpus
from landmarkxc.training.meaning import Meaning
from landmarkxc.training.run import Run
from landmarkxc.training.settings import Settings
from landmarkxc.training.stages import Fold, Stages

# A match of this strength or more counts as a whole one in a label's record, and a weaker one less.
_FULL_STRENGTH = 1.5
# A stored row keeps its heaviest terms, and a term the rows in which it weighs most.
_STORED_TERMS, _MOST_POSTINGS = 64, 1000
_LARGEST_CODE = 127


class Evidence:
    """Makes the sources that the data and the settings allow."""

    def __init__(self, corpus: Corpus, stages: Stages, settings: Settings, run: Run) -> None:
        self._corpus, self._stages, self._run = corpus, stages, run
        self._named: dict[int, Names] = {}
        self.labels_per_row: float = corpus.Y.nnz / corpus.n_rows
        self.meaning = None
        if (encoding := corpus.encoding) is not None:
            self.meaning = run.cached(
                ("meaning", encoding.name.fingerprint, settings.bigrams),
                lambda: Meaning(corpus, encoding, run),
            )
        offered = {
            Context.kind: True,
            Landmarks.kind: len(stages.landmarks) > 0,
            Names.kind: corpus.matches is not None,
            Neighbours.kind: settings.neighbours,
            Encoded.kind: self.meaning is not None,
        }
        self.kinds = [kind for kind, is_offered in offered.items() if is_offered]
        has_concepts = (
            corpus.naming is not None and corpus.naming.concepts[corpus.table.counts == 0].any()
        )
        self.required = [Names.kind] if has_concepts and Names.kind in self.kinds else []
        """The sources that stay whatever held-out rows show, as some labels have no other."""
        if self.meaning:  # it also serves texts in other languages, which held-out rows lack
            self.required.append(Encoded.kind)

    def sources(self, kinds: Collection[str], fold: Fold, table: LabelTable) -> list[Source]:
        """Fit these kinds of source, for a model with this table."""
        makers: dict[str, Callable[[], Source]] = {
            Context.kind: lambda: Context(table.counts),
            Landmarks.kind: lambda: self._landmarks(fold, table),
            Names.kind: lambda: self._names(fold),
            Neighbours.kind: lambda: self._neighbours(fold.rows),
            Encoded.kind: lambda: self._encoded(fold, table),
        }
        return [makers[kind]() for kind in self.kinds if kind in kinds]

    def names(self, fold: Fold) -> dict[str, NameIndex]:
        """Return what the featuriser should match in the rows that a fold holds out."""
        return {Names.kind: self._names(fold).names} if Names.kind in self.kinds else {}

    def _encoded(self, fold: Fold, table: LabelTable) -> Encoded:
        assert self.meaning is not None
        return self.meaning.source(fold.rows, table)

    def _landmarks(self, fold: Fold, table: LabelTable) -> Landmarks:
        Z = self._stages.evidence_map(fold)
        assert Z is not None
        return Landmarks(self._stages.landmarks, Z, table.counts)

    @cached_property
    def _outcomes(self) -> tuple[Array, Array]:
        """Each training match's place among the tallies, and its weight there."""
        matches = self._corpus.matches
        assert matches is not None
        right = _core.entry_hits(self._corpus.Y, matches, self._run.n_threads)
        return 2 * matches.indices + ~right, np.exp2(np.minimum(matches.data - _FULL_STRENGTH, 0))

    @cached_property
    def _all_tallies(self) -> Array:
        return self._tallies(slice(None))

    def _tallies(self, matches: Array | slice) -> Array:
        places, weights = self._outcomes
        return np.bincount(places[matches], weights[matches], 2 * len(self._corpus.table))

    def _names(self, fold: Fold) -> Names:
        if fold.number not in self._named:
            self._named[fold.number] = self._tallied(fold.rows)
        return self._named[fold.number]

    def _tallied(self, rows: Array | None) -> Names:
        naming, matches = self._corpus.naming, self._corpus.matches
        assert naming and naming.index and matches  # noqa: PT018
        tallies = self._all_tallies
        if rows is not None:
            held = matches.entries_of(np.delete(np.arange(matches.shape[0]), rows))[0]
            tallies = tallies - self._tallies(held)
        codes = np.rint(TALLY_STEPS * np.log2(1 + tallies.clip(min=0))).astype(np.uint8)
        return Names(naming.index, self._corpus.table.described, naming.own, codes.reshape(-1, 2))

    @cached_property
    def _stored_rows(self) -> Csr:
        X = self._corpus.X
        return Csr(*_core.rerank.strongest(X, NOTHING, _STORED_TERMS, self._run.n_threads))

    def _neighbours(self, rows: Array | None) -> Neighbours:
        corpus, n_threads = self._corpus, self._run.n_threads
        labelled = np.flatnonzero(np.diff(corpus.Y.indptr))
        rows = labelled if rows is None else np.intersect1d(rows, labelled)
        columns = Csr(*_core.transpose(self._stored_rows.take(rows), n_threads))
        postings = Csr(*_core.rerank.strongest(columns, NOTHING, _MOST_POSTINGS, n_threads))
        codes = np.rint(postings.data * _LARGEST_CODE).clip(min=1).astype(np.int8)
        steps = np.full(len(rows), 1 / _LARGEST_CODE, np.float32)
        index = Weights(postings._replace(data=codes), np.zeros_like(steps), steps)
        Y = Csr.of(corpus.Y[rows])
        labels = Y._replace(data=Y.data.astype(np.uint8), shape=(len(rows), len(corpus.table)))
        ids = rows.tolist() if corpus.ids is None else [corpus.ids[row] for row in rows.tolist()]
        return Neighbours(index, labels, tuple(at if type(at) is int else str(at) for at in ids))
