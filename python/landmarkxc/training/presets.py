"""Named sets of training settings. Each holds only what differs from the default."""

from typing import Any

from landmarkxc.errors import SettingError

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "n_landmarks": 100,
        "temper_scores": False,
        "propagator": "admm",
        "regressor": "ridge",
        "outlier_regressor": "ridge",
        "calibrate": False,
        "rerank": False,
        "max_loss": None,
    },
    "accurate": {"n_landmarks": 300, "regressor": "rbf", "require_gain": True, "max_loss": None},
}
# On texts, neighbours gain more than a kernel does, at a small share of its cost.
_FOR_TEXTS = PRESETS | {"accurate": {"neighbours": True}}


def preset(name: str, *, is_text: bool) -> dict[str, Any]:
    """Return a preset's settings for texts or for features."""
    if name not in PRESETS:
        raise SettingError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return dict((_FOR_TEXTS if is_text else PRESETS)[name])
