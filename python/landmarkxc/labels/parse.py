"""Checks the labels that callers pass, and gives them the form that training takes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from landmarkxc import _core
from landmarkxc._util.sparse import Array, Csr, as_csr, scaled
from landmarkxc.errors import DataError


def as_labels(Y: Any, classes: Sequence[Any] | None = None) -> tuple[csr_array, list[Any] | None]:
    """Return an indicator matrix, and for label lists the label of each column.

    Anything with two dimensions is an indicator matrix. Lists of integers are column numbers.
    With `classes`, lists use those columns, and labels not among them follow.
    """
    if isinstance(Y, Csr) or issparse(Y) or getattr(Y, "ndim", None) == 2:
        return _from_matrix(Y), None
    rows = _label_lists(Y)
    flat = list(chain.from_iterable(rows))
    try:
        found = sorted(set(flat).difference(classes or ()))
    except TypeError as error:
        raise DataError(f"labels must be all strings or all integers: {error}") from error
    numbered = all(isinstance(label, int | np.integer) for label in found)
    if not numbered and not all(isinstance(label, str) for label in found):
        raise DataError(
            f"a label is a string or an integer, not {found[0]!r}; "
            "pass an indicator matrix as an array"
        )
    # Equally long rows of 0 and 1 that repeat a value are an indicator matrix, not column numbers.
    binary = numbered and set(flat) <= {0, 1} and len({*map(len, rows)}) == 1
    if binary and any(len(set(row)) < len(row) for row in rows):
        return _from_matrix(np.array(rows)), None
    if classes is None and numbered and found and 0 <= found[0] <= found[-1] < 2**24:
        found = list(range(found[-1] + 1))
    columns = [*(classes or ()), *found]
    column_of = {label: column for column, label in enumerate(columns)}
    ids = np.fromiter(map(column_of.__getitem__, flat), np.int32, len(flat))
    offsets = np.cumsum([0, *map(len, rows)])
    matrix = Csr(np.ones(len(ids), np.float32), ids, offsets, (len(rows), len(columns))).to_scipy()
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix, columns


def _label_lists(Y: Any) -> list[list[Any]]:
    if not isinstance(Y, Iterable) or isinstance(Y, str):
        raise DataError(f"Y must be an indicator matrix or lists of labels, not {Y!r}")
    rows: list[list[Any]] = []
    for row in Y:
        if isinstance(row, str | bytes) or not isinstance(row, Iterable):
            raise DataError(
                f"Y must be an indicator matrix or a list of labels for each row, and row "
                f"{len(rows)} is {row!r}; write one label as [label]"
            )
        rows.append(list(row))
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
