import numpy as np
import pytest
from sklearn import linear_model
from sklearn.base import clone
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from sklearn.tree import ExtraTreeRegressor

from generated import problem, row_weights
from landmarkxc.contracts import Context, Linear
from landmarkxc.errors import ModelFileError, SettingError
from landmarkxc.regress.adapter import SklearnRegressor

X, Y = problem(80, 12, 3, density=0.6)


def one_by_one(estimator, **weights):
    rows = X.toarray()
    return np.transpose(
        [clone(estimator).fit(rows, y, **weights).predict(rows) for y in Y.T.toarray()]
    )


@pytest.mark.parametrize(
    "estimator",
    [linear_model.Ridge(tol=1e-8), linear_model.BayesianRidge(), SVR(kernel="linear", tol=1e-6)],
)
def test_linear_estimators_become_weights(estimator):
    weight = row_weights(80)
    fit = SklearnRegressor(estimator).fit(X, Y, Context(sample_weight=weight))
    assert isinstance(fit, Linear)
    expected = one_by_one(estimator, sample_weight=weight)
    np.testing.assert_allclose(X @ fit.weights + fit.intercepts, expected, atol=1e-3)


@pytest.mark.parametrize("estimator", [SVR(gamma=1), linear_model.PoissonRegressor(alpha=0.01)])
def test_other_estimators_predict_but_cannot_be_saved(estimator):
    fit = SklearnRegressor(estimator).fit(X, Y, Context())
    np.testing.assert_allclose(fit.predict(X), one_by_one(estimator), atol=5e-3)
    with pytest.raises(ModelFileError, match=f"{type(estimator).__name__}.*pickle"):
        fit.state()


def test_an_unseeded_estimator_follows_the_training_seed():
    regressor = SklearnRegressor(ExtraTreeRegressor(max_depth=3))
    first, again, other = (regressor.fit(X, Y, Context(seed=s)).predict(X) for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_misfits_are_named():
    with pytest.raises(SettingError, match="not a scikit-learn regressor"):
        SklearnRegressor(linear_model.LogisticRegression())
    with pytest.raises(SettingError, match="KNeighborsRegressor does not take sample weights"):
        SklearnRegressor(KNeighborsRegressor()).fit(X, Y, Context(sample_weight=row_weights(80)))
