"""Fits an encoder's evidence, and makes the rows that teach the rescorer to rely on it alone."""

from __future__ import annotations

import string
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import vstack

from landmarkxc._util.linalg import serial_blas, spans
from landmarkxc._util.sampling import sample_rows
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.evaluation.heldout import HeldOut
from landmarkxc.features.text import Featuriser
from landmarkxc.labels.table import LabelTable
from landmarkxc.model.encoding import Encoding, unit_rows
from landmarkxc.model.linear import TopK
from landmarkxc.model.ranking import Ranker
from landmarkxc.model.sources.encoder import Encoded, familiarity, readable
from landmarkxc.model.vectors import Whitening, label_codes
from landmarkxc.training.corpus import Corpus
from landmarkxc.training.rescoring import Candidates, Rescorer
from landmarkxc.training.run import Run

_SAMPLE = 20_000  # texts, and names, that the whitening is estimated from
# Full whitening is the power 0.5. It magnifies noise, and lost to this on held-out rows.
_POWER, _RIDGE = 0.25, 0.05
# Texts and names count alike in the whitening once each has many more rows than this.
_HALF_WEIGHT_ROWS = 1000
_NAME_WEIGHT = 3.0  # in a profile, where a training text has 1
_BAND_ROWS = 16_384
# A text is strange below this share of the usual familiarity of training texts.
# Another language can reach two thirds of it, through names, loan words and pieces of words.
_STRANGE_BELOW, _LEAST_FAMILIARITY = 0.9, 0.01
# The share of held-out rows that are copied, how much of each, and the most words left as is.
_STRANGE_SHARE, _STRANGE_LETTERS, _MOST_SHARED = 0.5, 4000, 0.6
_OTHER_LETTERS = str.maketrans(string.ascii_lowercase, "ehtgoxkpiczrmluvjnwbafdsqy")


