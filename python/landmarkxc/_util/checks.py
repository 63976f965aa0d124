"""Checks of settings that many layers share. Each error names the bad value."""

import math
from numbers import Real
from typing import Any

from landmarkxc.errors import SettingError


def require_non_negative(**settings: object) -> None:
    """Refuse any setting that is not a finite number of at least 0."""
    for name, value in settings.items():
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise SettingError(f"{name} must be a finite number of at least 0, not {value!r}")


def require_positive(name: str, value: object) -> None:
    """Accept None, or a positive number with room to spare in single precision."""
    if value is not None and not (isinstance(value, Real) and 0 < float(value) <= 1e30):
        raise SettingError(f"{name} must be a positive number up to 1e30, or None, not {value!r}")


def require_loss_bound(max_loss: Any) -> None:
    """Accept a fraction from 0 to 1."""
    if not isinstance(max_loss, Real) or not 0 <= float(max_loss) <= 1:
        raise SettingError(
            f"max_loss is a fraction from 0 to 1 (0.005 is half a point), not {max_loss!r}"
        )
