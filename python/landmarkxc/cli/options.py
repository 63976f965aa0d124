"""The options and argument types that several commands share."""

import argparse
import math
import os
import re
from typing import Any

_READ_OPTIONS = {
    "format": (
        "NAME",
        "jsonl, json, csv, tsv, parquet, excel, fasttext, text (a document on each line), "
        "document (one in each file), libsvm, arff, npz or npy (default: detect)",
    ),
    "encoding": ("NAME", "the text encoding (default: UTF-8)"),
    "text_column": (
        "NAME",
        "the text's column: a name, a dotted path, or a number from 1 if there is no header; "
        "if repeated, the first is the title",
    ),
    "feature_column": ("NAME", "a column of vectors, to read in place of text"),
    "label_column": (
        "NAME",
        "a column of labels, or of 0 and 1; may be repeated, or be FIRST..LAST",
    ),
    "id_column": ("NAME", "the column that holds each row's id"),
    "label_separator": ("TEXT", "what stands between the labels in one cell ('' for nothing)"),
    "label_file": ("FILE", "labels in a file of their own: a line, or a matrix row, for each row"),
    "label_prefix": ("TEXT", "what marks a label in a fastText file (default: __label__)"),
    "label_xml": ("FILE", "Mulan's list of the label attributes of an ARFF file"),
    "sheet": ("NAME", "the sheet of a workbook"),
}
_REPEATABLE = ("text_column", "label_column")
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def loss_bound(text: str) -> float:
    """An argparse type: a loss in the metric's own unit."""
    try:
        bound = float(text)
    except ValueError:
        bound = math.nan
    if not 0 <= bound < 1:
        raise argparse.ArgumentTypeError(
            f"expected a fraction from 0 to below 1 (0.005 is half a point), not {text!r}"
        )
    return bound


def byte_count(text: str) -> int:
    """An argparse type: "2MB" is 2,000,000 bytes, and "2MiB" is 2,097,152."""
    found = re.fullmatch(r"(\d{1,18}(?:\.\d*)?|\.\d+) ?([kmg]i?)?b?", text.strip().lower())
    if not found or (count := round(float(found[1]) * _UNITS[found[2] or ""])) < 1:
        raise argparse.ArgumentTypeError(f"expected a size such as 500KB or 2MB, not {text!r}")
    return count


def _threshold(text: str) -> float | str:
    """An argparse type: a score, or "best"."""
    try:
        return text if text == "best" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number or 'best', not {text!r}") from None


def add_threshold(parser: argparse.ArgumentParser) -> None:
    """Add `--threshold` and `--precision`."""
    cut = parser.add_mutually_exclusive_group().add_argument
    cut("--threshold", type=_threshold, metavar="T", help="the lowest score, or 'best' for F1")
    cut("--precision", type=float, metavar="P", help="use the threshold that reached P in training")


def add_steering(parser: argparse.ArgumentParser) -> None:
    """Add `--only` and `--exclude`."""
    for flag, purpose in (
        ("--only", "give only this label, name or wildcard, or those in this file"),
        ("--exclude", "never give these, written as for --only; both may be repeated"),
    ):
        parser.add_argument(flag, action="append", metavar="LABEL", help=purpose)


def steering_files(args: argparse.Namespace) -> list[str]:
    """Return the files among those two options, which no output may replace."""
    return list(filter(os.path.isfile, [*(args.only or ()), *(args.exclude or ())]))


def add_language(parser: argparse.ArgumentParser) -> None:
    """Add `--language`."""
    parser.add_argument(
        "--language", metavar="XX", help="that of the names shown, where there are several"
    )


def add_names(parser: argparse.ArgumentParser) -> None:
    """Add the options that give training the names of labels."""
    add = parser.add_argument
    add(
        "--vocabulary",
        metavar="FILE",
        help="SKOS, CSV or TSV; every concept becomes a possible tag",
    )
    add("--label-names", metavar="FILE", help="a label and its name on each line")
    add_language(parser)


def add_second_stage(parser: argparse.ArgumentParser) -> None:
    """Add `--rerank` and `--neighbours`, and their opposites."""
    for flag, purpose in (
        ("--rerank", "rescore the best labels in a second stage (default: where it helps)"),
        ("--neighbours", "keep the training rows in the model, and let the nearest vote"),
    ):
        parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=purpose)


def second_stage_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Return those of the two that were given. With no second stage, a preset's neighbours go."""
    given = {name: vars(args)[name] for name in ("rerank", "neighbours")}
    if args.neighbours is None and False in (args.rerank, vars(args).get("calibrate")):
        given["neighbours"] = False
    return {name: value for name, value in given.items() if value is not None}


def add_verbose(parser: argparse.ArgumentParser) -> None:
    """Add `--verbose`, which the command's runner acts on."""
    parser.add_argument("--verbose", action="store_true", help="log each stage on standard error")


def _model_path(text: str) -> str:
    if text == "-":
        raise argparse.ArgumentTypeError("a model is written to a file, so give a file name")
    return text


def add_model_output(parser: argparse.ArgumentParser) -> None:
    """Add `-o`, the model to write."""
    parser.add_argument(
        "-o", "--output", required=True, type=_model_path, metavar="OUT", help="the model to write"
    )


def _cutoffs(text: str) -> list[int]:
    return [positive_int(cutoff.strip()) for cutoff in text.split(",")]


def add_ranking(parser: argparse.ArgumentParser) -> None:
    """Add `-k` and `--tail-power`, for commands that measure."""
    parser.add_argument(
        "-k", type=_cutoffs, default=[1, 3, 5], metavar="K,K", help="cut-offs (default: 1,3,5)"
    )
    parser.add_argument(
        "--tail-power",
        type=float,
        default=0.0,
        metavar="P",
        help="favour rare labels: rank by probability x inverse propensity to this power",
    )


def add_read_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `lx.read`."""
    group = parser.add_argument_group("reading data")
    for name, (metavar, description) in _READ_OPTIONS.items():
        action = "append" if name in _REPEATABLE else "store"
        flag = f"--{name.replace('_', '-')}"
        group.add_argument(flag, action=action, metavar=metavar, help=description)


def read_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `lx.read` that the user gave."""
    given = {name: getattr(args, name) for name in _READ_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}


def positive_int(text: str) -> int:
    """An argparse type."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)


def add_threads(parser: argparse.ArgumentParser) -> None:
    """Add `--threads`, whose value is an `n_jobs`."""
    parser.add_argument(
        "--threads", type=positive_int, metavar="N", help="threads to use (default: every CPU)"
    )
