import numpy as np
import pytest
from landmarkxc_mutual_info import mutual_info
from scipy.sparse import csr_array
from sklearn.metrics import mutual_info_score

import landmarkxc as lx
from landmarkxc.testing import check_score, sample_data


def test_contract():
    check_score("mutual_info")


def test_matches_scikit_learn():
    X, Y = sample_data()
    dense = X.toarray()
    binned = np.where(dense == 0, 0, 1 + (dense > np.median(X.data)))
    expected = [sum(mutual_info_score(y, x) for x in binned.T) for y in Y.toarray().T]
    np.testing.assert_allclose(mutual_info(X, Y, bins=2), expected)


def test_sees_a_label_that_marks_the_middle_of_a_range():
    x = np.linspace(1, 2, 300)[:, None]
    middle = abs(x - 1.5) < 1 / 6
    score = mutual_info(csr_array(x), csr_array(middle.astype(np.float32)))
    assert score == pytest.approx(np.log(3) - 2 / 3 * np.log(2))


def test_bad_option_is_named():
    with pytest.raises(lx.SettingError, match="bins"):
        mutual_info(*sample_data(), bins=0)


def test_model_is_saved_and_loaded(tmp_path):
    X, Y = sample_data()
    clf = lx.LandmarkClassifier(n_landmarks=3, score_func="mutual_info", score_options={"bins": 2})
    clf.fit(X, Y).model_.save(tmp_path / "model.lxc")
    model = lx.load(tmp_path / "model.lxc")
    assert 4 not in model.landmarks  # the label of pure noise
    np.testing.assert_array_equal(model.decision_function(X), clf.model_.decision_function(X))
