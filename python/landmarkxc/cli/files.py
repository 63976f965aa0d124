"""The files that commands read and write beside a model."""

import argparse
import csv
import errno
import io
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from landmarkxc._util.atomic import atomic_write, refuse_overwrite
from landmarkxc.cli.options import read_options
from landmarkxc.io import Dataset, read
from landmarkxc.io.source import open_source
from landmarkxc.io.writers import as_text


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


def write_csv(path: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table whose text stays text in a spreadsheet."""
    table = io.StringIO()
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows([header, *cells])
    with atomic_write(path) as file:
        file.write(table.getvalue().encode())
