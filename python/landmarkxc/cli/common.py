"""Options and terminal output that several commands share."""

import argparse
import json
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_READ_OPTIONS = {
    "format": (
        "NAME",
        "jsonl, csv, tsv, parquet, fasttext, libsvm, arff or text (default: detect)",
    ),
    "encoding": ("NAME", "the text encoding (default: UTF-8)"),
    "label_column": ("NAME", "the column that holds the labels"),
    "id_column": ("NAME", "the column that holds each row's id"),
    "label_separator": ("TEXT", "what stands between the labels in one cell"),
    "label_xml": ("FILE", "Mulan's list of the label attributes of an ARFF file"),
}
_BIDI_CONTROLS = frozenset({"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"})


def add_read_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `lx.read`."""
    group = parser.add_argument_group("reading data")
    for name, (metavar, description) in _READ_OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=description)
    group.add_argument(
        "--text-column",
        action="append",
        metavar="NAME",
        help="the column that holds the text; if repeated, the first is the title",
    )


def read_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `lx.read` that the user gave."""
    given = {name: getattr(args, name) for name in (*_READ_OPTIONS, "text_column")}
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


def _steers_terminal(character: str) -> bool:
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in _BIDI_CONTROLS
    )


def printable(value: object) -> str:
    """Return one line in which control characters are spelt out, as users' text may hold any."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if _steers_terminal(c) else c for c in text)


def say(line: object = "") -> None:
    """Print one line of a result."""
    print(printable(line))


def note(line: object) -> None:
    """Print one line on standard error."""
    print(printable(line), file=sys.stderr)


def _is_figure(cell: str) -> bool:
    return cell.lstrip("+-")[:1].isdigit() or cell in ("", "-")


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Past the first, a column of figures is set to the right."""
    columns = []
    for place, values in enumerate(zip(header, *rows, strict=True)):
        cells = [printable(value) for value in values]
        width = max(map(len, cells))
        align = str.rjust if place and all(map(_is_figure, cells[1:])) else str.ljust
        columns.append([align(cell, width) for cell in cells])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def print_json(value: object, *, indent: int | None = 2) -> None:
    """Print JSON in ASCII, which is safe on any terminal."""
    print(json.dumps(value, indent=indent))


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None] | None]:
    """Yield a `progress(stage, share)` that draws a bar, or None when not on a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    layout = "{desc:<12}{percentage:3.0f}% {bar} {elapsed}"
    with tqdm(total=1.0, leave=False, bar_format=layout, miniters=0, dynamic_ncols=True) as bar:

        def progress(stage: str, share: float) -> None:
            if stage != bar.desc:
                bar.set_description_str(stage, refresh=False)
                bar.reset()
            bar.update(min(share, 1.0) - bar.n)

        yield progress
