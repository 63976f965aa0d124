import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array, csr_array
from sklearn.metrics import f1_score, ndcg_score

from landmarkxc import DataError, SettingError, evaluate
from landmarkxc.metrics import best_weights, hits, inverse_propensity, per_label

TRUE = [[0, 2], [1], [0, 1, 3]]
TOP = [[0, 1, 2], [3, 1, -1], [2, 4, 3]]
SECOND = 1 / math.log2(3)


def test_worked_example():
    result = evaluate(TRUE, TOP, k=(1, 3))
    assert result == pytest.approx(
        {
            "P@1": 1 / 3,
            "P@3": 4 / 9,
            "R@1": 1 / 6,
            "R@3": (1 + 1 + 1 / 3) / 3,
            "F1@1": (2 / 3) / 3,
            "F1@3": (4 / 5 + 2 / 3 + 2 / 6) / 3,
            "nDCG@1": 1 / 3,
            "nDCG@3": (1.5 / (1 + SECOND) + SECOND + 0.5 / (1.5 + SECOND)) / 3,
            "coverage@1": 1 / 4,
            "coverage@3": 1,
            "micro-F1@1": 2 / 9,
            "micro-F1@3": 8 / 14,
            "macro-F1@1": (2 / 3) / 4,
            "macro-F1@3": (2 / 3 + 1 / 2 + 2 / 3 + 2 / 3 + 0) / 5,
        }
    )


def test_propensity_scores_are_ratios_of_sums():
    # Label 3 is beyond the training labels, and so has the weight of a count of 0.
    w = [1 + (math.log(100) - 1) * 2.5**0.55 * (n + 1.5) ** -0.55 for n in (50, 10, 1, 0)]
    result = evaluate(TRUE, TOP, k=(1, 2), label_counts=[50, 10, 1], n_rows=100)
    assert result["PSP@1"] == pytest.approx(w[0] / (w[2] + w[1] + w[3]))
    reached = w[0] / (1 + SECOND) + SECOND * w[1]
    best = (w[2] + SECOND * w[0] + w[3] + SECOND * w[1]) / (1 + SECOND) + w[1]
    assert result["PSnDCG@2"] == pytest.approx(reached / best)


def test_training_labels_stand_for_their_counts():
    train = [[0, 1], [0], [0, 2], []]
    assert evaluate(TRUE, TOP, Y_train=train) == evaluate(
        TRUE, TOP, label_counts=[3, 1, 1], n_rows=4
    )


def test_weights_never_fall_below_one():
    assert inverse_propensity([0, 1, 2], 2).tolist() == [1, 1, 1]


def test_every_form_of_truth_agrees():
    dense = np.array([[1, 0, 1, 0], [0, 1, 0, 0], [1, 1, 0, 1]])
    untidy = csr_array(([1, 0, 1, 1, 1, 1, 1], [2, 1, 0, 1, 3, 0, 1], [0, 3, 4, 7]))
    for form in (dense, dense > 0, coo_array(dense), untidy, [{0, 2}, (1, 1), np.array([3, 1, 0])]):
        assert evaluate(form, TOP) == evaluate(TRUE, TOP)
    assert untidy.nnz == 7


def test_a_repeated_prediction_counts_once():
    assert hits([[1]], [[1, 1, 1]]).tolist() == [[True, False, False]]
    assert per_label([[1]], [[1, 0, 1]]).predicted.tolist() == [1, 1]


def test_huge_ids_and_cutoffs_cost_nothing():
    result = evaluate([[2**31 - 1]], [[2**31 - 1]], k=10**9, label_counts=[1], n_rows=5)
    assert result["R@1000000000"] == result["PSP@1000000000"] == 1


def test_matches_scikit_learn():
    random = np.random.default_rng(0)
    truth, scores = random.random((60, 8)) < 0.3, random.random((60, 8))
    top = np.argsort(-scores)[:, :3]
    chosen = np.eye(8)[top].sum(axis=1)
    result = evaluate(truth, top, k=3)
    assert result["nDCG@3"] == pytest.approx(ndcg_score(truth, scores, k=3))
    for average in ("micro", "macro"):
        assert result[f"{average}-F1@3"] == pytest.approx(f1_score(truth, chosen, average=average))


@pytest.mark.parametrize(
    ("truth", "top", "message"),
    [
        ([[0]], [[0], [1]], "1 rows but top_indices has 2"),
        ([[0]], [0], "rows x k"),
        ([[0]], [[0.5]], "column numbers"),
        ([[0], [1]], [[0], [1, 2]], "pad them"),
        ([[0]], [[-2]], "from -1"),
        ([[-1]], [[0]], "from 0"),
        ([["cat"]], [[0]], "column numbers"),
        ([0, 1], [[0], [1]], "lists of column numbers"),
        (np.array([[3, 7]]), [[0]], "only 0 and 1"),
        (np.array([[np.nan]]), [[0]], "only 0 and 1"),
        ([], np.zeros((0, 1), int), "no rows"),
    ],
)
def test_bad_data(truth, top, message):
    with pytest.raises(DataError, match=message):
        evaluate(truth, top)


@pytest.mark.parametrize(
    "options", [{"k": 0}, {"k": ()}, {"k": 1.5}, {"label_counts": [1]}, {"Y_train": TRUE, "B": 0}]
)
def test_bad_settings(options):
    with pytest.raises(SettingError):
        evaluate(TRUE, TOP, **options)


def test_import_needs_no_scipy():
    code = "import sys, landmarkxc.metrics, landmarkxc.registry; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


ROWS = st.lists(
    st.tuples(st.sets(st.integers(0, 7)), st.lists(st.integers(-1, 9), min_size=4, max_size=4)),
    min_size=1,
    max_size=8,
)
COUNTS = [40, 3, 0, 9, 1, 22, 5, 2]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


@seeded
@given(ROWS)
def test_hits_and_best_weights_match_plain_loops(rows):
    truth, top = zip(*rows, strict=True)
    expected = [[p in true and p not in row[:i] for i, p in enumerate(row)] for true, row in rows]
    assert hits(truth, top).tolist() == expected
    best = [sorted([COUNTS[label] for label in true] + [0] * 3)[::-1][:3] for true in truth]
    assert best_weights(truth, COUNTS, 3).tolist() == best


@seeded
@given(ROWS)
def test_metrics_are_fractions_that_ignore_row_order(rows):
    forward, backward = (
        evaluate(*zip(*order, strict=True), label_counts=COUNTS, n_rows=50)
        for order in (rows, rows[::-1])
    )
    assert forward == pytest.approx(backward)
    assert all(0 <= value <= 1 + 1e-12 for value in forward.values())
    assert forward["R@1"] <= forward["R@3"] <= forward["R@5"]


@seeded
@given(st.lists(st.sets(st.integers(0, 7), min_size=1), min_size=1, max_size=8))
def test_rarest_first_is_the_perfect_ranking(truth):
    top = [(sorted(true, key=COUNTS.__getitem__) + [-1] * 3)[:3] for true in truth]
    result = evaluate(truth, top, k=3, label_counts=COUNTS, n_rows=50)
    assert [result[f"{name}@3"] for name in ("nDCG", "PSP", "PSnDCG")] == pytest.approx([1, 1, 1])
