import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder, normalize

import landmarkxc as lx
from generated import embeddings, long_tail, precision
from landmarkxc.regress.auto import Auto
from landmarkxc.regress.ridge import Ridge
from landmarkxc.regress.screened import Screened


def resolved(X, Y):
    X, Y = (sparse.csr_array(part, dtype=np.float32) for part in (X, Y))
    return Auto().resolve(X, Y, lx.Context())


def test_the_shape_of_the_data_decides_first():
    for (X, Y), name in [(long_tail(), "screened"), (embeddings(800, 20, 40), "discriminant")]:
        model = lx.LandmarkClassifier().fit(X, Y).model_
        assert model.info["regressors"]["outlier_regressor"]["name"] == name
        assert precision(model, X, Y) > 0.75


def test_few_rows_get_ridge_where_a_feature_only_cancels_noise():
    """The second column is as large with the label as without, so screening cannot sign it."""
    rng = np.random.default_rng(0)
    y, noise = rng.integers(2, size=(200, 1)), rng.uniform(0, 8, (200, 1))
    noise[100:], y[100:] = noise[:100], 1 - y[:100]
    rest = 0.01 * (rng.random((200, 400)) < 0.01)
    X = np.hstack([y + noise, noise, rest]) / 8
    assert isinstance(resolved(X, np.hstack([y, 1 - y])), Ridge)


def test_few_rows_keep_screened_where_one_feature_tells_each_label():
    rng = np.random.default_rng(0)
    Y = rng.integers(40, size=(200, 1)) == np.arange(40)
    X = normalize(np.hstack([Y, rng.random((200, 1000)) < 0.03]))
    assert isinstance(resolved(X, Y), Screened)


@pytest.mark.parametrize("n_rows", [1, 3, 9, 12])
@pytest.mark.parametrize("make", [long_tail, embeddings])
def test_a_handful_of_rows_is_fitted(make, n_rows):
    X, Y = make(n_rows)
    assert precision(lx.LandmarkClassifier().fit(X, Y).model_, X, Y) > 0.5


def test_one_hot_columns_that_count_both_ways_are_learnt():
    rng = np.random.default_rng(0)
    X = OneHotEncoder().fit_transform(rng.zipf(1.3, size=(5000, 6)) % 300)
    scores = X @ rng.normal(size=(X.shape[1], 10))
    Y = scores > np.quantile(scores, 0.9, axis=0)
    held = 4000 + np.flatnonzero(Y[4000:].any(axis=1))
    model = lx.LandmarkClassifier().fit(X[:4000], Y[:4000]).model_
    assert precision(model, X[held], Y[held]) > 0.72
