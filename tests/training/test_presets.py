import numpy as np
import pytest

import landmarkxc as lx
from generated import long_tail, problem, reference
from landmarkxc.landmarks.scores import g2
from landmarkxc.landmarks.select import select_landmarks


def paper(**overrides):
    return lx.LandmarkClassifier.from_preset("paper", **overrides)


def test_paper_selects_by_the_plain_sums_of_equation_6():
    X, Y = long_tail()
    X = X.sign()
    sums = g2(X, Y, shrink=0)
    linear = select_landmarks(Y, 30, sums, root=False).tolist()
    assert linear != select_landmarks(Y, 30, sums).tolist()
    assert linear != select_landmarks(Y, 30, g2(X, Y), root=False).tolist()
    for score in ("auto", lambda X, Y: sums):
        assert paper(n_landmarks=30, score_func=score).fit(X, Y).landmarks_.tolist() == linear
    tempered = paper(n_landmarks=30, temper_scores=True).fit(X, Y)
    assert tempered.landmarks_.tolist() == select_landmarks(Y, 30, g2(X, Y)).tolist()


def test_all_outliers_with_equal_penalties_are_ridge_on_all_labels():
    X, Y = problem(300, 60, 20)
    # The solvers differ, so the landmarks are fitted apart and the middle term is computed.
    fitted = paper(
        n_landmarks=5,
        regressor_options={"penalty": 0.5, "solver": "dual"},
        outlier_regressor_options={"penalty": 0.5},
    ).fit(X, Y)
    assert len({*fitted.outliers_, *fitted.landmarks_}) == 20
    np.testing.assert_allclose(
        fitted.decision_function(X), reference(X, Y, 0.5).predict(X), atol=1e-4
    )


def test_unequal_penalties_are_a_ridge_fit_to_the_residual():
    X, Y = problem(300, 60, 20)
    fitted = paper(
        n_landmarks=5,
        regressor_options={"penalty": 5.0},
        outlier_regressor_options={"penalty": 0.5},
    ).fit(X, Y)
    landmarks, Z = Y[:, fitted.landmarks_], fitted.model_.propagation.to_scipy()
    assert Z.nnz > 5
    expected = reference(X, landmarks, 5).predict(X) @ Z
    expected += reference(X, Y - landmarks @ Z, 0.5).predict(X)
    np.testing.assert_allclose(fitted.decision_function(X), expected, atol=1e-4)


def test_accurate_learns_what_no_linear_model_can_and_survives_saving(tmp_path):
    X = np.random.default_rng(0).normal(size=(600, 4))
    signs = X[:, :2] * X[:, 2:] > 0
    Y = np.hstack([signs, ~signs])
    lx.LandmarkClassifier.from_preset("accurate").fit(X[:400], Y[:400]).model_.save(tmp_path / "m")
    top = lx.load(tmp_path / "m").predict_topk(X[400:], 1)
    assert lx.evaluate(Y[400:], top.indices, 1)["P@1"] > 0.9


@pytest.mark.parametrize(("name", "published"), [("bibtex", 0.4429), ("delicious", 0.5957)])
def test_paper_reaches_the_published_mean_precision(data_dir, name, published):
    train, test = (lx.read(data_dir / name / f"{part}.txt.gz") for part in ("train", "test"))
    assert paper().fit(train.X, train.Y).score(test.X, test.Y) >= published
