"""What the two scikit-learn estimators share: settings, prediction and scoring."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from landmarkxc._util.sparse import Array
from landmarkxc.errors import DataError
from landmarkxc.evaluation.results import evaluate_model
from landmarkxc.labels.parse import as_labels
from landmarkxc.metrics import mean_over_k
from landmarkxc.serving.stream import tag_columns
from landmarkxc.training.flow import Fit, Settings
from landmarkxc.training.presets import preset

if TYPE_CHECKING:
    from landmarkxc.model import TopK
    from landmarkxc.model.steering import Choice

Options = Mapping[str, Any] | None
_SETTINGS = frozenset(field.name for field in fields(Settings))


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """Base of `LandmarkClassifier` and `Tagger`. Its parameters are those of `Settings`."""

    n_landmarks: int | None = Settings.n_landmarks
    landmarks: Sequence[Any] | None = Settings.landmarks
    score_func: Any = Settings.score_func
    diversity: float = Settings.diversity
    score_weight: float = Settings.score_weight
    graph_weight: float = Settings.graph_weight
    temper_scores: bool = Settings.temper_scores
    propagator: Any = Settings.propagator
    regressor: Any = Settings.regressor
    outlier_regressor: Any = Settings.outlier_regressor
    score_options: Options = None
    propagator_options: Options = None
    regressor_options: Options = None
    outlier_regressor_options: Options = None
    calibrate: bool = Settings.calibrate
    rerank: bool = Settings.rerank
    require_gain: bool = Settings.require_gain
    max_loss: float | None = Settings.max_loss
    n_jobs: int | None = None
    random_state: int | None = Settings.random_state

    _takes_text: ClassVar[bool] = False

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> Self:
        """Start from "default", "paper" or "accurate"; keywords override the preset."""
        return cls(**preset(name, is_text=cls._takes_text) | overrides)

    def predict_topk(
        self,
        X: Any,
        k: int | None = 5,
        *,
        threshold: float | str | None = None,
        precision: float | None = None,
        tail_power: float = 0.0,
        only: Choice = None,
        exclude: Choice = None,
    ) -> TopK:
        """Return each row's best `k` columns of `classes_`, and their scores, best first."""
        X = self._checked(X)
        return self.model_.predict_topk(
            X,
            k,
            threshold=threshold,
            precision=precision,
            tail_power=tail_power,
            only=only,
            exclude=exclude,
            n_jobs=self.n_jobs,
        )

    def tag(self, X: Any, k: int | None = 5, **ranking: Any) -> list[list[tuple[str, float]]]:
        """Return each row's `(label, score)` pairs, best first.

        `ranking` takes the keywords of `predict_topk`.
        """
        X = self._checked(X)
        return self.model_.tag(X, k, n_jobs=self.n_jobs, **ranking)

    def tag_columns(self, X: Any, k: int | None = None, **ranking: Any) -> dict[str, list[Any]]:
        """Return the tags as columns for a data frame or Parquet, as `lx.tag_columns` does."""
        X = self._checked(X)
        return tag_columns(self.model_, X, k, n_jobs=self.n_jobs, **ranking)

    def predict(self, X: Any) -> Any:
        """Mark the labels that reach the model's stored threshold, as rows x `classes_`.

        The matrix is dense if `fit` was given a dense one, and sparse otherwise.
        """
        check_is_fitted(self)
        top = self.predict_topk(X, None, threshold=self._threshold()).indices
        rows, places = np.nonzero(top >= 0)
        marks = csr_array(
            (np.ones(len(rows), np.int8), (rows, top[rows, places])),
            shape=(len(top), len(self.classes_)),
        )
        return marks if self._dense_dtype is None else marks.toarray().astype(self._dense_dtype)

    def predict_proba(self, X: Any) -> Array:
        """Return every label's probability, dense. With many labels, use `predict_topk`."""
        X = self._checked(X)
        return self.model_.predict_proba(X, n_jobs=self.n_jobs)

    def decision_function(self, X: Any) -> Array:
        """Return every label's raw score, dense. With many labels, use `predict_topk`."""
        X = self._checked(X)
        return self.model_.decision_function(X, n_jobs=self.n_jobs)

    def evaluate(
        self, X: Any, y: Any, k: int | Iterable[int] = (1, 3, 5), **ranking: Any
    ) -> dict[str, float]:
        """Return `lx.evaluate`'s metrics. The arguments are those of `lx.evaluate_model`."""
        X = self._checked(X)
        return evaluate_model(self.model_, X, y, k=k, n_jobs=self.n_jobs, **ranking)

    def score(self, X: Any, y: Any) -> float:
        """Return the mean of P@1, P@3 and P@5."""
        return mean_over_k(self.evaluate(X, y))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags

    def _checked(self, X: Any) -> Any:
        """Return `X` as the fitted model takes it."""
        raise NotImplementedError

    def _threshold(self) -> float:
        return self.model_.figures.threshold

    def _settings(self) -> Settings:
        return Settings(**{name: value for name, value in vars(self).items() if name in _SETTINGS})

    def _validation(self, given: Any, classes: list[Any] | None) -> dict[str, Any]:
        """Return the training flow's keywords for validation rows, if there are any."""
        if given is None:
            return {}
        if not isinstance(given, tuple | list) or len(given) != 2:
            raise DataError("validation must be a pair: the inputs, and their labels")
        inputs, y = given
        Y, labels = as_labels(y, classes)
        return {"validation": (inputs, Y), "validation_labels": labels}

    def _targets(self, y: Any) -> tuple[csr_array, list[Any] | None]:
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        array_like = hasattr(y, "__array__") and not (hasattr(y, "ndim") or hasattr(y, "shape"))
        return as_labels(np.asarray(y) if array_like else y)

    def _keep(self, fit: Fit, y: Any, classes: list[Any] | None, n_columns: int) -> Self:
        self.model_, self.outliers_ = fit
        self.landmarks_ = self.model_.landmarks
        self.classes_ = np.arange(self.model_.n_labels) if classes is None else np.array(classes)
        if self.model_.table.language is not None:  # a vocabulary's ids, and its other concepts
            self.classes_ = np.array(self.model_.table.labels, object)
        is_marks = len(getattr(y, "shape", ())) == 2 and y.shape[1] == n_columns
        self._dense_dtype = None
        if not issparse(y) and (classes is None or is_marks):
            # Rows of marks may have gaps, so only the first says what type they have.
            dtype = np.asarray(y[0] if isinstance(y, list) else y).dtype
            self._dense_dtype = dtype if dtype.kind in "biuf" else np.dtype(np.int8)
        return self
