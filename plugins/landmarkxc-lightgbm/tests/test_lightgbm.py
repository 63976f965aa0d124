import numpy as np
import pytest
from landmarkxc_lightgbm import LightGbm
from scipy.sparse import csr_matrix

import landmarkxc as lx
from landmarkxc.testing import check_regressor, sample_data


def test_contract():
    check_regressor("lightgbm", {"n_estimators": 30})


def test_arrays_predict_as_lightgbm_does():
    X, Y = sample_data()
    X.data[::3] *= -1
    regressor = LightGbm(n_estimators=30, min_child_samples=5)
    boosters = [regressor.boost(X, y.copy(), lx.Context()) for y in Y.toarray().T]
    expected = np.column_stack([booster.predict(csr_matrix(X)) for booster in boosters])
    np.testing.assert_allclose(regressor.fit(X, Y, lx.Context()).predict(X), expected, atol=1e-6)


def test_restore_rejects_a_cycle():
    state = LightGbm(n_estimators=2).fit(*sample_data(), lx.Context()).state()
    state["left"][1] = 1
    with pytest.raises(ValueError, match="do not form trees"):
        LightGbm.restore(state)


def test_model_is_saved_and_loaded(tmp_path):
    X, Y = sample_data()
    clf = lx.LandmarkClassifier(landmarks=[0, 1, 2], regressor="lightgbm", outlier_regressor=None)
    clf.fit(X, Y).model_.save(tmp_path / "model.lxc")
    X_new, Y_new = sample_data(seed=1)
    scores = lx.load(tmp_path / "model.lxc").decision_function(X_new)
    np.testing.assert_array_equal(scores, clf.model_.decision_function(X_new))
    assert np.corrcoef(scores[:, 3], Y_new.toarray()[:, 3])[0, 1] > 0.6
