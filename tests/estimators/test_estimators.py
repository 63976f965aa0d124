import pickle
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, issparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer

import helpdesk
import landmarkxc as lx
from helpdesk import LABELS, NEW_LABELS, NEW_TEXTS, TEXTS
from landmarkxc.training.settings import Settings

X, Y = helpdesk.features()
NAMES = list("abcdefgh")
LISTS = [[NAMES[column] for column in np.flatnonzero(row)] for row in Y]


def test_parameters_are_the_training_settings():
    expected = asdict(Settings()) | {"n_jobs": None}
    assert lx.Tagger().get_params() == expected | {"encoder_cache": None}
    for_texts = {"bigrams": False, "neighbours": False, "encoder": None, "encoder_options": None}
    assert lx.LandmarkClassifier().get_params() | for_texts == expected


def test_presets_take_overrides():
    tagger = lx.Tagger.from_preset("paper", regressor="screened", bigrams=True)
    assert (tagger.calibrate, tagger.regressor, tagger.bigrams) == (False, "screened", True)
    with pytest.raises(lx.SettingError, match="choose from default, paper, accurate"):
        lx.Tagger.from_preset("fast")


@pytest.mark.parametrize("labels", [Y, Y.astype(bool), csr_array(Y), LISTS])
def test_predict_applies_the_stored_threshold(labels):
    clf = lx.LandmarkClassifier().fit(X, labels)
    marks = clf.predict(X)
    assert issparse(marks) != isinstance(labels, np.ndarray)
    marks = marks.toarray() if issparse(marks) else marks
    np.testing.assert_array_equal(marks, clf.predict_proba(X) >= clf.model_.info["threshold"])
    assert (marks == Y).mean() > 0.9


def test_label_lists_name_the_columns_and_the_landmarks():
    clf = lx.LandmarkClassifier(landmarks=["h", "b"]).fit(X, LISTS)
    assert clf.classes_.tolist() == NAMES
    assert clf.landmarks_.tolist() == [7, 1]
    assert clf.score(X, LISTS) == clf.score(X, Y) > 0.4


def test_pandas_columns_are_kept_and_checked():
    frame = pd.DataFrame(X, columns=[f"f{at}" for at in range(X.shape[1])])
    labels = pd.DataFrame(Y, columns=NAMES)
    clf = lx.LandmarkClassifier().fit(frame, labels)
    assert clf.classes_.tolist() == NAMES
    assert clf.feature_names_in_.tolist() == frame.columns.tolist()
    assert clf.score(frame, labels[NAMES[::-1]]) == clf.score(frame, Y)
    with pytest.raises(ValueError, match="feature names"):
        clf.predict_topk(frame[frame.columns[::-1]])
    with pytest.raises(ValueError, match="feature names"):
        clf.fit(frame, labels, validation=(frame[frame.columns[::-1]], labels))


def test_tagger_takes_pandas_columns():
    frame = pd.DataFrame({"text": TEXTS, "labels": LABELS}, index=range(len(TEXTS), 0, -1))
    tagger = lx.Tagger(n_landmarks=6).fit(frame[["text"]], frame["labels"])
    assert tagger.tag(pd.Series(NEW_TEXTS)) == helpdesk.model().tag(NEW_TEXTS)
    assert tagger.tag(frame[:3]) == helpdesk.model().tag(TEXTS[:3])  # by the column's name
    with pytest.raises(lx.DataError, match="single column of texts"):
        tagger.tag("one text")


def test_label_names_are_evidence():
    tagger = lx.Tagger().fit(TEXTS, LABELS, label_names={"printer": "laserjet inkjet"})
    assert tagger.tag(["printer inkjet"], 1)[0][0][0] == "printer"
    assert lx.inspect(tagger.model_, "laserjet inkjet")["label"] == "printer"


def test_sample_weights_settle_a_conflict():
    texts, labels = ["red apple"] * 60 + ["blue sky"] * 30, [["a"], ["b"]] * 30 + [["c"]] * 30
    for heavy, weights in (("a", [9, 1]), ("b", [1, 9])):
        tagger = lx.Tagger().fit(texts, labels, sample_weight=weights * 30 + [1] * 30)
        assert tagger.tag(["red apple"], 1)[0][0][0] == heavy


def test_validation_rows_may_have_unseen_labels():
    labels = [[*row, "fax"] for row in NEW_LABELS]
    tagger = lx.Tagger().fit(TEXTS, LABELS, validation=(NEW_TEXTS, labels))
    assert tagger.model_.info["held_out_rows"] == len(NEW_TEXTS)
    assert "fax" not in tagger.classes_


def test_an_executor_gives_the_same_model():
    with helpdesk.CountingPool(2) as pool:
        tagger = lx.Tagger(n_landmarks=6).fit(TEXTS, LABELS, executor=pool)
    assert pool.n_tasks >= 4
    assert tagger.model_.to_bytes() == helpdesk.model().to_bytes()


@pytest.mark.parametrize(
    ("estimator", "inputs", "labels"),
    [(lx.LandmarkClassifier(n_landmarks=3), X, Y), (lx.Tagger(bigrams=True), TEXTS, LABELS)],
)
def test_clone_and_pickle(estimator, inputs, labels):
    fitted = clone(estimator).fit(inputs, labels)
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(copy.decision_function(inputs), fitted.decision_function(inputs))
    assert clone(fitted).get_params() == estimator.get_params()
    with pytest.raises(NotFittedError):
        clone(fitted).tag(inputs)


def test_grid_search_over_a_pipeline_with_sparse_labels():
    labels = MultiLabelBinarizer(sparse_output=True).fit_transform(LABELS)
    pipeline = make_pipeline(TfidfVectorizer(), lx.LandmarkClassifier(outlier_regressor=None))
    scorer = pickle.loads(pickle.dumps(lx.topk_scorer("PSP@3")))
    grid = {"landmarkclassifier__n_landmarks": [2, 16]}
    search = GridSearchCV(pipeline, grid, scoring=scorer, cv=2).fit(TEXTS, labels)
    assert search.best_params_ == {"landmarkclassifier__n_landmarks": 16}
    vectoriser, clf = search.best_estimator_
    top = clf.predict_topk(vectoriser.transform(TEXTS), 3).indices
    assert scorer(search, TEXTS, labels) == lx.evaluate(labels, top, 3, Y_train=labels)["PSP@3"]


def test_cross_validation_of_a_tagger_on_label_lists():
    scores = cross_val_score(lx.Tagger(), TEXTS, LABELS, cv=2, scoring=lx.topk_scorer("P@1"))
    assert scores.min() > 0.85


@pytest.mark.parametrize("metric", ["P", "P@0", "accuracy@1"])
def test_unknown_metrics_are_refused_at_once(metric):
    with pytest.raises(lx.SettingError, match="nDCG"):
        lx.topk_scorer(metric)
