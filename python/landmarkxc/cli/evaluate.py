"""`landmarkxc evaluate`."""

import argparse

from landmarkxc.cli.files import check_output, read_data, write_csv
from landmarkxc.cli.options import (
    add_ranking,
    add_read_options,
    add_steering,
    add_threads,
    add_threshold,
    steering_files,
)
from landmarkxc.cli.terminal import print_json, print_table, say
from landmarkxc.evaluation.labelled import labelled
from landmarkxc.evaluation.results import Evaluation, LabelResult, by_cutoff
from landmarkxc.metrics import PROPENSITY_A, PROPENSITY_B
from landmarkxc.model import load

_EXAMPLES = """examples:
  landmarkxc evaluate model.lxc test.jsonl
  landmarkxc evaluate model.lxc test.jsonl -k 1,10 --json
  landmarkxc evaluate model.lxc test.jsonl --threshold 0.3 --per-label labels.csv
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Measure a model on labelled data. A label that it never saw is a miss."
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("data", nargs="+", metavar="DATA", help="labelled rows; - is a pipe")
    add_ranking(parser)
    add_threshold(parser)
    add_steering(parser)
    for name, usual in (("A", PROPENSITY_A), ("B", PROPENSITY_B)):
        purpose = f"the constant {name} of PSP's label weights (default: {usual})"
        add(f"--propensity-{name.lower()}", type=float, default=usual, metavar=name, help=purpose)
    add("--json", action="store_true", help="print fractions as JSON, not a table in percent")
    add(
        "--per-label",
        metavar="FILE",
        help="write each label's support, precision and recall at the largest cut-off, as CSV",
    )
    add_threads(parser)
    add_read_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.per_label is not None:
        side_files = [args.label_xml, args.label_file, *steering_files(args)]
        check_output(args.per_label, [args.model, *args.data, *side_files])
    model = load(args.model)
    data = labelled(model, read_data(args.data, args, model))
    evaluation = Evaluation(
        model,
        data,
        args.k,
        threshold=args.threshold,
        precision=args.precision,
        A=args.propensity_a,
        B=args.propensity_b,
        tail_power=args.tail_power,
        only=args.only,
        exclude=args.exclude,
        n_jobs=args.threads,
    )
    if args.per_label is not None:
        write_csv(args.per_label, LabelResult._fields, evaluation.per_label())
    if args.per_label == "-":
        return
    if args.json:
        print_json(evaluation.metrics())
        return
    print_table(*by_cutoff(evaluation.metrics()))
    unseen = len(data.labels) - model.n_labels
    say(f"Rows: {data.Y.shape[0]:,}. Labels that the model never saw: {unseen:,}.")
    if model.table.n_zero_shot:
        n_true, n_trained = data.Y.nnz, data.Y[:, model.label_counts.nonzero()[0]].nnz
        say(f"Zero-shot: {n_true - n_trained:,} of the {n_true:,} true tags had no training row.")
