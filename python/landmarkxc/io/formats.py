"""Tell a file's format and run its reader."""

import re
from collections.abc import Callable, Generator
from dataclasses import replace
from importlib import import_module

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import DataError
from landmarkxc.io.options import ReadOptions
from landmarkxc.io.rows import Rows
from landmarkxc.io.source import HEAD_BYTES, NOT_UTF8, Source, open_source, plain_name

# Each module has read_rows(source, options, with_labels).
_READERS = {"csv": "table", "tsv": "table", "text": "lines", "fasttext": "lines"}
_SUFFIXES = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arff": "arff",
    ".svm": "libsvm",
    ".libsvm": "libsvm",
}
_SIGNATURES = {
    "jsonl": rb'\A\s*\{\s*["}]',
    "arff": rb"(?im)^[ \t]*@relation\s",
    # Three counts, or a first feature:value after any comments and rows without features.
    "libsvm": rb"\A(?:[\d, \t]*+(?:#.*+)?\n)*?[ \t]*+(?:\d++[ \t]++\d++[ \t]++\d++[ \t]*+\n"
    rb"|(?:[-+\d.,]++[ \t]++)*+(?:qid|\d++):\S++(?:[ \t]++\d++:|[ \t]*+[#\n]))",
}


def format_of_name(path: PathLike) -> str | None:
    """Return the format that a file name's suffix stands for."""
    return _SUFFIXES.get(plain_name(path).suffix.lower())


def _detect(source: Source, options: ReadOptions) -> str:
    if named := format_of_name(source.path):
        return named
    if source.stream.peek(4).startswith(b"PAR1"):
        return "parquet"
    head = source.head()[:HEAD_BYTES]
    if 10 * head.count(0) > len(head):
        raise DataError(source.where(1, NOT_UTF8))
    for name, signature in _SIGNATURES.items():
        if re.search(signature, head):
            return name
    if not head.strip():
        return "jsonl"
    from landmarkxc.io.table import find_layout, looks_tabular

    if find_layout(source, options):
        return "csv"
    if re.search(rb"(?:^|\s)__label__\S", head):
        return "fasttext"
    if re.search(rb"(?m)^[\d, ]++(?::[-+\d.eE]++ ++\d++)++:", head):  # its first row is bad
        return "libsvm"
    names_columns = options.text_column or options.label_column or options.id_column
    return "csv" if names_columns or looks_tabular(source) else "text"


def stream_rows(
    path: PathLike,
    options: ReadOptions,
    with_labels: bool,
    before_waiting: Callable[[], None] | None = None,
) -> Generator[Rows, None, None]:
    """Yield a file's rows in batches of bounded size."""
    with open_source(path, options.encoding) as source:
        source.before_waiting = before_waiting
        name = options.format or _detect(source, options)
        reader = import_module(f"landmarkxc.io.{_READERS.get(name, name)}")
        yield from reader.read_rows(source, replace(options, format=name), with_labels)
