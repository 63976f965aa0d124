import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from generated import problem, row_weights
from landmarkxc._util import resources
from landmarkxc.contracts import Context
from landmarkxc.errors import ModelFileError, SettingError
from landmarkxc.regress.kernel import Rbf


@pytest.mark.parametrize("density", [0.06, 1])
@pytest.mark.parametrize("n_labels", [5, 140])
def test_exact_fit_matches_scikit_learn(density, n_labels):
    X, Y = problem(350, 100, n_labels, density)
    weight = row_weights(300)
    fit = Rbf(0.8, 0.4).fit(X[:300], Y[:300], Context(2, sample_weight=weight))
    # KernelRidge has no intercept. The best one makes the coefficients sum to zero.
    expected = KernelRidge(0.4, kernel="rbf", gamma=0.8)
    expected.fit(X[:300].astype(float), Y[:300].toarray() - fit.intercepts, weight)
    np.testing.assert_allclose(expected.dual_coef_.sum(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(
        fit.predict(X[300:]), expected.predict(X[300:]) + fit.intercepts, atol=1e-3
    )


def test_nystrom_fit_matches_ridge_on_scikit_learns_features():
    X, Y = problem(3000, 60, 5, density=0.5)
    distinct = np.diff(X.indptr) > 5  # nearly equal centres are where the jitter shows
    X, Y = X[distinct], Y[distinct]
    weight = row_weights(X.shape[0])
    fit = Rbf(0.8, 0.4, max_exact=100, n_centres=60).fit(X, Y, Context(2, sample_weight=weight))
    assert fit.coefficients.shape == (60, 5)
    mapping = Nystroem(gamma=0.8, n_components=60).fit(fit.centres.rows.toarray().astype(float))
    features = mapping.transform(X.toarray())
    expected = Ridge(0.4).fit(features, Y.toarray(), weight).predict(features)
    np.testing.assert_allclose(fit.predict(X), expected, atol=2e-3)


@pytest.mark.parametrize("max_exact", [0, 1000])
def test_chosen_settings_learn_a_checkerboard_on_any_thread_count(max_exact):
    points = np.random.default_rng(0).uniform(-1, 1, (700, 2)).astype(np.float32)
    black = np.floor(2 * points).sum(axis=1) % 2 == 0
    X, Y = csr_array(points), csr_array(np.column_stack([black, ~black]).astype(np.float32))
    rbf = Rbf(max_exact=max_exact, n_centres=300)
    one, three = (rbf.fit(X[:550], Y[:550], Context(n)) for n in (1, 3))
    assert one.coefficients.tobytes() == three.coefficients.tobytes()
    assert np.mean((one.predict(X[550:]).argmax(axis=1) == 0) == black[550:]) > 0.8


def test_a_given_setting_is_kept():
    X, Y = problem(60, 10, 3, density=1)
    assert Rbf(gamma=0.3).resolve(X, Y, Context()).gamma == 0.3
    assert Rbf(penalty=7.0).resolve(X, Y, Context()).penalty == 7.0


@pytest.fixture(scope="module")
def fitted():
    X, Y = problem(300, 100, 4, density=0.06)
    return X, Rbf(1, 1).fit(X, Y, Context())


def test_a_row_scores_the_same_alone_and_after_restoring(fitted):
    X, fit = fitted
    scores = fit.predict(X)
    np.testing.assert_array_equal(Rbf.restore(fit.state()).predict(X), scores)
    np.testing.assert_allclose(fit.predict(X[[270]]), scores[[270]], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("gamma", lambda gamma: -gamma),
        ("gamma", str),
        ("n_features", lambda n: 3),
        ("ids", lambda ids: ids - 1),
        ("offsets", lambda offsets: np.r_[0, offsets[-2:0:-1], offsets[-1]]),
        ("values", lambda values: values[1:]),
        ("coefficients", lambda coefficients: coefficients * np.nan),
        ("coefficients", lambda coefficients: coefficients[1:]),
        ("intercepts", lambda intercepts: None),
    ],
)
def test_a_damaged_state_is_refused(fitted, name, damage):
    state = fitted[1].state()
    with pytest.raises(ModelFileError, match="kernel model"):
        Rbf.restore({**state, name: damage(state[name])})


@pytest.mark.parametrize("max_exact", [0, 1000])
@pytest.mark.parametrize("X", [np.ones((1, 3)), np.zeros((6, 3)), np.ones((6, 3))])
def test_identical_rows_give_the_label_means(X, max_exact):
    X, Y = csr_array(X.astype(np.float32)), np.eye(len(X), 2, dtype=np.float32)
    fit = Rbf(max_exact=max_exact).fit(X, csr_array(Y), Context())
    np.testing.assert_allclose(fit.predict(X)[0], Y.mean(axis=0), atol=1e-3)


def test_an_exact_solve_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(resources, "memory_limit", lambda: 2e9)
    empty = csr_array((100_000, 2), dtype=np.float32)
    with pytest.raises(SettingError, match="max_exact"):
        Rbf(1, 1, max_exact=10**6).fit(empty, empty, Context())
