import logging
import pickle
from dataclasses import dataclass

import cvxpy
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone

import catalogue
import landmarkxc as lx
from catalogue import (
    IDS,
    LABELS,
    N_CONCEPTS,
    NAMES,
    NEW_LABELS,
    NEW_TEXTS,
    TEXTS,
    UNUSED,
    VOCABULARY,
    by_name,
)
from landmarkxc._util.sampling import content_groups, folds
from landmarkxc.landmarks import propagate
from landmarkxc.landmarks.propagate import Admm, Shares, as_evidence


def fit(labels=LABELS, texts=TEXTS, settings=None, **keywords):
    keywords = {"vocabulary": VOCABULARY} | keywords
    return lx.Tagger(**settings or {}).fit(texts[: len(labels)], labels, **keywords)


def test_admm_by_others_solves_each_labels_problem_over_its_closest_landmarks():
    rng = np.random.default_rng(0)
    Y = (rng.normal(size=(600, 5)) @ rng.normal(size=(5, 50)) > rng.uniform(0, 3, 50)).astype(float)
    landmarks = rng.permutation(50)[:40].astype(np.int32)
    admm, context = (
        Admm(tolerance=1e-7, max_iterations=10**5, closest=16),
        lx.Context(2, by_others=True),
    )
    Z = admm.fit(csr_array(Y.astype(np.float32)), landmarks, context).mapping.toarray()
    A = Y[:, landmarks]
    assert not Z[np.arange(40), landmarks].any()
    assert Z[:, landmarks].any(axis=0).mean() > 0.9
    for label in range(0, 50, 4):
        cosines = Y[:, label] @ A / np.sqrt(A.sum(axis=0)) * (landmarks != label)
        near = np.argsort(-cosines, kind="stable")[:16]
        assert not np.delete(Z[:, label], near).any()
        z = cvxpy.Variable(len(near))
        cost = cvxpy.norm1(z) + cvxpy.norm(Y[:, label] - A[:, near] @ z)
        best = cvxpy.Problem(cvxpy.Minimize(cost)).solve(solver=cvxpy.CLARABEL)
        z.value = Z[near, label].astype(float)
        assert cost.value == pytest.approx(best, rel=1e-4)


def test_shares_are_those_of_the_closest_landmarks_that_go_with_a_label():
    rng = np.random.default_rng(0)
    Y = rng.normal(size=(600, 5)) @ rng.normal(size=(5, 50)) > rng.uniform(0, 6, 50)
    landmarks, counts = np.argsort(-Y.sum(axis=0))[:30].astype(np.int32), Y.sum(axis=0)
    both, own = Y[:, landmarks].T.astype(float) @ Y, counts[landmarks, None]
    kept = (both / own > propagate._LEAST_LIFT * counts / 600) & (counts >= propagate._FEWEST_ROWS)
    kept[np.arange(30), landmarks] = False
    nearness = kept * both / np.sqrt(own)
    found = Shares(4).fit(csr_array(Y.astype(np.float32)), landmarks, lx.Context(by_others=True))
    Z = found.mapping.toarray()
    np.testing.assert_allclose(Z, (Z > 0) * both / own, rtol=1e-5)
    np.testing.assert_allclose(
        np.sort(nearness * (Z > 0), axis=0)[-5:],
        np.sort(nearness, axis=0)[-5:] * [[0], [1], [1], [1], [1]],
    )


def test_landmarks_settle_what_a_rare_labels_own_features_leave_open():
    """Ten fields each have many features. A topic's one feature is also nine other fields'."""
    rng, n_rows = np.random.default_rng(0), 3000
    fields, topics = rng.integers(10, size=n_rows), rng.integers(20, size=n_rows)
    X, Y = np.zeros((n_rows, 1020), np.float32), np.zeros((n_rows, 210), np.int8)
    np.put_along_axis(X, 100 * fields[:, None] + rng.integers(100, size=(n_rows, 3)), 1, axis=1)
    X[np.arange(n_rows), 1000 + topics] = 1
    np.put_along_axis(Y, np.column_stack([fields, 10 + 20 * fields + topics]), 1, axis=1)
    default, without = (
        lx.LandmarkClassifier(n_landmarks=n).fit(csr_array(X[:2000]), Y[:2000]) for n in (None, 0)
    )
    assert "landmarks" in default.model_.evidence
    assert "landmarks" not in without.model_.evidence
    with_them, alone = (each.evaluate(X[2000:], Y[2000:], 2)["P@2"] for each in (default, without))
    assert with_them > alone + 0.02


def test_names_pay_where_texts_hold_them():
    def ndcg(**settings):
        return catalogue.tagger(**settings).evaluate(NEW_TEXTS, NEW_LABELS)["nDCG@5"]

    assert "names" in catalogue.model().evidence
    assert ndcg() > ndcg(rerank=False) + 0.08
    assert catalogue.model(rerank=False).evidence == ()


