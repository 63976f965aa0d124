"""Each way in which the core finds a row's best labels, against all of the row's scores."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import landmarkxc as lx
from landmarkxc import _core
from landmarkxc._util.sparse import NOTHING, Csr
from landmarkxc.model.linear import LinearScorer, Weights, by_score

BEND = (-0.5, 2.0)


def scorer_of(n_features, n_labels, share, n_steps=2, seed=0):
    """Return 8-bit weights with a long tail, and intercepts that often tie."""
    rng = np.random.default_rng(seed)
    lengths = rng.binomial(n_labels, share, n_features)
    ids = np.concatenate([np.sort(rng.choice(n_labels, n, replace=False)) for n in lengths])
    codes = np.clip(np.rint(4 * rng.standard_t(2, len(ids))), -128, 127).astype(np.int8)
    values = Csr(codes, ids.astype(np.int32), np.r_[0, lengths.cumsum()], (n_features, n_labels))
    steps = rng.choice(np.linspace(0.02, 0.03, n_steps), n_labels).astype(np.float32)
    intercepts = (rng.integers(-12, -6, n_labels) / 8).astype(np.float32)
    return LinearScorer(Weights(values, intercepts, steps))


def rows_of(n_rows, n_features, share):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < share)
    X[1] = 0
    return Csr.of(sparse.csr_array(X.astype(np.float32)))


def best_of(scores, allowed, k):
    order = np.argsort(np.where(allowed, -scores, np.inf), axis=1, kind="stable")
    return order[:, : min(k, allowed.sum())]


CASES = {
    "postings in a palette": ((60, 9000, 0.02), 0.7),
    "postings with too many steps for one": ((60, 9000, 0.02, 50), 0.7),
    "few postings": ((60, 9000, 0.001), 0.1),
    "coded panels beside float ones": ((61, 3001, 0.9), 1),
    "coded panels alone": ((130, 33001, 0.5, 50), 0.9),
    "coded panels and sparse rows": ((130, 33001, 0.5), 0.1),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    shape, share = CASES[request.param]
    return scorer_of(*shape), rows_of(13, shape[0], share)


def test_scores_match_scipy(case, instruction_set):
    scorer, X = case
    expected = (X.to_scipy() @ scorer.direct.matrix().to_scipy()).toarray()
    np.testing.assert_allclose(scorer.scores(X, 2), expected + scorer.direct.intercepts, atol=1e-4)


@pytest.mark.parametrize(("k", "share"), [(1, 1), (32, 1), (300, 1), (5, 0.5), (32, 0.002)])
def test_the_best_are_those_of_all_scores_bit_for_bit(case, instruction_set, k, share):
    scorer, X = case
    scores = scorer.scores(X, 1)
    allowed = np.random.default_rng(2).random(scorer.n_labels) < share
    expected = best_of(scores, allowed, k)
    width = expected.shape[1]
    for n_threads in (1, 2):
        top = scorer.top(X, scorer.native().filter(allowed), by_score(k), n_threads)
        assert np.array_equal(top.indices[:, :width], expected)
        assert np.array_equal(top.scores[:, :width], np.take_along_axis(scores, expected, 1))
        assert (top.indices[:, width:] == -1).all()


@pytest.mark.parametrize("threshold", [-np.inf, 0.4])
def test_boosts_rank_as_they_do_among_all_scores(case, instruction_set, threshold):
    scorer, X = case
    boosts = np.random.default_rng(3).integers(0, 5, scorer.n_labels).astype(np.float32)
    how, every = (7, BEND, threshold, boosts, 0), np.ones(scorer.n_labels, bool)
    expected = _core.rerank.cut(Csr.of_dense(scorer.scores(X, 1)), every, how, 1)
    assert np.array_equal(scorer.top(X, scorer.native().filter(every), how, 2), expected)


def assert_proposals_are_scored(scorer, X):
    allowed = np.arange(scorer.n_labels) % 5 > 0
    labels = np.tile(np.arange(100, 140, dtype=np.int32), X.shape[0])
    offsets = 40 * np.arange(X.shape[0] + 1)
    proposed = Csr(labels, labels, offsets, (X.shape[0], scorer.n_labels))
    found = scorer.shortlist(X, scorer.native().filter(allowed), 8, [proposed], -8, 2)
    scores = np.where(allowed, scorer.scores(X, 1), np.float32(-8))
    assert (found.lengths() >= 40).all()
    assert np.array_equal(found.data, scores[found.row_numbers(), found.indices])


def test_proposals_get_their_own_scores(case):
    assert_proposals_are_scored(*case)


@pytest.fixture(scope="module")
def many():
    """A model and rows large enough for a budget."""
    scorer = scorer_of(50, 2**18 + 5, 0.003)
    return scorer, rows_of(9, 50, 0.8), scorer.native(2).filter(np.ones(scorer.n_labels, bool))


def test_a_budget_finds_the_best_labels_with_their_exact_scores(many):
    scorer, X, every = many
    scores, top = scorer.scores(X, 1), scorer.top(X, every, by_score(32), 2)
    assert np.array_equal(top.scores, np.take_along_axis(scores, top.indices, 1))
    expected = best_of(scores, np.ones(scorer.n_labels, bool), 5)
    assert (top.indices[:, :5] == expected).mean() > 0.95
    assert_proposals_are_scored(scorer, X)


def test_a_budget_gives_the_same_tags_for_any_k_and_threshold(many):
    scorer, X, every = many
    longest = scorer.top(X, every, by_score(400), 1)
    assert (longest.indices >= 0).all()
    assert (np.diff(longest.scores) <= 0).all()
    for k in (1, 32, 33, 100):
        assert np.array_equal(scorer.top(X, every, by_score(k), 2).indices, longest.indices[:, :k])
    for threshold in longest.scores[0, [9, 60]]:
        top = scorer.top(X, every, (400, None, threshold, NOTHING, 0), 1)
        assert np.array_equal(
            top.indices, np.where(longest.scores >= threshold, longest.indices, -1)
        )


def test_a_model_of_format_1_is_searched_in_full():
    scorer, X = scorer_of(3000, 2**18 + 5, 0.002), rows_of(9, 3000, 0.9)
    even = scorer.direct.values._replace(data=np.ones_like(scorer.direct.values.data))
    scorer = LinearScorer(replace(scorer.direct, values=even))  # which a budget cannot sort
    every = scorer.native(2).filter(np.ones(scorer.n_labels, bool))
    expected = best_of(scorer.scores(X, 1), np.ones(scorer.n_labels, bool), 32)
    assert not np.array_equal(scorer.top(X, every, by_score(32), 2).indices, expected)
    old = lx.load(Path(__file__).parent / "samples" / "format-1-text.lxc")
    old = lx.Model.from_bytes(old.with_ranker(old.ranker.rescaled(2, 0)).to_bytes())
    whole = replace(scorer, exhaustive=old.scorer.exhaustive)
    top = whole.top(X, whole.native().filter(np.ones(scorer.n_labels, bool)), by_score(32), 2)
    assert np.array_equal(top.indices, expected)
