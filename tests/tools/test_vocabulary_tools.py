"""Evaluating, editing and retraining a model that has a vocabulary."""

from dataclasses import replace

import numpy as np
import pytest

import catalogue
import helpdesk
import landmarkxc as lx
from catalogue import (
    FINNISH,
    IDS,
    LABELS,
    N_CONCEPTS,
    NAMES,
    NEW_LABELS,
    NEW_TEXTS,
    STRANGERS,
    TEXTS,
    UNUSED,
    VOCABULARY,
    by_name,
)


@pytest.fixture
def model():
    return catalogue.model()


@pytest.fixture
def data(tmp_path):
    return lambda texts, labels: lx.read(
        helpdesk.write_jsonl(tmp_path / "rows.jsonl", texts, labels)
    )


def best(model, text):
    return model.tag([text], 1)[0][0][0]


def test_labels_with_no_training_row_are_a_band_of_their_own(model):
    trained = {label for labels in LABELS for label in labels}
    truth = [{*labels, "outside"} - trained for labels in NEW_LABELS]
    tags = [dict(row).keys() - trained for row in model.tag(NEW_TEXTS, 3)]
    right = sum(len(given & true) for given, true in zip(tags, truth, strict=True))
    found = lx.evaluate_model(model, NEW_TEXTS, [[*labels, "outside"] for labels in NEW_LABELS])
    assert right > 20
    assert found["zero-shot-P@3"] == pytest.approx(right / sum(map(len, tags)))
    assert found["zero-shot-R@3"] == pytest.approx(right / sum(map(len, truth)))
    assert "zero-shot-R@3" not in lx.evaluate_model(
        catalogue.model(rerank=False), NEW_TEXTS, NEW_LABELS
    )

    page = lx.report(model, NEW_TEXTS, by_name(NEW_LABELS))
    support = sum(map(len, truth)) - len(truth)
    assert f"can give {N_CONCEPTS - len(trained)} labels that had no training row" in page
    assert f"</td><td>{support}</td>" in page.partition("<td>0</td>")[2].partition("</tr>")[0]


def test_test_rows_may_name_concepts_by_any_name(model, data):
    expected = lx.evaluate_model(model, NEW_TEXTS, NEW_LABELS)
    for names in (NAMES, FINNISH, catalogue.SYNONYMS):
        assert lx.evaluate_model(model, data(NEW_TEXTS, by_name(NEW_LABELS, names))) == expected


def test_compress_takes_concepts_by_name(model):
    by_id, named = (
        lx.compress(model, NEW_TEXTS, y, max_loss=0.05) for y in (NEW_LABELS, by_name(NEW_LABELS))
    )
    assert named.to_bytes() == by_id.to_bytes()


@pytest.mark.parametrize("labels", [NEW_LABELS, by_name(NEW_LABELS)], ids=["ids", "names"])
def test_a_model_of_names_is_compared_with_one_of_their_concepts(model, labels):
    old = lx.Tagger().fit(TEXTS, by_name(LABELS)).model_
    result = lx.compare(old, model, NEW_TEXTS, labels)
    assert result.old["P@3"] == lx.evaluate_model(old, NEW_TEXTS, by_name(NEW_LABELS))["P@3"]
    assert result.new["P@3"] == lx.evaluate_model(model, NEW_TEXTS, NEW_LABELS)["P@3"]
    assert result.change["P@3"] > 0.03
    assert all(lost.new_correct > 0 for lost in result.lost_most if lost.old_correct > 5)
    assert lx.compare(model, old, NEW_TEXTS, labels).new["P@3"] == result.old["P@3"]


def test_a_whole_vocabulary_is_added_to_a_model_that_had_none():
    plain = lx.Tagger().fit(TEXTS, LABELS).model_
    edited = lx.Model.from_bytes(lx.edit(plain, vocabulary=VOCABULARY).to_bytes())
    assert sorted(edited.labels) == sorted(IDS)
    assert [best(edited, names[UNUSED]) for names in (NAMES, FINNISH)] == [IDS[UNUSED]] * 2
    assert lx.tag_columns(edited, [NAMES[1]], 1, language="fi")["names"] == [[FINNISH[1]]]
    assert lx.evaluate_model(edited, NEW_TEXTS, NEW_LABELS)["zero-shot-R@5"] > 0.2
    assert lx.edit(edited, vocabulary=VOCABULARY).to_bytes() == edited.to_bytes()


