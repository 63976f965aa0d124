"""What a caller asks of a ranking."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from landmarkxc.errors import SettingError


@dataclass(frozen=True)
class Cut:
    """Which of a row's ranked labels are its tags."""

    k: int | None = 5
    """None sets no cap."""
    threshold: float | None = None
    tail_power: float = 0.0
    """Labels rank by probability x inverse propensity to this power."""
    only: tuple[str, ...] | None = None
    """Labels, names or wildcards. None allows every label."""
    exclude: tuple[str, ...] | None = None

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
