"""Tag documents when there are thousands to millions of possible labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that serving a model imports neither SciPy nor scikit-learn.
_HOMES = {
    "Context": "contracts",
    "DataError": "errors",
    "Dataset": "io",
    "LandmarkClassifier": "classifier",
    "LandmarkError": "errors",
    "Linear": "contracts",
    "Model": "model",
    "ModelFileError": "errors",
    "PluginError": "errors",
    "Propagation": "contracts",
    "SettingError": "errors",
    "Tagger": "tagger",
    "compress": "prune",
    "evaluate": "metrics",
    "load": "model",
    "read": "io",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from landmarkxc.classifier import LandmarkClassifier as LandmarkClassifier


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'landmarkxc' has no attribute {name!r}")
    return getattr(import_module(f"landmarkxc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
