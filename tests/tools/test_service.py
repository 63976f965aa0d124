import re
from html.parser import HTMLParser

import numpy as np
import pytest

import helpdesk
import landmarkxc as lx
from helpdesk import LABELS, NEW_LABELS, NEW_TEXTS, TEXTS, THROUGH_LANDMARKS, relabelled
from landmarkxc._util.sparse import Csr
from landmarkxc.metrics import hits
from landmarkxc.tools import curves

KINDS = {
    "default": {},
    "paper": {"regressor": "ridge", "outlier_regressor": "ridge", "calibrate": False},
    "ridge": {"regressor": "ridge", "outlier_regressor": "ridge"},
    "discriminant": {"regressor": "discriminant", "outlier_regressor": "discriminant"},
    "screened": {"regressor": "screened", "outlier_regressor": "screened"},
    "mixed": THROUGH_LANDMARKS,
    "landmarks alone": {"outlier_regressor": None},
    "no landmarks": {"n_landmarks": 0},
    "kernel": {"regressor": "rbf", "calibrate": False},
}


def total(explanation):
    return explanation.intercept + sum(v for _, v in explanation.features + explanation.landmarks)


def read(tmp_path, texts, label_lists):
    return lx.read(helpdesk.write_jsonl(tmp_path / "data.jsonl", texts, label_lists))


@pytest.mark.parametrize("kind", KINDS)
def test_contributions_add_up_to_the_raw_score(kind):
    model, texts = helpdesk.model(**KINDS[kind]), NEW_TEXTS[:20]
    raw = model.decision_function(texts)
    for row, explanations in enumerate(lx.explain(model, texts, labels=model.labels)):
        np.testing.assert_allclose([total(e) for e in explanations], raw[row], atol=1e-4)
        np.testing.assert_allclose([e.raw for e in explanations], raw[row], atol=1e-4)
    for explanations, tags in zip(lx.explain(model, texts, 3), model.tag(texts, 3), strict=True):
        assert [(e.label, e.score) for e in explanations] == tags
        assert [e.rank for e in explanations] == [1, 2, 3]


@pytest.mark.parametrize("shift", [0, 5, -0.3])
def test_contributions_add_up_on_features(shift):
    X, Y = helpdesk.features()
    model = lx.LandmarkClassifier(n_landmarks=3).fit(X + shift, Y).model_
    found = lx.explain(model, X[:10] + shift, labels=range(8))
    totals = [[total(e) for e in row] for row in found]
    np.testing.assert_allclose(totals, model.decision_function(X[:10] + shift), atol=1e-3)


def test_explanations_name_words_and_landmarks():
    [[best]] = lx.explain(helpdesk.model(), ["my printer toner"], 1)
    assert best.label == "printer"
    assert {word for word, _ in best.features[:4]} == {"printer", "print*", "toner", "toner*"}

    model = helpdesk.model(outlier_regressor=None)
    landmarks = {model.labels[column] for column in model.landmarks}
    named = {
        name for row in lx.explain(model, NEW_TEXTS[:9]) for e in row for name, _ in e.landmarks
    }
    assert named
    assert named <= landmarks


def test_why_not_a_label():
    model = lx.edit(helpdesk.model(), retire="sound")
    [[camera, sound]] = lx.explain(model, ["printer speaker volume"], labels=["camera", "sound"])
    assert camera.rank > 1
    assert camera.score < 0.1
    assert (sound.rank, sound.status) == (None, "retired")
    assert lx.explain(model, ["zzz"]) == [[]]
    with pytest.raises(lx.SettingError, match="no label 'camara'; the nearest are 'camera'"):
        lx.explain(model, ["a"], labels="camara")


def test_inspect_lists_landmarks_in_order_with_what_they_stand_for():
    model = helpdesk.model(landmarks=("refund", "billing", "email"))
    found = lx.inspect(model)
    assert [at["label"] for at in found["landmarks"]] == ["refund", "billing", "email"]
    assert {label for label, _ in found["landmarks"][0]["stands_for"][:2]} == {
        "billing",
        "shipping",
    }
    assert found["bytes"] == len(model.to_bytes())
    assert found["held_out"]["P@1"] > 0.8


@pytest.mark.parametrize("kind", ["default", "landmarks alone", "mixed"])
def test_a_labels_strongest_words_are_its_real_weights(kind):
    model = helpdesk.model(**KINDS[kind])
    label = model.labels[model.landmarks[0]]
    word, weight = lx.inspect(model, label, top=3)["features"][0]
    feature = [model.intake.feature_name(at) for at in range(model.n_features)].index(word)
    rows = np.zeros((2, model.n_features), np.float32)
    rows[0, feature] = 1
    with_word, without = model.scorer.scores(Csr.of_dense(rows), 1)
    assert (with_word - without)[model.landmarks[0]] == pytest.approx(weight, rel=1e-4)


