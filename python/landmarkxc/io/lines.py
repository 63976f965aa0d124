"""One document a line: plain text, or fastText's words and `__label__` words."""

import re
from collections.abc import Iterator

from landmarkxc.io.options import ReadOptions
from landmarkxc.io.rows import TextRows
from landmarkxc.io.source import NOT_UTF8, Source

# The literal comes first so that the search is fast; the look-behind makes it start a word.
_LABEL = re.compile(r"__label__(?<!\S__label__)(\S+)\s*")


def read_rows(source: Source, options: ReadOptions, with_labels: bool) -> Iterator[TextRows]:
    """Yield the documents. In plain text a blank line is one too, so that lines stay aligned."""
    for lines in source.line_blocks():
        rows = TextRows()
        for number, line in lines:
            if source.is_garbled(line):
                rows.add_error(source.where(number, NOT_UTF8))
            elif options.format == "text":
                rows.add(None, line, None)
            elif line and not line.isspace():
                parts = _LABEL.split(line)
                rows.add(None, "".join(parts[::2]).strip(), parts[1::2])
        yield rows
