import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import landmarkxc as lx
from generated import embeddings, long_tail, precision
from landmarkxc import _core
from landmarkxc._util.sampling import content_groups, folds, split
from landmarkxc._util.sparse import Csr
from landmarkxc.features.matrix import fit_scaling
from landmarkxc.regress.ridge import Ridge
from landmarkxc.regress.screened import Screened
from landmarkxc.training import corpus
from landmarkxc.training.flow import Settings, train
from landmarkxc.training.presets import PRESETS
from landmarkxc.training.stages import _NEARLY_WHOLE


def fit(X, Y, **settings):
    return train(X, Y, Settings(**settings)).model


def scrambled(X):
    """The same matrix with each value split in two, and ids in falling order."""
    X = sparse.csr_array(X[:, ::-1])
    X.sort_indices()
    ids = (X.shape[1] - 1 - X.indices).repeat(2)
    return sparse.csr_array((X.data.repeat(2) / 2, ids, 2 * X.indptr), shape=X.shape)


def wide_offsets(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


@pytest.mark.parametrize(
    "form",
    [
        sparse.csc_matrix,
        sparse.coo_array,
        sparse.lil_array,
        sparse.dok_array,
        sparse.bsr_array,
        scrambled,
        wide_offsets,
        lambda X: X.astype(np.uint8),
        lambda X: X.toarray().astype(np.float16),
        lambda X: np.asfortranarray(X.toarray(), np.int64),
        lambda X: X.toarray().tolist(),
    ],
)
def test_every_form_of_x_gives_the_same_model(form):
    X, Y = long_tail(120, 300, 10)
    assert fit(form(X), Y).to_bytes() == fit(X, Y).to_bytes()


def test_every_form_of_y_gives_the_same_model():
    X, Y = long_tail(120, 300, 10)
    lists = [np.flatnonzero(row).tolist() for row in Y.toarray()]
    forms = [Y, Y.tocoo(), Y.toarray() > 0, Y.toarray().astype(int).tolist(), lists]
    assert len({fit(X, form).to_bytes() for form in forms}) == 1


@pytest.mark.parametrize("data", [long_tail, embeddings])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_values_that_are_not_finite_are_located(data, value, cause):
    X, Y = data(100)
    bad = X.toarray() if sparse.issparse(X) else X.copy()
    bad[7, 3] = value
    for call in (lambda rows: fit(rows, Y), fit(X, Y).predict_topk):
        for form in (np.asarray, sparse.csr_array):
            with pytest.raises(lx.DataError, match=f"{cause} at row 7, column 3"):
                call(form(bad))


@pytest.mark.parametrize("matrix", ["X", "Y"])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("field", "at", "value"),
    [("indices", 0, 10**6), ("indices", 5, -1), ("indptr", 2, 10**6), ("indptr", -1, 10**6)],
)
def test_malformed_arrays_are_refused(matrix, form, field, at, value):
    data = dict(zip("XY", map(form, long_tail(50, 100, 8)), strict=True))
    getattr(data[matrix], field)[at] = value
    with pytest.raises(lx.DataError, match="malformed"):
        fit(**data)


@pytest.mark.parametrize(
    ("X", "Y", "cause"),
    [
        (np.ones((3, 2)), np.ones((4, 2)), "3 rows, and labels for 4"),
        (np.ones((0, 2)), np.ones((0, 2)), "no rows"),
        (np.ones((3, 2)), np.zeros((3, 2)), "has a label"),
        (np.ones(3), np.ones((3, 2)), "rows x features"),
        (np.ones((2, 2)), np.full((2, 2), 0.5), "only 0 and 1"),
        (np.ones((2, 2)), ["a", "b"], "one label as"),
        (np.ones((2, 2)), [["a"], [1]], "all strings or all integers"),
        (np.ones((2, 2), complex), np.eye(2), "real numbers"),
    ],
)
def test_unusable_data_is_named(X, Y, cause):
    with pytest.raises(lx.DataError, match=cause):
        fit(X, Y)