def test_a_synonym_reaches_a_label_by_its_id_or_its_former_id(model):
    renamed = lx.edit(model, rename={IDS[1]: "one"})
    edited = lx.edit(renamed, add={"one": STRANGERS[0], IDS[1]: STRANGERS[1:3]})
    assert edited.labels == renamed.labels
    assert [best(edited, word) for word in STRANGERS[:3]] == ["one"] * 3
    assert lx.inspect(edited, "one")["names"] == [
        NAMES[1],
        FINNISH[1],
        catalogue.SYNONYMS[1],
        *STRANGERS[:3],
    ]


def test_additions_that_are_unclear_or_could_never_match_are_refused(model):
    features = lx.LandmarkClassifier().fit(*helpdesk.features()).model_
    for target, add, message in (
        (features, {"a": "b"}, "model of text"),
        (model, {"a": " "}, "needs a name"),
        (model, {"a": "?!"}, "no word"),
        (model, ["a"], "mapping"),
        (model, {NAMES[1]: "b"}, "is the name of 'http"),
        (lx.edit(model, retire=IDS[1]), {IDS[1]: "b"}, "retired"),
    ):
        with pytest.raises(lx.LandmarkError, match=message):
            lx.edit(target, add=add)


def test_retraining_carries_the_vocabulary_the_added_names_and_the_settings(data):
    old = lx.edit(
        catalogue.model(neighbours=True),
        add={"waiting": STRANGERS[0], "arrived": STRANGERS[1], IDS[1]: STRANGERS[2]},
        rename={IDS[UNUSED - 1]: "renamed"},
        retire=IDS[UNUSED - 2],
    )
    labels = [[label for label in row if label != IDS[2]] for row in LABELS]
    labels = [*by_name(labels), ["arrived"], [NAMES[300]]]
    new, added, missing = lx.retrain(old, data([*TEXTS, STRANGERS[1], NAMES[300]], labels))
    assert (added, missing) == (["arrived", IDS[300]], [IDS[2]])
    assert (new.settings, new.edits) == (old.settings, old.edits)
    assert sorted(new.labels) == sorted(old.labels)
    assert new.added.names == (STRANGERS[0],)
    texts = [*STRANGERS[:3], FINNISH[UNUSED], NAMES[UNUSED - 1]]
    wanted = ["waiting", "arrived", IDS[1], IDS[UNUSED], "renamed"]
    assert all(label in dict(row) for label, row in zip(wanted, new.tag(texts), strict=True))
    assert not new.active[new.table.find(IDS[UNUSED - 2])]


def test_retraining_on_the_same_rows_gives_the_same_scores(model, data):
    new, added, missing = lx.retrain(model, data(TEXTS, LABELS))
    assert (added, missing, new.labels) == ([], [], model.labels)
    assert np.array_equal(new.decision_function(NEW_TEXTS), model.decision_function(NEW_TEXTS))


def test_retraining_takes_another_vocabulary_or_language(model, data):
    old, rows = lx.edit(model, rename={IDS[1]: "one"}), data(TEXTS, LABELS)
    smaller = replace(VOCABULARY.subset(range(200)), language="fi")
    for keywords, n_labels in (({"vocabulary": smaller}, 200), ({"language": "fi"}, N_CONCEPTS)):
        new = lx.retrain(old, rows, **keywords).model
        assert (new.n_labels, new.label_names[new.table.find("one")]) == (n_labels, FINNISH[1])


def test_a_label_added_to_a_plain_model_turns_no_other_into_a_concept(data):
    names = dict(zip(IDS, NAMES, strict=True))
    old = lx.edit(
        lx.Tagger().fit(TEXTS, LABELS, label_names=names).model_, add={"new": STRANGERS[0]}
    )
    new = lx.retrain(old, data(TEXTS, LABELS)).model
    assert (new.labels, new.label_names) == (old.labels, old.label_names)
    assert new.tag(STRANGERS[:1], 1) == old.tag(STRANGERS[:1], 1) != [[]]


def test_tuning_keeps_the_vocabulary():
    tuned = lx.tune(
        TEXTS[:200], by_name(LABELS[:200]), vocabulary=VOCABULARY, folds=2, time_budget=0.01
    )
    assert tuned.best.score > 0.4
    assert best(tuned.model, NAMES[UNUSED]) == IDS[UNUSED]
