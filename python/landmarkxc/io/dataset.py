"""Whole files in memory, for training and evaluation."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from landmarkxc._util.atomic import PathLike
from landmarkxc._util.resources import require_memory
from landmarkxc._util.sparse import Csr
from landmarkxc.errors import DataError
from landmarkxc.io.formats import stream_rows
from landmarkxc.io.options import SPARE_FEATURES, SPARE_LABELS, ReadOptions
from landmarkxc.io.rows import FeatureRows, LabelCell, TextRows, numbered_ids, with_width

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Rows read from files: `X` or `texts`, and column j of `Y` for `labels[j]`."""

    X: csr_array | None
    texts: list[str] | None
    labels: list[str]
    ids: list[Any]
    name: str
    _Y: csr_array | None
    _has_header: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        kind = "texts" if self.X is None else f"rows of {self.X.shape[1]:,} features"
        return f"<Dataset: {len(self):,} {kind}, {len(self.labels):,} labels>"

    @property
    def Y(self) -> csr_array:
        """The indicator matrix, rows x labels. Files without a label column have none."""
        if self._Y is None:
            raise _no_label_column(self.name)
        return self._Y

    def unseen(self, labels: Sequence[str]) -> list[str]:
        """Name the labels of these rows that are not among `labels`."""
        known = set(labels)
        used = (self.labels[column] for column in np.unique(self.Y.indices).tolist())
        return [label for label in used if label not in known]

    def labels_for(self, labels: Sequence[str]) -> csr_array:
        """Return Y with `labels` as its columns, followed by those that `unseen` names."""
        order = [*labels, *self.unseen(labels)]
        place = {label: column for column, label in enumerate(order)}
        moved = np.array([place.get(label, -1) for label in self.labels], np.int32)
        return _indicator(moved[self.Y.indices], self.Y.indptr, len(order))

    def inputs(self, n_features: int | None = None) -> list[str] | csr_array:
        """Return the texts, or X at a model's width."""
        if self.X is None or n_features is None:
            return self.X if self.texts is None else self.texts
        return with_width(Csr.of(self.X), n_features, self._has_header, self.name).to_scipy()


def _no_label_column(name: str) -> DataError:
    return DataError(f"{name} has no labels; if a column holds them, name it with --label-column")


def _indicator(columns: Any, offsets: Any, width: int) -> csr_array:
    ones = np.ones(len(columns), np.float32)
    Y = Csr(ones, columns, np.array(offsets), (len(offsets) - 1, width)).to_scipy()
    Y.sum_duplicates()
    Y.data[:] = 1
    return Y


class _Stack:
    """Rows gathered in buffers that grow in place, so that a file is never held twice."""

    def __init__(self) -> None:
        self.data, self.indices, self.lengths = bytearray(), bytearray(), bytearray(8)
        self.width = 0

    def add(self, part: Csr) -> None:
        self.data += part.data.data
        self.indices += part.indices.data
        self.lengths += np.diff(part.indptr).data
        self.width = max(self.width, part.shape[1])

    def matrix(self, name: str, what: str, spare: int) -> csr_array:
        offsets = np.cumsum(np.frombuffer(self.lengths, np.int64))
        if self.width > offsets[-1] + spare:
            raise DataError(
                f"{name} spans {self.width:,} {what} and holds only {offsets[-1]:,} values for "
                f"them; at most {spare:,} may be spare, so number them without gaps"
            )
        require_memory(128 * self.width, f"{name}, with {self.width:,} {what},", "use fewer")
        data, indices = np.frombuffer(self.data, np.float32), np.frombuffer(self.indices, np.int32)
        return Csr(data, indices, offsets, (len(offsets) - 1, self.width)).to_scipy()


@dataclass
class _Features:
    first: FeatureRows
    X: _Stack = field(default_factory=_Stack)
    Y: _Stack = field(default_factory=_Stack)

    def add(self, rows: FeatureRows, path: PathLike) -> None:
        names = self.first.label_names
        if rows.label_names != names or (names and rows.X.shape[1] != self.first.X.shape[1]):
            raise DataError(f"{path} does not have the same attributes as the file before it")
        self.X.add(rows.X)
        self.Y.add(rows.Y)

    def dataset(self, ids: list[Any], name: str) -> Dataset:
        X = self.X.matrix(name, "features", SPARE_FEATURES)
        Y = self.Y.matrix(name, "labels", SPARE_LABELS)
        labels = list(self.first.label_names or map(str, range(Y.shape[1])))
        return Dataset(X, None, labels, ids, name, Y, self.first.has_header)


def _label_lists(cells: list[LabelCell], path: PathLike, options: ReadOptions) -> list[list[str]]:
    from landmarkxc.io.labels import split_cells

    try:
        return split_cells(cells, options.label_separator)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None


def _label_matrix(lists: list[list[str]]) -> tuple[list[str], csr_array]:
    from landmarkxc.io.labels import bare

    typed = set(chain.from_iterable(lists))
    if "" in typed:
        typed.remove("")
        lists = [list(filter(None, row)) for row in lists]
    labels = sorted({bare(label) for label in typed})
    place = {label: column for column, label in enumerate(labels)}
    place |= {label: place[bare(label)] for label in typed}
    columns = np.fromiter(map(place.__getitem__, chain.from_iterable(lists)), np.int32)
    return labels, _indicator(columns, np.cumsum([0, *map(len, lists)]), len(labels))


def read(paths: PathLike | Iterable[PathLike], **options: Any) -> Dataset:
    """Read a data file, or several as one. "-" is standard input.

    The keywords are the fields of `ReadOptions`. A bad row raises DataError with its line.
    """
    settings = ReadOptions(**options)
    files = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    name = ", ".join("standard input" if path == "-" else os.fspath(path) for path in files)
    ids: list[Any] = []
    texts: list[str] = []
    lists: list[list[str]] = []
    features = unlabelled = None
    for path in files:
        cells: list[LabelCell] = []
        for rows in stream_rows(path, settings, with_labels=True):
            if rows.errors:
                raise DataError(rows.errors[min(rows.errors)])
            ids += numbered_ids(rows, len(ids))
            if isinstance(rows, TextRows):
                texts += rows.texts
                cells += rows.labels
            else:
                features = features or _Features(rows)
                features.add(rows, path)
            if texts and features:
                raise DataError(f"text and feature files cannot be read together: {name}")
        if cells and cells.count(None) == len(cells):
            unlabelled = os.fspath(path)
        lists += _label_lists(cells, path, settings)
    if not ids:
        raise DataError(f"{name or 'an empty list of files'} has no rows")
    if features:
        return features.dataset(ids, name)
    labels, Y = _label_matrix(lists)
    if unlabelled and (labels or settings.label_column):
        raise _no_label_column(unlabelled)
    return Dataset(None, texts, labels, ids, name, None if unlabelled else Y)