class Meaning:
    """The vectors of the training texts and of every label's name."""

    def __init__(self, corpus: Corpus, encoding: Encoding, run: Run) -> None:
        assert corpus.texts is not None and corpus.naming is not None  # noqa: PT018
        assert isinstance(corpus.intake, Featuriser)
        self._corpus, self._encoding, self._featuriser = corpus, encoding, corpus.intake
        names = list(corpus.table.display)
        for label, spelling in corpus.naming.own.items():
            names[label] = spelling.replace("-", " ").replace("_", " ")
        named = np.flatnonzero(list(map(bool, names)))

        def encoded(stage: str, texts: list[str]) -> Array:
            run.begin(stage)
            return encoding.vectors(texts, run.n_threads, partial(run.report, stage))

        texts = encoded("encode texts", readable(corpus.texts, self._featuriser))
        own = encoded("encode names", list(filter(None, names))) if len(named) else texts[:0]
        self._whitening = _whitening(texts, own)
        self._texts = self._whitening.apply(texts, run.n_threads)
        self._names = np.zeros((len(names), texts.shape[1]), np.int8)
        for span in spans(len(named), _BAND_ROWS):
            self._names[named[span]] = label_codes(self._whitening.apply(own[span], run.n_threads))

    def source(self, rows: Array | None, table: LabelTable) -> Encoded:
        """Give each trained label its profile, from these rows or from all."""
        corpus = self._corpus
        weights = np.ones(corpus.n_rows) if corpus.weights is None else corpus.weights
        weights = (weights / np.median(weights)).astype(np.float32)
        if rows is not None:
            weights[np.delete(np.arange(corpus.n_rows), rows)] = 0
        trained = np.flatnonzero(table.counts)
        sums = corpus.Y.multiply(weights[:, None]).T.tocsr()[trained] @ self._texts
        names = unit_rows(self._names[trained].astype(np.float32))
        codes = np.vstack([self._names, label_codes(unit_rows(sums + _NAME_WEIGHT * names))])
        known = table.counts, self._featuriser, self._least_familiarity(for_new_texts=rows is None)
        return Encoded(self._encoding, self._whitening, codes, *known)

    def _least_familiarity(self, *, for_new_texts: bool) -> float:
        """A training text counted towards its own terms, so a new one finds more of them rare."""
        corpus, featuriser = self._corpus, self._featuriser
        rare = featuriser.rare_idf
        if for_new_texts:
            rare = int(featuriser.idf[featuriser.idf < rare].max(initial=0))
        sample = Csr.of(corpus.X[sample_rows(corpus.n_rows, _SAMPLE, 0)])
        usual = float(np.median(familiarity(sample, featuriser, rare)))
        return max(_STRANGE_BELOW * usual, _LEAST_FAMILIARITY)

    def rescorer(
        self, rankers: Sequence[Ranker], held: HeldOut, groups: Array, seed: int
    ) -> Rescorer:
        """Fit on the held-out rows and on strange copies of some. Only the former are reported."""
        lessons = self._with_strange_rows(rankers, held, groups, seed)
        found = Candidates(*lessons, seed).fit()
        unseen = TopK(*(each[: held.size] for each in found.unseen))
        return found._replace(unseen=unseen, gains=found.gains[:, : held.size])

    def _with_strange_rows(
        self, rankers: Sequence[Ranker], held: HeldOut, groups: Array, seed: int
    ) -> tuple[list[Ranker], HeldOut, Array]:
        """Append copies of some held-out rows as another language would give them.

        A copy keeps its vector and its labels, and loses most or all of its words.
        """
        random = np.random.default_rng(seed)
        folds, chosen, start = [], [], 0
        for ranker, rows in zip(rankers, held.folds, strict=True):
            assert rows.texts is not None and ranker.second_stage is not None  # noqa: PT018
            own = sample_rows(len(rows), int(np.ceil(_STRANGE_SHARE * len(rows))), seed)
            texts = [rows.texts[row] for row in own.tolist()]
            disguised = [_disguised(text, random) for text in texts]
            copies = self._featuriser.rows(disguised, held.n_threads, ranker.names)
            copies = replace(copies, texts=texts, passages=None)
            folds.append(ranker.second_stage.searched(copies, held.n_threads))
            chosen.append(start + own)
            start += len(rows)
        copied, table = np.concatenate(chosen), rankers[0].table
        Y = vstack([held.Y, held.Y[copied]], format="csr")
        weights = held.row_weights
        weights = None if weights is None else np.append(weights, weights[copied])
        both = HeldOut(
            [*held.folds, *folds], Y, table.counts, table.n_rows, held.n_threads, weights
        )
        return [*rankers, *rankers], both, np.append(groups, groups[copied])


def _whitening(texts: Array, names: Array) -> Whitening:
    samples = [
        each[sample_rows(len(each), _SAMPLE, 0)].astype(float)
        for each in (texts, names)
        if len(each)
    ]
    shares = np.array([len(each) / (len(each) + _HALF_WEIGHT_ROWS) for each in samples])
    pairs = list(zip(shares / shares.sum(), samples, strict=True))
    # A few rows say little about where the centre is, or which directions matter.
    doubt = max(1 - shares.sum(), 0)
    centre = (1 - doubt) * sum(share * each.mean(axis=0) for share, each in pairs)
    with serial_blas():
        spread = sum(
            share / len(each) * (each - centre).T @ (each - centre) for share, each in pairs
        )
        variances, axes = np.linalg.eigh(spread)
    sizes = (1 - doubt) * variances / max(variances.mean(), 1e-12) + doubt + _RIDGE
    matrix = (axes * sizes**-_POWER)[:, ::-1]
    return Whitening(np.asarray(centre, np.float32), np.ascontiguousarray(matrix, np.float32))


def _disguised(text: str, random: np.random.Generator) -> str:
    """Return a text in a made-up language: a related one, or one with a script of its own."""
    lines = [line.lower().split() for line in text[:_STRANGE_LETTERS].split("\n", 1)]
    if random.random() < 1 / 3:
        return "\n".join(" ".join("ᚠᚢᚦᚨ" for _ in words) for words in lines)
    shared = random.uniform(0, _MOST_SHARED)
    return "\n".join(
        " ".join(
            word if chance < shared else word.translate(_OTHER_LETTERS)
            for word, chance in zip(words, random.random(len(words)), strict=True)
        )
        for words in lines
    )
