"""The files that commands read and write beside a model."""

import argparse
import csv
import errno
import io
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from landmarkxc._util.atomic import atomic_write, refuse_overwrite
from landmarkxc.cli.options import read_options
from landmarkxc.errors import ModelFileError, SettingError
from landmarkxc.io import Dataset, read, read_label_names
from landmarkxc.io.dataset import Trained
from landmarkxc.io.formats import format_of_name, input_files
from landmarkxc.io.source import open_source
from landmarkxc.io.vocabulary import read_vocabulary
from landmarkxc.io.writers import as_text
from landmarkxc.labels.vocabulary import Vocabulary
from landmarkxc.model import container


def read_data(
    paths: str | Sequence[str], args: argparse.Namespace, like: Trained | None = None, **given: Any
) -> Dataset:
    """Read files with the command's reading options and threads, and otherwise `like` a model's."""
    return read(paths, like=like, n_jobs=args.threads, **read_options(args) | given)


def read_names(args: argparse.Namespace, data: Dataset) -> dict[str, str] | None:
    """Read the file of `--label-names`, if there is one."""
    if args.label_names is None:
        return None
    encoding, language = args.encoding or "utf-8", args.language
    return read_label_names(args.label_names, encoding, language=language, labels=data.labels)


def read_concepts(args: argparse.Namespace) -> Vocabulary | None:
    """Read the file of `--vocabulary`, if there is one."""
    if args.vocabulary is None:
        return None
    return read_vocabulary(args.vocabulary, args.language, encoding=args.encoding or "utf-8")


def read_lines(path: str, encoding: str | None) -> list[str]:
    """Return a file's lines that are not blank, without the spaces around them."""
    with open_source(path, encoding or "utf-8") as source:
        return [line.strip() for _, line in source.lines() if line.strip()]


def check_output(path: str, inputs: Iterable[str | None]) -> None:
    """Refuse, before the work starts, an output that is an input or that cannot be written."""
    refuse_overwrite(path, input_files(name for name in inputs if name is not None))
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


def check_model_output(path: str, inputs: Iterable[str | None]) -> None:
    """As `check_output`. A model may replace only a model, lest a slip of `-o` cost a data file."""
    check_output(path, inputs)
    if os.path.isfile(path) and os.path.getsize(path):
        if Path(path).suffix != ".lxc" and not _is_model(path):
            raise SettingError(f"{path} is not a model, so it is not replaced; -o names the model")
    elif format_of_name(path):
        raise SettingError(f"{path} is the name of a data file; -o names the model, such as m.lxc")


def _is_model(path: str) -> bool:
    try:
        container.format_version(container.read(path))
    except ModelFileError:
        return False
    return True


def write_csv(path: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table whose text stays text in a spreadsheet."""
    table = io.StringIO()
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows([header, *cells])
    with atomic_write(path) as file:
        file.write(table.getvalue().encode())
