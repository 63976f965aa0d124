"""Files that give each label a name."""

import re
from collections.abc import Iterator
from itertools import chain

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import DataError
from landmarkxc.io.options import ReadOptions
from landmarkxc.io.source import NOT_UTF8, Source, open_source, plain_name

_ID_HEADER = re.compile(r"(?i)(label|tag|subject)?[ _-]?(id|uri|code)|label|tag")
_NAME_HEADER = re.compile(r"(?i)(label|tag|display)?[ _-]?name|title|(pref)?label(_\w+)?")


def _records(source: Source) -> Iterator[tuple[int, list[str] | str]]:
    from landmarkxc.io.cells import Layout, Records, split_line
    from landmarkxc.io.table import first_lines

    lines = [line for _, line in first_lines(source)] or [""]
    if "\0" in lines[0]:
        raise DataError(source.where(1, NOT_UTF8))
    # Names hold commas and spaces, so the delimiter is what most often follows the first word.
    marks = [found[1] for line in lines if (found := re.match(r"\s*+[^\s,;]+([,; ])", line))]
    is_csv = plain_name(source.path).suffix.lower() == ".csv"
    has_tabs = 2 * sum("\t" in line for line in lines) >= len(lines)
    delimiter = "\t" if has_tabs else max(",;" if is_csv else ",; ", key=marks.count)
    if delimiter == " ":
        return ((number, line.split(None, 1)) for number, line in source.lines())
    widths = [max(2, len(split_line(line[:999], delimiter))) for line in lines]
    layout = Layout(0, delimiter, [""] * max(widths, key=widths.count), padded=True)
    return chain.from_iterable(Records(source, layout).batches())


def read_label_names(path: PathLike, encoding: str = "utf-8") -> dict[str, str]:
    """Read an id and a name from each line. A header and any later columns are ignored."""
    from landmarkxc.io.labels import bare

    names: dict[str, str] = {}
    with open_source(path, ReadOptions(encoding=encoding).encoding) as source:
        for number, cells in _records(source):
            if isinstance(cells, str) or source.is_garbled(*cells):
                raise DataError(source.where(number, cells if isinstance(cells, str) else NOT_UTF8))
            label, name = bare("".join(cells[:1]).strip()), "".join(cells[1:2]).strip()
            if len(names) < 5 and _ID_HEADER.fullmatch(label) and _NAME_HEADER.fullmatch(name):
                names.clear()  # what stood above the header was a title
            elif label and len(cells) == 1 and names:
                raise DataError(source.where(number, f"{label[:40]!r} is not an id and a name"))
            elif label and name and names.setdefault(label, name) != name:
                cause = f"{label!r} is already named {names[label]!r}"
                raise DataError(source.where(number, cause))
    if not names:
        raise DataError(f"{source.name} has no line with an id and a name")
    return names
