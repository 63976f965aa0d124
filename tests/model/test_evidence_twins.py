"""The second stage's C++ against slow, obvious NumPy. Its logarithms are within 1%."""

import numpy as np
import pytest
from scipy.special import expit

from core_source import constants
from landmarkxc import _core
from landmarkxc._util.sparse import NOTHING, Csr, row_entries
from landmarkxc.features.intake import Rows
from landmarkxc.model import TopK, passages
from landmarkxc.model.network import UNITS, Network, network_size
from landmarkxc.model.sources import Context, Landmarks, Shortlist

FAINTEST, WILDEST = constants("evidence.hpp", "kFaintest kWildest")
N_ROWS, N_LABELS, LEADING = 150, 40, 6
COUNTS = np.random.default_rng(0).integers(0, 9, N_LABELS).astype(np.int32) ** 2


def lists(seed, most=10):
    """Rows of up to `most` labels, by falling score."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(0, most + 1, N_ROWS)
    labels = np.concatenate([rng.permutation(N_LABELS)[:n] for n in lengths]).astype(np.int32)
    scores = np.concatenate([np.sort(rng.normal(-2, 3, n))[::-1] for n in lengths])
    return Csr(scores.astype(np.float32), labels, np.r_[0, lengths.cumsum()], (N_ROWS, N_LABELS))


def each_row(matrix):
    return [row_entries(matrix, row) for row in range(matrix.shape[0])]


def described(source, candidates, lengths=None):
    planes = np.full((len(source.prior), len(candidates.data)), np.nan, np.float32)
    source.describe(Shortlist(Rows(candidates, lengths), candidates, LEADING), planes, 3)
    return planes.T


def test_context():
    candidates, lengths = lists(1), np.arange(N_ROWS, dtype=np.float32)
    candidates.data[0] = 1e9
    expected = []
    for (labels, raw), length in zip(each_row(candidates), lengths, strict=True):
        scores = raw.clip(-WILDEST, WILDEST)
        total = FAINTEST + expit(scores[:LEADING]).sum()
        for place, (count, score) in enumerate(zip(COUNTS[labels], scores, strict=True)):
            logs = np.log2([1 + min(place, LEADING), total, 1 + length, 1 + count])
            expected.append([score, scores[0] - score, *logs, count == 0])
    found = described(Context(COUNTS), candidates, lengths)
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_landmarks():
    rng, candidates = np.random.default_rng(2), lists(2)
    landmarks = rng.permutation(30)[:12].astype(np.int32)
    Z = (rng.random((12, 30)) * (rng.random((12, 30)) < 0.4)).astype(np.float32)
    Z[:, ::5] *= -1
    wide = np.pad(Z, [(0, 0), (0, N_LABELS - 30)])  # concepts have no column in Z
    expected = []
    for labels, scores in each_row(candidates):
        chances = np.zeros(N_LABELS)
        chances[labels[:LEADING]] = expit(scores[:LEADING])
        forward = chances[landmarks] @ wide
        reverse = (chances * COUNTS)[landmarks] @ wide / (1 + COUNTS)
        expected += zip(forward[labels], reverse[labels], strict=True)
    expected = np.sign(expected) * np.log2(1 + np.abs(expected) / FAINTEST)
    assert expected.min() < -1 < 1 < expected.max()
    found = described(Landmarks(landmarks, Csr.of_dense(Z), COUNTS), candidates)
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_votes():
    rng = np.random.default_rng(3)
    Y = rng.random((50, N_LABELS)) < 0.1
    nearest = np.array([rng.permutation(50)[:7] for _ in range(N_ROWS)], np.int32)
    cosines = np.sort(rng.uniform(-0.5, 1, nearest.shape).clip(0))[:, ::-1].astype(np.float32)
    voters = _core.rerank.Voters(Csr.of_dense(Y.astype(np.uint8)))
    fields, numbers, _ = voters.vote(nearest, cosines, 3)
    found, expected = Csr(*fields), []
    for (labels, _), rows, near in zip(each_row(found), nearest, cosines, strict=True):
        votes = near**3 @ Y[rows]
        assert sorted(labels) == np.flatnonzero(votes).tolist()
        for label in labels:
            share, voter = votes[label] / (near**3).sum(), near[Y[rows, label]].max()
            expected.append([np.log2(1 + votes[label] / FAINTEST), share**0.5, voter, near[0]])
    np.testing.assert_allclose(numbers.reshape(-1, 4), expected, atol=0.01)


def test_findings_go_to_their_candidates():
    rng, candidates, found = np.random.default_rng(4), lists(4), lists(5, most=20)
    numbers = rng.random((len(found.data), 3), np.float32)
    by_label, bias = rng.random((N_LABELS, 2), np.float32), rng.random(N_LABELS, np.float32)
    expected = np.zeros((len(candidates.data), 6))
    for at, (row, label) in enumerate(
        zip(candidates.row_numbers(), candidates.indices, strict=True)
    ):
        labels, strengths = row_entries(found, row)
        merits = strengths + bias[labels]
        for place in np.flatnonzero(labels == label):
            own = numbers[found.indptr[row] + place]
            expected[at] = [*own, *by_label[label], merits.max() - merits[place]]
    planes = np.full(expected.T.shape, np.nan, np.float32)
    _core.rerank.describe_findings(planes, candidates, found, numbers, by_label, bias, 3)
    assert 0 < expected.any(axis=1).mean() < 1
    np.testing.assert_allclose(planes.T, expected, atol=1e-5)


def test_the_strongest_keep_their_order():
    found = lists(6)
    found = found._replace(data=found.data.round())  # with ties
    bias = np.arange(N_LABELS, dtype=np.float32) % 3
    kept = Csr(*_core.rerank.strongest(found, bias, 4, 3))
    for (labels, strengths), (own, _) in zip(each_row(found), each_row(kept), strict=True):
        best = np.argsort(-(strengths + bias[labels]), kind="stable")[:4]
        assert own.tolist() == labels[np.sort(best)].tolist()


@pytest.mark.parametrize("threshold", [-np.inf, 0.2])
@pytest.mark.parametrize("boosted", [False, True])
def test_cut(threshold, boosted):
    candidates, allowed = lists(7), np.arange(N_LABELS) % 4 > 0
    boosts = np.linspace(0, 3, N_LABELS, dtype=np.float32) * boosted
    how = (4, (-1.0, 2.0), threshold, boosts if boosted else NOTHING, 0)
    top = TopK(*_core.rerank.cut(candidates, allowed, how, 3))
    for (labels, scores), ids, reported in zip(each_row(candidates), *top, strict=True):
        chances = expit(np.minimum(scores, 2 * scores + 1).astype(float))
        order = np.argsort(-np.log(chances) - boosts[labels])
        order = order[(allowed[labels] & (chances >= threshold))[order]][:4]
        assert ids.tolist() == [*labels[order], *[-1] * (4 - len(order))]
        np.testing.assert_allclose(reported, np.pad(chances[order], (0, 4 - len(order))), atol=1e-6)


def test_extend_fills_the_free_places_with_new_labels():
    how, others, rows = (5, None, -3.0, NOTHING, 0), lists(9), np.arange(0, N_ROWS, 2)
    top = TopK(*_core.rerank.cut(lists(8, most=6), np.ones(N_LABELS, bool), how, 1))
    expected = [[label for label in row if label >= 0] for row in top.indices.tolist()]
    for row in rows:
        labels, scores = row_entries(others, row)
        expected[row] = list(dict.fromkeys([*expected[row], *labels[scores >= -3]]))[:5]
    _core.rerank.extend(*top, rows, others.take(rows), how, 3)
    assert [row[row >= 0].tolist() for row in top.indices] == expected


def forward(weights, inputs):
    into, out, linear = Network(weights).layers()
    with_one = np.column_stack([inputs, np.ones(len(inputs))])
    units = np.maximum(with_one @ into, 0)
    return units @ out + with_one @ linear, with_one, units


@pytest.mark.parametrize("count", [0, 1, 31, 33, 5000])
def test_network(count):
    rng = np.random.default_rng(10)
    network = Network(rng.normal(size=network_size(9)).astype(np.float32))
    planes = rng.normal(size=(9, count)).astype(np.float32)
    expected = forward(network.weights, planes.T)[0]
    np.testing.assert_allclose(network.scores(planes, 3), expected, atol=1e-4)
    np.testing.assert_allclose(network.rescaled(2, 1).scores(planes), 2 * expected + 1, atol=2e-4)


@pytest.mark.parametrize("n_inputs", [4, 7])
def test_gradient_descent(n_inputs):
    momentum, memory, steadying = constants("network.cpp", "kMomentum kMemory kSteadying")
    rng, steps, rate = np.random.default_rng(11), 12, 0.05
    inputs, starts = rng.normal(size=(100, n_inputs)), rng.normal(size=100)
    targets, weights = inputs[:, 0] * inputs[:, 1] > 0, rng.uniform(0.5, 2, 100)
    samples = np.column_stack([inputs, np.ones(100), starts, targets, weights]).astype(np.float32)

    def fitted(n_steps):
        return _core.rerank.fit_network(samples, n_steps, 50, rate, 3.0, 1.0, 5)

    expected, means, squares = fitted(0).astype(float), 0, 0
    assert not forward(expected, inputs)[0].any()
    penalties = np.r_[np.full((n_inputs + 2) * UNITS, 1.0), np.full(n_inputs + 1, 3.0)] / 2
    for step in range(steps):
        batch = slice(step % 2 * 50, step % 2 * 50 + 50)
        outputs, x, units = forward(expected, inputs[batch])
        errors = weights[batch] * (expit(starts[batch] + outputs) - targets[batch])
        into = x.T @ (errors[:, None] * (units > 0) * Network(expected).layers()[1])
        slopes = np.r_[into.ravel(), errors @ units, errors @ x] + penalties * expected
        means = momentum * means + (1 - momentum) * slopes
        squares = memory * squares + (1 - memory) * (slopes**2 + steadying)
        size = rate * (1 - step / steps) * np.sqrt(1 - memory ** (step + 1))
        expected -= size * means / np.sqrt(squares)
    assert np.abs(expected - fitted(0)).max() > 0.05
    np.testing.assert_allclose(fitted(steps), expected, atol=1e-3)


def test_pooled_passages():
    rng, offsets = np.random.default_rng(12), np.array([0, 1, 9])
    labels = np.array([rng.permutation(6)[:3] for _ in range(9)], np.int32)
    labels[4, 1:] = -1
    top = TopK(labels, rng.random((9, 3), np.float32))
    chances = np.zeros((9, 7))
    np.put_along_axis(chances, labels, top.scores * passages._SUREST, axis=1)
    pooled = passages.pooled(top, offsets, 6)
    for (found, log_odds), own in zip(each_row(pooled), np.split(chances[:, :6], [1]), strict=True):
        weights = 1 / np.sqrt(1 + np.arange(len(own)))
        weights *= (1 + np.log2(len(own))) / weights.sum()
        expected = 1 - ((1 - own) ** weights[:, None]).prod(axis=0)
        assert found.tolist() == np.flatnonzero(expected).tolist()
        np.testing.assert_allclose(expit(log_odds), expected[found], atol=1e-5)
