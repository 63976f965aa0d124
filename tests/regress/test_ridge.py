import numpy as np
import pytest
from scipy.sparse import csr_array, issparse

from generated import problem, reference, row_weights
from landmarkxc._util import resources
from landmarkxc._util.linalg import Pool
from landmarkxc.contracts import Context
from landmarkxc.errors import SettingError
from landmarkxc.regress import search, solvers
from landmarkxc.regress.ridge import Ridge
from landmarkxc.regress.solvers import Design

SOLVERS = ["primal", "dual", "cg"]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("density", [0.1, 1])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [(560, 270, 7), (270, 300, 140)])
def test_matches_scikit_learn(solver, density, weighted, shape):
    X, Y = problem(*shape, density)
    weight = row_weights(shape[0]) if weighted else None
    fit = Ridge(0.7, solver).fit(X, Y, Context(2, sample_weight=weight))
    expected = reference(X, Y, 0.7, weight)
    assert np.abs(expected.coef_).max() > 0.3
    np.testing.assert_allclose(fit.weights, expected.coef_.T, atol=2e-3)
    np.testing.assert_allclose(fit.intercepts, expected.intercept_, atol=2e-3)


@pytest.mark.parametrize("solver", ["primal", "dual"])
def test_a_tiny_penalty_on_repeated_features_stays_accurate(solver):
    X, Y = problem(200, 20, 3, density=1)
    X = X[:, [*range(20), *range(20)]]
    X.sort_indices()
    fit = Ridge(1e-6, solver).fit(X, Y, Context())
    expected = reference(X, Y, 1e-6).predict(X)
    np.testing.assert_allclose(X @ fit.weights + fit.intercepts, expected, atol=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_bytes_do_not_depend_on_threads(solver):
    X, Y = problem(800, 300, 140)
    one, three = (Ridge(solver=solver).fit(X, Y, Context(n)) for n in (1, 3))
    assert one.weights.tobytes() == three.weights.tobytes()
    assert one.intercepts.tobytes() == three.intercepts.tobytes()


@pytest.mark.parametrize("solver", SOLVERS)
def test_extreme_row_weights(solver):
    X, Y = problem(100, 20, 3, density=1)
    weight = np.full(100, 1e12, np.float32)
    weight[0] = 1e-40
    fit = Ridge(1e12, solver).fit(X, Y, Context(sample_weight=weight))
    np.testing.assert_allclose(fit.weights, reference(X[1:], Y[1:], 1).coef_.T, atol=2e-3)


def test_a_weight_budget_keeps_each_labels_largest():
    X, Y = problem(200, 80, 150)
    whole = Ridge(1.0).fit(X, Y, Context()).weights
    fit = Ridge(1.0, max_weights=3000).fit(X, Y, Context(2))
    assert issparse(fit.weights)
    assert 2700 < fit.weights.nnz <= 3000
    kept = fit.weights.toarray() != 0
    np.testing.assert_array_equal(fit.weights.toarray()[kept], whole[kept])
    sizes = np.abs(whole)
    assert (np.where(kept, sizes, np.inf).min(0) >= np.where(kept, 0, sizes).max(0)).all()
    scores = X @ fit.weights.toarray() + fit.intercepts
    np.testing.assert_allclose(scores.mean(axis=0), Y.mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("density", [0.4, 1])
def test_leave_one_out_scores_match_refitting(density):
    X, Y = problem(30, 12, 4, density)
    weight = row_weights(30)
    expected = []
    for row in range(30):
        rest = np.delete(np.arange(30), row)
        expected.append(reference(X[rest], Y[rest], 0.3, weight[rest]).predict(X[[row]])[0])
    with Pool(1) as pool:
        design = Design(X, weight)
        primal = search.PrimalLeaveOneOut(design, Y, 0, pool).scores(0.3, np.dtype(np.float32))
        dual = search.DualLeaveOneOut(design, Y, pool).scores((X @ X.T).toarray(), 0.3)
    np.testing.assert_allclose(primal, expected, atol=1e-4)
    np.testing.assert_allclose(dual, expected, atol=1e-4)


def test_merit_is_the_mean_of_three_precisions():
    scores = np.array([[6, 5, 4, 3, 2, 1]], np.float32)
    truth = np.array([[1, 0, 1, 1, 0, 1]], np.float32)
    assert search.merit(scores, truth, np.ones(1))[0] == pytest.approx((1 + 2 / 3 + 3 / 5) / 3)


@pytest.mark.parametrize("peak", [-4, 0, 3])
def test_climb_finds_the_peak(peak):
    assert search.climb(lambda step: (-abs(step - peak), 0)) == peak


def test_climb_stops_where_the_merit_levels_off():
    assert search.climb(lambda step: (0.9, -1 - 2.0**step)) == -5


def test_climb_crosses_the_flat_foot_of_a_hill():
    def rate(step):
        height = np.exp(-((step + 8) ** 2) / 8)
        return 0.5 + height / 4, height / 2 - 1

    assert search.climb(rate) == -8


def test_common_features_do_not_slow_conjugate_gradients(monkeypatch):
    monkeypatch.setattr(solvers, "_CG_STEPS", 30)
    X, Y = problem(600, 100, 3)
    X = solvers.scale_columns(X, np.geomspace(0.3, 30, 100, dtype=np.float32))
    fit = Ridge(0.1, "cg").fit(X, Y, Context())
    np.testing.assert_allclose(fit.weights, reference(X, Y, 0.1).coef_.T, atol=5e-3)


def test_conjugate_gradients_leave_constant_features_alone_at_a_tiny_penalty():
    X, Y = problem(200, 20, 3, density=1)
    X = csr_array(np.column_stack([X.toarray(), np.full(200, 0.3), np.zeros(200)]), dtype="f")
    fit = Ridge(1e-20, "cg").fit(X, Y, Context())
    np.testing.assert_allclose(fit.weights, reference(X, Y, 1e-6).coef_.T, atol=1e-2)


def test_noisier_labels_get_a_larger_penalty():
    clean, noisy = (
        Ridge().resolve(*problem(300, 100, 1, density=1, noise=noise), Context()).penalty
        for noise in (0, 5)
    )
    assert noisy > 4 * clean


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("X", [np.ones((1, 3)), np.zeros((6, 3)), np.ones((6, 3)), np.eye(6)])
def test_constant_labels_on_degenerate_rows(solver, X):
    X = csr_array(X.astype(np.float32))
    Y = np.tile(np.float32([1, 0]), (X.shape[0], 1))
    fit = Ridge(solver=solver).fit(X, csr_array(Y), Context())
    np.testing.assert_allclose(X @ fit.weights + fit.intercepts, Y, atol=1e-4)


@pytest.mark.parametrize(
    "options", [{"penalty": 0}, {"penalty": np.nan}, {"solver": "svd"}, {"max_weights": 0}]
)
def test_bad_settings_are_named(options):
    with pytest.raises(SettingError, match=next(iter(options))):
        Ridge(**options)


def test_a_factor_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(resources, "memory_limit", lambda: 2e9)
    X = csr_array((5, 100_000), dtype=np.float32)
    with pytest.raises(SettingError, match=r"order 100,000 needs 40\.0 GB.*'cg'"):
        Ridge(1.0, "primal").fit(X, csr_array(np.ones((5, 1), np.float32)), Context())
