"""What the commands that train, measure or rewrite a model have in common."""

import argparse
import csv
import errno
import io
import math
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from landmarkxc.atomic import atomic_write, refuse_overwrite
from landmarkxc.cli.common import positive_int, read_options, say
from landmarkxc.io import Dataset, read
from landmarkxc.io.source import open_source
from landmarkxc.io.writers import as_text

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


def readable_size(n_bytes: int) -> str:
    """Write a size in the units that `byte_count` reads."""
    for unit in "gmk":
        if n_bytes >= _UNITS[unit]:
            return f"{n_bytes / _UNITS[unit]:.2f} {unit.upper()}B"
    return f"{n_bytes} B"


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
    return [positive_int(part.strip()) for part in text.split(",")]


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


def read_data(paths: str | Sequence[str], args: argparse.Namespace) -> Dataset:
    """Read files with the command's reading options and threads."""
    return read(paths, n_jobs=args.threads, **read_options(args))


def read_lines(path: str, encoding: str | None) -> list[str]:
    """Return a file's lines that are not blank, without the spaces around them."""
    with open_source(path, encoding or "utf-8") as source:
        return [line.strip() for _, line in source.lines() if line.strip()]


def check_output(path: str, inputs: Iterable[str | None]) -> None:
    """Refuse, before the work starts, an output that is an input or that cannot be written."""
    refuse_overwrite(path, [name for name in inputs if name is not None])
    if path == "-":
        return
    target = Path(os.path.realpath(path))
    if target.is_dir() or path.endswith(os.sep):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    if os.path.isfile(path) or not os.path.exists(path):  # a device or a pipe is written directly
        try:
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from error


def say_labels(heading: str, labels: Sequence[str], limit: int | None = 20) -> None:
    """Print a count of labels and the first `limit` of them."""
    shown = labels[:limit]
    more = f" and {len(labels) - len(shown):,} more" if len(shown) < len(labels) else ""
    say(f"{heading} ({len(labels):,}): {', '.join(shown) or 'none'}{more}")


def titled(label: str, name: str) -> str:
    """Show a label with its display name, if it has one."""
    return f"{label} ({name})" if name and name != label else label


def change_rows(before: dict[str, float], after: dict[str, float]) -> list[list[str]]:
    """Lay two sets of metrics out in percent, with the change."""
    return [
        [key, f"{100 * old:.2f}", f"{100 * after[key]:.2f}", f"{100 * (after[key] - old):+.2f}"]
        for key, old in before.items()
    ]


def write_csv(path: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table whose text stays text in a spreadsheet."""
    table = io.StringIO()
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows([header, *cells])
    with atomic_write(path) as file:
        file.write(table.getvalue().encode())
