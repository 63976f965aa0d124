"""`landmarkxc inspect`."""

import argparse
import json
from collections.abc import Callable
from typing import Any

from landmarkxc._util.atomic import atomic_write
from landmarkxc.cli.files import check_output, write_csv
from landmarkxc.cli.options import positive_int
from landmarkxc.cli.terminal import (
    caller,
    print_json,
    print_table,
    readable_size,
    say,
    say_labels,
    titled,
)
from landmarkxc.evaluation.results import by_cutoff
from landmarkxc.model import Model, load
from landmarkxc.tools.inspection import inspect

_EXAMPLES = """examples:
  landmarkxc inspect model.lxc
  landmarkxc inspect model.lxc --label billing
  landmarkxc inspect model.lxc --export-landmarks landmarks.csv
"""
_LANDMARKS_SHOWN = 30


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Show a model's sizes, settings and held-out metrics, and its first landmarks in order of\n"
        "selection with the labels that each stands for."
    )
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("--label", metavar="NAME", help="show this label's strongest words and landmarks instead")
    add(
        "--top",
        type=positive_int,
        metavar="N",
        help="how many words to list (default: 20), or labels for each landmark (default: 5)",
    )
    add(
        "--export-landmarks",
        metavar="FILE",
        help="write the landmarks as CSV or, to a .txt file, one on each line",
    )
    add("--json", action="store_true", help="print JSON")


def _export(model: Model, path: str, top: int | None) -> None:
    landmarks = inspect(model, top=top)["landmarks"]
    if path.lower().endswith(".txt"):
        with atomic_write(path) as file:
            file.writelines(f"{landmark['label']}\n".encode() for landmark in landmarks)
        return
    rows = [
        [order, at["label"], at["name"], at["status"], at["rows"], "; ".join(_stands_for(at))]
        for order, at in enumerate(landmarks, 1)
    ]
    write_csv(path, ["order", "label", "name", "status", "training_rows", "stands_for"], rows)


def _stands_for(landmark: dict[str, Any]) -> list[str]:
    return [label for label, _ in landmark["stands_for"]]


def _title(found: dict[str, Any]) -> str:
    mark = "" if found["status"] == "active" else f" [{found['status']}]"
    return titled(found["label"], found["name"]) + mark


def _show_label(found: dict[str, Any], called: Callable[[str], str]) -> None:
    role = ", a landmark" if found["landmark"] else ""
    say(f"{_title(found)}: {found['rows']:,} training rows{role}")
    if found["names"]:
        say_labels("Names", found["names"])
    if not found["linear"]:
        say("Part of its score is not linear, and is not in this list.")
    landmarks = [(called(label), weight) for label, weight in found["landmarks"]]
    for heading, pairs in (
        ("strongest features", found["features"]),
        ("from landmarks", landmarks),
    ):
        if pairs:
            say()
            print_table([heading, "weight"], [[name, f"{weight:.3f}"] for name, weight in pairs])


def _show_model(found: dict[str, Any], called: Callable[[str], str]) -> None:
    scores = "probabilities" if found["calibrated"] else "not calibrated"
    threshold = "" if found["threshold"] is None else f"; best F1 from {found['threshold']:.3f}"
    say(f"Checksum  {found['checksum']}")
    say(f"Input     {found['input']}: {found['features']:,} features, {found['rows']:,} rows")
    say(f"Labels    {found['labels']:,}, of which {found['active_labels']:,} can be predicted")
    if found["untrained_labels"]:
        say(f"          {found['untrained_labels']:,} of those had no training row")
    if found["languages"]:
        say(f"Names     in {', '.join(found['languages'])}")
    if found["added_names"]:
        say(f"Added     {found['added_names']:,} names since training")
    say(f"Scores    {scores}{threshold}")
    say(f"Evidence  {', '.join(found['second_stage']) or 'no second stage'}")
    if renamed := [f"{old} -> {new}" for old, new in found["edits"]["renamed"].items()]:
        say_labels("Renamed", renamed)
    if found["edits"]["retired"]:
        say_labels("Retired", found["edits"]["retired"])
    say()
    sizes = [*found["sizes"].items(), ("whole file", found["bytes"])]
    print_table(["part", "size"], [[part, readable_size(size)] for part, size in sizes])
    say()
    settings = [[name, json.dumps(value)] for name, value in found["settings"].items()]
    print_table(["setting", "value"], settings)
    if found["held_out"]:
        say()
        say(f"On {found['held_out_rows']:,} held-out rows:")
        print_table(*by_cutoff(found["held_out"]))
    if found["landmarks"]:
        say()
        rows = [
            [order, _title(at), f"{at['rows']:,}", ", ".join(map(called, _stands_for(at)))]
            for order, at in enumerate(found["landmarks"][:_LANDMARKS_SHOWN], 1)
        ]
        print_table(["#", "landmark", "rows", "stands for"], rows)
        if n_more := len(found["landmarks"]) - len(rows):
            say(f"And {n_more:,} more, which --export-landmarks and --json list.")
        if not found["scores_through_landmarks"]:
            say("This model scores every label directly, not through its landmarks.")


def run(args: argparse.Namespace) -> None:
    if args.export_landmarks is not None:
        check_output(args.export_landmarks, [args.model])
    model = load(args.model)
    found = inspect(model, args.label, top=args.top or (5 if args.label is None else 20))
    if args.export_landmarks is not None:
        _export(model, args.export_landmarks, args.top)
    if args.export_landmarks == "-":
        return
    if args.json:
        print_json(found)
    else:
        (_show_model if args.label is None else _show_label)(found, caller(model.table))
