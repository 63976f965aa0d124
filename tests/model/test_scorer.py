import gc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit

import landmarkxc as lx
from landmarkxc import _core
from landmarkxc.labels.table import LabelTable
from landmarkxc.metrics import inverse_propensity
from landmarkxc.model.link import Link


def random_case(seed, n_labels, weight_share, row_share, n_features=30, n_rows=17):
    rng = np.random.default_rng(seed)

    def matrix(shape, share):
        return (rng.normal(size=shape) * (rng.random(shape) < share)).astype(np.float32)

    W = matrix((n_features, n_labels), weight_share * rng.random((n_features, 1)) * 2)
    b = rng.normal(size=n_labels).astype(np.float32)
    counts = rng.integers(0, 9, n_labels)
    model = replace(
        lx.Model.from_linear(W, b, np.ones((1, len(b)))),
        link=Link(True, (-0.5, 2.0)),
        table=LabelTable.counted(counts, 100),
    )
    X = matrix((n_rows, n_features), row_share)
    return model, X, np.where(counts > 0, X.astype(float) @ W + b, -np.inf)


def bent(scores):
    return np.minimum(scores, 2 * scores + 0.5)


def assert_best(top, keys, reported, k):
    """Compare values, not ids: near-ties may fall either way in float32."""
    wanted = -np.sort(-np.pad(keys, ((0, 0), (0, k)), constant_values=-np.inf))[:, :k]
    filled = top.indices >= 0
    assert (filled == np.isfinite(wanted)).all()
    chosen = np.take_along_axis(keys, top.indices, 1)
    np.testing.assert_allclose(chosen[filled], wanted[filled], atol=1e-4)
    np.testing.assert_allclose(
        top.scores, np.take_along_axis(reported, top.indices, 1) * filled, atol=1e-5
    )
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in top.indices)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    seed=st.integers(0, 999),
    n_labels=st.sampled_from([1, 5, 32, 33, 300, 5000]),
    weight_share=st.sampled_from([0, 0.002, 0.1, 2]),
    row_share=st.sampled_from([0, 0.2, 1]),
    k=st.sampled_from([1, 5, 100]),
    threshold=st.sampled_from([None, 0.3, 0.9]),
    power=st.sampled_from([0, 0.7]),
)
def test_top_k_matches_numpy(seed, n_labels, weight_share, row_share, k, threshold, power):
    model, X, scores = random_case(seed, n_labels, weight_share, row_share)
    chances = expit(bent(scores))
    keys = -np.logaddexp(0, -bent(scores)) + power * np.log(
        inverse_propensity(model.label_counts, 100)
    )
    keys[chances < (threshold or 0)] = -np.inf
    top = model.predict_topk(X, k, threshold=threshold, tail_power=power)
    assert_best(top, keys, chances, k)


@pytest.mark.parametrize(("weight_share", "row_share"), [(2, 1), (2, 0.2), (0.02, 0.5)])
def test_every_instruction_set_matches_the_baseline(instruction_set, weight_share, row_share):
    model, X, scores = random_case(1, 700, weight_share, row_share)
    assert_best(model.predict_topk(X, 7), scores, expit(bent(scores)), 7)
    np.testing.assert_allclose(model.predict_proba(X), expit(bent(scores)), atol=1e-5)
    found = model.decision_function(X)
    _core.serve.use_instruction_set("baseline")
    np.testing.assert_allclose(found, model.decision_function(X), atol=1e-4)


def test_a_row_scores_the_same_alone_and_in_a_batch(instruction_set):
    model, X, _ = random_case(2, 200, 1, 0.9, n_rows=40)
    alone = np.vstack([model.decision_function(row[None]) for row in X])
    assert np.array_equal(alone, model.decision_function(X))


@pytest.mark.parametrize("density", [0.02, 0.2])
def test_product_matches_scipy(instruction_set, density):
    rng = np.random.default_rng(0)
    left = sparse.csr_array(rng.random((50, 40), np.float32) * (rng.random((50, 40)) < density))
    right = rng.normal(size=(40, 77)).astype(np.float32)
    np.testing.assert_allclose(_core.serve.product(left, right, 2), left @ right, atol=1e-5)


@pytest.mark.parametrize("collecting", [True, False])
def test_tagging_leaves_the_garbage_collector_as_it_was(collecting):
    model, X, _ = random_case(0, 5, 2, 1)
    (gc.enable if collecting else gc.disable)()
    try:
        assert all(model.tag(X))
        assert gc.isenabled() == collecting
    finally:
        gc.enable()


def test_ties_go_to_the_lower_column():
    model = lx.Model.from_linear(np.zeros((2, 100)), 0.0, np.ones((1, 100)))
    assert model.predict_topk([[1, 0]], 3).indices.tolist() == [[0, 1, 2]]


def test_a_threshold_without_k_returns_every_label_that_reaches_it():
    model, X, scores = random_case(3, 400, 0.3, 0.5)
    top = model.predict_topk(X, None, threshold=0.5)
    assert top.indices.shape[1] > 128
    assert [set(row) - {-1} for row in top.indices] == [set(np.flatnonzero(s > 0)) for s in scores]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"k": 0}, "k must be"),
        ({"k": 2.5}, "k must be"),
        ({"k": None}, "needs a threshold"),
        ({"k": 10**13}, "lower k"),
        ({"threshold": float("nan")}, "threshold must be"),
        ({"tail_power": -1}, "tail_power must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_arguments_are_named(keywords, cause):
    model, X, _ = random_case(0, 5, 1, 1)
    with pytest.raises(lx.SettingError, match=cause):
        model.predict_topk(X, **keywords)
