"""One document a line: plain text, or fastText's words and `__label__` words."""

import re
from collections.abc import Iterator

from landmarkxc.errors import DataError
from landmarkxc.io.columns import Columns
from landmarkxc.io.options import Request
from landmarkxc.io.records import Builder
from landmarkxc.io.rows import Rows
from landmarkxc.io.source import NOT_UTF8, Source

_PREFIX = "__label__"


def label_prefix(request: Request) -> str:
    """Return what marks a word as a label."""
    return request.options.label_prefix or request.like.label_prefix or _PREFIX


def label_pattern(prefix: str) -> re.Pattern[str]:
    """Match a label and the space after it."""
    # The literal comes first so that the search is fast; the look-behind makes it start a word.
    mark = re.escape(prefix)
    return re.compile(rf"{mark}(?<!\S{mark})(\S+)\s*")


def plain_builder(source: Source, names: list[str], request: Request, **settled: object) -> Builder:
    """Return a builder for a format that has these columns and no others."""
    columns = Columns(names, request)
    try:
        columns.require()
    except DataError as error:
        raise DataError(f"{source.name}, read as {request.options.format}: {error}") from None
    return Builder(columns, request.options.format or "text", **settled)


def _advice(first_line: str) -> str:
    if found := re.match(r"__[^\W_]+__(?=\S)", first_line):
        return f"if words that start with {found[0]} are labels, give --label-prefix {found[0]}"
    return "it was read as plain text, whose labels --label-file can give, one row on each line"


def read_rows(source: Source, request: Request) -> Iterator[Rows]:
    """Yield the documents. A blank line is one too, except among labelled lines."""
    is_plain, prefix = request.options.format == "text", label_prefix(request)
    if not is_plain and not request.options.label_prefix and prefix.encode() not in source.head():
        prefix = _PREFIX
    pattern = label_pattern(prefix)
    settled = {} if is_plain or prefix == _PREFIX else {"label_prefix": prefix}
    builder = plain_builder(
        source, ["text"] if is_plain else ["text", "labels"], request, **settled
    )
    for block in source.line_blocks():
        lines = [pair for pair in block if pair[1].strip()] if builder.columns.labels else [*block]
        texts = [line for _, line in lines]
        errors = {
            at: source.where(number, NOT_UTF8)
            for at, (number, line) in enumerate(lines)
            if source.is_garbled(line)
        }
        table: dict[str, list[str] | list[list[str]]] = {"text": texts}
        if not is_plain:
            parts = list(map(pattern.split, texts))
            table["text"] = ["".join(part[::2]).strip() for part in parts]
            # People write "__label__a, __label__b", with or without the space.
            table["labels"] = [
                [label.rstrip(",;") for word in part[1::2] for label in word.split(prefix)]
                for part in parts
            ]
        rows = builder.rows(table.__getitem__, len(texts), lambda _, cause: str(cause), errors)
        rows.advice = _advice(texts[0]) if texts else ""
        yield rows