@pytest.mark.parametrize("kind", ["default", "mixed", "landmarks alone", "kernel"])
def test_editing_leaves_other_scores_bit_for_bit(kind, tmp_path):
    model = helpdesk.model(**KINDS[kind])
    gone, moved = (model.labels[column] for column in model.landmarks[:2])
    lx.edit(model, rename={moved: "new name"}, retire=[gone]).save(tmp_path / "edited.lxc")
    edited = lx.load(tmp_path / "edited.lxc")
    expected = [
        [("new name" if label == moved else label, score) for label, score in tags if label != gone]
        for tags in model.tag(NEW_TEXTS, model.n_labels)
    ]
    assert edited.tag(NEW_TEXTS, model.n_labels) == expected
    assert edited.checksum != model.checksum
    assert model.active.all()


def test_edits_accumulate():
    model = lx.edit(helpdesk.model(), rename={"sound": "audio"}, retire="sound")
    model = lx.edit(model, rename={"audio": "noise", "login": "email", "email": "login"})
    assert model.edits["retired"] == ["noise"]
    assert model.edits["renamed"]["sound"] == model.edits["renamed"]["audio"] == "noise"
    assert model.tag(["password username locked"], 1)[0][0][0] == "email"
    assert "sound" not in lx.edit(model, rename={"noise": "sound"}).edits["renamed"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rename": {"sound": "email"}}, "two labels would be called 'email'"),
        ({"rename": {"sound": " "}}, "must be some text"),
        ({"rename": {"fax": "x"}}, "no label 'fax'"),
        ({"retire": ["fax"]}, "no label 'fax'"),
    ],
)
def test_bad_edits_are_refused(change, message):
    with pytest.raises(lx.SettingError, match=message):
        lx.edit(helpdesk.model(), **change)


def test_numbered_labels_can_be_edited():
    X, Y = helpdesk.features()
    model = lx.LandmarkClassifier().fit(X, Y).model_
    edited = lx.edit(model, rename={"1": "one"}, retire=["0"])
    assert edited.labels[:3] == ("0", "one", "2")
    assert 0 not in edited.predict_topk(X, 8).indices


def test_per_label_counts_match_a_plain_count():
    model = helpdesk.model()
    truth = [[*labels, "fax"] if at < 7 else labels for at, labels in enumerate(NEW_LABELS)]
    given = [{label for label, _ in tags} for tags in model.tag(NEW_TEXTS, 2)]
    results = {r.label: r for r in lx.evaluate_labels(model, NEW_TEXTS, truth, k=2)}
    assert set(results) == {*model.labels, "fax"}
    for label, result in results.items():
        assert result.support == sum(label in labels for labels in truth)
        assert result.predicted == sum(label in tags for tags in given)
        assert result.correct == sum(
            label in a and label in b for a, b in zip(given, truth, strict=True)
        )
    assert results["fax"][2:] == ("unseen", 0, 7, 0, 0, None, 0.0, 0.0)


def test_former_and_present_names_evaluate_alike():
    model = helpdesk.model()
    edited = lx.edit(model, rename={"billing": "payments"})
    mixed = NEW_LABELS[:150] + relabelled(NEW_LABELS[150:], {"billing": "payments"})
    expected = lx.evaluate_model(model, NEW_TEXTS, NEW_LABELS)
    assert lx.evaluate_model(edited, NEW_TEXTS, mixed) == expected
    result = lx.compare(model, edited, NEW_TEXTS, mixed)
    assert result.old == result.new == expected
    assert (result.loss, result.changed_share, result.lost_most) == (0, 0, [])
    fresh = lx.Tagger(n_landmarks=6).fit(TEXTS, relabelled(LABELS, {"billing": "payments"})).model_
    assert abs(lx.compare(edited, fresh, NEW_TEXTS, mixed).loss) < 0.01


def test_compare_finds_the_label_that_was_lost():
    old = helpdesk.model()
    result = lx.compare(old, lx.edit(old, retire="billing"), NEW_TEXTS, NEW_LABELS, k=(1, 3))
    had_it = ["billing" in dict(tags) for tags in old.tag(NEW_TEXTS, 3)]
    assert result.changed_share == pytest.approx(np.mean(had_it))
    assert [(lost.label, lost.new_correct) for lost in result.lost_most] == [("billing", 0)]
    assert result.change["P@3"] == result.new["P@3"] - result.old["P@3"] < 0
    assert not result.passes(0.005)
    assert result.passes(0.5)


