"""Split cells that hold several labels."""

import re
from collections.abc import Sequence

from landmarkxc.errors import DataError
from landmarkxc.io.rows import LabelCell

_URI = re.compile(r"<([A-Za-z][\w+.-]*:[^<>\s]+)>")
_URI_LIST = re.compile(rf"(?:{_URI.pattern}[\s,;|]*+)++")
_BARE_URI_LIST = re.compile(r"(?:https?://\S*[^\s,;|]\s+)+https?://\S+")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_ITEM = re.compile(rf"{_QUOTED}|[-+]?\d[\d.]*+")
_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})[\s,]*+)*+\]")
_SEPARATORS = ",;|\t\n"


def bare(label: str) -> str:
    """Remove the angle brackets around a URI."""
    return label[1:-1] if _URI.fullmatch(label) else label


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return item
    if "\\" not in item:
        return item[1:-1]
    import ast

    import msgspec

    try:
        return str(msgspec.json.decode(item) if item[0] == '"' else ast.literal_eval(item))
    except (ValueError, SyntaxError, msgspec.DecodeError):
        raise DataError(f"the label {item:.60} has a malformed escape") from None


def _self_delimited(cell: str) -> list[str] | None:
    """Split a cell of URIs, or a list as JSON, Python or NumPy prints it."""
    if _URI_LIST.fullmatch(cell):
        return _URI.findall(cell)
    if _BARE_URI_LIST.fullmatch(cell):
        return cell.split()
    if _LIST.fullmatch(cell):
        return [_unquoted(item) for item in _ITEM.findall(cell)]
    return None


def _find_separator(cells: Sequence[str]) -> str:
    joined = "".join(cells)
    found = [mark for mark in _SEPARATORS if mark in joined]
    # Cells that recombine a smaller set of words are more likely lists than names.
    if not found and len({word for cell in cells for word in cell.split()}) < len(cells):
        found = [" ", ""]
    if len(found) > 1:
        example = next(cell for cell in cells if found[0] in cell)
        raise DataError(
            f"labels such as {example[:60]!r} could be separated by "
            f"{' or '.join(map(repr, found))}; choose with --label-separator ('' for none)"
        )
    return found[0] if found else ""


def split_cells(cells: Sequence[LabelCell], separator: str | None) -> list[list[str]]:
    """Return each row's labels. One separator holds for all the cells."""
    distinct = dict.fromkeys(cell for cell in cells if isinstance(cell, str))
    parts = {cell: None if separator == "" else _self_delimited(cell.strip()) for cell in distinct}
    plain = [cell for cell, labels in parts.items() if labels is None]
    if separator is None:
        separator = _find_separator(list(dict.fromkeys(filter(None, map(str.strip, plain)))))
    for cell in plain:
        parts[cell] = [part.strip() for part in (cell.split(separator) if separator else [cell])]
    return [(parts[cell] if isinstance(cell, str) else cell) or [] for cell in cells]
