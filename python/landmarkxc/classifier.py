"""The scikit-learn estimator for feature matrices."""

from concurrent.futures import Executor
from typing import Any, Self

from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from landmarkxc.estimator import Estimator
from landmarkxc.training import train


class LandmarkClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A multi-label classifier for many labels, on sparse or dense features.

    Parameters
    ----------
    n_landmarks : how many labels to select as landmarks; 0 is plain one-vs-rest.
    landmarks : your own landmarks, as columns of Y or labels, in place of a selection.
    score_func : rates how well the features predict a label; a name or a function of (X, Y).
    diversity, score_weight, graph_weight : the selection's penalty on similar landmarks (lambda),
        and the weights of its score term (gamma) and its graph term.
    propagator : explains all labels by the landmarks; a name or an object.
    regressor : fits the landmarks; a name, an object or a scikit-learn regressor.
    outlier_regressor : fits the labels that the landmarks do not explain; None leaves them out.
    score_options, propagator_options, regressor_options, outlier_regressor_options : keywords
        for each of those parts.
    calibrate : whether to turn scores into probabilities, on held-out rows.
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
        Y: Any,
        sample_weight: Any = None,
        *,
        validation: tuple[Any, Any] | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Train on `X`, with `Y` as an indicator matrix or one list of labels for each row.

        `validation` is `(X, Y)` to calibrate and prune on, in place of held-out training rows.
        `executor` shares the labels among other processes or machines.
        """
        targets, classes = self._targets(Y)
        if validation is not None and hasattr(X, "columns"):
            self._same_columns(X, validation[0])
        fit = train(
            X,
            targets,
            self._settings(),
            labels=classes,
            validation=self._validation(validation, classes),
            sample_weight=sample_weight,
            n_jobs=self.n_jobs,
            executor=executor,
        )
        validate_data(self, X, skip_check_array=True)
        return self._keep(fit, Y, classes)

    def _same_columns(self, X: Any, other: Any) -> None:
        probe = type(self)()
        validate_data(probe, X, skip_check_array=True)
        validate_data(probe, other, skip_check_array=True, reset=False)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, skip_check_array=True, reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        tags.classifier_tags.multi_class = False
        return tags
