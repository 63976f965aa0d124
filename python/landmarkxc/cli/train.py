"""`landmarkxc train`."""

import argparse
from contextlib import ExitStack
from typing import Any

from landmarkxc.cli.choices import (
    add_encoder,
    add_plugin_options,
    encoder_keywords,
    flag,
    plugin_settings,
)
from landmarkxc.cli.evidence import evidence_facts, say_evidence
from landmarkxc.cli.files import (
    check_model_output,
    read_concepts,
    read_data,
    read_lines,
    read_names,
)
from landmarkxc.cli.options import (
    add_model_output,
    add_names,
    add_read_options,
    add_second_stage,
    add_threads,
    add_verbose,
    loss_bound,
    second_stage_settings,
)
from landmarkxc.cli.reading import reading_facts, say_reading
from landmarkxc.cli.terminal import caller, print_json, progress_bar, readable_size, say, say_labels
from landmarkxc.errors import SettingError
from landmarkxc.model import Model, load
from landmarkxc.tools.retraining import require_texts, retrain, settings_of, train_dataset
from landmarkxc.training.presets import PRESETS, preset

_EXAMPLES = """examples:
  landmarkxc train docs.jsonl -o model.lxc
  landmarkxc train docs.csv --text-column body --label-column tags -o model.lxc
  landmarkxc train docs.jsonl --vocabulary subjects.ttl --preset accurate -o model.lxc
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


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Train a model on labelled documents or feature vectors."
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="files or folders, read as one; - is a pipe")
    add_model_output(parser)
    start = parser.add_mutually_exclusive_group().add_argument
    start("--preset", choices=list(PRESETS), help="the settings to start from")
    start("--like", metavar="OLD", help="start from this model's settings, vocabulary and edits")
    add_names(parser)
    add("--validation", action="append", metavar="FILE", help="calibrate and prune on these rows")
    add("--json", action="store_true", help="print what was read and trained as JSON")
    add("--bigrams", action=argparse.BooleanOptionalAction, help="also use pairs of words")
    add("--calibrate", action=argparse.BooleanOptionalAction, help="give probabilities")
    add_second_stage(parser)
    pruning = parser.add_mutually_exclusive_group().add_argument
    pruning("--max-loss", type=loss_bound, metavar="X", help="what pruning may cost in precision")
    pruning("--no-prune", action="store_true", help="keep every weight")
    add("--seed", type=int, dest="random_state", metavar="N", help="the random seed (default: 0)")
    add_threads(parser)
    add_verbose(parser)
    add("--scheduler", metavar="URL", help="share the labels among this Dask scheduler's workers")
    add("--scratch", metavar="FOLDER", help="with --scheduler: a folder that every worker sees")

    add_encoder(parser)

    group = parser.add_argument_group("landmarks")
    own = group.add_mutually_exclusive_group().add_argument
    own(
        "--landmarks", metavar="auto|N|A,B", help="how many to select (0: none), or your own labels"
    )
    own("--landmarks-file", metavar="FILE", help="your own landmarks, one on each line")
    add = group.add_argument
    add("--diversity", type=float, metavar="X", help="the penalty on similar landmarks")
    add("--score-weight", type=float, metavar="X", help="the weight of the label score")
    add("--graph-weight", type=float, metavar="X", help="the weight of the label graph")
    add("--no-outliers", action="store_true", help="score every label by the landmarks alone")

    add = parser.add_argument_group("plugins (`landmarkxc plugins` lists the names)").add_argument
    for plugin, options, purpose in _PLUGINS:
        add(flag(plugin), metavar="NAME", help=purpose)
        add_plugin_options(add, options)
    add_read_options(parser)


def _settings(args: argparse.Namespace, start: dict[str, Any]) -> dict[str, Any]:
    settings = start | {name: value for name in _PLAIN if (value := vars(args)[name]) is not None}
    settings |= second_stage_settings(args) | encoder_keywords(args, start)
    for plugin, options, _ in _PLUGINS:
        settings |= plugin_settings(args, start, plugin, options)
    if args.no_outliers:
        if args.outlier_regressor or args.outlier_regressor_options:
            raise SettingError("--no-outliers leaves no outlier regressor to set")
        settings |= {"outlier_regressor": None, "outlier_regressor_options": None}
    if args.no_prune or args.max_loss is not None:
        settings["max_loss"] = args.max_loss
    if args.landmarks_file is not None:
        settings["landmarks"] = read_lines(args.landmarks_file, args.encoding)
    elif args.landmarks == "auto":
        settings |= {"n_landmarks": None, "landmarks": None}
    elif args.landmarks is not None and args.landmarks.removeprefix("-").isdecimal():
        settings |= {"n_landmarks": int(args.landmarks), "landmarks": None}
    elif args.landmarks is not None:
        settings["landmarks"] = [name.strip() for name in args.landmarks.split(",") if name.strip()]
    return settings


def _held_out(model: Model) -> dict[str, float]:
    return dict(model.info.get("held_out") or {})


def _summarise(model: Model, path: str, n_bytes: int) -> None:
    say(
        f"Wrote {path} ({readable_size(n_bytes)}): {model.n_rows:,} rows, {model.n_features:,} "
        f"features, {model.n_labels:,} labels, {len(model.landmarks):,} landmarks."
    )
    if figures := [f"{k} {100 * v:.2f}" for k, v in _held_out(model).items() if k.startswith("P@")]:
        say(f"On {model.info['held_out_rows']:,} held-out rows: {', '.join(figures)}.")


def _as_json(model: Model, path: str, n_bytes: int) -> dict[str, Any]:
    return {
        "model": path,
        "bytes": n_bytes,
        "rows": model.n_rows,
        "features": model.n_features,
        "labels": model.n_labels,
        "landmarks": len(model.landmarks),
        "held_out_rows": model.info.get("held_out_rows", 0),
        "held_out": _held_out(model),
    }


def run(args: argparse.Namespace) -> None:
    side_files = [
        *(args.validation or ()),
        args.label_names,
        args.vocabulary,
        args.landmarks_file,
        args.label_xml,
        args.label_file,
    ]
    check_model_output(args.output, [*args.data, args.like, *side_files])
    if args.scratch and not args.scheduler:
        raise SettingError("--scratch is only used with --scheduler")
    if args.language and not (args.vocabulary or args.label_names or args.like):
        raise SettingError("--language chooses among the names of --vocabulary or --label-names")
    old = None if args.like is None else load(args.like)
    keywords: dict[str, Any] = {"n_jobs": args.threads}

    with ExitStack() as stack:
        if args.scheduler is not None:
            from landmarkxc.cluster import dask_executor

            keywords["executor"] = stack.enter_context(dask_executor(args.scheduler))
            keywords["scratch"] = args.scratch
        progress = keywords["progress"] = stack.enter_context(progress_bar())
        if progress is not None:
            progress("read", 0)
        data = read_data(args.data, args, old)
        start = preset(args.preset or "default", is_text=data.texts is not None)
        keywords |= _settings(args, start if old is None else settings_of(old))
        if args.vocabulary is not None:
            require_texts(data)
        vocabulary = keywords["vocabulary"] = read_concepts(args)
        keywords["label_names"] = read_names(args, data)
        if args.validation:
            keywords["validation"] = read_data(args.validation, args, data, label_file=None)
        update = None if old is None else retrain(old, data, language=args.language, **keywords)
        model = train_dataset(data, **keywords) if update is None else update.model

    n_bytes = model.save(args.output)
    if args.json:
        changes = {} if update is None else update._asdict()
        changes.pop("model", None)
        facts = reading_facts(data) | evidence_facts(model, vocabulary)
        print_json(_as_json(model, args.output, n_bytes) | facts | changes)
        return
    _summarise(model, args.output, n_bytes)
    say_reading(data, caller(model.table))
    say_evidence(model, vocabulary)
    if update is not None:
        say_labels("New labels", update.new_labels, limit=None)
        if update.missing_labels:
            say_labels("Labels that are no longer in the data", update.missing_labels)
