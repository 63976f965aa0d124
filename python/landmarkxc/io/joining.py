"""Data with one row for each label: join a document's rows, and drop the rejected labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError
from landmarkxc.io.columns import key
from landmarkxc.io.gather import Gathered
from landmarkxc.labels.shapes import indicator
from landmarkxc.labels.values import are_truths, truth

# Rows with no id and one label each are one row for each label if they outnumber their texts by
# this much. Below it, the repeats are taken for chance.
_ROWS_PER_TEXT = 1.2
_PRODIGY_ANSWERS = {"accept", "reject", "ignore", None}
_SOUNDS_LIKE_A_VERDICT = ("verdict", "accepted", "rejected", "relevant", "applies")


def _firsts(keys: Iterable[Any]) -> Array:
    """Number each row by the first row that has its key."""
    first: dict[Any, int] = {}
    return np.array([first.setdefault(row, at) for at, row in enumerate(keys)], np.int64)


def _groups(rows: Gathered, Y: Csr) -> Array:
    """Number each row by the first row of its document."""
    n_rows, lengths = len(rows.ids), np.diff(Y.indptr)
    if rows.texts and rows.has_ids and len(set(rows.ids)) < n_rows:
        return _firsts(zip(rows.ids, rows.texts, strict=True))
    if rows.texts and not rows.has_ids and lengths.max() == 1:
        groups = _firsts(rows.texts)
        labelled = np.repeat(groups, lengths)
        n_pairs = len(np.unique(labelled * Y.shape[1] + Y.indices))
        if n_pairs >= _ROWS_PER_TEXT * len(np.unique(labelled)):
            return groups
    return np.arange(n_rows)


def _affirmed(rows: Gathered, groups: Array, is_doubtful: bool) -> Array:
    """Mark the rows whose labels count."""
    affirmed = np.ones(len(groups), bool)
    for name, given in rows.verdicts.items():
        if not are_truths(given):
            continue
        values = [*given, *[None] * (len(groups) - len(given))]
        no = {value for value in set(values) - {None} if truth(value) == (key(name) == "rejected")}
        said = np.array([value not in no for value in values])
        # A column of yes and no is about the label if it changes within a document.
        if set(values) <= _PRODIGY_ANSWERS or (said != said[groups]).any():
            affirmed &= said
        elif is_doubtful and no and (key(name) in _SOUNDS_LIKE_A_VERDICT or "rejected" in no):
            raise DataError(
                f"{', '.join(rows.files)}: the column {name!r} may reject some rows' labels; "
                "remove those rows, or name the labels with --label-column to take them all"
            )
    return affirmed


def documents(rows: Gathered, Y: Csr, *, is_named: bool) -> tuple[Csr, Array | None]:
    """Return each document's labels, and the rows that stay, or None if nothing changes.

    `is_named` tells whether the caller chose the label column.
    """
    groups, lengths = _groups(rows, Y), np.diff(Y.indptr)
    affirmed = _affirmed(rows, groups, lengths.max() == 1 and not is_named)
    is_first = groups == np.arange(len(groups))
    if is_first.all() and affirmed.all():
        return Y, None
    stay, entries = np.flatnonzero(is_first), np.repeat(affirmed, lengths)
    owners = np.repeat(np.searchsorted(stay, groups), lengths)[entries]
    columns = Y.indices[entries][np.argsort(owners, kind="stable")]
    return indicator(columns, np.bincount(owners, minlength=len(stay)), Y.shape[1]), stay
