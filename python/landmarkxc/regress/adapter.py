"""Any scikit-learn regressor as a regressor of this package."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from landmarkxc._util.linalg import serial_blas, spans
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sampling import sample_rows
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.contracts import Context, Linear, State
from landmarkxc.errors import ModelFileError, SettingError

_PROBE_ROWS = 256


def _in_accepted_form(estimator: Any, X: csr_array) -> Any:
    """Return a copy, as an estimator with `copy_X=False` writes to its input."""
    if get_tags(estimator).input_tags.sparse:
        return X.copy()
    require_memory(
        4 * X.shape[0] * X.shape[1],
        f"a dense copy of the features for {type(estimator).__name__}",
        "choose an estimator that takes sparse input",
    )
    return X.toarray()


@dataclass(frozen=True)
class SklearnPredictor:
    """Fitted estimators whose outputs, side by side, are the labels."""

    estimators: tuple[Any, ...]

    def predict(self, X: Any, /) -> Array:
        """Return rows x outputs."""
        rows = _in_accepted_form(self.estimators[0], Csr.of(X).to_scipy())
        with serial_blas():
            outputs = [estimator.predict(rows) for estimator in self.estimators]
        return np.column_stack(outputs).astype(np.float32)

    def state(self) -> State:
        """Refuse: model files hold arrays and JSON only."""
        raise ModelFileError(
            f"a fitted {type(self.estimators[0]).__name__} cannot be stored without pickle, which "
            "model files never hold; use a linear estimator, the 'rbf' regressor or a plugin "
            "with `state` and `restore`, or pickle the estimator yourself"
        )


@dataclass(frozen=True)
class SklearnRegressor:
    """Fits clones of `estimator`: one for all labels if it takes many targets, else one each."""

    estimator: Any

    def __post_init__(self) -> None:
        if not (hasattr(self.estimator, "__sklearn_tags__") and is_regressor(self.estimator)):
            raise SettingError(f"{self.estimator!r} is not a scikit-learn regressor")

    def fit(self, X: csr_array, Y: csr_array, context: Context, /) -> Linear | SklearnPredictor:
        """Return `Linear` where `coef_` and `intercept_` reproduce the predictions."""
        name = type(self.estimator).__name__
        weights = {} if context.sample_weight is None else {"sample_weight": context.sample_weight}
        if weights and not has_fit_parameter(self.estimator, "sample_weight"):
            raise SettingError(f"{name} does not take sample weights")
        tags = get_tags(self.estimator).target_tags
        width = Y.shape[1] if tags.multi_output else 1
        require_memory(
            4 * Y.shape[0] * width,
            f"a dense copy of the labels for {name}",
            "use it for the landmarks only",
        )
        seeds = {
            key: context.seed % 2**32
            for key, value in self.estimator.get_params().items()
            if key.rpartition("__")[2] == "random_state" and value is None
        }
        columns, fitted = Y.tocsc(), []
        with serial_blas():
            for block in spans(Y.shape[1], width):
                targets = columns[:, block].toarray()
                if width == 1 and tags.single_output:
                    targets = targets.ravel()
                estimator = clone(self.estimator).set_params(**seeds)
                fitted.append(estimator.fit(_in_accepted_form(estimator, X), targets, **weights))
                if context.progress:
                    context.progress(block.stop / Y.shape[1])
        predictor = SklearnPredictor(tuple(fitted))
        probe = X[sample_rows(X.shape[0], _PROBE_ROWS, context.seed)]
        return _as_linear(predictor, probe) or predictor


def _as_linear(predictor: SklearnPredictor, probe: csr_array) -> Linear | None:
    """Having `coef_` is not enough: a Poisson regressor has one, and a link function."""
    expected = predictor.predict(probe)
    width = expected.shape[1] // len(predictor.estimators)
    weights, intercepts = [], []
    for estimator in predictor.estimators:
        if not (hasattr(estimator, "coef_") and hasattr(estimator, "intercept_")):
            return None
        coefficients = csr_array(estimator.coef_.reshape(width, -1)).toarray()
        if coefficients.shape[1] != probe.shape[1]:
            return None
        weights.append(coefficients)
        intercepts.append(np.broadcast_to(estimator.intercept_, width))
    linear = Linear(
        np.ascontiguousarray(np.concatenate(weights).T, np.float32),
        np.concatenate(intercepts, dtype=np.float32),
    )
    matches = np.allclose(probe @ linear.weights + linear.intercepts, expected, atol=1e-4)
    return linear if matches else None
