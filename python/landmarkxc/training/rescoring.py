"""Fits the second stage's rescorer on held-out rows, and decides which evidence it keeps."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import NOTHING, Array, Csr
from landmarkxc.evaluation.heldout import HeldOut
from landmarkxc.model.linear import TopK
from landmarkxc.model.network import Network
from landmarkxc.model.ranking import Ranker
from landmarkxc.model.second_stage import prior_weights
from landmarkxc.model.sources import Context
from landmarkxc.training.anchors import Anchors, anchors

# Most candidates are plainly wrong. Past this many samples such a one is kept with the first
# chance, plus the second times its probability under the prior, and weighted to make up for it.
_AMPLE_SAMPLES, _LEAST_CHANCE, _CHANCE_PER_PROBABILITY = 20_000, 0.04, 6.0
_BATCH, _EPOCHS, _FEWEST_STEPS, _MOST_STEPS, _RATE = 256, 8, 250, 2000, 0.01
# Pulls toward the prior, on standardised inputs. They matter where rows are few.
_LINEAR_PENALTY, _UNIT_PENALTY = 10.0, 6.0
_LEAST_SPREAD = 0.3  # so that a number which hardly varied in training cannot dominate later
_CLEAR_GAIN = 1.0  # standard errors
_ENOUGH_ROWS = 700  # with which two halves teach nearly as well as all; fewer are cut in four


class Rescorer(NamedTuple):
    """A network, and each held-out row's ranking by one that was fitted without that row."""

    network: Network
    limits: Array
    """For `Context`."""
    unseen: TopK
    gains: Array
    """What that ranking is worth, as `HeldOut.gains` has it."""


