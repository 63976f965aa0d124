import cvxpy
import numpy as np
import pytest
from scipy.sparse import csr_array

from landmarkxc import Context, DataError, SettingError
from landmarkxc.landmarks.propagate import Admm


def fit(Y, landmarks, n_threads=1, **options):
    Y = csr_array(np.asarray(Y, dtype=np.float32))
    return Admm(**options).fit(Y, np.array(landmarks, dtype=np.int32), Context(n_threads))


def correlated(n_rows=120, n_labels=36, seed=0):
    random = np.random.default_rng(seed)
    latent = random.normal(size=(n_rows, 5)) @ random.normal(size=(5, n_labels))
    return (latent > random.uniform(0, 4, n_labels)).astype(float)


@pytest.mark.parametrize("n_rows", [15, 120])  # with 15 rows the landmarks are dependent
@pytest.mark.parametrize("alpha", [0.6, 1, 10, 1000])
def test_objective_matches_a_convex_solver(alpha, n_rows):
    Y = correlated(n_rows)
    Y[:, 1] = Y[:, 0]
    known, rest = Y[:, :24], Y[:, 24:]
    Z = cvxpy.Variable((24, 12))
    costs = cvxpy.sum(cvxpy.abs(Z), axis=0) + alpha * cvxpy.norm(rest - known @ Z, axis=0)
    cvxpy.Problem(cvxpy.Minimize(cvxpy.sum(costs))).solve(solver=cvxpy.CLARABEL)
    best = costs.value

    Z.value = fit(
        Y, range(24), alpha=alpha, tolerance=1e-7, max_iterations=10**5
    ).mapping.toarray()[:, 24:]
    assert Z.value.any()
    np.testing.assert_allclose(costs.value, best, rtol=1e-5, atol=1e-6 * (1 + alpha))


def test_default_tolerance_is_close_and_exactly_sparse():
    Y = correlated(600)
    loose, tight = (fit(Y, range(24), tolerance=t).mapping for t in (1e-4, 1e-7))
    np.testing.assert_allclose(loose.toarray(), tight.toarray(), atol=3e-3)
    assert loose.data.all()
    assert 24 < loose.nnz < 24 + 0.5 * 24 * 12


def test_outliers_are_the_labels_with_a_residual():
    group = np.arange(90) % 3
    a, b = group == 0, group == 1
    other, once = np.arange(90) % 2 == 0, np.arange(90) == 0
    result = fit(np.column_stack([a, b, a | b, a, other, once, 0 * a]), [1, 0])
    assert result.outliers.tolist() == [False, False, False, False, True, True, False]
    Z = result.mapping.toarray()
    assert Z[:, :2].tolist() == [[0, 1], [1, 0]]
    np.testing.assert_allclose(Z[:, 2:4], [[1, 0], [1, 1]], atol=1e-3)
    assert not Z[:, 5:].any()


@pytest.mark.parametrize("alpha", [1e-3, 0.1, 1, 10, 100, 1000])
def test_converges_on_small_degenerate_data(alpha):
    for seed in range(30):
        Y = correlated(1 + 2 * seed, seed=seed)
        Z = fit(Y, range(1 + seed), alpha=alpha).mapping.toarray()[:, 1 + seed :]
        rest = Y[:, 1 + seed :]
        cost = abs(Z).sum(axis=0) + alpha * np.linalg.norm(rest - Y[:, : 1 + seed] @ Z, axis=0)
        assert (cost <= 1.001 * alpha * np.linalg.norm(rest, axis=0)).all()


def test_nothing_propagates_without_landmarks_or_alpha():
    assert fit(np.eye(3), []).mapping.shape == (0, 3)
    result = fit(np.ones((9, 3)), [0], alpha=0)
    assert result.mapping.nnz == 1
    assert result.outliers.tolist() == [False, True, True]


def test_a_row_with_thousands_of_labels():
    Y = np.zeros((40, 3000))
    Y[:, :36], Y[0] = correlated(40), 1
    one, four = (fit(Y, range(30), n_threads, alpha=3) for n_threads in (1, 4))
    assert one.mapping.nnz > 3000
    np.testing.assert_array_equal(one.mapping.toarray(), four.mapping.toarray())


def test_stopping_early_warns():
    with pytest.warns(RuntimeWarning, match="did not converge"):
        fit(correlated(), range(24), max_iterations=2)


@pytest.mark.parametrize("landmarks", [[0, 0], [3], [-1]])
def test_bad_landmarks(landmarks):
    with pytest.raises(DataError, match="distinct columns"):
        fit(np.eye(3), landmarks)


@pytest.mark.parametrize(
    "options", [{"alpha": -1}, {"alpha": "1"}, {"tolerance": 0}, {"max_iterations": 0}]
)
def test_bad_settings(options):
    with pytest.raises(SettingError, match=next(iter(options))):
        Admm(**options)
