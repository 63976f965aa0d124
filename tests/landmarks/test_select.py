import numpy as np
import pytest
from scipy.sparse import csr_array

from landmarkxc import SettingError
from landmarkxc.landmarks.select import select_landmarks


def plain_greedy(Y, k, scores, diversity, score_weight, graph_weight, root):
    """Evaluates the whole objective for every candidate."""
    centred = Y - Y.mean(axis=0)
    covariance = centred.T @ centred
    deviation = np.sqrt(covariance.diagonal() + 1000)
    w = covariance.clip(min=0) / np.outer(deviation, deviation)
    w /= w.sum(axis=1).max()
    np.fill_diagonal(w, 0)

    shares = (scores / scores.max()) ** (0.5 if root else 1)

    def objective(chosen):
        inside = np.isin(np.arange(len(w)), chosen)
        graph = w[~inside][:, inside].sum() - diversity * w[inside][:, inside].sum()
        return graph_weight * graph + score_weight * shares[inside].sum()

    chosen = []
    for _ in range(k):
        rest = [label for label in range(len(w)) if label not in chosen]
        chosen.append(max(rest, key=lambda label: objective([*chosen, label])))
    return chosen


@pytest.mark.parametrize("root", [True, False])
@pytest.mark.parametrize("weights", [(1, 1, 1), (0, 0.1, 1), (5, 0.01, 2), (1, 1, 0), (1, 0, 1)])
def test_matches_plain_greedy(weights, root):
    random = np.random.default_rng(1)
    Y = (random.normal(size=(400, 4)) @ random.normal(size=(4, 30)) > 2).astype(float)
    Y[0] = 1  # no label is constant
    scores = random.random(30)
    options = dict(
        zip(("diversity", "score_weight", "graph_weight"), weights, strict=True), root=root
    )
    found = select_landmarks(csr_array(Y), 25, scores, n_threads=2, **options)
    assert found.dtype == np.int32
    assert found.tolist() == plain_greedy(Y, 25, scores, **options)


def test_a_duplicate_waits_and_constant_labels_come_last():
    a, b = np.random.default_rng(0).random((2, 200)) < 0.3
    Y = csr_array(np.column_stack([np.zeros(200), np.ones(200), a, a, b, b]))
    order = select_landmarks(Y, 99).tolist()
    assert sorted(order[:2]) == [2, 4]
    assert order[4:] == [0, 1]


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (5, 1)])
def test_degenerate_labels(shape):
    Y = csr_array(np.ones(shape))
    assert select_landmarks(Y, 3, np.zeros(shape[1])).tolist() == list(range(min(3, shape[1])))
    assert len(select_landmarks(Y, 0)) == 0


@pytest.mark.parametrize(
    "options", [{"k": -1}, {"k": 1.5}, {"diversity": -1}, {"score_weight": np.nan}]
)
def test_bad_settings(options):
    with pytest.raises(SettingError, match="at least 0"):
        select_landmarks(csr_array(np.eye(3)), **{"k": 2, **options})
