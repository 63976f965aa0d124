import json
import logging
import re
from pathlib import Path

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
    by_name,
)
from helpdesk import write_jsonl
from landmarkxc.cli import main

N_WITHOUT_ROWS = N_CONCEPTS - len({label for labels in LABELS for label in labels})
TRAIN = "train train.jsonl --vocabulary words.csv -o new.lxc"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(Path("train.jsonl"), [*TEXTS, "mine"], [*by_name(LABELS), ["own"]])
    write_jsonl(Path("test.jsonl"), NEW_TEXTS, NEW_LABELS)
    write_jsonl(Path("named.jsonl"), NEW_TEXTS, by_name(NEW_LABELS))
    catalogue.write_vocabulary(Path("words.csv"))
    catalogue.full_model().save("model.lxc")


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_train_says_what_it_made_of_the_vocabulary(cli):
    output = cli(f"{TRAIN} --language fi")
    model = lx.load("new.lxc")
    assert f"Vocabulary: {N_CONCEPTS} concepts, {N_WITHOUT_ROWS} with no training row.\n" in output
    assert "kept as labels (1): own\n" in output
    assert f"weighs: {', '.join(model.evidence)}." in output
    assert model.label_names[model.table.find(IDS[1])] == FINNISH[1]

    facts = json.loads(cli("train train.jsonl --like new.lxc --language en -o next.lxc --json"))
    assert (facts["concepts"], facts["concepts_without_rows"]) == (N_CONCEPTS, N_WITHOUT_ROWS)
    assert (facts["labels_outside_vocabulary"], facts["new_labels"]) == (["own"], [])
    assert "names" in facts["second_stage"]
    assert NAMES[UNUSED] in lx.load("next.lxc").label_names


def test_settings_of_the_second_stage(cli):
    assert "Only a second stage could give those" in cli(f"{TRAIN} --preset accurate --no-rerank")
    assert lx.load("new.lxc").evidence == ()
    with catalogue.every_source():
        cli(f"{TRAIN} --preset accurate --landmarks 9")
    model = lx.load("new.lxc")
    assert (len(model.landmarks), model.settings["regressor"]) == (9, "auto")
    assert lx.explain(model, TEXTS[5:6])[0][0].neighbours[0][0] == "doc-5"
    cli("train train.jsonl --like new.lxc --landmarks auto --no-neighbours -o next.lxc")
    model = lx.load("next.lxc")
    assert len(model.landmarks) > 9
    assert "neighbours" not in model.evidence


def test_validation_files_may_use_ids_where_training_has_names(cli):
    by_id, named = (
        json.loads(cli(f"{TRAIN} --validation {x}.jsonl --json")) for x in ("test", "named")
    )
    assert by_id["held_out"] == named["held_out"]
    assert by_id["held_out"]["P@1"] > 0.8


