"""`landmarkxc tune`."""

import argparse
import json
from dataclasses import replace
from typing import Any

from landmarkxc.cli.choices import add_encoder, encoder_keywords
from landmarkxc.cli.evidence import say_evidence
from landmarkxc.cli.files import check_model_output, read_concepts, read_data, read_names
from landmarkxc.cli.options import (
    add_model_output,
    add_names,
    add_read_options,
    add_second_stage,
    add_threads,
    add_verbose,
    positive_int,
    second_stage_settings,
)
from landmarkxc.cli.terminal import print_json, print_table, progress_bar, say
from landmarkxc.tools.retraining import require_texts
from landmarkxc.tools.tuning import METRICS, SEARCHES, tune
from landmarkxc.training.presets import PRESETS

_EXAMPLES = """examples:
  landmarkxc tune docs.jsonl -o model.lxc --time-budget 120
  landmarkxc tune train.txt -o model.lxc --search paper --folds 3 --json
  landmarkxc train more.jsonl --like model.lxc -o next.lxc     (reuses the settings)
"""
_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Search for settings by cross-validation, and train with the best."
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("data", nargs="+", metavar="DATA", help="one or more files, read as one; - is a pipe")
    add_model_output(parser)
    add(
        "--search",
        choices=list(SEARCHES),
        default="quick",
        help="quick (default): the regressor's options; paper: selection, then ridge penalties",
    )
    add("--preset", choices=list(PRESETS), help="the settings to start from")
    add("--time-budget", type=float, metavar="SECONDS", help="default: 60, or no limit for paper")
    add("--folds", type=positive_int, metavar="N", help="default: up to 5, or 10 for paper")
    add("--metric", choices=METRICS, default="P", help="its mean at 1, 3 and 5 is maximised")
    add_names(parser)
    add_second_stage(parser)
    add("--seed", type=int, default=0, metavar="N", help="the random seed (default: 0)")
    add("--json", action="store_true", help="print the settings and every trial as JSON")
    add_threads(parser)
    add_verbose(parser)
    add_encoder(parser)
    add_read_options(parser)


def _in_words(changes: dict[str, Any]) -> str:
    return json.dumps(changes) if changes else "(none)"


def run(args: argparse.Namespace) -> None:
    side_files = [args.label_names, args.vocabulary, args.label_xml, args.label_file]
    check_model_output(args.output, [*args.data, *side_files])
    data = read_data(args.data, args)
    if args.vocabulary is not None:
        require_texts(data)
    vocabulary = read_concepts(args)
    labels = list(dict.fromkeys(data.labels))
    with progress_bar() as progress:
        tuned = tune(
            data.inputs(),
            data.labels_for(labels),
            search=args.search,
            preset=args.preset,
            time_budget=args.time_budget,
            folds=args.folds,
            metric=args.metric,
            labels=labels,
            label_names=read_names(args, data),
            vocabulary=vocabulary,
            ids=data.ids,
            n_jobs=args.threads,
            progress=progress,
            random_state=args.seed,
            **second_stage_settings(args),
            **encoder_keywords(args, {}),
        )
    replace(tuned.model, reading=data.reading).save(args.output)
    if args.json:
        trials = [trial._asdict() for trial in tuned.trials]
        print_json({"settings": tuned.settings, "score": tuned.best.score, "trials": trials})
        return
    leading = sorted(tuned.trials, key=lambda trial: -trial.score)[:_SHOWN]
    rows = [[f"{100 * trial.score:.2f}", _in_words(trial.changes)] for trial in leading]
    print_table([f"Mean {args.metric}@k", "Changes"], rows)
    say(f"Trials: {len(tuned.trials):,}. Chosen changes: {_in_words(tuned.best.changes)}")
    say_evidence(tuned.model, vocabulary)
    say(f"Wrote {args.output}.")
