import json
from unittest.mock import Mock

import numpy as np
import pytest

import landmarkxc as lx
from generated import problem
from landmarkxc.cli import main
from landmarkxc.tools import tuning
from landmarkxc.tools.tuning import tune
from landmarkxc.training import stages

X, Y = problem(400, 30, 12, density=1)
RIDGE = {"preset": "paper", "n_landmarks": 4, "folds": 2}


def documents():
    rng = np.random.default_rng(0)
    topics = ["apple", "bread", "cheese", "dates", "eggs", "figs"]
    tags = [rng.choice(topics, 2, replace=False).tolist() for _ in range(60)]
    return [f"notes on {a}\nwith some {b} and word{rng.integers(9)}" for a, b in tags], tags


def test_the_quick_search_leaves_a_bad_penalty():
    bad = {"penalty": 32.0}
    tuned = tune(X, Y, **RIDGE, regressor_options=bad, outlier_regressor_options=bad)
    assert tuned.settings["outlier_regressor_options"]["penalty"] <= 4
    assert tuned.settings["regressor_options"] == tuned.settings["outlier_regressor_options"]
    assert tuned.best.score > tuned.trials[0].score + 0.02
    again = lx.LandmarkClassifier(**tuned.settings).fit(X, Y).model_
    assert again.to_bytes() == tuned.model.to_bytes()


def test_a_spent_budget_keeps_the_starting_settings():
    tuned = tune(X.toarray(), Y, time_budget=1e-9, metric="PSP")
    assert (tuned.settings, len(tuned.trials)) == ({}, 1)
    assert tuned.model.n_rows == 400


def test_the_paper_search_runs_each_stage_once_for_its_inputs(monkeypatch):
    monkeypatch.setattr(tuning, "PAPER_GRID", (1.0, 0.0, 1e3))
    calls = {}
    for name in ("run_score", "run_regressor"):
        calls[name] = Mock(wraps=getattr(stages, name))
        monkeypatch.setattr(stages, name, calls[name])
    tuned = tune(X, Y, search="paper", **RIDGE)
    assert len(tuned.trials) == 3 * 3 + 2 * 2
    assert tuned.best.score == max(trial.score for trial in tuned.trials[9:])
    assert tuned.settings["outlier_regressor"] == "ridge"
    assert tuned.settings["outlier_regressor_options"] == {"penalty": 1.0}
    # For each of two folds: a fit for each gamma, then one for each penalty of each regressor.
    assert calls["run_regressor"].call_count <= 2 * (3 + 2 + 2) + 2
    assert calls["run_score"].call_count <= 2 * 2 + 1


def test_the_paper_search_drops_folds_to_meet_a_budget(monkeypatch):
    monkeypatch.setattr(tuning, "PAPER_GRID", (1.0,))
    stages_seen = []
    options = {
        "search": "paper",
        "folds": 4,
        "progress": lambda stage, _: stages_seen.append(stage),
    }
    tune(X, Y, **options)
    assert stages_seen.count("penalties") == 4
    tune(X, Y, **options, time_budget=1e-9)
    assert stages_seen.count("penalties") == 5


def test_the_command_tunes_on_texts(tmp_path, capsys):
    data, output = tmp_path / "docs.jsonl", tmp_path / "model.lxc"
    rows = [json.dumps({"text": t, "labels": tags}) for t, tags in zip(*documents(), strict=True)]
    data.write_text("\n".join(rows))
    assert main(["tune", str(data), "-o", str(output), "--folds", "2", "--json"]) == 0
    trials = json.loads(capsys.readouterr().out)["trials"]
    assert any(trial["changes"].get("bigrams") for trial in trials)
    assert any("outlier_regressor_options" in trial["changes"] for trial in trials)
    assert lx.load(output).tag(["notes on figs"], k=1)[0][0][0] == "figs"
    assert main(["tune", str(data), "-o", str(output), "--time-budget", "1e-9"]) == 0
    assert "Trials: 1. Chosen changes: (none)" in capsys.readouterr().out
    assert main(["tune", str(data), "-o", str(data)]) == 1


def test_settings_from_texts_train_the_same_tagger():
    texts, tags = documents()
    tuned = tune(texts, tags, time_budget=1e-9, bigrams=True)
    assert lx.Tagger(**tuned.settings).fit(texts, tags).model_.to_bytes() == tuned.model.to_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "grid"}, "search"),
        ({"metric": "F1"}, "metric"),
        ({"preset": "best"}, "preset"),
        ({"folds": 1}, "folds"),
        ({"folds": 1000}, "labelled rows"),
        ({"time_budget": -1}, "time_budget"),
        ({"bigrams": True}, "bigrams"),
        ({"label_names": {"0": "zero"}}, "label names"),
        ({"search": "paper", "preset": "default"}, "ridge"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises(lx.LandmarkError, match=message):
        tune(X, Y, **options)
