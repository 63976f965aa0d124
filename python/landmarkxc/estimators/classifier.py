"""The scikit-learn estimator for feature matrices."""

from concurrent.futures import Executor
from typing import Any, Self

from scipy.sparse import issparse
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from landmarkxc.errors import DataError
from landmarkxc.estimators.base import Estimator
from landmarkxc.evaluation.heldout import FEW_ROWS
from landmarkxc.training.flow import train


class LandmarkClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A multi-label classifier for many labels, on sparse or dense features.

    Parameters
    ----------
    n_landmarks : how many labels to select as landmarks; None suits it to the labels.
    landmarks : your own landmarks, as columns of y or labels, in place of a selection.
    score_func : rates how well the features predict a label; a name or a function of (X, Y).
    diversity, score_weight, graph_weight : the selection's penalty on similar landmarks (lambda),
        and the weights of its score term (gamma) and its graph term.
    propagator : explains all labels by the landmarks; a name or an object.
    regressor : fits the landmarks; a name, an object or a scikit-learn regressor.
    outlier_regressor : fits the labels that the landmarks do not explain; None leaves them out.
    score_options, propagator_options, regressor_options, outlier_regressor_options : keywords
        for each of those plugins.
    calibrate : whether to turn scores into probabilities, on held-out rows.
    rerank : whether a second stage may rescore the best labels. It needs `calibrate`.
    require_gain : leave `regressor` out of the model unless it raises held-out precision.
    max_loss : the most that pruning may cost in mean P@k and mean PSP@k (epsilon); None keeps all.
    n_jobs : threads; None is every CPU. The result does not depend on it.
    random_state : the seed.

    Attributes
    ----------
    model_ : the trained `Model`, which saves and serves without scikit-learn.
    classes_ : the label of each column.
    landmarks_ : the landmarks' columns, in order of selection.
    outliers_ : the columns that the landmarks leave partly unexplained.
    """

    score = Estimator.score  # the mixin's exact-match accuracy says little about a ranking

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        validation: tuple[Any, Any] | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Train on `X`, with `y` as an indicator matrix or one list of labels for each row.

        `validation` is `(X, y)` to calibrate and prune on, in place of held-out training rows.
        `executor` shares the labels among other processes or machines.
        """
        rows = _matrix(X)
        targets, classes = self._targets(y)
        held_out = self._validation(validation, classes)
        if held_out:
            probe = type(self)()  # so that a refused fit leaves this estimator as it was
            _match_columns(probe, X, reset=True)
            _match_columns(probe, held_out["validation"][0], reset=False)
        fit = train(
            rows,
            targets,
            self._settings(),
            labels=classes,
            sample_weight=sample_weight,
            n_jobs=self.n_jobs,
            executor=executor,
            **held_out,
        )
        _match_columns(self, X, reset=True)
        return self._keep(fit, y, classes, targets.shape[1])

    def _threshold(self) -> float:
        """Until enough rows speak for another, keep scikit-learn's rule: a raw score above 0."""
        model = self.model_
        if model.calibrated and model.figures.held_out_rows < FEW_ROWS:
            return model.link.reported(0.0)
        return super()._threshold()

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        rows = _matrix(X)
        _match_columns(self, X, reset=False)
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        tags.classifier_tags.multi_class = False
        return tags


def _matrix(X: Any) -> Any:
    """Convert dense input by scikit-learn's rules. The model checks the values."""
    if issparse(X):
        return X
    try:
        return check_array(X, accept_sparse=True, ensure_all_finite=False, ensure_min_samples=0)
    except ValueError as error:
        raise DataError(str(error)) from error


def _match_columns(estimator: Estimator, X: Any, *, reset: bool) -> None:
    """Record the number and names of the columns, or check them against the record."""
    try:
        validate_data(estimator, X, skip_check_array=True, reset=reset)
    except ValueError as error:
        raise DataError(str(error)) from error