def degenerate_cases():
    for name, (X, Y) in {"sparse": long_tail(150, 300, 8), "dense": embeddings(150)}.items():
        X, Y = sparse.csr_array(X, dtype=float), sparse.csr_array(Y).toarray()
        half = (np.arange(150) % 2)[:, None]
        cases = {
            "one row": (X[:1], Y[:1]),
            "one label": (X, Y[:, :1]),
            "one feature": (X[:, :1], Y),
            "never and always": (X, np.hstack([Y, 0 * half, 1 + 0 * half])),
            "duplicates": (X, np.hstack([Y, Y])),
            "empty rows": (sparse.csr_array(X * half), Y * np.roll(half, 1)),
            "no values": (X * 0, Y),
        }
        yield from (pytest.param(*case, id=f"{name}, {key}") for key, case in cases.items())


@pytest.mark.parametrize(
    "settings",
    [{}, {"outlier_regressor": None}, PRESETS["paper"], {"outlier_regressor": "discriminant"}],
)
@pytest.mark.parametrize(("X", "Y"), list(degenerate_cases()))
def test_degenerate_data_trains_saves_and_ranks_every_seen_label(X, Y, settings, tmp_path):
    fit(X, Y, **settings).save(tmp_path / "model.lxc")
    top = lx.load(tmp_path / "model.lxc").predict_topk(X, 100)
    assert np.isfinite(top.scores).all()
    assert all(set(row) - {-1} == set(np.flatnonzero(Y.any(axis=0))) for row in top.indices)


@pytest.mark.parametrize("data", [long_tail, embeddings])
@pytest.mark.parametrize("factor", [1e-250, 1e-30, 1e30, 1e300])
def test_the_unit_of_the_features_does_not_matter(data, factor):
    X, Y = data(200)
    X = X.astype(float)
    found = fit(X * factor, Y, max_loss=None).predict_proba(X * factor)
    np.testing.assert_allclose(found, fit(X, Y, max_loss=None).predict_proba(X), atol=0.01)


def test_uneven_rows_are_softened_and_even_ones_are_not(tmp_path):
    X, Y = long_tail()
    assert fit(X.sign(), Y).intake.power == 1
    X.data *= np.random.default_rng(0).lognormal(0, 1.5, X.nnz).clip(max=20)
    fit(X, Y).save(tmp_path / "model.lxc")
    roots = np.sqrt(X.toarray())
    found = lx.load(tmp_path / "model.lxc").features(X).to_scipy().toarray()
    np.testing.assert_allclose(found, roots / np.linalg.norm(roots, axis=1)[:, None], atol=1e-6)


@pytest.mark.parametrize(
    ("width", "shift", "unit"), [(80, 0, True), (20, 0, False), (80, 9, False)]
)
def test_only_wide_signed_rows_get_unit_length(width, shift, unit):
    X, Y = embeddings(n_features=width)
    rows = fit(X + shift, Y).features(X + shift).to_scipy().toarray()
    assert np.allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5) == unit


def test_one_huge_column_does_not_drown_sparse_features():
    X, Y = long_tail()
    prices = np.random.default_rng(0).uniform(1e4, 1e6, (X.shape[0], 1))
    X = sparse.hstack([X, prices], format="csr")
    assert precision(fit(X[:400], Y[:400]), X[400:], Y[400:]) > 0.7