def test_tune_takes_a_vocabulary(cli):
    output = cli("tune named.jsonl --vocabulary words.csv --folds 2 --time-budget 0.01 -o new.lxc")
    assert f"Vocabulary: {N_CONCEPTS} concepts" in output
    assert sorted(lx.load("new.lxc").labels) == sorted(IDS)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train rows.txt --vocabulary words.csv -o new.lxc", "rows.txt holds features"),
        ("tune rows.txt --vocabulary words.csv -o new.lxc", "rows.txt holds features"),
        ("train rows.txt --neighbours -o new.lxc", "need text"),
        (f"{TRAIN} --language sv", "only in en, fi"),
        (f"{TRAIN} --neighbours --no-rerank", "needs rerank"),
        ("train train.jsonl --language fi -o new.lxc", "--vocabulary or --label-names"),
        ("train train.jsonl --vocabulary words.csv -o words.csv", "input"),
        ("tag model.lxc test.jsonl --only words.csv -o words.csv", "input"),
        ("tag model.lxc test.jsonl --only nothing -o new.jsonl", "no label 'nothing'"),
        ("tag model.lxc test.jsonl --language sv -o new.jsonl", "only in en, fi"),
        ("edit model.lxc --add nothing -o new.lxc", "ID=NAME"),
        ("edit model.lxc --add =name -o new.lxc", "empty id"),
        ("edit model.lxc --add id= -o new.lxc", "needs a name"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(cli, line, message):
    helpdesk.write_features(Path("rows.txt"), *helpdesk.features())
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in cli(line, status=1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_tag_explain_and_evaluate_are_steered_alike(cli):
    Path("allowed.txt").write_text("\n".join(NAMES[20:30]))
    steering = f"--only allowed.txt --only *n=1? --exclude {IDS[11]} --exclude {NAMES[22]}"
    only = [IDS[n] for n in range(10, 30) if n not in (11, 22)]
    model = lx.load("model.lxc")
    expected = lx.tag_columns(model, NEW_TEXTS, only=only, language="fi")
    tagged = lines(cli(f"tag model.lxc test.jsonl {steering} --language fi"))
    explained = lines(cli(f"explain model.lxc test.jsonl {steering} --language fi --json"))
    assert {name: [row[name] for row in tagged] for name in expected} == expected
    assert [[tag["name"] for tag in row["tags"]] for row in explained] == expected["names"]
    measured = json.loads(cli(f"evaluate model.lxc named.jsonl {steering} --json"))
    assert measured == lx.evaluate_model(model, NEW_TEXTS, NEW_LABELS, only=only)


def test_explain_shows_each_source(cli):
    model = lx.load("model.lxc")
    (row, tag), *_ = [
        (row, tag)
        for row, tags in enumerate(lx.explain(model, NEW_TEXTS))
        for tag in tags
        if tag.match and tag.landmarks and tag.neighbours
    ]
    line = f"explain model.lxc test.jsonl --id doc-{row} --label {tag.label}"
    output = cli(line)
    assert f'(names) "{tag.match.name}" as "{tag.match.words}" at word {tag.match.place}' in output
    assert f"landmark {NAMES[IDS.index(tag.landmarks[0][0])]}\n" in output
    assert f"(neighbours) rows {tag.neighbours[0][0]} (" in output
    *shares, total = map(float, re.findall(r"^  [ =] +([+-][\d.]+)  ", output, re.MULTILINE))
    assert sum(shares) == pytest.approx(total, abs=0.01)
    (found,) = json.loads(cli(f"{line} --json"))["tags"]
    assert (found["match"], found["evidence"]) == (tag.match._asdict(), tag.evidence)


def test_edit_adds_labels_whose_ids_hold_equals_signs(cli):
    new = "http://example.org/c?n=new"
    additions = [f"{new}=air fryer", f"{new}=airfryer", f"{IDS[1]}=E=mc2"]
    output = cli(
        "edit model.lxc -o new.lxc", *(word for pair in additions for word in ("--add", pair))
    )
    assert "New labels: 1. New names: 3." in output
    tags = lx.load("new.lxc").tag(["air fryers", "an airfryer", "E=mc2"], 1)
    assert [row[0][0] for row in tags] == [new, new, IDS[1]]
    Path("one.txt").write_text("air fryers")
    assert '(added names) "air fryer" as "air fryers"' in cli("explain new.lxc one.txt")

    Path("more.tsv").write_text(f"<{IDS[2]}>\t{STRANGERS[3]}\n<urn:new>\t{STRANGERS[4]}\n")
    assert "New labels: 1. New names: 2." in cli("edit new.lxc --vocabulary more.tsv -o next.lxc")


def test_inspect_and_evaluate_show_what_had_no_training_row(cli):
    output, model = cli("inspect model.lxc"), lx.load("model.lxc")
    assert f"{N_WITHOUT_ROWS + 1} of those had no training row" in output
    assert re.search(r"Evidence +context, landmarks, names, neighbours", output)
    assert re.search(r"Added +1 ", output)
    assert f"And {len(model.landmarks) - 30} more" in output
    assert catalogue.SYNONYMS[UNUSED] in cli(f"inspect model.lxc --label {FINNISH[UNUSED]}")
    output = cli("evaluate model.lxc test.jsonl -k 5")
    recall = lx.evaluate_model(model, NEW_TEXTS, NEW_LABELS)["zero-shot-R@5"]
    assert re.search(rf"zero-shot-R@k +{100 * recall:.2f}\n", output)


@pytest.mark.parametrize(
    "line",
    [
        "compare model.lxc model.lxc {} --json",
        "compress model.lxc {} --max-loss 0.05 -o new.lxc --json",
    ],
)
def test_test_files_may_use_ids_or_names(cli, line):
    assert cli(line.format("named.jsonl")) == cli(line.format("test.jsonl"))


@pytest.mark.parametrize(
    ("line", "stage"), [(TRAIN, "second stage"), ("tag model.lxc test.jsonl", "tagged 200 rows")]
)
def test_verbose_logs_stages_and_no_text(capsys, line, stage):
    assert main([*line.split(), "--verbose"]) == 0
    log = capsys.readouterr().err
    assert stage in log
    assert set(log.split()).isdisjoint(catalogue.WORDS)
    assert not logging.getLogger("landmarkxc").handlers
    assert (main(line.split()), capsys.readouterr().err) == (0, "")
