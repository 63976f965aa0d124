"""What held-out rows showed about a model, and what its training chose."""

from numbers import Real
from typing import Any

import msgspec

from landmarkxc.errors import SettingError


class Figures(msgspec.Struct, frozen=True, omit_defaults=True):
    """`Model.info` is this record as a dictionary, without the fields that were not measured."""

    threshold: float
    """The score with the best F1 where `precision_curve` was measured, and else an even chance."""
    precision_curve: list[tuple[float, float, float]] = []
    """Rising thresholds, each with its precision and recall."""
    held_out: dict[str, float] = {}
    """P@k, PSP@k and nDCG@k."""
    held_out_rows: int = 0
    pruning: dict[str, Any] = {}
    """POP's setting, and the model's size before and after."""
    regressors: dict[str, dict[str, Any]] = {}
    """Each regressor that was fitted, with the options that it chose."""

    def as_dict(self) -> dict[str, Any]:
        """Return plain JSON values."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain

    def best_threshold(self) -> float:
        """Return the threshold with the best F1 on held-out rows."""
        if not self.precision_curve:
            raise SettingError("this model had no held-out rows to find the best threshold on")
        return self.threshold

    def threshold_for(self, precision: float) -> float:
        """Return the lowest threshold whose tags reached `precision` on held-out rows."""
        if not isinstance(precision, Real) or not 0 < float(precision) <= 1:
            raise SettingError(f"precision must be above 0 and at most 1, not {precision!r}")
        curve = self.precision_curve
        if not curve:
            raise SettingError("this model had no held-out rows to measure precision on")
        reaching = [threshold for threshold, reached, _ in curve if reached >= precision]
        if not reaching:
            raise SettingError(
                f"no threshold reached precision {precision:g} on held-out rows; "
                f"the best was {max(reached for _, reached, _ in curve):.3f}"
            )
        return float(min(reaching))
