"""`landmarkxc train`."""

import argparse
import json
from contextlib import ExitStack
from typing import Any

from landmarkxc.cli.files import check_output, read_data, read_lines
from landmarkxc.cli.options import add_model_output, add_read_options, add_threads, loss_bound
from landmarkxc.cli.terminal import progress_bar, readable_size, say, say_labels
from landmarkxc.errors import SettingError
from landmarkxc.io import read_label_names
from landmarkxc.model import Model, load
from landmarkxc.tools.retraining import retrain, settings_of, train_dataset
from landmarkxc.training.presets import PRESETS

_EXAMPLES = """examples:
  landmarkxc train docs.jsonl -o model.lxc
  landmarkxc train docs.csv --text-column body --label-column tags -o model.lxc
  landmarkxc train docs.jsonl --label-names names.tsv --preset accurate -o model.lxc
  landmarkxc train train.txt --regressor ridge --regressor-option penalty=1 -o model.lxc
  landmarkxc train jan.jsonl feb.jsonl --like model.lxc -o next.lxc
"""
# Each plugin's setting, the setting that holds its options, and what it does.
_PLUGINS = (
    ("score_func", "score_options", "rates how well the features predict each label"),
    ("propagator", "propagator_options", "explains all labels by the landmarks"),
    ("regressor", "regressor_options", "fits the landmarks"),
    ("outlier_regressor", "outlier_regressor_options", "fits what the landmarks do not explain"),
)
_PLAIN = ("diversity", "score_weight", "graph_weight", "calibrate", "bigrams", "random_state")


def _option(text: str) -> tuple[str, Any]:
    key, found, value = text.partition("=")
    if not (key and found):
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, {"True": True, "False": False, "None": None}.get(value, value)


def _flag(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Train a model on labelled documents or feature vectors."
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="one or more files, read as one; - is a pipe")
    add_model_output(parser)
    start = parser.add_mutually_exclusive_group().add_argument
    start("--preset", choices=list(PRESETS), help="the settings to start from")
    start("--like", metavar="OLD", help="start from this model's settings, label names and edits")
    add("--label-names", metavar="FILE", help="a label and its name on each line")
    add("--validation", metavar="FILE", help="calibrate and prune on these rows")
    add("--bigrams", action=argparse.BooleanOptionalAction, help="also use pairs of words")
    add("--calibrate", action=argparse.BooleanOptionalAction, help="give probabilities")
    pruning = parser.add_mutually_exclusive_group().add_argument
    pruning("--max-loss", type=loss_bound, metavar="X", help="what pruning may cost in precision")
    pruning("--no-prune", action="store_true", help="keep every weight")
    add("--seed", type=int, dest="random_state", metavar="N", help="the random seed (default: 0)")
    add_threads(parser)
    add("--scheduler", metavar="URL", help="share the labels among this Dask scheduler's workers")
    add("--scratch", metavar="FOLDER", help="with --scheduler: a folder that every worker sees")

    group = parser.add_argument_group("landmarks")
    own = group.add_mutually_exclusive_group().add_argument
    own("--landmarks", metavar="N|A,B", help="how many to select (0: none), or your own labels")
    own("--landmarks-file", metavar="FILE", help="your own landmarks, one on each line")
    add = group.add_argument
    add("--diversity", type=float, metavar="X", help="the penalty on similar landmarks")
    add("--score-weight", type=float, metavar="X", help="the weight of the label score")
    add("--graph-weight", type=float, metavar="X", help="the weight of the label graph")
    add("--no-outliers", action="store_true", help="score every label by the landmarks alone")

    add = parser.add_argument_group("plugins (`landmarkxc plugins` lists the names)").add_argument
    for plugin, options, purpose in _PLUGINS:
        add(_flag(plugin), metavar="NAME", help=purpose)
        add(
            _flag(options.removesuffix("s")),
            dest=options,
            type=_option,
            action="append",
            metavar="KEY=VALUE",
            help="one of its options; may be repeated",
        )
    add_read_options(parser)


def _settings(args: argparse.Namespace, start: dict[str, Any]) -> dict[str, Any]:
    settings = start | {name: value for name in _PLAIN if (value := vars(args)[name]) is not None}
    for plugin, options, _ in _PLUGINS:
        name, given = getattr(args, plugin), getattr(args, options)
        if name is not None and name != start.get(plugin):  # the old options were another plugin's
            settings |= {plugin: name, options: None}
        if given:
            settings[options] = (settings.get(options) or {}) | dict(given)
    if args.no_outliers:
        if args.outlier_regressor or args.outlier_regressor_options:
            raise SettingError("--no-outliers leaves no outlier regressor to set")
        settings |= {"outlier_regressor": None, "outlier_regressor_options": None}
    if args.no_prune or args.max_loss is not None:
        settings["max_loss"] = args.max_loss
    if args.landmarks_file is not None:
        settings["landmarks"] = read_lines(args.landmarks_file, args.encoding)
    elif args.landmarks is not None and args.landmarks.removeprefix("-").isdecimal():
        settings |= {"n_landmarks": int(args.landmarks), "landmarks": None}
    elif args.landmarks is not None:
        settings["landmarks"] = [name.strip() for name in args.landmarks.split(",") if name.strip()]
    return settings


def _summarise(model: Model, path: str, n_bytes: int) -> None:
    say(
        f"Wrote {path} ({readable_size(n_bytes)}): {model.n_rows:,} rows, {model.n_features:,} "
        f"features, {model.n_labels:,} labels, {len(model.landmarks):,} landmarks."
    )
    held_out = model.info.get("held_out") or {}
    if figures := [f"{key} {100 * v:.2f}" for key, v in held_out.items() if key.startswith("P@")]:
        say(f"On {model.info['held_out_rows']:,} held-out rows: {', '.join(figures)}.")


def run(args: argparse.Namespace) -> None:
    side_files = [args.validation, args.label_names, args.landmarks_file, args.label_xml]
    check_output(args.output, [*args.data, args.like, *side_files])
    if args.scratch and not args.scheduler:
        raise SettingError("--scratch is only used with --scheduler")
    old = None if args.like is None else load(args.like)
    start = dict(PRESETS[args.preset or "default"]) if old is None else settings_of(old)
    keywords = _settings(args, start) | {"n_jobs": args.threads}
    if args.label_names is not None:
        keywords["label_names"] = read_label_names(args.label_names, args.encoding or "utf-8")

    with ExitStack() as stack:
        if args.scheduler is not None:
            from landmarkxc.cluster import dask_executor

            keywords["executor"] = stack.enter_context(dask_executor(args.scheduler))
            keywords["scratch"] = args.scratch
        progress = keywords["progress"] = stack.enter_context(progress_bar())
        if progress is not None:
            progress("read", 0)
        data = read_data(args.data, args)
        if args.validation is not None:
            keywords["validation"] = read_data(args.validation, args)
        update = None if old is None else retrain(old, data, **keywords)
        model = train_dataset(data, **keywords) if update is None else update.model

    _summarise(model, args.output, model.save(args.output))
    if update is not None:
        say_labels("New labels", update.new_labels, limit=None)
        if update.missing_labels:
            say_labels("Labels that are no longer in the data", update.missing_labels)