@pytest.mark.parametrize("alpha", [0.3, 1.0])
@pytest.mark.parametrize("outliers", [True, False])
def test_scores_follow_the_formula(alpha, outliers):
    X, Y = embeddings(300, 10, 14)
    settings = Settings(
        n_landmarks=5,
        propagator_options={"alpha": alpha},
        regressor=Ridge(0.5),
        outlier_regressor=Ridge(40.0) if outliers else None,
        calibrate=False,
        max_loss=None,
    )
    Y = np.hstack([Y, Y[:, :7] | Y[:, 7:], Y])
    model, found = train(X, Y, settings)
    rows, labels = model.features(X).to_scipy(), sparse.csr_array(Y, dtype=np.float32)

    def ridge(penalty, targets):
        fitted = Ridge(penalty).fit(rows, labels, lx.Context())
        return (rows @ fitted.weights + fitted.intercepts)[:, targets]

    Z = model.propagation.to_scipy().toarray()
    wanted = ridge(0.5, model.landmarks) @ Z
    wanted[:, found] += (ridge(40.0, slice(None)) - ridge(40.0, model.landmarks) @ Z)[:, found]
    assert len(found) < Y.shape[1]
    assert bool(len(found)) == outliers
    np.testing.assert_allclose(model.decision_function(X), wanted, atol=2e-3)


def test_require_gain_keeps_the_landmark_regressor_only_where_it_pays():
    X, _ = embeddings(1500, 4)
    curved = (X * np.roll(X, 1, axis=1) > 0.3).astype(np.int8)
    assert fit(X, curved, regressor="rbf", require_gain=True).scorer.routes
    separable = X * (np.abs(X) == np.abs(X).max(axis=1, keepdims=True)) != 0
    assert fit(separable, separable, regressor="rbf").scorer.routes
    assert not fit(separable, separable, regressor="rbf", require_gain=True).scorer.routes


def test_landmarks_may_be_given_or_absent():
    X, Y = long_tail()
    assert fit(X, Y, landmarks=[4, "2"]).landmarks.tolist() == [4, 2]
    plain = fit(X, Y, n_landmarks=0)
    assert plain.propagation is None
    assert precision(plain, X, Y) > 0.9
    for settings in ({"landmarks": [99]}, {"n_landmarks": 0, "outlier_regressor": None}):
        with pytest.raises(lx.SettingError, match="landmark"):
            fit(X, Y, **settings)


def test_probabilities_are_calibrated_on_a_sorted_file():
    X, Y = long_tail(4000)
    order = np.argsort(Y.indices[Y.indptr[:-1]], kind="stable")
    model = fit(X[order], Y[order])
    X, Y = long_tail(4000, draw=1)
    top = model.predict_topk(X)
    hits = np.take_along_axis(Y.toarray(), top.indices, 1)
    bins = (top.scores * 10).astype(int).ravel()
    assert np.abs(np.bincount(bins, (top.scores - hits).ravel())).sum() / hits.size < 0.04
    tags = model.predict_topk(X, None, threshold=model.threshold_for(0.8)).indices
    right = np.take_along_axis(Y.toarray(), tags, 1)[tags >= 0]
    assert right.mean() == pytest.approx(0.8, abs=0.04)


# A second stage's threshold comes from rescorers that had not seen those rows.
@pytest.mark.parametrize(("rerank", "slack"), [(False, 0), (True, 0.005)])
def test_the_stored_threshold_has_the_best_f1_on_the_validation_rows(rerank, slack):
    validation = long_tail(500, draw=1)
    model = train(*long_tail(), Settings(rerank=rerank), validation=validation).model
    assert (model.n_rows, model.info["held_out_rows"]) == (600, 500)
    chances, truth = model.predict_proba(validation[0]), validation[1].toarray()

    def f1(threshold):
        return 2 * truth[chances >= threshold].sum() / ((chances >= threshold).sum() + truth.sum())

    assert f1(model.info["threshold"]) + slack >= max(map(f1, np.linspace(0.05, 0.95, 50)))


def test_the_final_model_has_seen_the_held_out_rows():
    X, Y = long_tail()
    row = split(X.shape[0], 0)[1][0]
    only_there = sparse.csr_array(np.eye(X.shape[0])[:, [row]])
    model = fit(X, sparse.hstack([Y, only_there]))
    assert Y.shape[1] in model.predict_topk(X[[row]]).indices


