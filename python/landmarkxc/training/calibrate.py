"""Turns scores into probabilities with logistic fits on held-out rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from landmarkxc import _core
from landmarkxc._util.linalg import spans
from landmarkxc._util.sparse import Array
from landmarkxc.evaluation.heldout import FEW_ROWS, HeldOut
from landmarkxc.features.intake import Rows
from landmarkxc.model.added import AddedNames
from landmarkxc.model.linear import TopK
from landmarkxc.model.link import SLOPE, Link
from landmarkxc.model.ranking import Ranker
from landmarkxc.training.combine import Blend

_BLOCK_ENTRIES = 2**22  # dense scores held at a time
_LEAST_SLOPE = SLOPE / 20
_LEAST_SPREAD = 0.25  # of log frequencies, so that near-equal labels are not told apart by chance
_SEEN = (0.001, 0.999)  # the quantiles of frequency between which the curves bend
# How firmly each coefficient is held to its prior. The constants are nearly free. The higher powers
# of a, c and beta reorder labels, so they need many rows to move.
_CONSTANT_FIRMNESS, _CURVE_FIRMNESS = 0.2, (25.0, 400.0, 2.0)
# The level starts as the identity: a factor of 1, no shift and no bend.
_LEVEL_PRIOR, _LEVEL_FIRMNESS = np.array([1.0, 0.0, 0.0]), np.array([10.0, 4.0, 20.0])
_KNOTS = (0.4, 0.6, 0.8)  # the quantiles of the top scores at which a bend is tried
_LEAST_FACTOR = 0.1  # a flatter line means that the rows showed no order, and is not used
_STEEPEST = 10.0  # times the slope above the bend


@dataclass(frozen=True)
class Calibration:
    """The formula's a, c and beta, as polynomials in a label's standardised log frequency."""

    a: tuple[float, ...] = (SLOPE,)
    c: tuple[float, ...] = (-SLOPE / 2,)
    beta: tuple[float, ...] = (SLOPE,)
    centre: float = 0.0
    spread: float = 1.0
    limits: tuple[float, float] = (0.0, 0.0)
    """The standardised frequencies that were seen. Beyond them the curves stay level."""

    def standardised(self, counts: Array) -> Array:
        places: Array = (np.log1p(counts) - self.centre) / self.spread
        return places.clip(*self.limits)

    def apply(self, blend: Blend) -> Ranker:
        """Fold the calibration into the weights."""
        places = self.standardised(blend.counts)
        a, beta, c = (np.polyval(curve[::-1], places) for curve in (self.a, self.beta, self.c))
        # However few the held-out rows, more evidence never makes a label less likely.
        return replace(blend.ranker(a.clip(min=_LEAST_SLOPE), beta, c), link=Link(calibrated=True))


def fit_calibration(blends: Sequence[Blend], held: HeldOut) -> Calibration:
    """Fit on each row's best candidates, shrunk toward leaving their order unchanged.

    There is one blend for each of the folds.
    """
    top, hits = held.top([blend.ranker() for blend in blends], held.depth())
    found = top.indices >= 0
    if not found.any():
        return Calibration()
    labels = np.split(top.indices, np.cumsum([len(rows) for rows in held.folds[:-1]], dtype=int))
    counts = np.vstack([blend.counts[own] for blend, own in zip(blends, labels, strict=True)])[
        found
    ]
    logs = np.log1p(counts)
    centre, spread = float(logs.mean()), max(float(logs.std()), _LEAST_SPREAD)
    low, high = (np.quantile(logs, _SEEN) - centre) / spread
    frame = Calibration(centre=centre, spread=spread, limits=(low, high))
    powers = np.vander(frame.standardised(counts), 3, increasing=True)

    extra: Array | float = 0.0
    if blends[0].extra:
        folds = zip(blends, held.folds, labels, strict=True)
        extra = np.vstack([_extra_scores(*fold, held.n_threads) for fold in folds])[found]
    blocks = [powers * (top.scores[found] - extra)[:, None], powers]
    if blends[0].extra:
        blocks.append(powers[:, :2] * np.asarray(extra)[:, None])
    curves = (frame.a, frame.c, frame.beta)
    prior, stiffness = [], []
    for block, curve, firmness in zip(blocks, curves, _CURVE_FIRMNESS, strict=False):
        prior += [curve[0]] + [0.0] * (block.shape[1] - 1)
        stiffness += [_CONSTANT_FIRMNESS] + [firmness] * (block.shape[1] - 1)
    fitted = _core.train.logistic(
        np.hstack(blocks), hits[found], np.array(prior), np.array(stiffness), held.n_threads
    ).tolist()
    n = powers.shape[1]
    beta = tuple(fitted[2 * n :]) or frame.beta
    return replace(frame, a=tuple(fitted[:n]), c=tuple(fitted[n : 2 * n]), beta=beta)


def extra_pays(blends: Sequence[Blend], held: HeldOut) -> bool:
    """Tell whether (H - F_S) Z raises mean P@k by over half a standard error."""

    def precision(option: Sequence[Blend]) -> Array:
        return np.asarray(held.gains(list(map(fit_calibration(option, held).apply, option)))[0])

    gains = precision(blends) - precision([replace(blend, extra=()) for blend in blends])
    return bool(gains.mean() > gains.std() / np.sqrt(held.size) / 2)


@dataclass(frozen=True)
class Level:
    """A rising map from scores to log-odds, the same for all labels: a line with one bend."""

    factor: float = 1.0
    shift: float = 0.0
    bend: tuple[float, float] = (0.0, 1.0)

    def apply(self, ranker: Ranker) -> Ranker:
        """Fold the line into the weights."""
        return replace(ranker.rescaled(self.factor, self.shift), link=Link(True, self.bend))

    def probabilities(self, top: TopK) -> TopK:
        """Turn a ranking's raw scores into what the levelled model reports."""
        scores = Link(True, self.bend).probabilities(
            np.float32(self.factor) * top.scores + np.float32(self.shift)
        )
        return TopK(top.indices, scores * (top.indices >= 0))


