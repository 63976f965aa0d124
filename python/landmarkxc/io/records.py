"""Turn a batch of a table's columns, whatever the container, into rows."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import replace

from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError
from landmarkxc.features.frames import joined_texts
from landmarkxc.io.columns import Columns, shown
from landmarkxc.io.options import MAX_FEATURES, Reading
from landmarkxc.io.rows import FeatureRows, Rows, TextRows
from landmarkxc.labels.values import as_typed, is_scalar, labels_in, truth

_NOTHING = type(None)
_PRINTED_VECTOR = re.compile(r"[\[({]\s*+(?:[-+]?\d++\.?\d*+(?:[eE][-+]?\d++)?[\s,]*+){3,}+[\])}]")
_MARK_SAMPLE = 1000
_IS_VECTOR = "a vector of numbers is not a text"


class Typed(str):
    """A number with a fraction, as JSON spelt it: the label 1.50 is not the label 1.5."""

    __slots__ = ()


_SCALARS = {str, int, float, bool, Typed, _NOTHING}


def reach(value: Any, path: Sequence[str]) -> Any:
    """Follow keys into nested objects. A list gives what all its items hold, or one by number."""
    for at, step in enumerate(path):
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        elif isinstance(value, list):
            found = [found for item in value if (found := reach(item, path[at:])) is not None]
            return [*chain(*(x if isinstance(x, list) else [x] for x in found))] if found else None
        else:
            return None
    return value


def _untyped(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_untyped, value))
    if isinstance(value, dict):
        return {name: _untyped(item) for name, item in value.items()}
    return float(value) if isinstance(value, Typed) else value


def _text(value: Any) -> str:
    if not isinstance(value, list):
        return "" if value is None else as_typed(value, "a text")
    parts = [part for part in value if part is not None]  # paragraphs
    if parts and all(type(part) is not str for part in parts) and type(parts[0]) in _SCALARS:
        raise DataError(f"{_IS_VECTOR}; name its column with --feature-column")
    return "\n".join(as_typed(part, "a text") for part in parts)


def _id(value: Any) -> Any:
    if isinstance(value, list | dict):
        raise DataError(f"an id must be a string or a number, not {value!r:.40}")
    return None if value == "" else _untyped(value)


def _label_cell(value: Any) -> Any:
    return value if type(value) in _SCALARS else labels_in(value)


def _are_marks(cells: Sequence[Any]) -> bool:
    """Tell whether most cells are 0 or 1. A stray value is then the label parser's to refuse."""
    filled = [cell for cell in cells[:_MARK_SAMPLE] if cell not in (None, "")]
    n_marks = sum(is_scalar(cell) and truth(cell) is not None for cell in filled)
    is_score = any("." in str(cell).removesuffix(".0") for cell in filled)
    return 4 * n_marks > 3 * len(filled) and not is_score


def _vector(value: Any) -> Array:
    """Read a list of numbers, or one of Spark's dense or sparse vectors."""
    try:
        if isinstance(value, dict) and value.get("indices") is not None:
            if not 0 <= min(value["indices"], default=0) < value["size"] <= MAX_FEATURES:
                raise ValueError
            vector = np.zeros(value["size"])
            vector[value["indices"]] = value["values"]
        else:
            vector = np.array(value["values"] if isinstance(value, dict) else value, np.float64)
        if vector.ndim == 1:
            return vector
    except (TypeError, ValueError, LookupError, OverflowError):
        pass
    raise DataError(f"a vector must be a list of numbers, not {value!r:.40}")


def finite_rows(matrix: Array, fail: Callable[[int, object], None]) -> Csr:
    """Convert dense rows. One that single precision cannot hold is reported and left empty."""
    with np.errstate(over="ignore"):
        matrix = matrix.astype(np.float32)
    for at in np.flatnonzero(~np.isfinite(matrix).all(axis=1)).tolist():
        fail(at, "a feature is not a finite number")
        matrix[at] = 0
    return Csr.of_dense(matrix)