def test_a_large_fit_redoes_only_the_labels_that_missed_a_share_of_their_positives():
    X, Y = long_tail(52_000, n_labels=3000)
    (held,) = folds(content_groups(fit_scaling(Csr.of(X), 1)[1], by_values=True), 200, 0)
    kept = np.delete(np.arange(X.shape[0]), held)
    touched = Y[kept].sum(axis=0) < _NEARLY_WHOLE * Y.sum(axis=0)
    assert 0.3 < touched.mean() < 0.9

    def signs(X, Y, **settings):
        model = fit(X, Y, n_landmarks=0, max_loss=None, **settings)
        return model.direct.matrix().to_scipy().sign()

    found, whole = signs(X, Y), signs(X, Y, calibrate=False)
    weights = np.isin(np.arange(X.shape[0]), kept).astype(np.float32)
    seen = sparse.csr_array(sparse.diags_array(weights) @ Y)
    scaled = fit_scaling(Csr.of(X), 1)[1].to_scipy()
    trial = Screened().fit(scaled, seen, lx.Context(sample_weight=weights)).weights.sign()
    assert (found != whole)[:, touched].nnz == (found != trial)[:, ~touched].nnz == 0
    assert (whole != trial)[:, ~touched].nnz > 0


def test_a_fit_on_few_rows_drops_only_slight_weights():
    X, Y = long_tail(1000)
    whole, pruned = (fit(X, Y, max_loss=bound) for bound in (None, 0.001))
    largest = abs(whole.direct.matrix().to_scipy()).max(axis=0).toarray()
    assert 0 < pruned.info["pruning"]["threshold"] < np.median(largest) / 7
    assert pruned.info["pruning"]["trimmed"] == 0
    assert fit(X[:99], Y[:99]).info["pruning"]["threshold"] == 0  # all held out, and still too few


def test_rows_of_no_weight_are_ignored_and_heavy_rows_prevail():
    X, Y = long_tail(300)
    weights = (np.arange(300) < 200).astype(float)
    ignoring = train(X, Y, Settings(), sample_weight=weights).model
    assert np.array_equal(ignoring.predict_proba(X), fit(X[:200], Y[:200]).predict_proba(X))
    same = sparse.csr_array(np.eye(1, 50).repeat(4, axis=0))
    for heavy in (0, 1):
        weights = 1 + 9 * (np.arange(4) % 2 == heavy)
        model = train(same, [[0], [1]] * 2, Settings(), sample_weight=weights).model
        assert model.predict_topk(same[:1], 1).indices.item() == heavy


def test_the_logistic_solver_matches_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    y = X @ [2, -1, 0, 0.5] + rng.logistic(size=3000) > 0
    wanted = LogisticRegression(fit_intercept=False, tol=1e-10).fit(X, y).coef_[0]
    found = _core.train.logistic(X, y, np.zeros(4), np.ones(4), 2)
    np.testing.assert_allclose(found, wanted, atol=5e-3)


@pytest.mark.parametrize(("name", "least"), [("bibtex", 0.645), ("delicious", 0.665)])
def test_default_accuracy_on_public_data(data_dir, name, least):
    training, test = (lx.read(data_dir / name / f"{part}.txt.gz") for part in ("train", "test"))
    assert precision(fit(training.X, training.Y), test.X, test.Y) >= least


def test_large_rows_of_unit_length_are_shared_with_the_caller_and_cannot_be_changed(monkeypatch):
    monkeypatch.setattr(corpus, "_WORTH_SHARING", 1)
    X, Y = long_tail(200)
    unit = corpus.of_matrix(X, Y, None, 1).X.copy()
    shared, copied = (corpus.of_matrix(rows, Y, None, 1).X.data for rows in (unit, unit * 2))
    assert np.shares_memory(shared, unit.data)
    assert (shared.flags.writeable, unit.data.flags.writeable) == (False, True)
    np.testing.assert_allclose(copied, unit.data, rtol=1e-5)
    for regressor in ("screened", "ridge"):
        model = fit(unit, Y, regressor=regressor, outlier_regressor=regressor)
        assert precision(model, unit, Y) > 0.5
