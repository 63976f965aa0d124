"""Tag documents when there are thousands to millions of possible labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that serving a model imports neither SciPy nor scikit-learn.
_HOMES = {
    "Context": "contracts",
    "DataError": "errors",
    "Dataset": "io",
    "LandmarkClassifier": "estimators.classifier",
    "LandmarkError": "errors",
    "Linear": "contracts",
    "Model": "model",
    "ModelFileError": "errors",
    "PluginError": "errors",
    "Propagation": "contracts",
    "SettingError": "errors",
    "TagOptions": "serving.stream",
    "Tagger": "estimators.tagger",
    "Vocabulary": "labels.vocabulary",
    "compare": "tools.comparison",
    "compress": "tools.compression",
    "edit": "tools.editing",
    "evaluate": "metrics",
    "evaluate_labels": "evaluation.results",
    "evaluate_model": "evaluation.results",
    "explain": "model.explanation",
    "inspect": "tools.inspection",
    "load": "model",
    "read": "io",
    "read_vocabulary": "io.vocabulary",
    "report": "tools.reporting",
    "retrain": "tools.retraining",
    "tag_columns": "serving.stream",
    "tag_file": "serving.stream",
    "tag_files": "serving.folders",
    "topk_scorer": "estimators.scorers",
    "tune": "tools.tuning",
}
_MODULES = ("cluster", "contracts", "io", "testing")
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from landmarkxc.contracts import Context as Context
    from landmarkxc.contracts import Linear as Linear
    from landmarkxc.contracts import Propagation as Propagation
    from landmarkxc.errors import DataError as DataError
    from landmarkxc.errors import LandmarkError as LandmarkError
    from landmarkxc.errors import ModelFileError as ModelFileError
    from landmarkxc.errors import PluginError as PluginError
    from landmarkxc.errors import SettingError as SettingError
    from landmarkxc.estimators.classifier import LandmarkClassifier as LandmarkClassifier
    from landmarkxc.estimators.scorers import topk_scorer as topk_scorer
    from landmarkxc.estimators.tagger import Tagger as Tagger
    from landmarkxc.evaluation.results import evaluate_labels as evaluate_labels
    from landmarkxc.evaluation.results import evaluate_model as evaluate_model
    from landmarkxc.io import Dataset as Dataset
    from landmarkxc.io import read as read
    from landmarkxc.io.vocabulary import read_vocabulary as read_vocabulary
    from landmarkxc.labels.vocabulary import Vocabulary as Vocabulary
    from landmarkxc.metrics import evaluate as evaluate
    from landmarkxc.model import Model as Model
    from landmarkxc.model import load as load
    from landmarkxc.model.explanation import explain as explain
    from landmarkxc.serving.folders import tag_files as tag_files
    from landmarkxc.serving.stream import TagOptions as TagOptions
    from landmarkxc.serving.stream import tag_columns as tag_columns
    from landmarkxc.serving.stream import tag_file as tag_file
    from landmarkxc.tools.comparison import compare as compare
    from landmarkxc.tools.compression import compress as compress
    from landmarkxc.tools.editing import edit as edit
    from landmarkxc.tools.inspection import inspect as inspect
    from landmarkxc.tools.reporting import report as report
    from landmarkxc.tools.retraining import retrain as retrain
    from landmarkxc.tools.tuning import tune as tune


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"landmarkxc.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'landmarkxc' has no attribute {name!r}")
    return getattr(import_module(f"landmarkxc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES, *_MODULES])