class Candidates:
    """The held-out rows' candidates, with their evidence and whether each is right."""

    def __init__(self, rankers: Sequence[Ranker], held: HeldOut, groups: Array, seed: int) -> None:
        """Rows of one of `groups` are repeats, which stay together."""
        self._held, self._seed = held, seed
        lists, planes, active = [], [], []
        for ranker, rows in zip(rankers, held.folds, strict=True):
            assert ranker.second_stage is not None
            shortlist = ranker.shortlist(rows, held.n_threads)
            lists.append(shortlist.candidates)
            planes.append(ranker.second_stage.evidence(shortlist, held.n_threads))
            active.append(ranker.table.active[shortlist.candidates.indices])
            self._stage = ranker.second_stage
        self._lists, self._active = Csr.stack(lists), np.concatenate(active)
        self._planes = planes[0] if len(planes) == 1 else np.hstack(planes)
        self._right = _core.entry_hits(held.Y, self._lists, held.n_threads)
        self._rows = self._lists.row_numbers()
        self._n_pieces = 2 if held.size >= _ENOUGH_ROWS else 4
        self._pieces = (np.unique(groups, return_inverse=True)[1] % self._n_pieces)[self._rows]
        random = np.random.default_rng(seed)
        self._draw(random, anchors(rankers[0], held.folds[0], self._planes, held.size, random))

    def choose(self, required: Collection[str]) -> tuple[list[str], Array] | None:
        """Return the sources that show a gain, with each row's `gains` from them, or else None."""
        kinds = [source.kind for source in self._stage.sources]
        optional = [kind for kind in kinds if kind not in (Context.kind, *required)]
        variants = [kinds, *([kind for kind in kinds if kind != gone] for gone in optional)]
        tried = self._cross_fit(variants)
        whole, *without = (self._losses(scores) for _, scores in tried)
        idle = [
            kind
            for kind, loss in zip(optional, without, strict=True)
            if not _is_clear(loss - whole)
        ]
        kept = [kind for kind in kinds if kind not in idle]
        _, scores = tried[variants.index(kept)] if kept in variants else self._cross_fit([kept])[0]
        gains = self._gains(scores)
        lead = gains[0] - self._gains(self._lists.data)[0]
        # Other evidence has shown its worth already, and need only not harm the ranking.
        pays = lead.mean() > 0 if len(kept) > 1 else _is_clear(lead)
        return (kept, gains) if pays or required else None

    def fit(self) -> Rescorer:
        """Fit a network on all the evidence."""
        kinds = [source.kind for source in self._stage.sources]
        ((network, scores),) = self._cross_fit([kinds], on_all=True)
        limits = Context.limits_of(self._planes[:, self._lists.indptr[:-1]])
        return Rescorer(network, limits, self._top(scores, self._held.depth()), self._gains(scores))

    def _draw(self, random: np.random.Generator, made_up: Anchors) -> None:
        """Choose the samples, in random order, and standardise their numbers."""
        chances = np.ones(len(self._right), np.float32)
        if len(chances) > _AMPLE_SAMPLES:
            prior = Network.linear(prior_weights(self._stage.sources)).scores(
                self._planes, self._held.n_threads
            )
            likely = np.exp(prior.clip(max=0)) * np.float32(_CHANCE_PER_PROBABILITY)
            chances = np.maximum(self._right, (likely + np.float32(_LEAST_CHANCE)).clip(max=1))
        kept = self._active & (random.random(len(chances), np.float32) < chances)
        real = np.flatnonzero(kept)
        drawn = random.permutation(len(real) + len(made_up.chances))

        def mixed(of_real: Array, of_made_up: Array | float) -> Array:
            rest = np.broadcast_to(of_made_up, (*of_real.shape[:-1], len(made_up.chances)))
            return np.concatenate([of_real.take(real, axis=-1), rest], -1).take(drawn, axis=-1)

        numbers = mixed(self._planes, made_up.planes)
        self._targets = mixed(self._right, made_up.chances)
        self._sample_pieces = mixed(self._pieces, self._n_pieces)  # which no fit leaves out
        self._centres = numbers.sum(axis=1) / np.float32(max(len(drawn), 1))
        numbers -= self._centres[:, None]
        squares = np.einsum("ij,ij->i", numbers, numbers) / np.float32(max(len(drawn), 1))
        self._spreads = np.sqrt(squares).clip(min=_LEAST_SPREAD)
        numbers /= self._spreads[:, None]
        weights = 1 / chances
        if (by_row := self._held.row_weights) is not None:
            weights *= (by_row / by_row.mean())[self._rows]
        self._numbers, self._weights = numbers, mixed(weights, 1.0)

    def _cross_fit(
        self, variants: list[list[str]], on_all: bool = False
    ) -> list[tuple[Network, Array]]:
        """For each list of sources: a network, and each candidate's score by one that lacked it.

        The network saw every row if `on_all`, and else is the first of those that did not.
        """
        pieces = list(range(-on_all, self._n_pieces))
        jobs = [(self._inputs(kinds), piece) for kinds in variants for piece in pieces]
        with ThreadPoolExecutor(self._held.n_threads) as pool:
            networks = iter(list(pool.map(lambda job: self._fitted(*job), jobs)))
        results = []
        for kinds in variants:
            inputs = self._inputs(kinds)
            planes = self._planes if len(inputs) == len(self._planes) else self._planes[inputs]
            own = {piece: next(networks) for piece in pieces}
            scores = np.empty(len(self._right), np.float32)
            for piece in range(self._n_pieces):
                found = own[piece].scores(planes, self._held.n_threads)
                np.copyto(scores, found, where=self._pieces == piece)
            results.append((own[pieces[0]], scores))
        return results

    def _inputs(self, kinds: list[str]) -> Array:
        every = np.arange(len(self._planes))
        pairs = zip(self._stage.sources, self._stage.spans, strict=True)
        return np.concatenate([every[span] for source, span in pairs if source.kind in kinds])

    def _fitted(self, inputs: Array, without: int) -> Network:
        """Fit on the samples outside one piece, from the prior."""
        prior = prior_weights(self._stage.sources)[inputs]
        chosen = np.flatnonzero(self._sample_pieces != without)
        if not len(chosen):
            return Network.linear(prior)
        centres, spreads = self._centres[inputs], self._spreads[inputs]
        samples = np.empty((len(chosen), len(inputs) + 4), np.float32)
        samples[:, :-4] = self._numbers[inputs].take(chosen, axis=1).T
        samples[:, -4] = 1
        samples[:, -3] = (
            np.einsum("ij,j->i", samples[:, :-4], prior * spreads) + (prior * centres).sum()
        )
        samples[:, -2], samples[:, -1] = self._targets[chosen], self._weights[chosen]
        steps = int(np.clip(_EPOCHS * len(chosen) // _BATCH, _FEWEST_STEPS, _MOST_STEPS))
        how = (steps, _BATCH, _RATE, _LINEAR_PENALTY, _UNIT_PENALTY, self._seed)
        into, out, linear = Network(_core.rerank.fit_network(samples, *how)).layers()
        for layer in (into, linear[:, None]):  # so that it takes the numbers as they come
            layer[:-1] /= spreads[:, None]
            layer[-1] -= (centres[:, None] * layer[:-1]).sum(axis=0)
        linear[:-1] += prior
        return Network.of(into, out, linear)

    def _losses(self, scores: Array) -> Array:
        """Return each row's log loss."""
        wrongness = np.where(self._right, -scores, scores)
        losses = np.maximum(wrongness, 0) + np.log1p(np.exp(-np.abs(wrongness)))
        return np.bincount(self._rows, losses * self._active, self._held.size)

    def _top(self, scores: Array, k: int) -> TopK:
        shown = self._lists._replace(data=np.where(self._active, scores, -np.inf))
        every = np.ones(shown.shape[1], bool)
        how = (k, None, -np.inf, NOTHING, 0.0)
        return TopK(*_core.rerank.cut(shown, every, how, self._held.n_threads))

    def _gains(self, scores: Array) -> Array:
        top = self._top(scores, 5).indices
        return self._held.worth(top, _core.hits(self._held.Y, top))


def _is_clear(by_row: Array) -> bool:
    return bool(by_row.mean() > _CLEAR_GAIN * by_row.std() / np.sqrt(len(by_row)))
