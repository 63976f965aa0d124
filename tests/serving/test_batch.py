"""`tag_file` and `landmarkxc tag`."""

import csv
import gzip
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import helpdesk
import landmarkxc as lx
from landmarkxc.cli import main
from landmarkxc.io import source
from landmarkxc.serving import stream as batch
from landmarkxc.serving.stream import TagOptions, tag_file


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    helpdesk.model().save("m.lxc")
    helpdesk.write_jsonl(tmp_path / "new.jsonl", helpdesk.NEW_TEXTS, helpdesk.NEW_LABELS)
    return tmp_path


@pytest.fixture
def tag(capsys):
    def tag(*arguments):
        assert main(["tag", "m.lxc", *arguments]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return tag


def assert_same_tags(rows, expected):
    assert [row["labels"] for row in rows] == [[label for label, _ in tags] for tags in expected]
    scores = [score for tags in expected for _, score in tags]
    assert [score for row in rows for score in row["scores"]] == pytest.approx(scores, abs=1e-6)


@pytest.mark.parametrize("threads", ["1", "3", "20"])
def test_rows_keep_their_order_and_ids(tag, monkeypatch, threads):
    monkeypatch.setattr(source, "BLOCK_BYTES", 4000)
    monkeypatch.setattr(batch, "_TASK_ROWS", 7)
    rows = tag("new.jsonl", "--threads", threads)
    assert [row["id"] for row in rows] == [f"doc-{at}" for at in range(300)]
    assert list(rows[0]) == ["id", "labels", "scores"]
    assert_same_tags(rows, helpdesk.model().tag(helpdesk.NEW_TEXTS))


def test_options_mean_what_they_do_in_python(tag):
    model = helpdesk.model()
    for flags, keywords in {
        "--threshold 0": {"k": None, "threshold": 0},
        "--threshold best -k 1": {"k": 1, "threshold": model.info["threshold"]},
        "--precision 0.8": {"k": None, "precision": 0.8},
        "--tail-power 2 -k 999999999": {"k": 999, "tail_power": 2},
    }.items():
        rows = tag("new.jsonl", *flags.split())
        assert_same_tags(rows, model.tag(helpdesk.NEW_TEXTS, **keywords))
    assert not any(row["labels"] for row in tag("new.jsonl", "--threshold", "2"))


def test_bad_row_stops_the_job_or_gets_an_error_row(tag, folder, capsys):
    lines = [{"text": helpdesk.NEW_TEXTS[0]}, {"id": "b", "text": {}}, {"text": "zzqq"}]
    (folder / "bad.jsonl").write_bytes("\n".join(map(json.dumps, lines)).encode() + b"\n\xff\n")
    (folder / "out").write_text("old")
    assert main(["tag", "m.lxc", "bad.jsonl", "-o", "out", "--summary", "run.json"]) == 1
    assert "bad.jsonl, line 2" in capsys.readouterr().err
    assert (folder / "out").read_text() == "old"
    assert sorted(os.listdir()) == ["bad.jsonl", "m.lxc", "new.jsonl", "out"]

    rows = tag("bad.jsonl", "--on-error", "skip", "--summary", "run.json")
    found = [(row["id"], len(row["labels"]), "error" in row) for row in rows]
    assert found == [(0, 5, False), ("b", 0, True), (2, 0, False), (3, 0, True)]
    summary = json.loads((folder / "run.json").read_text())
    assert summary["checksum"] == helpdesk.model().checksum
    assert (summary["rows"], summary["errors"], summary["untagged_share"]) == (4, 2, 0.5)
    assert 0 < summary["unknown_word_rate"] < 0.5


def test_reading_resumes_after_an_open_quote(tag, folder):
    (folder / "a.csv").write_bytes(b'id,text\n1,"open\n2,fine\n3,\xff\n4,"also, fine"\n')
    rows = tag("a.csv", "--on-error", "skip")
    assert [row["id"] for row in rows if "error" not in row] == ["2", "4"]
    assert len(rows) == 4


def test_every_output_format_holds_the_same_tags(folder):
    model = helpdesk.model()
    model = replace(model, table=replace(model.table, names=tuple(f"={x}" for x in model.labels)))
    (folder / "a.jsonl").write_text(json.dumps({"id": "@x;=1", "text": helpdesk.NEW_TEXTS[0]}))
    for name in ("t.jsonl.gz", "t.csv", "t.parquet"):
        tag_file(model, "a.jsonl", name, TagOptions(k=2))
    row = json.loads(gzip.decompress((folder / "t.jsonl.gz").read_bytes()))
    assert row["names"] == [f"={label}" for label in row["labels"]]
    assert pq.read_table("t.parquet").to_pylist() == [row]
    joined = {key: "|".join(map(str, row[key])) for key in ("labels", "scores", "names")}
    safe = joined | {"id": "'@x;=1", "names": "'" + joined["names"]}
    assert list(csv.DictReader((folder / "t.csv").read_text().splitlines())) == [safe]

    barred = replace(model, table=replace(model.table, ids=tuple(f"a|{x}" for x in model.labels)))
    tag_file(barred, "a.jsonl", "t.csv", TagOptions(k=2))
    (cells,) = csv.DictReader((folder / "t.csv").read_text().splitlines())
    assert json.loads(cells["labels"]) == [f"a|{label}" for label in row["labels"]]


def test_feature_files(tag, folder):
    X, Y = helpdesk.features()
    model = lx.Model.from_linear(np.linalg.lstsq(X, Y)[0], np.zeros(8), Y)
    path = helpdesk.write_features(folder / "x.txt", X, Y)
    with pytest.raises(lx.DataError, match="holds features, and this model takes text"):
        tag_file(helpdesk.model(), path, "out")
    model.save("m.lxc")
    assert_same_tags(tag("x.txt"), model.tag(lx.read(path).X))
    (folder / "wide.svm").write_text("? 1:1 999:5\n1:1\n")
    wide, narrow = tag("wide.svm")
    assert wide["scores"] == narrow["scores"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o new.jsonl", "also an input"),
        ("-o m.lxc", "also an input"),
        ("--summary new.jsonl", "also an input"),
        ("-o out --summary ./out", "same place"),
        ("-o out.arff", "not as arff"),
        ("--scheduler tcp://127.0.0.1:1 -o out.csv", "-o FOLDER"),
        ("--threshold nan", "must be a number"),
    ],
)
def test_refusals_change_no_file(folder, capsys, flags, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(["tag", "m.lxc", "new.jsonl", *flags.split()]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_pipe_gets_each_answer_before_the_next_row_without_heavy_imports():
    script = (
        "import sys; from landmarkxc.cli import main; main(['tag', 'm.lxc', '-']);"
        "print(sorted({'scipy', 'sklearn', 'pyarrow', 'landmarkxc.training'} & set(sys.modules)))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        for at, text in enumerate(helpdesk.NEW_TEXTS[:3]):
            print(json.dumps({"text": text}), file=child.stdin, flush=True)
            assert json.loads(child.stdout.readline())["id"] == at
        assert child.communicate()[0] == "[]\n"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_stopped_job_leaves_the_old_output(folder, name):
    (folder / "out").write_text("old")
    command = [sys.executable, "-m", "landmarkxc", "tag", "m.lxc", "-", "-o", "out"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as child:
        child.stdin.write((folder / "new.jsonl").read_bytes() * 20)  # more than a pipe holds
        child.send_signal(getattr(signal, name))
        assert child.wait() != 0
    assert (folder / "out").read_text() == "old"
    assert len(list(folder.glob(".*.part"))) == (name == "SIGKILL")
