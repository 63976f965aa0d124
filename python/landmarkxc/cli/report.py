"""`landmarkxc report`."""

import argparse
from pathlib import Path

from landmarkxc.cli.files import check_output, read_data
from landmarkxc.cli.options import add_read_options, add_threads
from landmarkxc.cli.terminal import say
from landmarkxc.model import load
from landmarkxc.tools.reporting import report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Write one self-contained HTML page: metrics, accuracy by label frequency, calibration,\n"
        "precision and recall by threshold, size against accuracy, and the worst labels. It needs\n"
        "the `report` extra."
    )
    parser.epilog = "examples:\n  landmarkxc report model.lxc test.jsonl -o report.html\n"
    add = parser.add_argument
    add("model", metavar="MODEL")
    add("data", metavar="DATA", help="labelled rows that the model was not trained on")
    add("-o", "--output", required=True, metavar="OUT", help="the page to write; - is a pipe")
    add("--title", help="the page's heading (default: the two file names)")
    add_threads(parser)
    add_read_options(parser)


def run(args: argparse.Namespace) -> None:
    check_output(args.output, [args.model, args.data, args.label_xml, args.label_file])
    model = load(args.model)
    data = read_data(args.data, args, model)
    title = args.title or f"{Path(args.model).name} on {Path(data.name).name}"
    report(model, data, path=args.output, title=title, n_jobs=args.threads)
    if args.output != "-":
        say(f"Wrote {args.output}.")