def test_names_that_say_nothing_are_dropped():
    names = dict(zip(IDS, catalogue.STRANGERS * 4, strict=True))
    assert "names" not in fit(vocabulary=None, label_names=names).model_.evidence


@dataclass
class Saturating:
    """A non-linear propagator: a landmark speaks for the labels that it shares rows with."""

    shares: np.ndarray | None = None

    def fit(self, Y, landmarks, context):
        both = (Y[:, landmarks].T @ Y).toarray()
        return lx.Propagation(
            Saturating(both / (1 + both.max(axis=1, keepdims=True))), np.ones(Y.shape[1], bool)
        )

    def predict(self, scores):
        return np.tanh(scores @ self.shares)

    def state(self):
        return {"shares": self.shares}


class Linear(Saturating):
    def fit(self, Y, landmarks, context):
        found = super().fit(Y, landmarks, context)
        return lx.Propagation(found.mapping.shares, found.outliers)


def prefer_rare_labels(X, Y):
    return 1 / (1 + Y.sum(axis=0))


@pytest.mark.parametrize(
    "plugin",
    [
        {"score_func": prefer_rare_labels, "score_weight": 50},
        {"propagator": Linear()},
        {"propagator": Saturating()},
    ],
    ids=["score", "linear propagator", "non-linear propagator"],
)
def test_plugins_change_the_default_models_tags(plugin):
    with catalogue.every_source():
        plain, changed = (fit(settings={"n_landmarks": 40} | each).model_ for each in ({}, plugin))
    assert "landmarks" in changed.evidence
    assert not np.array_equal(
        *(model.predict_topk(NEW_TEXTS).indices for model in (plain, changed))
    )
    assert (changed.propagation.to_scipy() != plain.propagation.to_scipy()).nnz
    assert lx.Model.from_bytes(changed.to_bytes()).tag(NEW_TEXTS) == changed.tag(NEW_TEXTS)


def test_a_non_linear_mapping_is_read_by_each_landmarks_effect():
    Z = as_evidence(Saturating(np.array([[9, 0.26, 0], [0, 9, -0.55]])), np.arange(2), 3)
    assert Z.to_scipy().toarray().tolist() == [[0, 0.25, 0], [0, 0, -0.5]]


def test_any_number_of_threads_gives_the_same_bytes():
    with catalogue.every_source():
        one, three = (fit(settings={"neighbours": True, "n_jobs": n}).model_ for n in (1, 3))
    assert one.to_bytes() == three.to_bytes()


def test_repeats_stay_together():
    X = catalogue.model().features([*TEXTS[:200], *(text.upper() for text in TEXTS[:200])])
    held = folds(content_groups(X, by_values=False), 2000, seed=0)
    assert sorted(np.concatenate(held)) == list(range(400))
    for rows in held:
        assert np.array_equal(rows[rows < 200], rows[rows >= 200] - 200)


def test_repeats_do_not_flatter_the_held_out_figures():
    unrelated = [[label[-3:] for label in labels] for labels in LABELS[200:400]]
    model = fit(unrelated * 3, TEXTS[:200] * 3, vocabulary=None).model_
    assert lx.evaluate_model(model, TEXTS[:200], unrelated)["P@1"] > 0.1
    assert model.info["held_out"]["P@1"] < 0.3


def test_fifty_documents_give_measured_probabilities():
    model = fit(LABELS[:50]).model_
    assert model.info["held_out_rows"] == 50
    texts, truth = catalogue.documents(1000, seed=5)
    tags = [
        (score, label in labels)
        for row, labels in zip(model.tag(texts), truth, strict=True)
        for label, score in row
    ]
    stated, right = np.mean(tags, axis=0)
    assert stated == pytest.approx(right, abs=0.07)
    assert np.mean([bool(row) for row in model.tag(texts, None, threshold="best")]) > 0.8


def test_three_rows_and_a_vocabulary_tag_by_name_and_claim_no_measurement():
    tagger = fit(LABELS[:3])
    assert tagger.tag([f"about {NAMES[UNUSED]}"], 1)[0][0][0] == IDS[UNUSED]
    assert "held_out" not in tagger.model_.info
    for asked in ({"threshold": "best"}, {"precision": 0.5}):
        with pytest.raises(lx.SettingError, match="no held-out rows"):
            tagger.tag(NEW_TEXTS, **asked)
    assert tagger.predict(TEXTS[:3]).shape == (3, N_CONCEPTS)


