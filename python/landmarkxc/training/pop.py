"""POP (Wei and Li, 2019): trim the least influential labels, drop small weights, keep 8 bits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.evaluation.heldout import HeldOut
from landmarkxc.model.linear import NonLinear, Weights
from landmarkxc.model.ranking import Ranker

KEPT_BY_TRIMMED = 5
"""The paper's delta: the weights that a trimmed label keeps."""
LEVELS = 32
"""Thresholds that a search may try."""
_TRIMS = 16  # shares of trimmed labels that it may try
_THRESHOLD_RANGE = (1 / 64, 1.5)  # times a typical label's largest weight
_LARGEST_CODE = 127
_STEPS_PER_OCTAVE = 8  # few distinct steps compress well
_MOST_STEPS = 8  # with which the scorer keeps a weight and its label in one word
# Held-out rows vouch for a bound when they are many, or when it is worth a few whole hits.
_MANY_ROWS, _FEW_HITS = 500, 2.5
_RESOLUTION = 0.15  # hits on n rows cannot resolve a bound below this over the root of n
# Two second stages also differ by chance, so a loss must then pass it by this many standard errors.
_CLEAR_LOSS = 2.0
_KNOWN_PLACES = 16  # of the unpruned ranking; a label from further down counts as a sure miss
_LEVELS_SPARED = 4  # the label step starts this many thresholds below the highest that passed
# From this many held-out rows, too few to vouch for more, only slight weights may go.
_FEWEST_ROWS, _SLIGHT = 100, 1 / 8


class Pruning(NamedTuple):
    """One setting of POP's two steps. The default only quantises."""

    threshold: float = 0.0
    """Weights below it in magnitude go: the paper's lambda."""
    trimmed: float = 0.0
    """The share of labels that keep only their largest weights."""


class Pruner:
    """Prunes one model at any setting."""

    def __init__(self, ranker: Ranker, n_threads: int) -> None:
        self._ranker, self._n_threads = ranker, n_threads
        self._direct = _Measured(ranker.scorer.direct)
        self._routes = [
            (
                _Measured(route.mix),
                None if isinstance(route.source, NonLinear) else _Measured(route.source),
            )
            for route in ranker.scorer.routes
        ]
        largest = np.concatenate([self._direct.largest, *(mix.largest for mix, _ in self._routes)])
        self.usual = float(np.median(largest[largest > 0])) if largest.any() else 1.0
        """The size of a typical label's largest weight."""
        self._heaviest = float(largest.max())
        # A label's influence, propensity weight x frequency, rises with its frequency.
        order = np.flatnonzero(ranker.table.counts)
        self._by_influence = order[np.argsort(ranker.table.counts[order], kind="stable")]

    def thresholds(self) -> Array:
        """Return `LEVELS` rising thresholds, from none to one that leaves a weight a label."""
        rising = self.usual * np.geomspace(*_THRESHOLD_RANGE, LEVELS - 2)
        return np.array([0.0, *rising, 2 * max(self.usual, self._heaviest)])

    def apply(self, setting: Pruning) -> Ranker:
        """Return the pruned model. Every label keeps its largest weight."""
        ranker, threads = self._ranker, self._n_threads
        trimmed = self._by_influence[: round(setting.trimmed * len(self._by_influence))]
        routes = []
        for route, (mix, source) in zip(ranker.scorer.routes, self._routes, strict=True):
            route = replace(route, mix=mix.pruned(0.0, trimmed, threads))
            if source is not None:
                # A landmark's weight reaches the scores multiplied by its row of the mix.
                reach = np.inf if route.propagator else mix.row_peaks().clip(min=1e-9)
                lighter = source.pruned(setting.threshold / reach, trimmed[:0], threads)
                route = replace(route, source=lighter)
            routes.append(route)
        direct = self._direct.pruned(setting.threshold, trimmed, threads)
        return replace(ranker, scorer=replace(ranker.scorer, direct=direct, routes=tuple(routes)))


class _Measured:
    """Weights, with the largest magnitudes of each output."""

    def __init__(self, weights: Weights) -> None:
        self._matrix, self._intercepts = weights.matrix(), weights.intercepts
        self.largest, self._nth = _core.train.column_peaks(self._matrix, KEPT_BY_TRIMMED)

    def row_peaks(self) -> Array:
        return _core.train.column_peaks(Csr(*_core.transpose(self._matrix, 1)), 1)[0]

    def pruned(self, threshold: Array | float, trimmed: Array, n_threads: int) -> Weights:
        cuts = np.minimum(threshold, self.largest).astype(np.float32)
        # Rounding need be no finer than the weights that go, and coarser codes compress better.
        steps = np.maximum(self.largest / _LARGEST_CODE, cuts).clip(min=1e-30)
        steps = _few_steps(steps, self.largest > 0)
        cuts[trimmed] = np.maximum(cuts[trimmed], self._nth[trimmed])
        codes = Csr(*_core.train.prune(self._matrix, cuts, steps, n_threads))
        return Weights(codes._replace(data=codes.data.astype(np.int8)), self._intercepts, steps)


def _few_steps(steps: Array, used: Array) -> Array:
    """Round steps up to few distinct ones: if at most doubling them will do, to `_MOST_STEPS`."""
    notches = np.ceil(_STEPS_PER_OCTAVE * np.log2(steps, dtype=np.float64))
    distinct, counts = np.unique(notches[used], return_counts=True)
    usual = distinct[counts.argmax()] if len(distinct) else 0.0
    notches[~used] = usual
    for apart in (1, 2, 4, _STEPS_PER_OCTAVE):
        if len(np.unique(np.ceil((distinct - usual) / apart))) <= _MOST_STEPS:
            notches = usual + apart * np.ceil((notches - usual) / apart)
            break
    return np.asarray(np.exp2(notches / _STEPS_PER_OCTAVE), np.float32)


