"""Named sets of training settings. Each holds only what differs from the default."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "temper_scores": False,
        "regressor": "ridge",
        "outlier_regressor": "ridge",
        "calibrate": False,
        "max_loss": None,
    },
    "accurate": {"n_landmarks": 300, "regressor": "rbf", "require_gain": True, "max_loss": None},
}