def fit_level(top: TopK, held: HeldOut) -> Level:
    """Make a ranking's top five probabilities right, given its raw scores. It follows pruning.

    The first evidence for a label raises its odds more than further evidence does, hence the bend.
    """
    top = TopK(top.indices[:, :5], top.scores[:, :5])
    hits = _core.hits(held.Y, top.indices)
    scores, hits = top.scores[top.indices >= 0].astype(np.float64), hits[top.indices >= 0]
    prior, stiffness = _LEVEL_PRIOR, _LEVEL_FIRMNESS
    best, least = Level(), np.inf
    for knot in np.quantile(scores, _KNOTS).tolist() if len(scores) else ():
        features = np.column_stack([scores, np.ones_like(scores), np.minimum(scores - knot, 0)])
        fitted = _core.train.logistic(features, hits, prior, stiffness, held.n_threads)
        # The scorer's bounds need a bend that never raises a score.
        if fitted[2] < 0 or held.size < FEW_ROWS:
            line = features[:, :2], hits, prior[:2], stiffness[:2], held.n_threads
            fitted = np.pad(_core.train.logistic(*line), (0, 1))
        loss = np.logaddexp(0, np.where(hits, -1, 1) * (features * fitted).sum(axis=1)).sum()
        factor, shift, extra = fitted.tolist()
        if loss < least and factor > _LEAST_FACTOR:
            best = Level(factor, shift, (factor * knot + shift, min(1 + extra / factor, _STEEPEST)))
            least = loss
    return best


def raw_top(rankers: Sequence[Ranker], held: HeldOut) -> TopK:
    """Return the held-out rows' likely labels with their raw scores."""
    bare = [replace(ranker, link=Link(), added=AddedNames()) for ranker in rankers]
    return held.top(bare, held.depth())[0]


def _extra_scores(blend: Blend, rows: Rows, labels: Array, n_threads: int) -> Array:
    """Return (H - F_S) Z at each row's `labels`."""
    scorer = replace(blend, direct=blend.direct.rescaled(0.0), own=()).ranker().scorer
    bands = []
    for span in spans(len(rows), max(1, _BLOCK_ENTRIES // scorer.n_labels)):
        scores = scorer.scores(rows.X.band(span.start, span.stop), n_threads)
        bands.append(np.take_along_axis(scores, labels[span], axis=1))
    return np.vstack(bands)
