import numpy as np
import pytest
from sklearn.linear_model import Ridge

import landmarkxc as lx
from generated import long_tail, precision
from landmarkxc.tools.compression import size_curve
from landmarkxc.training import pop


@pytest.fixture(scope="module")
def outside():
    X, Y = long_tail(3000)
    ridge = Ridge(10).fit(X.toarray(), Y.toarray())
    return lx.Model.from_linear(ridge.coef_.T, ridge.intercept_, Y)


@pytest.fixture(scope="module")
def validation():
    return long_tail(2000, draw=1)


def means(model, X, Y):
    top = model.predict_topk(X).indices
    found = lx.evaluate(Y, top, label_counts=model.label_counts, n_rows=model.n_rows)
    return np.array([np.mean([found[f"{name}@{k}"] for k in (1, 3, 5)]) for name in ("P", "PSP")])


def test_from_linear_scores_as_the_linear_model_does():
    rng = np.random.default_rng(0)
    W, b, X = rng.normal(size=(6, 3)), rng.normal(size=3), 9 * rng.normal(size=(5, 6))
    model = lx.Model.from_linear(W, b, [["x", "y"], ["z"]])
    np.testing.assert_allclose(model.decision_function(X), X @ W + b, atol=1e-4)
    assert model.labels == ("x", "y", "z")
    with pytest.raises(lx.DataError, match="features x labels"):
        lx.Model.from_linear(W.T, b, np.eye(3))


def test_both_steps_match_the_plain_twin(outside):
    W = outside.direct.matrix().to_scipy().toarray()
    pruned = (
        pop.Pruner(outside.ranker, 2).apply(pop.Pruning(threshold=0.01, trimmed=0.5)).scorer.direct
    )
    keep = np.abs(W) >= 0.01
    rarest = np.argsort(outside.label_counts, kind="stable")[:30]
    keep[:, rarest] &= np.abs(W[:, rarest]) >= np.sort(np.abs(W[:, rarest]), axis=0)[-5]
    found = pruned.matrix().to_scipy().toarray()
    assert pruned.values.data.dtype == np.int8
    assert np.array_equal(found != 0, keep)
    assert (np.abs(found - W * keep) <= pruned.steps / 1.99).all()


def test_no_label_loses_its_last_weight(outside):
    pruned = pop.Pruner(outside.ranker, 1).apply(pop.Pruning(threshold=1e6, trimmed=1))
    assert sorted(pruned.scorer.direct.values.indices) == list(range(outside.n_labels))


@pytest.mark.parametrize("max_loss", [0.005, 0.05])
def test_the_loss_bound_holds_and_carries_over(outside, validation, max_loss):
    small = lx.compress(outside, *validation, max_loss=max_loss)
    record = small.info["pruning"]
    assert record["bytes_before"] == len(outside.to_bytes())
    assert record["bytes_after"] == pytest.approx(len(small.to_bytes()), abs=16)
    assert record["bytes_after"] < record["bytes_before"] / 10
    assert record["metrics_after"]["P@1"] == pytest.approx(precision(small, *validation))
    for rows, bound in ((validation, max_loss), (long_tail(4000, draw=2), 1.6 * max_loss)):
        assert (means(outside, *rows) - means(small, *rows) <= bound).all()


def test_a_budget_is_met_and_used(outside, validation):
    for budget in (6000, 20_000):
        size = len(lx.compress(outside, *validation, max_bytes=budget).to_bytes())
        assert 0.85 * budget < size <= budget
    with pytest.raises(lx.SettingError, match="cannot be met"):
        lx.compress(outside, *validation, max_bytes=500)


def test_few_rows_quantise_but_do_not_prune(outside, validation):
    record = lx.compress(outside, *(m[:100] for m in validation), max_loss=0.01).info["pruning"]
    assert (record["threshold"], record["trimmed"], record["too_few_rows"]) == (0, 0, True)


def test_the_size_curve_falls(outside, validation):
    sizes, found = zip(*size_curve(outside, *validation), strict=True)
    assert list(sizes) == sorted(sizes, reverse=True)
    assert found[-1]["P@1"] < found[0]["P@1"]


@pytest.mark.parametrize(
    "limits", [{}, {"max_loss": 0.1, "max_bytes": 9}, {"max_loss": 5}, {"max_bytes": -1}]
)
def test_one_sound_limit_is_needed(outside, validation, limits):
    with pytest.raises(lx.SettingError, match="max_"):
        lx.compress(outside, *validation, **limits)
