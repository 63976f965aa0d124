"""From raw scores to what a model reports."""

from dataclasses import dataclass

import numpy as np

from landmarkxc import _core
from landmarkxc._util.sparse import Array

SLOPE = 7.0
"""Log-odds for each unit of a regressor's score, unless held-out rows say otherwise.

Regressors aim at 0 and 1, so a score of a half is an even chance.
"""


@dataclass(frozen=True)
class Link:
    """A calibrated model reports the sigmoid of its raw scores, and any other the scores."""

    calibrated: bool = False
    bend: tuple[float, float] = (0.0, 1.0)
    """A raw score, and how many times as fast the log-odds fall below it as above it."""

    def probabilities(self, raw_scores: Array, n_threads: int = 1) -> Array:
        """Apply the bend and the sigmoid. A float32 array is overwritten."""
        return _core.serve.to_probabilities(raw_scores, *self.bend, n_threads)

    def raw_scores(self, log_odds: Array) -> Array:
        """Return the raw scores that are reported with these log-odds."""
        knot, steepness = self.bend
        return np.maximum(log_odds, knot + (log_odds - knot) / steepness).astype(np.float32)

    def reported(self, raw_score: float) -> float:
        """Return what `tag` shows for one raw score."""
        if not self.calibrated:
            return raw_score
        return float(self.probabilities(np.array(raw_score, np.float32)))
