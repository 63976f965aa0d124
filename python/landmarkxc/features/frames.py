"""Texts from the columns of a table: a pandas or polars frame, or an Arrow table."""

from collections.abc import Sequence
from typing import Any

from landmarkxc.errors import DataError
from landmarkxc.labels.values import column_names, column_values, is_null


def joined_texts(columns: Sequence[Sequence[str]], *, has_title: bool) -> list[str]:
    """Join each row's cells by line breaks. A title is kept to the first line."""
    bodies = columns[1:] if has_title else columns
    if len(bodies) == 1:
        texts = list(bodies[0])
    else:
        texts = ["\n".join(filter(None, cells)) for cells in zip(*bodies, strict=True)]
    if not has_title:
        return texts
    pairs = zip(columns[0], texts, strict=True)
    return [title.replace("\n", " ") + "\n" + text if title else text for title, text in pairs]


def _texts(column: Any, name: str) -> list[str]:
    values = column_values(column)
    for at, value in enumerate(values):
        if not isinstance(value, str):
            if not is_null(value):
                raise DataError(f"{name} holds {value!r:.40} in row {at}, which is not a text")
            values[at] = ""
    return values


def frame_texts(data: Any, columns: Sequence[str] = ()) -> Any:
    """Return a frame's or a column's rows as texts, and anything else as it is.

    Of several columns, the first is the title, and a null is an empty text. `columns` are those
    that a model was trained on; a frame that has them all is read by those names.
    """
    if (names := column_names(data)) is None:
        is_column = hasattr(data, "to_list") or hasattr(data, "to_pylist")
        return _texts(data, "the column") if is_column else data
    by_name = {str(name): name for name in names}
    if columns and set(columns) <= by_name.keys():
        names = [by_name[name] for name in columns]
    elif len(columns) > 1 and len(names) > 1:
        absent = next(name for name in columns if name not in by_name)
        raise DataError(f"the frame has no column {absent!r}, which the model was trained on")
    if not names or len(by_name) < len(column_names(data) or ()):
        raise DataError("a frame of texts needs one or more columns, each with a name of its own")
    cells = [_texts(data[name], f"the column {name!r}") for name in names]
    return joined_texts(cells, has_title=len(cells) > 1)
