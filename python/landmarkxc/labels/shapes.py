"""The one label parser: columns of values, in any shape, to an indicator matrix."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError
from landmarkxc.labels.cells import split_cells
from landmarkxc.labels.guard import refuse_debris, refuse_glue, warn_of_case
from landmarkxc.labels.values import (
    Chosen,
    are_truths,
    as_typed,
    clean,
    is_null,
    is_scalar,
    labels_in,
    number,
    truth,
)

_SAMPLE = 1000  # rows that show what most rows are like
# Under these names, a lone column of 0 and 1 holds class numbers. Under another, it is one label.
_CLASS_COLUMN = re.compile(r"(?i)(.*[ _.-])?(labels?|tags?|class|category|topic|target|y|\d*)")


@dataclass(frozen=True)
class Hints:
    """What is known before the values are seen."""

    separator: str | None = None
    """Asked for by the caller; "" takes every label as it is."""
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a column of class numbers, their names."""
    shape: str | None = None
    usual_separator: str | None = None
    known: Collection[str] = ()
    """The last three are an earlier model's. They settle what the values leave open."""


class Parsed(NamedTuple):
    """Column j of `Y` is `labels[j]`. A row of `Y` may repeat a column."""

    Y: Csr
    labels: list[str]
    shape: str
    """"list", "single", "separated", "mapping", "vector", "one-hot" or "columns"."""
    separator: str | None = None
    types: frozenset[type] = frozenset()
    """Of the values that stood for labels."""


def indicator(columns: Array, lengths: Any, width: int) -> Csr:
    """Return ones at `columns`, of which each row takes its length."""
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    ones = np.ones(len(columns), np.float32)
    return Csr(ones, columns.astype(np.int32, copy=False), offsets, (len(offsets) - 1, width))


def distinct(Y: Csr) -> Any:
    """Return a SciPy indicator matrix in which no row repeats a column."""
    matrix = Y.to_scipy()
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def _of_marks(marks: Array) -> Csr:
    return indicator(np.nonzero(marks)[1], marks.sum(axis=1), marks.shape[1])


def _marks(values: Sequence[Any]) -> Array:
    on = {value for value in set(values) if truth(value)}
    return np.fromiter(map(on.__contains__, values), bool, len(values))


def _is_one_hot(columns: Mapping[str, Sequence[Any]], hints: Hints) -> bool:
    others = [name for name, cells in columns.items() if not are_truths(cells)]
    if len(columns) == 1:
        ((name, cells),) = columns.items()
        if others or hints.separator is not None or name in hints.classes:
            return False
        numbers = {number(cell) for cell in set(cells) if not is_null(cell) and cell != ""}
        if hints.shape is not None:
            return hints.shape == "one-hot"
        if _CLASS_COLUMN.fullmatch(name):
            spelt = {as_typed(cell, "").lower() for cell in set(cells) if not is_null(cell)}
            return numbers == {-1, 1} or "false" in spelt
        spelt = {str(cell).lower() for cell in set(cells)}
        return bool(numbers) and (None not in numbers or bool(spelt & {"yes", "no"}))
    if not others:
        return True
    for name, cells in columns.items() if hints.separator != "" else ():
        sample = [cell for cell in cells[:_SAMPLE] if not is_null(cell) and cell != ""]
        n_marks = sum(is_scalar(cell) and number(cell) in (0, 1) for cell in sample)
        if (
            4 * n_marks > 3 * max(len(sample), len(cells[:_SAMPLE]) / 2)
            and name not in hints.classes
        ):
            odd = next(c for c in columns[others[0]] if not is_scalar(c) or truth(c) is None)
            raise DataError(
                f"the label columns hold 0 and 1, except that {others[0]!r} holds {odd!r:.40}; "
                "mend that, or name columns of one kind with --label-column"
            )
    return False


def _as_lists(cells: Sequence[Any], hints: Hints) -> tuple[Sequence[list[Any]], str, str | None]:
    """Return each cell's values, the cells' shape, and their separator."""
    kinds = set(map(type, cells))
    if kinds == {list} and not hints.separator:
        return cells, "list", hints.separator
    if hints.separator and kinds <= {list, type(None)} and max(len(c or ()) for c in cells) == 1:
        cells = [cell[0] if cell else None for cell in cells]  # a joined cell, put in a list
    counts = Counter(cell for cell in cells if isinstance(cell, str))
    parts, separator = split_cells(counts, hints.separator, hints.usual_separator, hints.known)
    rows = [
        cell
        if isinstance(cell, list)
        else parts[cell]
        if isinstance(cell, str)
        else labels_in(cell)
        for cell in cells
    ]
    if Chosen in set(map(type, rows)):
        return rows, "mapping", separator
    if separator:
        return rows, "separated", separator
    is_single = max(map(len, rows), default=0) < 2 and list not in kinds
    return rows, "single" if is_single else "list", separator


