"""Files that give each label a name."""

import re

from landmarkxc.atomic import PathLike
from landmarkxc.errors import DataError
from landmarkxc.io.options import ReadOptions
from landmarkxc.io.source import NOT_UTF8, open_source, plain_name

_ID_HEADER = re.compile(r"(?i)(label|tag|subject)?[ _-]?(id|uri|code)|label|tag")
_NAME_HEADER = re.compile(r"(?i)(label|tag|display)?[ _-]?name|title|(pref)?label(_\w+)?")


def read_label_names(path: PathLike, encoding: str = "utf-8") -> dict[str, str]:
    """Read an id and a name from each line. A header and any later columns are ignored."""
    from landmarkxc.io.cells import split_line
    from landmarkxc.io.labels import bare

    with open_source(path, ReadOptions(encoding=encoding).encoding) as source:
        lines = [(number, line) for number, line in source.lines() if line.strip()]
    if lines and "\0" in lines[0][1]:
        raise DataError(source.where(1, NOT_UTF8))
    # Names hold commas and spaces, so the delimiter is what most often follows the first word.
    marks = [found[1] for _, line in lines if (found := re.match(r"\s*[^\s,;]+([\t,; ])", line))]
    if any("\t" in line for _, line in lines):
        delimiter = "\t"
    else:
        is_csv = plain_name(path).suffix.lower() == ".csv"
        delimiter = max(",;" if is_csv else ",; ", key=marks.count)

    names: dict[str, str] = {}
    for number, line in lines:
        cells = line.split(None, 1) if delimiter == " " else line.split(delimiter)
        if '"' in line and delimiter != " " and (delimiter != "\t" or _all_quoted_well(cells)):
            cells = split_line(line, delimiter)
        label, name = bare(cells[0].strip()), "".join(cells[1:2]).strip()
        if len(names) < 5 and _ID_HEADER.fullmatch(label) and _NAME_HEADER.fullmatch(name):
            names.clear()  # what stood above the header was a title
        elif len(cells) == 1 and names:
            raise DataError(source.where(number, f"expected an id and a name, not {line[:40]!r}"))
        elif label and name and names.setdefault(label, name) != name:
            raise DataError(source.where(number, f"{label!r} is already named {names[label]!r}"))
    if not names:
        raise DataError(f"{source.name} has no line with an id and a name")
    return names


def _all_quoted_well(cells: list[str]) -> bool:
    """Tab-separated files are often written with no quoting, so a quote may be just a quote."""
    return all(re.fullmatch(r'[^"]*|"(?:[^"]|"")*+"', cell) for cell in cells)