def test_compare_matches_labels_by_name_not_column():
    old = helpdesk.model()
    new = lx.Tagger(n_landmarks=6).fit([*TEXTS, "zzz"], [*LABELS, ["aardvark"]]).model_
    assert old.labels != new.labels[: old.n_labels]
    result = lx.compare(old, new, NEW_TEXTS, NEW_LABELS, k=1)
    best = [[tags[0][0] for tags in model.tag(NEW_TEXTS, 1)] for model in (old, new)]
    assert result.changed_share == pytest.approx(np.mean(np.not_equal(*best)))
    assert abs(result.loss) < 0.03


def test_retraining_keeps_settings_names_and_edits(tmp_path):
    first = lx.Tagger(landmarks=["billing", "email"], bigrams=True, random_state=3)
    first.fit(TEXTS, LABELS, label_names={"billing": "Bills"})
    old = lx.edit(first.model_, rename={"billing": "payments"}, retire="sound")
    label_lists = LABELS[:700] + relabelled(LABELS[700:], {"billing": "payments"})
    data = read(tmp_path, TEXTS, relabelled(label_lists, {"camera": "aperture"}))
    model, new, missing = lx.retrain(old, data)
    assert (new, missing) == (["aperture"], ["camera"])
    assert (model.settings["bigrams"], model.settings["random_state"]) == (True, 3)
    assert [model.labels[column] for column in model.landmarks] == ["payments", "email"]
    assert model.edits == old.edits
    assert "billing" not in model.labels
    payments = lx.inspect(model, "payments")
    assert (payments["name"], payments["rows"]) == ("Bills", lx.inspect(old, "payments")["rows"])
    assert "sound" not in dict(model.tag(["speaker volume muted"], 16)[0])


def test_a_retired_label_stays_retired_after_a_month_without_it(tmp_path):
    model = lx.edit(helpdesk.model(), retire="sound")
    model = lx.retrain(model, read(tmp_path, TEXTS, relabelled(LABELS, {"sound": "email"}))).model
    update = lx.retrain(model, read(tmp_path, TEXTS, LABELS))
    assert lx.inspect(update.model, "sound")["status"] == "retired"
    assert update.new_labels == []


def test_curves_on_a_worked_example():
    scores, correct = np.array([0.95, 0.91, 0.25, 0.21]), np.array([True, False, False, False])
    calibration = curves.calibration(scores, correct)
    np.testing.assert_allclose(calibration.stated, [0.23, 0.93])
    np.testing.assert_allclose(calibration.observed, [0, 0.5])
    assert calibration.error == pytest.approx(0.33)
    _, precision, recall = curves.thresholds(scores, correct, n_true=2, n_points=3)
    np.testing.assert_allclose(precision, [0.25, 0.5, 1])
    np.testing.assert_allclose(recall, [0.5, 0.5, 0.5])


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_escaped(tmp_path):
    markup = "<script>alert('x')</script> {{ 7*7 }} $\\frac"
    model = lx.edit(helpdesk.model(), rename={"billing": markup})
    path = tmp_path / "report.html"
    source = lx.report(model, NEW_TEXTS, NEW_LABELS, path=path, title=markup)
    assert path.read_text(encoding="utf-8") == source
    page = Page(source)
    assert "script" not in page.tags
    assert page.text.count(markup) == 3
    assert [link[:19] for link in page.links] == ["data:image/svg+xml;"] * 4
    assert f"{100 * lx.evaluate_model(model, NEW_TEXTS, NEW_LABELS)['P@3']:.2f}" in page.text


def test_a_report_without_probabilities_or_tags():
    text = Page(lx.report(helpdesk.model(**KINDS["paper"]), ["zzz"], [["fax", "email"]])).text
    assert "not calibrated" in text
    assert re.search(r"fax\s+\(unseen\)", text)


def test_asked_precision_carries_over_to_stack_exchange_test_rows(data_dir):
    train, test = (lx.read(data_dir / "stackexchange" / f"{s}.jsonl.gz") for s in ("train", "test"))
    model = lx.Tagger().fit(train.texts, train.Y).model_
    top = model.predict_topk(test.texts, threshold=model.threshold_for(0.8)).indices
    right = hits(test.labels_for(train.labels), top)
    assert right.sum() / (top >= 0).sum() == pytest.approx(0.8, abs=0.03)
