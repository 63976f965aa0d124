import csv
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import helpdesk
import landmarkxc as lx
from helpdesk import LABELS, NEW_LABELS, NEW_TEXTS, TEXTS, relabelled, write_jsonl
from landmarkxc.cli import COMMANDS

PROGRAM = [sys.executable, "-m", "landmarkxc"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(Path("train.jsonl"), TEXTS, LABELS)
    write_jsonl(Path("test.jsonl"), NEW_TEXTS, NEW_LABELS)
    helpdesk.model().save("model.lxc")


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(cli, command):
    assert f"landmarkxc {command}" in cli(f"{command} --help").lower().partition("examples:")[2]


def test_version_and_demo(cli):
    assert cli("--version") == f"landmarkxc {lx.__version__}\n"
    output = cli("demo")
    assert "generated" in output
    assert "P@k" in output
    assert output == cli("demo --threads 1") != cli("demo --seed 1")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("frobnicate", 2, "invalid choice"),
        ("train train.jsonl", 2, "-o/--output"),
        ("train absent.jsonl -o m.lxc", 1, "absent.jsonl: No such file"),
        ("train absent.jsonl -o absent/m.lxc", 1, "absent/m.lxc: No such file"),
        ("train absent.jsonl -o .", 1, "Is a directory"),
        ("train train.jsonl -o ./train.jsonl", 1, "also an input"),
        ("train train.jsonl --validation test.jsonl -o test.jsonl", 1, "also an input"),
        ("train train.jsonl --like model.lxc -o model.lxc", 1, "also an input"),
        ("train train.jsonl -o m.lxc --regressor magic", 1, "ridge"),
        ("train train.jsonl -o m.lxc --regressor-option penalty", 2, "KEY=VALUE"),
        ("train train.jsonl -o m.lxc --landmarks fax,email", 1, "'fax'"),
        ("train train.jsonl -o m.lxc --landmarks=-3", 1, "n_landmarks"),
        ("train train.jsonl -o m.lxc --max-loss nan", 2, "fraction"),
        ("train train.jsonl -o m.lxc --scratch here", 1, "--scheduler"),
        ("evaluate test.jsonl test.jsonl", 1, "test.jsonl"),
        ("evaluate model.lxc test.jsonl -k 0", 2, "from 1 up"),
        ("evaluate model.lxc test.jsonl --per-label model.lxc", 1, "also an input"),
        ("compress model.lxc test.jsonl -o m.lxc --max-size big", 2, "2MB"),
        ("compress model.lxc test.jsonl -o m.lxc --max-size 100B", 1, "cannot be met"),
        ("edit model.lxc -o m.lxc", 1, "nothing to change"),
        ("edit model.lxc -o m.lxc --rename email", 1, "OLD=NEW"),
        ("edit model.lxc -o m.lxc --rename email=a --rename email=b", 1, "twice"),
        ("explain model.lxc test.jsonl --id nobody", 1, "no row with the id 'nobody'"),
        ("report model.lxc test.jsonl -o test.jsonl", 1, "also an input"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(cli, line, status, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in cli(line, status=status)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_train_on_several_files_equals_the_tagger(cli):
    write_jsonl(Path("a.jsonl"), TEXTS[:500], LABELS[:500])
    write_jsonl(Path("b.jsonl"), TEXTS[500:], LABELS[500:])
    assert "2,500 rows" in cli("train a.jsonl -o m.lxc b.jsonl --landmarks 6")
    assert replace(lx.load("m.lxc"), reading={}).checksum == helpdesk.model().checksum


def test_train_options_reach_the_model(cli):
    Path("names.tsv").write_text("email\tElectronic mail\n")
    cli(
        "train train.jsonl -o m.lxc --preset paper --score-func chi2 --regressor-option penalty=2 "
        "--no-outliers --landmarks email,refund --bigrams --seed 4 --label-names names.tsv "
        "--validation test.jsonl --calibrate --max-loss 0.01 --diversity 0.5 --threads 1"
    )
    found = json.loads(cli("inspect m.lxc --json"))
    expected = {
        "score_func": "chi2",
        "regressor": "ridge",
        "regressor_options": {"penalty": 2},
        "outlier_regressor": None,
        "bigrams": True,
        "random_state": 4,
        "calibrate": True,
        "max_loss": 0.01,
        "diversity": 0.5,
    }
    assert {name: found["settings"][name] for name in expected} == expected
    assert [at["name"] or at["label"] for at in found["landmarks"]] == ["Electronic mail", "refund"]
    assert found["held_out_rows"] == len(NEW_TEXTS)

    cli("train train.jsonl -o next.lxc --like m.lxc --regressor screened --landmarks 3")
    settings = lx.load("next.lxc").settings
    assert (settings["regressor_options"], settings["landmarks"]) == (None, None)
    assert settings["score_func"] == "chi2"


def test_feature_files_from_training_to_explaining(cli):
    X, Y = helpdesk.features()
    helpdesk.write_features(Path("train.txt"), X[:300], Y[:300])
    helpdesk.write_features(Path("test.txt"), X[300:, :20], Y[300:])
    Path("names.tsv").write_text("3\tthree\n")
    cli("train train.txt -o m.lxc --label-names names.tsv")
    assert json.loads(cli("evaluate m.lxc test.txt --json"))["P@1"] > 0.6
    strongest = json.loads(cli("inspect m.lxc --label three --top 2 --json"))["features"]
    assert {feature for feature, _ in strongest} == {"3", "4"}
    assert len(cli("explain m.lxc test.txt --json").splitlines()) == 100
    assert "takes features" in cli("evaluate m.lxc test.jsonl", status=1)
    assert "takes text" in cli("evaluate model.lxc test.txt", status=1)
    assert "takes features" in cli("explain m.lxc test.jsonl", status=1)
    assert "takes text" in cli("explain model.lxc test.txt", status=1)
    assert "bigrams need text" in cli("train train.txt -o m.lxc --bigrams", status=1)


def test_evaluate_prints_percent_or_fractions(cli):
    expected = lx.evaluate_model(helpdesk.model(), NEW_TEXTS, NEW_LABELS, k=(1, 2), tail_power=1)
    line = "evaluate model.lxc test.jsonl -k 2,1 --tail-power 1"
    assert json.loads(cli(line, "--json")) == expected
    cells = ["P@k", f"{100 * expected['P@1']:.2f}", f"{100 * expected['P@2']:.2f}"]
    assert cells in [row.split() for row in cli(line).splitlines()]


def test_per_label_cells_stay_text(cli):
    write_jsonl(Path("odd.jsonl"), NEW_TEXTS, relabelled(NEW_LABELS, {"sound": "=1+1"}))
    cli("evaluate model.lxc odd.jsonl --per-label labels.csv")
    rows = {row["label"]: row for row in read_csv("labels.csv")}
    assert (rows["'=1+1"]["status"], rows["'=1+1"]["precision"]) == ("unseen", "")
    assert int(rows["email"]["support"]) == sum("email" in labels for labels in NEW_LABELS)


def test_compress_meets_a_size(cli):
    helpdesk.model(regressor="ridge", outlier_regressor="ridge", max_loss=None).save("big.lxc")
    budget = Path("big.lxc").stat().st_size - 1000
    output = cli(f"compress big.lxc test.jsonl -o small.lxc --max-size {budget / 1000}KB")
    assert Path("small.lxc").stat().st_size <= budget
    assert output.split()[:3] == ["before", "after", "change"]
    found = json.loads(cli("compress big.lxc train.jsonl -o small.lxc --max-loss 0.02 --json"))
    assert found["bytes_after"] == Path("small.lxc").stat().st_size < found["bytes_before"]


def test_exported_landmarks_train_again(cli):
    expected = [helpdesk.model().labels[column] for column in helpdesk.model().landmarks]
    assert "stands for" in cli("inspect model.lxc --export-landmarks landmarks.csv")
    assert [row["label"] for row in read_csv("landmarks.csv")] == expected
    cli("inspect model.lxc --export-landmarks landmarks.txt")
    cli("train train.jsonl -o m.lxc --landmarks-file landmarks.txt")
    assert lx.load("m.lxc").landmarks.tolist() == helpdesk.model().landmarks.tolist()


def test_printed_contributions_add_up(cli):
    helpdesk.model(**helpdesk.THROUGH_LANDMARKS).save("m.lxc")
    lines = cli("explain m.lxc test.jsonl --id doc-7 --label refund --top 1").strip().splitlines()
    assert lines[0] == "Row doc-7"
    assert lines[1].startswith("  refund: ")
    parts = [float(line.split()[0]) for line in lines[2:-1]]
    assert sum(parts) == pytest.approx(float(lines[-1].split()[1]), abs=0.005)
    assert len(cli("explain m.lxc test.jsonl --limit 2 --json").splitlines()) == 2


def test_the_monthly_update(cli):
    Path("renames.tsv").write_text("\ufeffemail\tmail?x=1\r\n\r\nlogin=access\r\n", "utf-8")
    Path("retired.txt").write_text("sound\n")
    cli("edit model.lxc -o a.lxc --rename-file renames.tsv --retire-file retired.txt")
    cli("edit a.lxc -o b.lxc --rename mail?x=1=mail --retire camera")
    write_jsonl(Path("more.jsonl"), ["fax machine"] * 5, [["fax"]] * 5)
    assert "New labels (1): fax" in cli("train train.jsonl more.jsonl --like b.lxc -o c.lxc")
    model = lx.load("c.lxc")
    assert {"mail", "access"} <= set(model.labels)
    assert model.edits["retired"] == ["camera", "sound"]

    assert json.loads(cli("compare b.lxc c.lxc test.jsonl --max-loss 0.03 --json"))["passed"]
    assert "Failed" in cli("compare model.lxc c.lxc test.jsonl --max-loss 0.005", status=1)
    assert cli("compare model.lxc c.lxc test.jsonl").split("new hits\n")[1].startswith("sound")
    cli("report c.lxc test.jsonl -o report.html")
    assert "<h1>c.lxc on test.jsonl</h1>" in Path("report.html").read_text(encoding="utf-8")


def test_control_characters_never_reach_the_terminal(cli):
    model = helpdesk.model()
    label = model.labels[model.landmarks[0]]
    lx.edit(model, rename={label: "red\x1b[31m\x9b\u202e\né"}).save("m.lxc")
    for line in (
        "inspect m.lxc",
        f"inspect m.lxc --label {label}",
        f"explain m.lxc test.jsonl --limit 1 --label {label}",
    ):
        assert r"red\x1b[31m\x9b\u202e\né" in cli(line)
    assert "\x1b" not in cli("evaluate model.lxc", "no\x1b[31m.jsonl", status=1)


def test_training_imports_no_scikit_learn_and_draws_no_bar_in_a_pipe():
    script = (
        "import sys; from landmarkxc.cli import main;"
        "assert main('train train.jsonl -o m.lxc'.split()) == 0;"
        "assert 'sklearn' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


@posix_only
def test_a_terminal_gets_a_progress_bar():
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [*PROGRAM, "train", "train.jsonl", "-o", "m.lxc"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        assert b"0%" in os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 0


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_signals_end_cleanly(stop):
    os.mkfifo("pipe.jsonl")
    before = set(Path().iterdir())
    command = [*PROGRAM, "train", "pipe.jsonl", "-o", "m.lxc"]
    # Opening a pipe waits for its reader, so the command is at work when the signal comes.
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process, open("pipe.jsonl", "w"):
        process.send_signal(stop)
        assert process.stderr.read() == b"landmarkxc: stopped\n"
    assert process.returncode == 128 + stop
    assert set(Path().iterdir()) == before


@posix_only
def test_a_closed_pipe_ends_quietly():
    command = [*PROGRAM, "explain", "model.lxc", "train.jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"Row doc-0\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_training_on_a_dask_cluster_gives_the_same_model(cli):
    distributed = pytest.importorskip("distributed")
    Path("shared").mkdir()
    line = "train train.jsonl --regressor screened --outlier-regressor screened -o"
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        cli(line, "remote.lxc", "--scheduler", cluster.scheduler_address, "--scratch", "shared")
        assert cluster.workers[0].state.executed_count > 0
    cli(line, "local.lxc")
    assert Path("remote.lxc").read_bytes() == Path("local.lxc").read_bytes()