def test_validation_rows_may_name_concepts_that_training_lacks():
    by_id, named = (
        fit(validation=(NEW_TEXTS, y)).model_ for y in (NEW_LABELS, by_name(NEW_LABELS))
    )
    assert by_id.to_bytes() == named.to_bytes()
    assert by_id.info["held_out_rows"] == len(NEW_TEXTS)
    measured = lx.evaluate_model(by_id, NEW_TEXTS, NEW_LABELS)
    assert measured["zero-shot-R@5"] > 0.3
    assert by_id.info["held_out"]["P@5"] == pytest.approx(measured["P@5"], abs=0.02)


def test_rows_of_no_weight_teach_nothing_and_are_not_stored():
    labels = [*LABELS[:300], *[[IDS[UNUSED]]] * 100]
    with catalogue.every_source():
        model = fit(
            labels,
            settings={"neighbours": True},
            sample_weight=np.arange(400) < 300,
            ids=catalogue.ROW_IDS[:400],
        ).model_
    assert (model.n_rows, model.label_counts[model.table.find(IDS[UNUSED])]) == (300, 0)
    explained = lx.explain(model, TEXTS[250:400])
    voters = {row for tags in explained for tag in tags for row, _ in tag.neighbours}
    assert "doc-299" in voters
    assert voters <= set(catalogue.ROW_IDS[:300])
    assert IDS[UNUSED] not in {tag.label for tags in explained for tag in tags}


def test_heavier_rows_count_for_more():
    texts, labels = [*TEXTS[:200], *["contested"] * 40], [*LABELS[:200], *[["a"], ["b"]] * 20]
    for heavy in "ab":
        weights = [5 if row == [heavy] else 1 for row in labels]
        assert fit(labels, texts, sample_weight=weights).tag(["contested"], 1)[0][0][0] == heavy


def test_the_estimator_has_a_column_for_every_concept():
    mixed = [
        *by_name(LABELS[:200]),
        *by_name(LABELS[200:400], catalogue.SYNONYMS),
        *LABELS[400:-1],
        ["own"],
    ]
    tagger = fit(mixed)
    assert sorted(tagger.classes_) == sorted([*IDS, "own"])
    assert tagger.model_.label_counts[list(tagger.classes_).index(IDS[0])] == sum(
        IDS[0] in row for row in LABELS[:-1]
    )
    chances, marks = tagger.predict_proba(NEW_TEXTS), tagger.predict(NEW_TEXTS).toarray()
    assert np.array_equal(marks, chances >= tagger.model_.info["threshold"])
    assert list(tagger.classes_[chances.argmax(axis=1)]) == [
        row[0][0] for row in tagger.tag(NEW_TEXTS)
    ]
    assert tagger.evaluate(NEW_TEXTS, by_name(NEW_LABELS)) == tagger.evaluate(NEW_TEXTS, NEW_LABELS)
    assert pickle.loads(pickle.dumps(tagger)).tag(NEW_TEXTS) == tagger.tag(NEW_TEXTS)


def test_a_matrix_of_the_training_columns_is_evaluated_against_all_columns():
    frame = pd.DataFrame(
        {
            name: [label in row for row in LABELS]
            for label, name in zip(IDS[:20], NAMES, strict=False)
        }
    ).astype(int)
    tagger = lx.Tagger().fit(TEXTS, frame, vocabulary=dict(zip(IDS, NAMES, strict=True)))
    assert list(tagger.classes_) == IDS
    assert tagger.predict(TEXTS).shape == (len(TEXTS), N_CONCEPTS)
    assert (tagger.predict(TEXTS)[:, :20] == frame.to_numpy()).mean() > 0.95
    assert tagger.score(TEXTS, frame.to_numpy()) == tagger.score(TEXTS, frame) > 0.3
    with pytest.raises(lx.DataError, match="19 columns"):
        tagger.score(TEXTS, frame.to_numpy()[:, :19])


def test_the_accurate_preset_suits_the_input():
    for_texts, for_features = (
        kind.from_preset("accurate") for kind in (lx.Tagger, lx.LandmarkClassifier)
    )
    assert (clone(for_texts).neighbours, for_texts.regressor, for_features.regressor) == (
        True,
        "auto",
        "rbf",
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"vocabulary": {"a": "b"}}, "no training label is in the vocabulary"),
        ({"vocabulary": "words.ttl"}, "result of read_vocabulary"),
        ({"ids": [1, 2]}, "2 ids for 700 rows"),
        ({"settings": {"neighbours": True, "rerank": False}}, "needs rerank"),
    ],
)
def test_what_cannot_work_is_refused(keywords, message):
    with pytest.raises(lx.LandmarkError, match=message):
        fit(**keywords)


def test_stages_are_logged_and_texts_are_not(caplog):
    with caplog.at_level(logging.DEBUG, "landmarkxc"):
        fit(LABELS[:100])
    assert {"featurise", "select", "second stage", "fit"} <= set(caplog.messages)
    assert set(caplog.text.split()).isdisjoint(catalogue.WORDS)
