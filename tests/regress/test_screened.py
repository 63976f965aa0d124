import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.preprocessing import normalize

import landmarkxc as lx
from generated import long_tail
from landmarkxc import _core
from landmarkxc.regress.screened import Screened


def twin(X, y, settings, allowed=True, gain=1, kept=None):
    """One label, slowly: screen, stretch, then minimise over every row with a general solver."""
    n = y.sum()
    discount = (1 + X.sum(axis=0)) ** -0.25
    excess = X[y].sum(axis=0) - n * X.mean(axis=0)
    support = np.flatnonzero((excess > 0) & X[y].any(axis=0) & allowed)
    stretch = np.sqrt(discount[support] * excess[support] ** 0.25)
    stretch *= gain * np.linalg.norm(excess[support]) / np.linalg.norm(excess[support] * stretch)
    A, signs = X[:, support] * stretch, np.where(y, 1, -1)
    costs = settings.cost * np.where(y, 1 + 2 / np.sqrt(n), 1)

    def objective(w):
        slack = np.maximum(0, 1 - signs * (A @ w - 1.25))
        value = w @ w / 2 + settings.l1 * w.sum() + costs @ slack**2
        return value, w + settings.l1 - 2 * A.T @ (costs * slack * signs)

    bounds = [(0, None if kept is None or kept[feature] else 0) for feature in support]
    best = optimize.minimize(objective, np.zeros(len(support)), jac=True, bounds=bounds, tol=1e-12)
    weights = np.zeros(X.shape[1])
    weights[support] = best.x * stretch / 2
    return weights


@pytest.fixture(scope="module")
def data():
    X, Y = long_tail(400, 500, 30)
    return sparse.csr_array(normalize(X)), Y


def rare(Y):
    """The labels with too few rows to be given features that count against them."""
    return np.flatnonzero(Y.sum(axis=0) < 12)


def test_an_unhurried_fit_reaches_the_optimum_and_the_default_comes_close(data):
    X, Y = data
    exact = Screened(support=1000, negatives=1000, depth=1000, epochs=200, cutoff=0)
    unhurried = exact.fit(X, Y, lx.Context()).weights.toarray()
    hurried = Screened(support=1000, cutoff=0).fit(X, Y, lx.Context()).weights.toarray()
    for label in rare(Y)[[0, 3, -1]]:
        wanted = twin(X.toarray().astype(float), Y.toarray()[:, label] > 0, exact)
        assert wanted.max() > 0.1
        assert np.linalg.norm(unhurried[:, label] - wanted) < 0.03 * np.linalg.norm(wanted)
        assert np.linalg.norm(hurried[:, label] - wanted) < 0.15 * np.linalg.norm(wanted)


def test_the_weights_that_outlast_the_cutoff_are_the_optimum_without_the_rest(data):
    X, Y = data
    exact = {"support": 1000, "negatives": 1000, "depth": 1000, "epochs": 200}
    every, kept = (
        Screened(**exact, cutoff=cutoff).fit(X, Y, lx.Context()).weights.toarray()
        for cutoff in (0, 0.1)
    )
    for label in rare(Y)[[0, 3, -1]]:
        stay, went = kept[:, label] != 0, (every[:, label] != 0) & (kept[:, label] == 0)
        assert 0 < every[went, label].mean() < every[stay, label].mean() / 2
        y = Y.toarray()[:, label] > 0
        wanted = twin(X.toarray().astype(float), y, Screened(**exact), kept=stay)
        assert np.linalg.norm(kept[:, label] - wanted) < 0.03 * np.linalg.norm(wanted)


def test_a_label_fitted_on_every_row_reaches_the_optimum_on_its_features(data):
    X, Y = data
    exact = Screened(support=1000, epochs=200)
    weights = exact.fit(X, Y, lx.Context()).weights.toarray()
    counts = Y.sum(axis=0)
    frequent = np.flatnonzero((counts >= 12) & (16 * counts < X.shape[0]))
    plain = [label for label in frequent if weights[:, label].min() == 0]
    assert plain
    for label in plain:
        wanted = twin(X.toarray().astype(float), Y.toarray()[:, label] > 0, exact)
        assert np.linalg.norm(weights[:, label] - wanted) < 0.03 * np.linalg.norm(wanted)


