"""Gather batches of rows from several files, and check that the files agree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from landmarkxc._util.sparse import Csr
from landmarkxc.errors import DataError
from landmarkxc.io.columns import key, shown
from landmarkxc.io.options import Reading
from landmarkxc.io.rows import FeatureRows, Rows, TextRows, in_order, numbered_ids

# These formats give their columns no names of their own, so there is nothing to disagree on.
_UNNAMED = ("fasttext", "annif", "document", "arff", "text")


class Stack:
    """Rows gathered in buffers that grow in place, so that a file is never held twice."""

    def __init__(self) -> None:
        self.data, self.indices, self.lengths = bytearray(), bytearray(), bytearray(8)
        self.width = 0

    def add(self, part: Csr) -> None:
        self.data += part.data.data
        self.indices += part.indices.data
        self.lengths += np.diff(part.indptr).data
        self.width = max(self.width, part.shape[1])

    def matrix(self) -> Csr:
        offsets = np.cumsum(np.frombuffer(self.lengths, np.int64))
        data, indices = np.frombuffer(self.data, np.float32), np.frombuffer(self.indices, np.int32)
        return Csr(data, indices, offsets, (len(offsets) - 1, self.width))


def _extend(column: list[Any], start: int, values: Sequence[Any]) -> None:
    column += [None] * (start - len(column))
    column += values


class Gathered:
    """All the rows so far. Label cells stay unparsed, so that their shape is settled once."""

    def __init__(self) -> None:
        self.ids: list[Any] = []
        self.has_ids = False
        self.texts: list[str] = []
        self.X, self.Y = Stack(), Stack()
        self.first: Rows | None = None
        self.files: dict[str, Rows] = {}  # the last batch of each, which has seen all its columns
        self.verdicts: dict[str, list[Any]] = {}
        self._cells: dict[str, list[Any]] = {}
        self._labelled: dict[str, Rows] = {}

    def add(self, rows: Rows) -> None:
        """Append a batch."""
        if rows.errors:
            raise DataError(rows.errors[min(rows.errors)])
        first = self.first = self.first or rows
        if type(rows) is not type(first):
            raise DataError(
                f"text and feature files cannot be read together: {first.name}, {rows.name}"
            )
        start = len(self.ids)
        self.ids += numbered_ids(rows, start)
        self.has_ids |= rows.ids is not None
        if isinstance(rows, TextRows):
            self.texts += rows.texts
        elif isinstance(first, FeatureRows):
            self._add_features(rows, first)
        if rows.labels:
            self._check_labels(rows)
        for name, cells in rows.labels.items():
            _extend(self._cells.setdefault(name, []), start, cells)
        for name, cells in rows.verdicts.items():
            _extend(self.verdicts.setdefault(name, []), start, cells)
        self.files[rows.name] = rows

    def _add_features(self, rows: FeatureRows, first: FeatureRows) -> None:
        have, want = rows.reading.attributes, first.reading.attributes
        names, first_names = rows.label_names or (), first.label_names or ()
        if (have, names) != (want, first_names):
            if differing := {*have, *names} ^ {*want, *first_names}:
                raise DataError(
                    f"{rows.name} does not have the same attributes as {first.name}: "
                    f"only one has {min(map(str, differing))}"
                )
        elif rows.reading.is_dense and rows.X.shape[1] != first.X.shape[1]:
            raise DataError(f"the vectors of {rows.name} and {first.name} differ in length")
        self.X.add(in_order(rows.X, have, want))
        if rows.Y is not None:
            self.Y.add(in_order(rows.Y, names, first_names))

    def _check_labels(self, rows: Rows) -> None:
        before = next(reversed(self._labelled.values()), rows)
        self._labelled[rows.name] = rows
        ours, theirs = ({*map(key, batch.labels)} for batch in (rows, before))
        unnamed = rows.reading.format in _UNNAMED or before.reading.format in _UNNAMED
        # JSON leaves out what is null, so its columns may only be fewer or more.
        nested = (ours <= theirs or theirs <= ours) and "json" in f"{rows.reading.format}"
        if ours != theirs and not (nested or unnamed or "labels" in rows.reading.named):
            raise DataError(
                f"{before.name} has its labels in {shown([*before.labels])}, and {rows.name} in "
                f"{shown([*rows.labels])}; they must agree, or be named with --label-column"
            )
        classes = [[*batch.reading.classes.values()] for batch in (rows, before)]
        if all(classes) and classes[0] != classes[1]:
            raise DataError(f"{before.name} and {rows.name} name their class numbers differently")

    def unlabelled(self) -> Rows | None:
        """Return the last batch of a file that has no labels, if there is such a file."""
        for name, rows in self.files.items():
            if name not in self._labelled and (isinstance(rows, TextRows) or rows.Y is None):
                return rows
        return None

    def label_columns(self) -> dict[str, list[Any]]:
        """Return the label cells of all rows. Where each file has one column, they are one."""
        is_single = all(len(rows.labels) == 1 for rows in self._labelled.values())
        merged: dict[str, tuple[str, list[Any]]] = {}
        for name, cells in self._cells.items():
            _extend(cells, len(self.ids), ())
            _, column = merged.setdefault("" if is_single else name, (name, cells))
            if column is not cells:
                column[:] = [a if b is None else b for a, b in zip(column, cells, strict=True)]
        return dict(merged.values())

    def reading(self) -> Reading:
        """Return how the fullest file was read. Refuse one that may have left text unread."""
        files = list(self.files.values())
        fullest = max(files, key=lambda rows: len(rows.reading.text_column))
        wanted, familiar = fullest.reading.text_column, set(map(key, fullest.columns))
        for rows in files:
            read = rows.reading
            used = {*read.text_column, *read.label_column, read.id_column}
            unread = [
                name for name in rows.columns if name not in used and key(name) not in familiar
            ]
            if len(read.text_column) < len(wanted) and unread:
                raise DataError(
                    f"{fullest.name} has its text in {shown(wanted)}, and {rows.name} in "
                    f"{shown(read.text_column)}, beside {shown(unread)}; the files must agree, "
                    "or the columns be named with --text-column"
                )
        batches = self._labelled.values()
        classes = next((rows.reading.classes for rows in batches if rows.reading.classes), {})
        labels = max((rows.reading.label_column for rows in [*files, *batches]), key=len)
        attributes = self.first.reading.attributes if self.first else ()
        return replace(fullest.reading, label_column=labels, classes=classes, attributes=attributes)
