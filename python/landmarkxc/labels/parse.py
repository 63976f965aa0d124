"""Checks the labels that callers pass, and gives them the form that training takes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from landmarkxc import _core
from landmarkxc._util.sparse import Array, Csr, as_csr, scaled
from landmarkxc.errors import DataError
from landmarkxc.labels.guard import SPARE_LABELS, refuse_gaps
from landmarkxc.labels.shapes import Hints, Parsed, distinct, indicator, parse_labels
from landmarkxc.labels.values import clean, column_names, column_values, is_null, is_scalar


def as_labels(Y: Any, classes: Sequence[Any] | None = None) -> tuple[csr_array, list[Any] | None]:
    """Return an indicator matrix, and the label of each column unless it is only a number.

    An array or a sparse matrix is an indicator matrix. A frame, a column or lists are read as the
    columns of a file are, except that integers are column numbers. With `classes`, labels use
    those columns, and labels not among them follow.
    """
    return _as_labels(Y, classes, None)


def true_labels(Y: Any, hints: Hints) -> tuple[csr_array, list[Any] | None]:
    """As `as_labels`, for labels that are then matched to a model's by name."""
    return _as_labels(Y, None, hints)


def _as_labels(
    Y: Any, classes: Sequence[Any] | None, hints: Hints | None
) -> tuple[csr_array, list[Any] | None]:
    names = column_names(Y)
    if names is None and (isinstance(Y, Csr) or issparse(Y) or getattr(Y, "ndim", None) == 2):
        return _from_matrix(Y), None
    if names is not None and _is_indicator_frame(Y, names):
        matrix = _from_matrix(Y.sparse.to_coo() if hasattr(Y, "sparse") else Y)
        found = [clean(name) if isinstance(name, str) else name for name in names]
    else:
        parsed = _parsed(Y, names, hints or Hints(known=frozenset(map(str, classes or ()))))
        matrix, found = distinct(parsed.Y), list(parsed.labels)
        if parsed.shape == "vector":
            return matrix, None
        if parsed.types and all(issubclass(kind, Integral) for kind in parsed.types):
            numbers = list(map(int, found))
            if hints is None and classes is None and min(numbers) >= 0:
                refuse_gaps("Y", "labels", max(numbers) + 1, matrix.nnz, SPARE_LABELS)
                return _moved(matrix, numbers, range(max(numbers) + 1))
            matrix, found = _moved(matrix, numbers, sorted(numbers))
    if classes is None:
        return matrix, found
    known = {clean(str(label)): label for label in classes} | {str(x): x for x in classes}
    found = [known.get(str(label), label) for label in found]
    return _moved(matrix, found, [*classes, *(x for x in found if str(x) not in known)])


def _moved(Y: csr_array, have: Sequence[Any], want: Sequence[Any]) -> tuple[csr_array, list[Any]]:
    place = want if isinstance(want, range) else {label: at for at, label in enumerate(want)}
    columns = np.array([place[label] for label in have], np.int32)[Y.indices]
    return distinct(indicator(columns, np.diff(Y.indptr), len(want))), list(want)


def _is_indicator_frame(frame: Any, names: list[Any]) -> bool:
    """Tell, without making an object of each cell, whether a frame holds only 0 and 1."""
    if hasattr(frame, "sparse"):
        return True
    values = np.asarray(frame) if len(names) > 1 else np.asarray([None])
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())


def _parsed(Y: Any, names: list[Any] | None, hints: Hints) -> Parsed:
    if names is not None:
        columns = {str(name): column_values(Y[name]) for name in names}
    elif hasattr(Y, "to_list") or hasattr(Y, "to_pylist") or _is_array_of_objects(Y):
        columns = {str(getattr(Y, "name", None) or "labels"): column_values(Y)}
    else:
        columns = {"labels": _label_lists(Y)}
    if not columns:
        raise DataError("Y is a frame with no columns")
    try:
        parsed = parse_labels(columns, hints)
    except DataError as error:
        # The advice about options is for files. Here the caller can say exactly what is meant.
        cause = re.split(r"; [^;]*--label-", str(error))[0]
        way_out = "; pass a list of labels for each row, or a frame of 0 and 1 with named columns"
        raise DataError(cause + way_out * (cause != str(error))) from None
    kinds = {str if issubclass(kind, str) else kind for kind in parsed.types}
    if odd := [kind for kind in kinds if not issubclass(kind, str | Integral)]:
        are_whole = len(kinds) == 1 and all(label.endswith(".0") for label in parsed.labels)
        if not (are_whole and hasattr(Y, "isna")):
            raise DataError(
                f"a label is a string or an integer, not a {odd[0].__name__}; "
                "pass an indicator matrix as an array"
            )
        # pandas turns a column of integers into floats when a value is missing.
        labels = [label.removesuffix(".0") for label in parsed.labels]
        return parsed._replace(labels=labels, types=frozenset({int}))
    if str in kinds and len(kinds) > 1:
        raise DataError("labels must be all strings or all integers")
    return parsed