def test_a_label_depends_on_neither_the_other_labels_nor_the_processor(data):
    X, Y = data
    together = Screened().fit(X, Y, lx.Context(n_threads=2))
    try:
        for name in _core.serve.instruction_sets():
            _core.serve.use_instruction_set(name)
            for label in range(0, Y.shape[1], 3):
                alone = Screened().fit(X, Y[:, [label]], lx.Context())
                assert (alone.weights != together.weights[:, [label]]).nnz == 0
                assert alone.intercepts[0] == together.intercepts[label]
    finally:
        _core.serve.use_instruction_set(_core.serve.instruction_sets()[-1])


def test_the_support_follows_the_root_of_the_count(data):
    X, Y = data[0], data[1][:, rare(data[1])]
    kept = (Screened(support=3, l1=0).fit(X, Y, lx.Context()).weights != 0).sum(axis=0)
    allowed = 3 * (0.5 + np.sqrt(Y.sum(axis=0)))
    assert (kept <= allowed * 17 / 16).all()
    assert kept.sum() > 0.8 * allowed.sum()


def test_flipping_the_sign_of_features_flips_their_weights(data):
    X, Y = data
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), X.shape[1])
    plain = Screened().fit(X, Y, lx.Context()).weights.toarray()
    flipped = Screened().fit(sparse.csr_array(X * signs), Y, lx.Context()).weights.toarray()
    np.testing.assert_allclose(flipped, plain * signs[:, None], atol=1e-5)


def test_a_label_that_is_nearly_always_on_gets_a_fitted_intercept(data):
    X, _ = data
    Y = sparse.csr_array((np.arange(X.shape[0]) % 20 > 0)[:, None].astype(np.float32))
    assert Screened().fit(X, Y, lx.Context()).intercepts[0] > 0.6


@pytest.mark.parametrize("share", [0.04, 0.4])
def test_an_exception_counts_against_a_label(share):
    """Feature 0 gives the label, unless feature 1, which no other row has, is there too."""
    rng = np.random.default_rng(0)
    rule = rng.random(3000) < share
    exception = rule & (rng.random(3000) < 0.4)
    noise = rng.random((3000, 500)) < 0.02
    X = sparse.csr_array(normalize(np.column_stack([rule, exception, noise])), dtype=np.float32)
    y = rule & ~exception
    fitted = Screened().fit(X[:2000], sparse.csr_array(y[:2000, None], dtype="f"), lx.Context())
    weights = fitted.weights.toarray()[:, 0]
    assert (weights.argmax(), weights.argmin()) == (0, 1)
    scores, truth = X[2000:] @ weights, y[2000:]
    assert scores[truth].min() > scores[exception[2000:]].max()


def test_long_rows_get_a_wider_support_and_fit_the_same_by_row_or_by_column():
    rng = np.random.default_rng(0)
    X = sparse.random_array((200, 30_000), density=0.04, format="csr", dtype="f", rng=rng)
    X = sparse.csr_array(normalize(X))
    y = np.arange(200) < 5
    Y = sparse.csr_array(y[:, None], dtype="f")
    kept = Screened(l1=0, cutoff=0).fit(X, Y, lx.Context()).weights.nnz
    assert kept == pytest.approx(2 * Screened().support * (0.5 + 5**0.5), rel=0.1)

    # Short columns are read in place of the rows, until the support is so wide as to cost more.
    breadth = np.average(lengths := np.diff(X.indptr)[y], weights=lengths) / 600
    for support in (20, 5000):
        exact = Screened(support=support, l1=0.01, cutoff=0, negatives=1000, depth=1000, epochs=200)
        found = exact.fit(X, Y, lx.Context()).weights.toarray()[:, 0]
        wanted = twin(X.toarray().astype(float), y, exact, found != 0, breadth**0.3)
        assert np.linalg.norm(found - wanted) < 0.03 * np.linalg.norm(wanted)


@pytest.mark.parametrize("options", [{"cost": 0}, {"epochs": 1.5}, {"support": "wide"}])
def test_a_bad_setting_is_named(options):
    with pytest.raises(lx.SettingError, match=next(iter(options))):
        Screened(**options)


def test_rows_of_no_weight_teach_nothing(data):
    X, Y = data
    kept = np.arange(X.shape[0]) % 20 > 0
    Y = sparse.csr_array(Y.multiply(kept[:, None]))
    Y.eliminate_zeros()
    changed = X.copy()
    changed.data[~kept.repeat(np.diff(X.indptr))] *= 5
    context = lx.Context(sample_weight=kept.astype(np.float32))
    first, second = (Screened().fit(rows, Y, context).weights.toarray() for rows in (X, changed))
    assert first.any()
    assert np.array_equal(first, second)
    assert not np.array_equal(first, Screened().fit(changed, Y, lx.Context()).weights.toarray())
