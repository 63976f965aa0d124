import numpy as np
import pytest
from landmarkxc_noisy_or import NoisyOr
from scipy.sparse import csr_array

import landmarkxc as lx
from landmarkxc.testing import check_propagator, sample_data


def test_contract():
    check_propagator("noisy_or")


def test_recovers_a_generated_gate():
    random = np.random.default_rng(0)
    causes = random.random((20000, 2)) < 0.4
    fired = causes & (random.random(causes.shape) < [0.9, 0.5])
    effect = fired.any(axis=1) | (random.random(len(causes)) < 0.05)
    Y = csr_array(np.column_stack([causes, effect]).astype(np.float32))
    result = NoisyOr(n_iterations=50).fit(Y, np.arange(2), lx.Context())
    outputs = result.mapping.predict(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]))
    np.testing.assert_allclose(outputs[:, 2], [0.05, 0.905, 0.525, 0.9525], atol=0.02)
    assert result.outliers.tolist() == [False, False, True]


def test_restore_rejects_what_is_no_probability():
    state = NoisyOr().fit(sample_data()[1], np.arange(2), lx.Context()).mapping.state()
    with pytest.raises(ValueError, match="probabilities"):
        NoisyOr.restore({**state, "leaks": state["leaks"] + 2})


def test_model_is_saved_and_loaded(tmp_path):
    X, Y = sample_data()
    clf = lx.LandmarkClassifier(landmarks=[0, 1, 2], propagator="noisy_or", outlier_regressor=None)
    clf.fit(X, Y).model_.save(tmp_path / "model.lxc")
    scores = lx.load(tmp_path / "model.lxc").decision_function(X)
    np.testing.assert_array_equal(scores, clf.model_.decision_function(X))
    assert np.corrcoef(scores[:, 3], Y.toarray()[:, 3])[0, 1] > 0.7


def test_it_gives_the_default_model_its_propagation():
    X, Y = sample_data()
    plain, gated = (
        lx.LandmarkClassifier(landmarks=[0, 1, 2], **plugin).fit(X, Y).model_.propagation.to_scipy()
        for plugin in ({}, {"propagator": "noisy_or"})
    )
    assert gated[:, [3]].nnz
    assert not gated.diagonal().any()
    assert (gated != plain).nnz
