"""POP (Wei and Li, 2019): trim the least influential labels, drop small weights, keep 8 bits."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.evaluation.heldout import HeldOut
from landmarkxc.model import Model
from landmarkxc.model.linear import Part, Weights

KEPT_BY_TRIMMED = 5
"""The paper's delta: the weights that a trimmed label keeps."""
LEVELS = 32
_TRIMS = 16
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

    def __init__(self, model: Model, n_threads: int) -> None:
        self._model, self._n_threads = model, n_threads
        self._direct = _Measured(model.direct)
        self._terms = [
            (_Measured(term.mix), None if isinstance(term.source, Part) else _Measured(term.source))
            for term in model.terms
        ]
        largest = np.concatenate([self._direct.largest, *(mix.largest for mix, _ in self._terms)])
        self.usual = float(np.median(largest[largest > 0])) if largest.any() else 1.0
        """The size of a typical label's largest weight."""
        self._heaviest = float(largest.max())
        # A label's influence, propensity weight x frequency, rises with its frequency.
        order = np.argsort(model.label_counts, kind="stable")
        self._by_influence = order[model.label_counts[order] > 0]

    def thresholds(self) -> Array:
        """Return `LEVELS` rising thresholds, from none to one that leaves a weight a label."""
        rising = self.usual * np.geomspace(1 / 64, 1.5, LEVELS - 2)
        return np.array([0.0, *rising, 2 * max(self.usual, self._heaviest)])

    def apply(self, setting: Pruning) -> Model:
        """Return the pruned model. Every label keeps its largest weight."""
        model, threads = self._model, self._n_threads
        trimmed = self._by_influence[: round(setting.trimmed * len(self._by_influence))]
        terms = []
        for term, (mix, source) in zip(model.terms, self._terms, strict=True):
            term = replace(term, mix=mix.pruned(0.0, trimmed, threads))
            if source is not None:
                # A landmark's weight reaches the scores multiplied by its row of the mix.
                reach = np.inf if term.propagator else mix.row_peaks().clip(min=1e-9)
                lighter = source.pruned(setting.threshold / reach, trimmed[:0], threads)
                term = replace(term, source=lighter)
            terms.append(term)
        direct = self._direct.pruned(setting.threshold, trimmed, threads)
        return replace(model, direct=direct, terms=tuple(terms))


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
        steps = np.maximum(self.largest / 127, cuts).clip(min=1e-30)
        steps = np.exp2(np.ceil(8 * np.log2(steps, dtype=np.float64)) / 8).astype(np.float32)
        cuts[trimmed] = np.maximum(cuts[trimmed], self._nth[trimmed])
        codes = Csr(*_core.train.prune(self._matrix, cuts, steps, n_threads))
        return Weights(codes._replace(data=codes.data.astype(np.int8)), self._intercepts, steps)


def n_weights(model: Model) -> int:
    """Count the linear weights."""
    parts = [model.direct, *(part for term in model.terms for part in (term.source, term.mix))]
    return sum(len(part.values.data) for part in parts if isinstance(part, Weights))


def last_passing(count: int, passes: Callable[[int], bool], known: int = 0) -> int:
    """Bisect for the last of `count` steps that passes, given that step `known` does."""
    low, high = known, count
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if passes(middle) else (low, middle)
    return low


def enough_rows(held: HeldOut, max_loss: float) -> bool:
    """On few rows, a model can lose real words at no measured cost."""
    return held.size >= 500 or held.size * max_loss >= 2.5


def loss_bound(before: Array, after: Array, errors: float = 1.0) -> float:
    """Return the larger of the two paired losses, each plus `errors` standard errors."""
    losses = before - after
    spread = losses.std(axis=1) / np.sqrt(losses.shape[1])
    return float((losses.mean(axis=1) + errors * spread).max())


class _Judge:
    """Decides whether a pruned model stays within the bound."""

    def __init__(self, model: Model, held: HeldOut, max_loss: float, estimate: bool) -> None:
        self._held, self._max_loss = held, max_loss
        self._estimate = estimate and model.calibrated
        self._top, hits = held.top(model, 16 if self._estimate else 5)
        self._gains = held.worth(self._top.indices[:, :5], hits[:, :5])
        self._expected = held.worth(self._top.indices[:, :5], self._top.scores[:, :5])

    def accepts(self, pruned: Model) -> bool:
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


def search(model: Model, held: HeldOut, max_loss: float, estimate: bool = False) -> Pruning:
    """Return the setting with the fewest weights among those tried that stay within the bound.

    Hits on a few thousand rows cannot resolve a bound like 0.001. With `estimate`, such a bound is
    on a calibrated model's expected loss, and the measured loss need only come within a standard
    error of it. That search is part of every default fit, so it also takes longer strides.
    """
    estimate = estimate and max_loss * held.size**0.5 < 0.15
    wary = not enough_rows(held, max_loss)
    if wary and not (estimate and model.calibrated and held.size >= _FEWEST_ROWS):
        return Pruning()
    pruner, judge = Pruner(model, held.n_threads), _Judge(model, held, max_loss, estimate)
    coarse = 2 if estimate else 1
    thresholds, n_trims = pruner.thresholds()[::coarse], _TRIMS // coarse**2
    if wary:
        thresholds = thresholds[thresholds <= _SLIGHT * pruner.usual]
    sizes = {Pruning(): n_weights(model)}

    def passes(level: int, trim: int) -> bool:
        setting = Pruning(float(thresholds[level]), trim / n_trims)
        pruned = pruner.apply(setting)
        if n_weights(pruned) >= min(sizes.values()):
            return True  # cannot win, so look further on
        if not judge.accepts(pruned):
            return False
        sizes[setting] = n_weights(pruned)
        return True

    # The steps share one allowance: spend it on the feature step first, then on the label step.
    level = last_passing(len(thresholds), lambda level: passes(level, 0))
    gentler = max(level - 4 // coarse, 0)
    trim = 0 if wary else last_passing(n_trims + 1, lambda trim: passes(gentler, trim))
    if trim:
        last_passing(level + 1, lambda level: passes(level, trim), gentler)
    return min(sizes, key=sizes.__getitem__)


def forget_unused_terms(model: Model) -> Model:
    """Drop the vocabulary that no weight uses. No score changes."""
    sources = [term.source for term in model.terms]
    linear = [source for source in sources if isinstance(source, Weights)]
    if model.featuriser is None or len(linear) < len(sources):
        return model
    used = np.any([np.diff(part.values.indptr) > 0 for part in (model.direct, *linear)], axis=0)
    featuriser, stays = model.featuriser.keeping(used)
    terms = tuple(
        replace(term, source=source.keeping(stays))
        for term, source in zip(model.terms, linear, strict=True)
    )
    return replace(model, featuriser=featuriser, direct=model.direct.keeping(stays), terms=terms)