def _vectors(rows: Sequence[list[Any]], values: set[Any], hints: Hints) -> Array | None:
    """Return the marks if each row has a 0 or 1 for every label. Refuse what only may be that."""
    if not values or any(number(value) is None for value in values):
        if {0, 1} <= values or {"0", "1"} <= values:  # beside names, as when two files differ
            _refuse_stray_vector(rows)
        return None
    filled = [row for row in rows if row]
    numbers, lengths = set(map(number, values)), set(map(len, filled))
    width = max(lengths)
    has_booleans = any(as_typed(value, "").lower() in ("true", "false") for value in values)
    if numbers <= {-1, 0, 1} and len(lengths) == 1 and (width > 1 or has_booleans):
        if len(set(map(tuple, filled))) == 1 and len(set(filled[0])) == width == 2:
            if hints.shape not in (None, "vector"):
                return None
            if hints.shape is None and not has_booleans:
                raise DataError(
                    f"every row's labels are {filled[0]}, which could be two label numbers or a "
                    "0/1 vector; give the labels names, or pass a matrix"
                )
        blank = [0] * width
        return _marks([value for row in rows for value in row or blank]).reshape(-1, width)
    _refuse_stray_vector(filled)
    if width > 1 and len(lengths) == 1:
        are_scores = all(0 <= (value or 0) <= 1 for value in numbers)
        kept = [[value for value in row if number(value) != -1] for row in filled[:_SAMPLE]]
        if are_scores or 2 * sum(len(set(row)) < len(row) for row in kept) > len(kept):
            raise DataError(
                f"labels such as {filled[0]!s:.60} look like a score for each label; write 0 and "
                "1, or --label-separator '' takes the numbers for labels"
            )
    return None


def _refuse_stray_vector(rows: Sequence[list[Any]]) -> None:
    for row in rows:
        if len(row) > 2 and set(row) <= {0, 1, "0", "1", "0.0", "1.0"}:
            other = next((other for other in rows if len(other) != len(row)), None)
            raise DataError(
                f"the labels {row!s:.60} look like a 0/1 vector, and other rows' do not"
                + (f", such as {other!s:.40}" if other else "")
                + "; every row needs the same shape"
            )


def _names(values: set[Any], hints: Hints, shape: str) -> dict[Any, str]:
    """Spell each value as a label, or as "" if it stands for none."""
    names = {
        value: clean(value if type(value) is str else as_typed(value, "a label"))
        for value in values
        if type(value) is str or not is_null(value)
    }
    names |= dict.fromkeys(values - names.keys(), "")
    spelt = set(names.values()) - {""}
    if hints.separator == "" or spelt <= set(hints.known):
        return names
    if shape == "single" and spelt == {"-1", "0", "1"}:
        raise DataError(
            "the labels are -1, 0 and 1, and -1 could be a class or mean none; "
            "--label-separator '' takes it for a class"
        )
    is_bits = len(spelt) > 1 and all(re.fullmatch("[01]{4,}", label) for label in spelt)
    if is_bits and len(set(map(len, spelt))) == 1:
        raise DataError(
            f"labels such as {min(spelt)[:60]!r} look like 0/1 vectors; put commas between the "
            "digits, or --label-separator '' takes each for one label"
        )
    none = {"-1", "-1.0"}
    if all(label.lstrip("-").isdecimal() for label in spelt):
        none.add("-100")  # PyTorch's padding
    return {value: "" if value is False or name in none else name for value, name in names.items()}


def _by_class(rows: Sequence[list[Any]], classes: Sequence[str]) -> list[list[Any]]:
    names = {str(at): name for at, name in enumerate(classes)}
    return [[names.get(str(value), value) for value in row] for row in rows]


def _flattened(rows: Sequence[list[Any]]) -> tuple[Sequence[list[Any]], list[Any], set[Any]]:
    flat = list(chain.from_iterable(rows))
    try:
        values = set(flat)
        if not any(issubclass(kind, tuple | bytes) for kind in set(map(type, values))):
            return rows, flat, values
    except TypeError:
        pass
    rows = list(map(labels_in, rows))
    flat = list(chain.from_iterable(rows))
    return rows, flat, set(flat)


def parse_labels(columns: Mapping[str, Sequence[Any]], hints: Hints) -> Parsed:
    """Settle the shape from all the values, and read every row by it."""
    if _is_one_hot(columns, hints):
        marks = np.column_stack([_marks(cells) for cells in columns.values()])
        return Parsed(_of_marks(marks), list(map(clean, columns)), "one-hot")
    rows, shape, separator = _as_lists(list(chain.from_iterable(columns.values())), hints)
    rows, flat, values = _flattened(rows)
    n_rows = len(rows) // len(columns)
    may_be_vectors = len(columns) == 1 and shape != "mapping" and hints.separator != ""
    if may_be_vectors and (found := _vectors(rows, values, hints)) is not None:
        classes = next(iter(hints.classes.values()), ())
        labels = list(
            classes if len(classes) == found.shape[1] else map(str, range(found.shape[1]))
        )
        return Parsed(_of_marks(found), labels, "vector", separator)
    if len(columns) > 1 or hints.classes:
        by_column = [
            _by_class(rows[at * n_rows : (at + 1) * n_rows], hints.classes.get(name, ()))
            for at, name in enumerate(columns)
        ]
        rows, flat, values = _flattened([list(chain(*row)) for row in zip(*by_column, strict=True)])
        shape = "columns" if len(columns) > 1 else shape

    names = _names(values, hints, shape)
    labels = sorted(set(names.values()) - {""})
    if hints.separator != "":
        refuse_debris(labels, hints.known, separator if hints.separator is None else None)
        if max(map(len, rows), default=0) < 2:
            refuse_glue(labels, hints.known)
    warn_of_case(labels, hints.known)
    place = {label: column for column, label in enumerate(labels)}
    column_of = {value: place.get(name, -1) for value, name in names.items()}
    ids = np.fromiter(map(column_of.__getitem__, flat), np.int32, len(flat))
    lengths = np.fromiter(map(len, rows), np.int64, n_rows)
    if (none := ids < 0).any():
        lengths = np.bincount(np.repeat(np.arange(n_rows), lengths)[~none], minlength=n_rows)
    types = frozenset(map(type, compress(names, names.values())))
    return Parsed(indicator(ids[~none], lengths, len(labels)), labels, shape, separator, types)
