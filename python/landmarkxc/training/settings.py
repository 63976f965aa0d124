"""Everything that decides what a training run makes of its data."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, is_dataclass
from numbers import Integral
from typing import Any

import numpy as np

from landmarkxc._util.checks import require_loss_bound
from landmarkxc.errors import SettingError
from landmarkxc.registry import PROPAGATORS, REGRESSORS, SCORES

_PLUGINS = {
    "score_func": (SCORES, "score_options"),
    "propagator": (PROPAGATORS, "propagator_options"),
    "regressor": (REGRESSORS, "regressor_options"),
    "outlier_regressor": (REGRESSORS, "outlier_regressor_options"),
}


FOR_TEXTS = ("bigrams", "neighbours", "encoder", "encoder_options")
"""The settings that a model of features does not have."""


@dataclass(frozen=True)
class Settings:
    """The estimators' parameters; docs/python-api.md explains each."""

    n_landmarks: int | None = None
    """None suits the number to the labels."""
    landmarks: Sequence[Any] | None = None
    score_func: Any = "auto"
    diversity: float = 1.0
    """The paper's lambda."""
    score_weight: float = 1.0
    """The paper's gamma."""
    graph_weight: float = 1.0
    temper_scores: bool = True
    """Shrink the built-in scores of rare labels, and select by the root. The paper does neither."""
    propagator: Any = "auto"
    regressor: Any = "auto"
    outlier_regressor: Any = "auto"
    score_options: Mapping[str, Any] | None = None
    propagator_options: Mapping[str, Any] | None = None
    regressor_options: Mapping[str, Any] | None = None
    outlier_regressor_options: Mapping[str, Any] | None = None
    calibrate: bool = True
    rerank: bool = True
    """Rescore the best labels in a second stage. It needs `calibrate`."""
    neighbours: bool = False
    """For texts: let the nearest training rows vote in the second stage."""
    encoder: Any = None
    """For texts: a model's hub name or folder, or a plugin, whose vectors are evidence."""
    encoder_options: Mapping[str, Any] | None = None
    require_gain: bool = False
    """Leave `regressor` out of the model unless it raises held-out precision."""
    max_loss: float | None = 0.001
    """POP's epsilon. None keeps every weight, as a float."""
    bigrams: bool = False
    """For texts: also use pairs of neighbouring words."""
    random_state: int | None = 0

    def __post_init__(self) -> None:
        seed = self.random_state
        if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
            raise SettingError(f"random_state must be an integer from 0 to 2**32 - 1, not {seed!r}")
        if self.encoder is None and self.encoder_options:
            raise SettingError("encoder_options are given, and no encoder")
        if self.encoder is not None and not self.reranks:
            raise SettingError(
                "an encoder works in the second stage, which needs rerank and calibrate"
            )
        if self.max_loss is not None:
            require_loss_bound(self.max_loss)

    @property
    def reranks(self) -> bool:
        """Whether training tries a second stage."""
        return self.rerank and self.calibrate

    def make(self, name: str) -> Any:
        """Return the score, propagator or regressor that the field `name` chooses."""
        registry, options = _PLUGINS[name]
        return registry.make(getattr(self, name), getattr(self, options))

    def as_json(self, kind: str) -> dict[str, Any]:
        """Describe the settings that made a model of this kind of input. Objects appear by name."""
        described = {field.name: getattr(self, field.name) for field in fields(self)}
        for name, (registry, options) in _PLUGINS.items():
            if (plugin := described[name]) is not None and not isinstance(plugin, str):
                described[name] = registry.name_of(plugin) or plugin
                described[options] = {**options_of(plugin), **(described[options] or {})} or None
        if kind != "text":
            described = {name: described[name] for name in described if name not in FOR_TEXTS}
        return {name: plain(value) for name, value in described.items()}


def options_of(plugin: Any) -> dict[str, Any]:
    """Return the settings of a plugin that is a dataclass."""
    return asdict(plugin) if is_dataclass(plugin) and not isinstance(plugin, type) else {}


def plain(value: Any) -> Any:
    """Return JSON that is the same in every run: other objects become their type's name."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    return getattr(value, "__name__", type(value).__name__)