def last_passing(count: int, passes: Callable[[int], bool], known: int = 0) -> int:
    """Bisect for the last of `count` steps that passes, given that step `known` does."""
    low, high = known, count
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if passes(middle) else (low, middle)
    return low


def enough_rows(held: HeldOut, max_loss: float) -> bool:
    """On few rows, a model can lose real words at no measured cost."""
    return held.size >= _MANY_ROWS or held.size * max_loss >= _FEW_HITS


def loss_bound(before: Array, after: Array, errors: float = 1.0) -> float:
    """Return the larger of the two paired losses, each plus `errors` standard errors."""
    losses = before - after
    spread = losses.std(axis=1) / np.sqrt(losses.shape[1])
    return float((losses.mean(axis=1) + errors * spread).max())


class _Judge:
    """Decides whether a pruned model stays within the bound."""

    def __init__(
        self, rankers: Sequence[Ranker], held: HeldOut, max_loss: float, estimate: bool
    ) -> None:
        self._held, self._max_loss = held, max_loss
        self._estimate = estimate and rankers[0].link.calibrated
        self._top, hits = held.top(rankers, _KNOWN_PLACES if self._estimate else 5)
        self._gains = held.worth(self._top.indices[:, :5], hits[:, :5])
        self._expected = held.worth(self._top.indices[:, :5], self._top.scores[:, :5])

    def accepts(self, pruned: Sequence[Ranker]) -> bool:
        top, hits = self._held.top(pruned, 5)
        gains = self._held.worth(top.indices, hits)
        if not self._estimate:
            return loss_bound(self._gains, gains) <= self._max_loss
        if loss_bound(self._gains, gains, -1.0) > self._max_loss:
            return False
        # A swap of two near-equal labels costs next to nothing, but counts as a whole hit won or
        # lost. The unpruned model's probabilities are free of that noise.
        rows, places, was = np.nonzero(top.indices[:, :, None] == self._top.indices[:, None, :])
        chances = np.zeros(top.scores.shape)
        chances[rows, places] = self._top.scores[rows, was]
        # Half the bound, as losses on fresh rows ran up to twice those expected.
        expected = self._held.worth(top.indices, chances)
        return loss_bound(self._expected, expected) <= self._max_loss / 2


def _is_too_fine(held: HeldOut, max_loss: float) -> bool:
    return bool(max_loss * held.size**0.5 < _RESOLUTION)


def holds(before: Array, after: Array, held: HeldOut, max_loss: float) -> bool:
    """Tell whether two sets of `gains` agree with the bound, as far as these rows can show."""
    return (
        loss_bound(before, after, -_CLEAR_LOSS if _is_too_fine(held, max_loss) else 1.0) <= max_loss
    )


def gentler(setting: Pruning) -> list[Pruning]:
    """Return a setting, then ever milder ones, down to the one that only quantises."""
    milder = [Pruning(setting.threshold * share) for share in (0.7, 0.35, 0.0)]
    return list(dict.fromkeys([setting, *milder]))


def search(
    rankers: Sequence[Ranker], held: HeldOut, max_loss: float, estimate: bool = False
) -> Pruning:
    """Return the setting with the fewest weights among those tried that stay within the bound.

    There is a ranker for each fold, and the bound is on its tags, a second stage included.

    Hits on a few thousand rows cannot resolve a bound like 0.001. With `estimate`, such a bound is
    on a calibrated model's expected loss, and the measured loss need only come within a standard
    error of it. That search is part of every default fit, so it also takes longer strides.
    """
    estimate = estimate and _is_too_fine(held, max_loss)
    wary = not enough_rows(held, max_loss)
    if wary and not (estimate and rankers[0].link.calibrated and held.size >= _FEWEST_ROWS):
        return Pruning()
    pruners = [Pruner(ranker, held.n_threads) for ranker in rankers]
    pruner, judge = pruners[0], _Judge(rankers, held, max_loss, estimate)
    coarse = 2 if estimate else 1
    thresholds, n_trims = pruner.thresholds()[::coarse], _TRIMS // coarse**2
    if wary:
        thresholds = thresholds[thresholds <= _SLIGHT * pruner.usual]
    sizes = {Pruning(): rankers[0].scorer.n_weights}

    def passes(level: int, trim: int) -> bool:
        setting = Pruning(float(thresholds[level]), trim / n_trims)
        pruned = pruner.apply(setting)
        if pruned.scorer.n_weights >= min(sizes.values()):
            return True  # cannot win, so look further on
        if not judge.accepts([pruned, *(other.apply(setting) for other in pruners[1:])]):
            return False
        sizes[setting] = pruned.scorer.n_weights
        return True

    # The steps share one allowance: spend it on the feature step first, then on the label step.
    level = last_passing(len(thresholds), lambda level: passes(level, 0))
    lower = max(level - _LEVELS_SPARED // coarse, 0)
    trim = 0 if wary else last_passing(n_trims + 1, lambda trim: passes(lower, trim))
    if trim:
        last_passing(level + 1, lambda level: passes(level, trim), lower)
    return min(sizes, key=sizes.__getitem__)
