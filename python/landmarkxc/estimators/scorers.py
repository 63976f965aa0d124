"""Ranking metrics as scikit-learn scorers. Its own need dense labels and dense scores."""

from dataclasses import dataclass
from typing import Any

from sklearn.pipeline import Pipeline

from landmarkxc import metrics
from landmarkxc.errors import SettingError
from landmarkxc.estimators.base import Estimator


@dataclass(frozen=True)
class _Scorer:
    metric: str
    k: int
    tail_power: float

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        while not isinstance(estimator, Estimator):
            if isinstance(estimator, Pipeline):
                X = estimator[:-1].transform(X) if len(estimator) > 1 else X
                estimator = estimator[-1]
            elif hasattr(estimator, "best_estimator_"):
                estimator = estimator.best_estimator_
            else:
                raise SettingError(
                    f"{self.metric} scores a LandmarkClassifier or a Tagger, not {estimator!r}"
                )
        return estimator.evaluate(X, y, self.k, tail_power=self.tail_power)[self.metric]


def topk_scorer(metric: str = "P@5", *, tail_power: float = 0.0) -> _Scorer:
    """Return a `scoring` for any key of `lx.evaluate`, such as "P@1", "nDCG@5" or "PSP@3"."""
    name, _, cutoff = metric.partition("@")
    keys = metrics.evaluate([[0]], [[0]], 1, Y_train=[[0]])
    names = [key.removesuffix("@1") for key in keys]
    if name not in names or not cutoff.isdecimal() or int(cutoff) < 1:
        raise SettingError(f"{metric!r} is not NAME@K with a name among {', '.join(names)}")
    return _Scorer(f"{name}@{int(cutoff)}", int(cutoff), tail_power)
