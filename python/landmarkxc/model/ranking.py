"""From rows to tags: candidates, link, cut."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real

import numpy as np

from landmarkxc import _core
from landmarkxc._util.frozen import Frozen
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sparse import NOTHING, Array
from landmarkxc.errors import SettingError
from landmarkxc.features.intake import Rows
from landmarkxc.labels.table import LabelTable
from landmarkxc.metrics import inverse_propensity
from landmarkxc.model.linear import LinearScorer, TopK
from landmarkxc.model.link import Link

_FIRST_WIDTH = 32  # places tried first where only a threshold limits the tags


@dataclass(frozen=True)
class Cut:
    """Which of a row's ranked labels are its tags."""

    k: int | None = 5
    """None sets no cap."""
    threshold: float | None = None
    tail_power: float = 0.0
    """Labels rank by probability x inverse propensity to this power."""

    def __post_init__(self) -> None:
        k, threshold, power = self.k, self.threshold, self.tail_power
        if threshold is not None and (not isinstance(threshold, Real) or math.isnan(threshold)):
            raise SettingError(f"threshold must be a number or 'best', not {threshold!r}")
        if k is None and threshold is None:
            raise SettingError("k=None needs a threshold")
        if k is not None and (not isinstance(k, int | Integral) or k < 1):
            raise SettingError(f"k must be a positive integer, not {k!r}")
        if not isinstance(power, float | Real) or not 0 <= power <= 100:
            raise SettingError(f"tail_power must be from 0 to 100, not {power!r}")


@dataclass(frozen=True, eq=False, repr=False)
class Ranker(Frozen):
    """The parts of a model that rank rows. Training measures and adjusts these alone."""

    scorer: LinearScorer
    link: Link
    table: LabelTable

    def rank(self, rows: Rows, cut: Cut, n_threads: int) -> TopK:
        """Return each row's tags."""
        if cut.k is None:
            return self._uncapped(rows, cut, n_threads)
        size = 8 * cut.k * max(len(rows), 1)
        require_memory(size, f"the top {cut.k:,} of every row", "lower k")
        candidates = self._native(cut.tail_power)
        link = self.link.bend if self.link.calibrated else None
        floor = -math.inf if cut.threshold is None else cut.threshold
        found = [
            candidates.top(X, routed, cut.k, link, floor, n_threads)
            for X, routed in self.scorer.bands(rows.X, n_threads)
        ]
        top = TopK(*(found[0] if len(found) == 1 else map(np.vstack, zip(*found, strict=True))))
        if rows.blank is not None and rows.blank.any():
            top.indices[rows.blank], top.scores[rows.blank] = -1, 0
        return top

    def raw_scores(self, rows: Rows, n_threads: int) -> Array:
        """Return dense rows x labels. A label that is never a tag has -1e30."""
        size = 4 * len(rows) * len(self.table)
        require_memory(size, "a score for every row and label", "use predict_topk")
        scorer = self._native(0.0)
        found = [scorer.all(*band, n_threads) for band in self.scorer.bands(rows.X, n_threads)]
        return found[0] if len(found) == 1 else np.vstack(found)

    def _uncapped(self, rows: Rows, cut: Cut, n_threads: int) -> TopK:
        """Widen k until no row fills it."""
        k = min(_FIRST_WIDTH, len(self.table))
        while True:
            top = self.rank(rows, replace(cut, k=k), n_threads)
            width = int((top.indices >= 0).any(axis=0).sum())
            if width < k or k == len(self.table):
                return TopK(top.indices[:, :width], top.scores[:, :width])
            k = min(4 * k, len(self.table))

    @cached_property
    def _natives(self) -> dict[float, _core.serve.Scorer]:
        return {}

    def _native(self, tail_power: float) -> _core.serve.Scorer:
        if (native := self._natives.get(tail_power)) is None:
            direct = self.scorer.direct
            native = _core.serve.Scorer(
                [direct.matrix(), *(route.mix.matrix() for route in self.scorer.routes)],
                direct.intercepts,
                self.table.active,
                self._boosts(tail_power) if tail_power else NOTHING,
            )
            if len(self._natives) > 1:
                self._natives.clear()
            self._natives[tail_power] = native
        return native

    def _boosts(self, tail_power: float) -> Array:
        if not self.link.calibrated:
            raise SettingError("tail_power needs probabilities; train with calibrate=True")
        boosts: Array = tail_power * np.log(
            inverse_propensity(self.table.counts, self.table.n_rows)
        )
        return boosts
