"""What training settles is shown and kept, and nothing is lost on the way out."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import helpdesk
import landmarkxc as lx
from landmarkxc.cli import main
from landmarkxc.evaluation import results
from landmarkxc.io import source

TABLE = "title,summary,text,kind\nHelp,printer jam,x,printer paper\nHelp,refund card,x,billing\n"
NAMED = "--text-column title --text-column summary --label-column kind"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    helpdesk.model().save("desk.lxc")

    def run(command, *more, status=0):
        assert main([*command.split(), *more]) == status, capsys.readouterr().err
        output = capsys.readouterr()
        return output.err if status else output.out

    return run


def write(name, content):
    Path(name).write_text(content)
    return name


def rows(output):
    return [json.loads(line) for line in output.splitlines()]


def firsts(output):
    return [row["labels"][0] for row in rows(output)]


def test_train_shows_and_the_model_keeps_how_data_was_read(run):
    write("a.csv", TABLE)
    shown = run(f"train a.csv -o m.lxc {NAMED} --label-separator", " ")
    assert "text from 'title', 'summary'; labels from 'kind', separated by ' '" in shown
    assert "billing (1)" in shown
    assert firsts(run("tag m.lxc a.csv"))[1] == "billing"
    assert json.loads(run("evaluate m.lxc a.csv --json"))["P@1"] == 1
    again = json.loads(run("train a.csv --like m.lxc -o n.lxc --json"))
    assert again["reading"] == lx.load("m.lxc").reading == lx.load("n.lxc").reading
    assert again["commonest_labels"] == {"billing": 1, "paper": 1, "printer": 1}

    assert rows(run("tag m.lxc a.csv --text-column text"))[0]["labels"] == []
    for other in (write("b.jsonl", '{"body": "refund card"}'), write("b.txt", "refund card")):
        assert firsts(run("tag m.lxc", other)) == ["billing"]
    write("b.csv", "title,gist\nHelp,refund card\n")
    assert "'summary' is missing" in run("tag m.lxc b.csv", status=1)


def test_numbered_columns_are_kept_for_files_of_that_shape(run):
    write("a.txt", "0\tprinter\tprinter jam\n1\tbilling\trefund card\n")
    run("train a.txt -o m.lxc --text-column 3 --label-column 2")
    assert json.loads(run("evaluate m.lxc a.txt --json"))["P@1"] == 1
    assert firsts(run("tag m.lxc", write("b.txt", "well, a, refund\n"))) == ["billing"]


def test_arff_attributes_match_by_name(run):
    data = [{"a": at % 2, "b": 1 - at % 2, "c": "rb"[at % 3 > 0]} for at in range(60)]

    def arff(name, order, values):
        kinds = {"a": "numeric", "b": "numeric", "c": f"{{{values}}}"}
        head = "@relation 'r: -C 2'\n@attribute A {-1,1}\n@attribute R numeric\n"
        head += "".join(f"@attribute {x} {kinds[x]}\n" for x in order) + "@data\n"
        cells = ([2 * r["a"] - 1, 2 * (r["c"] == "r") - 1, *map(r.get, order)] for r in data)
        return write(name, head + "".join(",".join(map(str, row)) + "\n" for row in cells))

    first, second = arff("1.arff", "abc", "r,b"), arff("2.arff", "cba", "b,r")
    run("train 1.arff -o m.lxc")
    model, both = lx.load("m.lxc"), lx.read([first, second])
    assert model.label_counts.tolist() == [30, 20]
    assert run("tag m.lxc 1.arff") == run("tag m.lxc 2.arff")
    assert lx.evaluate_model(model, lx.read(first)) == lx.evaluate_model(model, lx.read(second))
    assert np.array_equal(both.X[:60].toarray(), both.X[60:].toarray())
    assert "lacks the attribute 'b'" in run("tag m.lxc", arff("3.arff", "ac", "r,b"), status=1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text\nprinter\n\nrefund\n"),
        ("a.csv", "title,body\nprinter,jam\n,\nrefund,card\n"),
        ("a.tsv", "printer\t<http://x/1>\n\nrefund\t<http://x/2>\n"),
        ("a.txt", "__label__a printer\n\n__label__b refund\n"),
        ("a.jsonl", '{"text": "printer"}\n{}\n{"text": "refund"}\n'),
    ],
)
def test_an_empty_row_gets_its_answer(run, name, content):
    found = rows(run("tag desk.lxc", write(name, content)))
    assert [(row["id"], bool(row["labels"])) for row in found] == [(0, True), (1, False), (2, True)]


def test_kept_columns_and_ids_keep_their_types(run, monkeypatch):
    table = pa.table(
        {
            "id": pa.array([7, 8], pa.int16()),
            "text": ["printer", None],
            "day": pa.array([None, 3], pa.date32()),
            "labels": [["x"], []],
        }
    )
    pq.write_table(table, "a.parquet")
    run("tag desk.lxc a.parquet a.parquet -o all.parquet --keep day --keep labels")
    found = pq.read_table("all.parquet").select(["id", "day", "input_labels"])
    assert found.columns == pa.concat_tables([table.drop(["text"])] * 2).columns

    monkeypatch.setattr(source, "BLOCK_BYTES", 8)
    records = [{"id": 1, "text": "x", "n": 1}, {"id": "b", "text": "x", "n": 2.5, "=s": "=1"}]
    write("a.jsonl", "\n".join(map(json.dumps, records)))
    for output in ("t.parquet", "t.csv", "t.jsonl"):
        run("tag desk.lxc a.jsonl --keep n --keep =s -o", output)
    found = pq.read_table("t.parquet").select(["id", "n", "=s"]).to_pydict()
    assert found == {"id": ["1", "b"], "n": [1.0, 2.5], "=s": [None, "=1"]}
    assert [(r["id"], r["n"]) for r in rows(Path("t.jsonl").read_text())] == [(1, 1), ("b", 2.5)]
    assert [r["'=s"] for r in csv.DictReader(Path("t.csv").read_text().splitlines())] == ["", "'=1"]
    assert "no column 'm'" in run("tag desk.lxc a.jsonl --keep m -o u.jsonl", status=1)
    assert not Path("u.jsonl").exists()


def test_folders_and_matrices_are_tagged(run):
    Path("docs").mkdir()
    write("docs/a.txt", "Toner\n\nthe printer")
    assert [row["id"] for row in rows(run("tag desk.lxc docs"))] == ["a"]
    run("tag desk.lxc docs -o out/")
    assert len(rows(Path("out/docs.jsonl").read_text())) == 1
    X, Y = helpdesk.features()
    np.save("X.npy", X), np.save("Y.npy", Y)
    pq.write_table(pa.table({"text": ["x"] * len(X), "features": X.tolist()}), "X.parquet")
    run("train X.npy Y.npy -o m.lxc")
    expected = [tags[0][0] for tags in lx.load("m.lxc").tag(X)]
    assert firsts(run("tag m.lxc X.npy")) == firsts(run("tag m.lxc X.parquet")) == expected


def test_slips_on_the_command_line_cost_nothing(run):
    write("a.csv", TABLE), write("b.csv", TABLE), write("notes", TABLE)
    for output in ("a.csv", "notes"):
        assert "is not a model" in run("train b.csv -o", output, status=1)
        assert Path(output).read_text() == TABLE
    assert "given twice" in run("train b.csv -o m.lxc --id-column a --id-column b", status=2)


def test_rename_file_is_read_by_its_header(run):
    run("edit desk.lxc -o m.lxc --rename-file", write("r.csv", 'New,Old\n"pay, bills",billing\n'))
    assert lx.load("m.lxc").edits["renamed"] == {"billing": "pay, bills"}
    noted = write("r.tsv", "billing\tpayments\tagreed in May\n")
    assert "add a header" in run("edit desk.lxc -o m.lxc --rename-file", noted, status=1)


def test_evaluate_options_and_deep_rankings(run, monkeypatch):
    helpdesk.write_jsonl(Path("t.jsonl"), helpdesk.NEW_TEXTS, helpdesk.NEW_LABELS)

    def measured(flags):
        return json.loads(run(f"evaluate desk.lxc t.jsonl --json {flags}"))

    model, data = helpdesk.model(), lx.read("t.jsonl")
    assert measured("--threshold best") == measured(f"--threshold {model.cutoff('best')!r}")
    top = model.predict_topk(data.texts, model.n_labels).indices
    counts = {"label_counts": model.label_counts, "n_rows": model.n_rows}
    expected = lx.evaluate(data.labels_for(model.labels), top, (1, 10**9), A=2, B=3, **counts)
    monkeypatch.setattr(results, "_BAND_PLACES", 500)
    assert measured("-k 1,1000000000 --propensity-a 2 --propensity-b 3") == pytest.approx(expected)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_go_in_and_tags_come_back_as_columns(library):
    columns = {"title": ["Toner", None, "Card"], "body": ["printer jam", "paper tray", None]}
    frame = library(columns | {"tag": ["printer", "printer", "billing"]})
    tagger = lx.Tagger().fit(library(columns), frame["tag"])
    texts = ["Toner\nprinter jam", "paper tray", "Card\n"]
    assert tagger.tag(frame) == lx.Tagger().fit(texts, [["printer"]] * 2 + [["billing"]]).tag(texts)
    assert tagger.evaluate(frame, frame["tag"])["P@1"] == 1
    tags = lx.tag_columns(tagger.model_, frame, 1)
    assert tags == tagger.tag_columns(frame, 1)
    assert pa.table(library(tags))["labels"].to_pylist() == [["printer"], ["printer"], ["billing"]]
