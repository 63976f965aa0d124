import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import catalogue
import landmarkxc as lx
from catalogue import FINNISH, IDS, NAMES, NEW_LABELS, NEW_TEXTS, UNUSED
from helpdesk import write_jsonl

TEXTS = NEW_TEXTS[:20]


@pytest.fixture
def model():
    return catalogue.model()


def given(rows):
    return {label for row in rows for label, _ in row}


def test_labels_names_wildcards_and_files_mean_the_same(model, tmp_path):
    wanted = IDS[10:20]
    expected = model.tag(TEXTS, only=wanted)
    assert given(expected) == set(wanted)
    path = tmp_path / "allowed.tsv"
    path.write_text("".join(f"<{label}>\ta name\r\n\r\n" for label in wanted), encoding="utf-8-sig")
    for only in (
        NAMES[10:20],
        FINNISH[10:20],
        "*n=1?",
        path,
        str(path),
        iter(wanted),
        np.array(wanted),
    ):
        assert model.tag(TEXTS, only=only) == expected
    assert given(model.tag(TEXTS, only=wanted, exclude=["*=11", NAMES[12]])) == {
        IDS[10],
        *IDS[13:20],
    }


def test_a_smaller_vocabulary_lists_the_allowed_labels(model, tmp_path):
    path = tmp_path / "few.csv"
    path.write_text(f"uri,label_en\n{IDS[1]},one\n{IDS[2]},two\n")
    assert given(model.tag(TEXTS, only=path)) == {IDS[1], IDS[2]}


def test_a_label_is_not_mistaken_for_a_file(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / NAMES[1]).write_text(IDS[2])
    assert given(model.tag(TEXTS, only=NAMES[1])) == {IDS[1]}


def test_a_concept_that_is_asked_for_comes_back_without_evidence(model):
    ((label, score),) = model.tag([NAMES[1]], only=IDS[UNUSED])[0]
    assert (label, score) == (IDS[UNUSED], pytest.approx(0, abs=1e-6))


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"only": IDS[1] + "x"}, "no label .* the nearest are"),
        ({"exclude": "nothing"}, "no label 'nothing'"),
        ({"exclude": FINNISH[1].upper()}, f"the nearest are '{FINNISH[1]}'"),
        ({"only": "nothing*"}, "matches none"),
        ({"only": []}, "matches none"),
        ({"only": 1.5}, "no label '1.5'"),
    ],
)
def test_a_choice_of_no_label_is_refused(model, choice, message):
    with pytest.raises(lx.SettingError, match=message):
        model.tag(TEXTS, **choice)


def test_every_interface_gives_the_same_tags(model, tmp_path):
    steering = {"only": "*n=1*", "exclude": IDS[1]}
    tagger, expected = catalogue.tagger(), model.tag(NEW_TEXTS, **steering)
    labels = [[label for label, _ in row] for row in expected]
    assert expected != model.tag(NEW_TEXTS)
    assert tagger.tag(NEW_TEXTS, **steering) == expected
    top = tagger.predict_topk(NEW_TEXTS, **steering).indices
    assert tagger.classes_[top].tolist() == labels
    assert tagger.tag_columns(NEW_TEXTS, **steering)["labels"] == labels
    assert [[e.label for e in row] for row in lx.explain(model, NEW_TEXTS, **steering)] == labels

    source = write_jsonl(tmp_path / "in.jsonl", NEW_TEXTS, NEW_LABELS)
    lx.tag_file(model, source, tmp_path / "out.jsonl", lx.TagOptions(**steering))
    assert [
        json.loads(line)["labels"] for line in (tmp_path / "out.jsonl").read_text().splitlines()
    ] == labels
    hits = [len(set(row) & set(truth)) for row, truth in zip(labels, NEW_LABELS, strict=True)]
    assert tagger.evaluate(NEW_TEXTS, NEW_LABELS, **steering)["P@5"] == pytest.approx(
        np.mean(hits) / 5
    )


def test_an_excluded_label_is_explained_without_a_rank(model):
    (plain,), (excluded,) = (
        lx.explain(model, [NAMES[1]], labels=IDS[1], exclude=x)[0] for x in (None, IDS[1])
    )
    assert (plain.rank, excluded.rank) == (1, None)
    assert excluded.score == pytest.approx(plain.score, abs=1e-4)


def test_language_chooses_the_names_shown(model):
    for language, names in ((None, NAMES), ("fi", FINNISH), ("FI-fi", FINNISH), ("en", NAMES)):
        assert lx.tag_columns(model, [NAMES[1]], 1, language=language)["names"] == [[names[1]]]
        assert lx.explain(model, [NAMES[1]], 1, language=language)[0][0].name == names[1]
    with pytest.raises(lx.SettingError, match="only in en, fi"):
        lx.tag_columns(model, TEXTS, language="sv")


def test_a_second_call_allocates_nothing_for_each_label():
    concepts = {f"c{n}": f"name {n}" for n in range(50_000)}
    large = lx.edit(catalogue.model(), vocabulary=concepts)
    options = {"exclude": "c1*", "language": "fi", "tail_power": 0.5}
    expected = lx.tag_columns(large, TEXTS[:1], **options)
    tracemalloc.start()
    try:
        assert lx.tag_columns(large, TEXTS[:1], **options) == expected
        assert tracemalloc.get_traced_memory()[1] < len(concepts)
    finally:
        tracemalloc.stop()


def test_a_folder_job_records_the_labels_of_its_file(model, tmp_path):
    model.save(path := tmp_path / "model.lxc")
    source, allowed = write_jsonl(tmp_path / "in.jsonl", TEXTS, NEW_LABELS[:20]), tmp_path / "only"
    allowed.write_text(IDS[1])
    for only in (allowed, [IDS[1]]):
        assert lx.tag_files(path, [source], tmp_path / "out", lx.TagOptions(only=only)).rows == 20
    assert json.loads((tmp_path / "out" / "in.jsonl").read_text().splitlines()[0])["labels"] == [
        IDS[1]
    ]
    allowed.write_text(IDS[2])
    with pytest.raises(lx.SettingError, match="other options"):
        lx.tag_files(path, [source], tmp_path / "out", lx.TagOptions(only=allowed))


def test_a_model_takes_a_frame_by_its_training_columns():
    frame = pd.DataFrame({"title": catalogue.TEXTS[:80], "body": catalogue.TEXTS[80:160]})
    model = lx.Tagger().fit(frame, catalogue.LABELS[:80]).model_
    texts, shuffled = (
        list(frame.title + "\n" + frame.body),
        frame.assign(n=1)[["n", "body", "title"]],
    )
    assert model.tag(shuffled) == model.tag(texts)
    assert np.array_equal(model.predict_proba(shuffled), model.predict_proba(texts))
    assert lx.explain(model, shuffled[:3]) == lx.explain(model, texts[:3])
