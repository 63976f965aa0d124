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
    "TagOptions": "batch",
    "Tagger": "tagger",
    "compare": "service.comparison",
    "compress": "prune",
    "edit": "service.editing",
    "evaluate": "metrics",
    "evaluate_labels": "service.evaluation",
    "evaluate_model": "service.evaluation",
    "explain": "service.explanation",
    "inspect": "service.inspection",
    "load": "model",
    "read": "io",
    "report": "service.reporting",
    "retrain": "service.retraining",
    "tag_file": "batch",
    "tag_files": "cluster",
    "topk_scorer": "scorers",
    "tune": "tuning",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from landmarkxc.batch import TagOptions as TagOptions
    from landmarkxc.batch import tag_file as tag_file
    from landmarkxc.classifier import LandmarkClassifier as LandmarkClassifier
    from landmarkxc.cluster import tag_files as tag_files
    from landmarkxc.contracts import Context as Context
    from landmarkxc.contracts import Linear as Linear
    from landmarkxc.contracts import Propagation as Propagation
    from landmarkxc.errors import DataError as DataError
    from landmarkxc.errors import LandmarkError as LandmarkError
    from landmarkxc.errors import ModelFileError as ModelFileError
    from landmarkxc.errors import PluginError as PluginError
    from landmarkxc.errors import SettingError as SettingError
    from landmarkxc.io import Dataset as Dataset
    from landmarkxc.io import read as read
    from landmarkxc.metrics import evaluate as evaluate
    from landmarkxc.model import Model as Model
    from landmarkxc.model import load as load
    from landmarkxc.prune import compress as compress
    from landmarkxc.scorers import topk_scorer as topk_scorer
    from landmarkxc.service.comparison import compare as compare
    from landmarkxc.service.editing import edit as edit
    from landmarkxc.service.evaluation import evaluate_labels as evaluate_labels
    from landmarkxc.service.evaluation import evaluate_model as evaluate_model
    from landmarkxc.service.explanation import explain as explain
    from landmarkxc.service.inspection import inspect as inspect
    from landmarkxc.service.reporting import report as report
    from landmarkxc.service.retraining import retrain as retrain
    from landmarkxc.tagger import Tagger as Tagger
    from landmarkxc.tuning import tune as tune


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'landmarkxc' has no attribute {name!r}")
    return getattr(import_module(f"landmarkxc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
