"""`landmarkxc tag`."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack

from landmarkxc._util.atomic import atomic_write, refuse_overwrite
from landmarkxc.cli.options import (
    add_language,
    add_read_options,
    add_steering,
    add_threads,
    add_threshold,
    add_verbose,
    positive_int,
    read_options,
    steering_files,
)
from landmarkxc.cli.terminal import can_draw, note
from landmarkxc.errors import SettingError
from landmarkxc.io.formats import format_of_name, input_files
from landmarkxc.io.options import ReadOptions
from landmarkxc.io.writers import OUTPUT_FORMATS
from landmarkxc.model import load
from landmarkxc.serving.stream import TagOptions, tag_file

_EXAMPLES = """examples:
  landmarkxc tag model.lxc new.jsonl -o tags.jsonl
  landmarkxc tag model.lxc new.csv --precision 0.9 --summary run.json -o tags.csv
  landmarkxc tag model.lxc new.jsonl --only allowed.txt --exclude 'please-*' --language fr
  echo "How long should a steak rest?" | landmarkxc tag model.lxc - -k 3
  landmarkxc tag model.lxc parts/*.jsonl.gz -o tags/ --scheduler tcp://127.0.0.1:8786
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Tag documents or feature vectors: one output row for each input row."
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file")
    add("data", nargs="+", metavar="DATA", help="files or folders; - is a pipe")
    add(
        "-o",
        "--output",
        default="-",
        metavar="OUT",
        help="a file (default: standard output), or a folder/ that gets a file for each input",
    )
    add("--output-format", choices=OUTPUT_FORMATS, help="default: by OUT's suffix, else jsonl")
    add("-k", type=positive_int, help="the most tags for a row (default: 5; any with a threshold)")
    add_threshold(parser)
    add_steering(parser)
    add_language(parser)
    add("--keep", action="append", metavar="COLUMN", help="copy this input column; may be repeated")
    add("--tail-power", type=float, default=0.0, metavar="P", help="favour rare labels (try 0.5)")
    add(
        "--on-error",
        choices=["stop", "skip"],
        default="stop",
        help="skip writes an error row in place of a bad row (default: stop)",
    )
    add("--summary", metavar="FILE", help="write the model's checksum and the job's counts as JSON")
    add_threads(parser)
    add_verbose(parser)
    add("--scheduler", metavar="URL", help="tag the files on this Dask scheduler's workers")
    add_read_options(parser)


def _row_counter(stack: ExitStack, output: str) -> Callable[[int], object] | None:
    if not can_draw() or (output == "-" and sys.stdout.isatty()):
        return None
    from tqdm import tqdm

    update: Callable[[int], object] = stack.enter_context(tqdm(unit=" rows", leave=False)).update
    return update


def run(args: argparse.Namespace) -> None:
    inputs = [args.model, *input_files(args.data), *filter(None, [args.label_xml])]
    inputs += steering_files(args)
    refuse_overwrite(args.output, inputs)
    if args.summary and os.path.realpath(args.summary) == os.path.realpath(args.output):
        raise SettingError("--summary and the tags cannot go to the same place")
    names_folder = args.output.endswith(("/", os.sep)) or os.path.isdir(args.output)
    names_file = args.output == "-" or format_of_name(args.output) is not None
    to_folder = names_folder or args.scheduler or (len(args.data) > 1 and not names_file)
    if to_folder and ("-" in args.data or (names_file and not names_folder)):
        raise SettingError(
            "a file for each input, as --scheduler writes, needs -o FOLDER and no pipe"
        )
    options = TagOptions(
        k=args.k,
        threshold=args.threshold,
        precision=args.precision,
        tail_power=args.tail_power,
        on_error=args.on_error,
        output_format=args.output_format,
        keep=args.keep or (),
        only=args.only,
        exclude=args.exclude,
        language=args.language,
        reading=ReadOptions(**read_options(args)),
    )
    model = load(args.model)
    with ExitStack() as stack:
        if args.summary:  # opened first, so that a bad name fails before the work
            summary_file = stack.enter_context(atomic_write(args.summary, inputs))
        shared = {"n_jobs": args.threads, "progress": _row_counter(stack, args.output)}
        if to_folder:
            from landmarkxc.cluster import dask_executor
            from landmarkxc.serving.folders import tag_files

            if args.scheduler:
                shared["executor"] = stack.enter_context(dask_executor(args.scheduler))
            summary = tag_files(args.model, args.data, args.output, options, **shared)
        else:
            summary = tag_file(model, args.data, args.output, options, **shared)
        if args.summary:
            summary_file.write(json.dumps(summary.report(model), indent=2).encode() + b"\n")
    if summary.errors:
        note(f"landmarkxc: skipped {summary.errors:,} bad of {summary.rows:,} rows")