class Builder:
    """Makes the rows of one file. It keeps what earlier batches settled."""

    def __init__(self, columns: Columns, format_name: str, **settled: Any) -> None:
        self.columns, self._format, self._settled = columns, format_name, settled
        self._width: int | None = None
        self._advice = ""

    def rows(
        self,
        column: Callable[[str], Any],
        n_rows: int,
        where: Callable[[int, object], str],
        errors: dict[int, str],
    ) -> Rows:
        """`column` gives a column's values by name, and `where` words a problem with one row."""
        roles = self.columns

        def fail(at: int, cause: object) -> None:
            errors.setdefault(at, where(at, cause))

        def each(convert: Callable[[Any], Any], values: Sequence[Any], blank: Any) -> list[Any]:
            converted = []
            for at, value in enumerate(values):
                try:
                    converted.append(convert(value))
                except (DataError, RecursionError) as error:
                    fail(at, error)
                    converted.append(blank)
            return converted

        def texts(name: str) -> Sequence[str]:
            values: Sequence[Any] = column(name)
            if set(map(type, values)) != {str}:
                values = each(_text, values, "")
            if n_rows and all(map(_PRINTED_VECTOR.fullmatch, values)) and self._format != "text":
                raise DataError(where(0, f"{_IS_VECTOR}; save vectors as Parquet, JSON or .npy"))
            return values

        def label_cells(name: str) -> Sequence[Any]:
            values: Sequence[Any] = column(name)
            kinds = set(map(type, values))
            if kinds <= {list, _NOTHING}:
                kinds = set(map(type, chain.from_iterable(filter(None, values))))
            return values if kinds <= _SCALARS else each(_label_cell, values, None)

        rows: Rows
        if roles.vector:
            vectors = column(roles.vector)
            if not isinstance(vectors, np.ndarray):
                vectors = each(_vector, vectors, None)
            rows = FeatureRows(self._features(vectors, fail))
        else:
            parts = [texts(name) for name in roles.texts] or [[""] * n_rows]
            rows = TextRows(joined_texts(parts, has_title=roles.title is not None))
        if roles.id:
            ids = column(roles.id)
            is_plain = set(map(type, ids)) <= {int, str} and "" not in ids
            rows.ids = ids if is_plain else each(_id, ids, None)
        if roles.wants_labels and not roles.labels and not roles.missing and n_rows:
            self._find_marks(column)
        rows.labels = {name: label_cells(name) for name in roles.labels}
        rows.verdicts = {name: column(name) for name in roles.verdicts}
        for asked, name in roles.keep.items():
            rows.kept[asked] = each(_untyped, column(name), None) if name else [None] * n_rows
        if isinstance(rows, TextRows):
            for at in errors:
                rows.texts[at] = ""
        rows.errors, rows.columns, rows.advice = errors, roles.names, self._advice
        rows.reading = self._reading()
        return rows

    def _reading(self) -> Reading:
        return replace(self.columns.reading(self._format), **self._settled)

    def _find_marks(self, column: Callable[[str], Any]) -> None:
        """Take the other columns for labels if they all hold 0 and 1, and nothing else is there."""
        rest = self.columns.rest()
        marks = [name for name in rest if _are_marks(column(name))]
        blank = [name for name in rest if all(x in (None, "") for x in column(name)[:_MARK_SAMPLE])]
        if len(marks) > 1 and len(marks) + len(blank) == len(rest):
            self.columns.labels = [name for name in rest if name in {*marks, *blank}]
        elif len(marks) > 1:
            span = f"{marks[0]}..{marks[-1]}"
            self._advice = f"if the 0/1 columns are labels, give --label-column {span!r}"
        elif rest:
            self._advice = f"if one of {shown(rest)} holds them, name it with --label-column"

    def _features(self, vectors: Any, fail: Callable[[int, object], None]) -> Csr:
        lengths = (len(vector) for vector in vectors if vector is not None)
        width = self._width = self._width or next(lengths, 0)
        if isinstance(vectors, np.ndarray) and vectors.shape[1] == width:
            return finite_rows(vectors, fail)
        matrix = np.zeros((len(vectors), width))
        for at, vector in enumerate(vectors):
            if vector is not None and len(vector) == width:
                matrix[at] = vector
            elif vector is not None:
                fail(at, f"a vector has {len(vector):,} numbers, and the first had {width:,}")
        return finite_rows(matrix, fail)