def _is_array_of_objects(Y: Any) -> bool:
    is_column = isinstance(Y, np.ndarray) and Y.ndim == 1 and Y.dtype.kind in "OU"
    return is_column and not any(isinstance(value, Real) for value in Y[:1])


def _label_lists(Y: Any) -> list[Any]:
    if not isinstance(Y, Iterable) or isinstance(Y, str | Mapping):
        raise DataError(f"Y must be an indicator matrix or lists of labels, not {Y!r:.60}")
    rows = list(Y)
    if set(map(type, rows)) == {list}:
        return rows
    for at, row in enumerate(rows):
        if isinstance(row, bytes) or (is_scalar(row) and not is_null(row)):
            raise DataError(
                f"Y must be an indicator matrix or a list of labels for each row, and row "
                f"{at} is {row!r}; write one label as [label]"
            )
    return rows


def _from_matrix(Y: Any) -> csr_array:
    if len(Y.shape) != 2:
        raise DataError(f"Y must be rows x labels, not of shape {Y.shape}")
    if isinstance(Y, Csr) or issparse(Y):
        given = as_csr(Y, "Y")
    else:
        try:
            given = Csr.of_dense(np.asarray(Y, np.float32))
        except (TypeError, ValueError) as error:
            raise DataError(f"as a matrix, Y must hold only 0 and 1: {error}") from error
    if not (valid := (given.data == 1) | (given.data == 0)).all():
        value = given.data[~valid][0]
        shown = "NaN" if value != value else "infinity" if abs(value) == np.inf else value
        raise DataError(f"as a matrix, Y must hold only 0 and 1, and it holds {shown}")
    _core.check_structure(given)
    matrix = scaled(given)
    matrix.data[:] = 1
    return matrix.to_scipy()


def as_label_ids(labels: Sequence[Any] | None, n_labels: int) -> tuple[str, ...] | None:
    """Return one distinct string for each column, or None where they are the column numbers."""
    if labels is None:
        return None
    ids = tuple(map(str, labels))
    if len(ids) != n_labels:
        raise DataError(f"Y has {n_labels} columns, and there are {len(ids)} labels to name them")
    if len(set(ids)) < n_labels:
        raise DataError(f"the label {Counter(ids).most_common(1)[0][0]!r} names several columns")
    return None if all(label == str(column) for column, label in enumerate(ids)) else ids


def as_row_weights(sample_weight: Any, n_rows: int) -> Array:
    """Return one finite, non-negative float32 for each row."""
    try:
        weights = np.asarray(sample_weight, np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"sample_weight must hold numbers: {error}") from error
    if weights.shape != (n_rows,):
        raise DataError(f"sample_weight must have shape ({n_rows},), not {weights.shape}")
    if not ((weights >= 0) & (weights <= 1e12)).all():
        raise DataError("sample_weight must hold numbers from 0 to 1e12, and no NaN")
    if not (narrow := weights.astype(np.float32)).any():
        raise DataError("sample_weight must not be all zero")
    return narrow


def as_row_ids(ids: Iterable[Any] | None, n_rows: int) -> list[Any] | None:
    """Return one id for each row, if any were given."""
    if ids is None:
        return None
    listed = column_values(ids)
    if len(listed) != n_rows:
        raise DataError(f"there are {len(listed)} ids for {n_rows} rows")
    return listed


def check_rows(n_rows: int, Y: csr_array, what: str) -> None:
    """Refuse data that has nothing to learn from or to measure."""
    if n_rows != Y.shape[0]:
        raise DataError(f"the {what} data has {n_rows} rows, and labels for {Y.shape[0]}")
    if n_rows == 0:
        raise DataError(f"the {what} data has no rows")
    if Y.nnz == 0:
        raise DataError(f"no row of the {what} data has a label")


def label_counts(Y: csr_array) -> Array:
    """Return each label's number of positive rows."""
    return np.bincount(Y.indices, minlength=Y.shape[1]).astype(np.int32)
