"""Whole files in memory, for training and evaluation."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from msgspec.structs import replace

from landmarkxc._util.atomic import PathLike
from landmarkxc._util.sparse import Csr
from landmarkxc.errors import DataError
from landmarkxc.io.formats import (
    as_paths,
    detect,
    format_of_name,
    name_of,
    stream_rows,
    without_collections,
)
from landmarkxc.io.gather import Gathered
from landmarkxc.io.joining import documents
from landmarkxc.io.options import SPARE_FEATURES, Reading, ReadOptions, Request
from landmarkxc.io.rows import FeatureRows, fitted
from landmarkxc.io.source import open_source
from landmarkxc.labels.guard import SPARE_LABELS, refuse_gaps
from landmarkxc.labels.shapes import Hints, Parsed, distinct, indicator, parse_labels

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Trained(Protocol):
    """A model, or the data that one is trained on."""

    @property
    def reading(self) -> Mapping[str, Any]: ...

    @property
    def labels(self) -> Sequence[str] | None: ...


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
    reading: dict[str, Any] = field(default_factory=dict)
    """The format, columns, label shape and separator that were settled."""
    merged_rows: int = 0
    """How many rows were joined to an earlier row of the same document."""
    _no_labels: str = ""

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        kind = "texts" if self.X is None else f"rows of {self.X.shape[1]:,} features"
        return f"<Dataset: {len(self):,} {kind}, {len(self.labels):,} labels>"

    @property
    def Y(self) -> csr_array:
        """The indicator matrix, rows x labels. Files without a label column have none."""
        if self._Y is None:
            raise DataError(self._no_labels)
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
        return distinct(indicator(moved[self.Y.indices], np.diff(self.Y.indptr), len(order)))

    def inputs(
        self, n_features: int | None = None, reading: Mapping[str, Any] | None = None
    ) -> list[str] | csr_array:
        """Return the texts, or X at a model's width, and in the order of its `reading`."""
        if self.X is None or n_features is None:
            return self.X if self.texts is None else self.texts
        ours, theirs = Reading.of(self.reading), Reading.of(reading or {})
        X = fitted(Csr.of(self.X), ours, self._has_header, self.name, n_features, theirs)
        return X.to_scipy()


def _parsed(columns: Mapping[str, Sequence[Any]], hints: Hints, name: str) -> Parsed:
    try:
        return parse_labels(columns, hints)
    except DataError as error:
        raise DataError(f"{name}: {error}") from None


def _of_matrix(Y: Csr, names: Sequence[str] | None, name: str) -> Parsed:
    refuse_gaps(name, "labels", Y.shape[1], len(Y.data), SPARE_LABELS)
    return Parsed(Y, list(names or map(str, range(Y.shape[1]))), "matrix")


def _label_file(path: PathLike, request: Request, hints: Hints) -> Parsed:
    """Read labels that have a file of their own: a matrix, or a row's labels on each line."""
    plain, name = Request(ReadOptions(encoding=request.options.encoding)), name_of([path])
    with open_source(path, plain.options.encoding) as source:
        found = detect(source, plain) if source.is_file else "text"
        if found not in ("npz", "npy") and not (found == "libsvm" and b":" in source.head()):
            if found in ("parquet", "excel"):
                raise DataError(f"{name} is a table; a label file has a row's labels on each line")
            return _parsed({"labels": [line for _, line in source.lines()]}, hints, name)
    Y = _gathered([path], plain).X.matrix().to_scipy()
    Y.data[:] = Y.data > 0
    Y.eliminate_zeros()
    return _of_matrix(Csr.of(Y), None, name)


def _gathered(paths: Sequence[PathLike], request: Request) -> Gathered:
    gathered = Gathered()
    for rows in stream_rows(paths, request):
        gathered.add(rows)
    return gathered


def _is_pair(files: Sequence[PathLike], request: Request) -> bool:
    """Tell whether two files are bare matrices: the features and the labels of the same rows."""
    if len(files) != 2 or request.options.label_file or not all(map(os.path.isfile, files)):
        return False
    if any(format_of_name(path) not in (None, "npz", "npy", "libsvm") for path in files):
        return False
    bands = []
    for path in files:
        with closing(stream_rows(path, request)) as batches:
            rows = next(batches, None)
        if not isinstance(rows, FeatureRows) or rows.Y is not None or rows.columns:
            return False
        bands.append(rows.X)
    if bands[0].shape[1] == bands[1].shape[1]:
        return False
    if not np.isin(bands[1].data, (-1, 0, 1)).all():
        raise DataError(
            f"{files[1]} is neither more rows of {files[0]} nor a matrix of 0 and 1; "
            "give the features first, and name their labels with --label-file"
        )
    return True


def _labels(
    rows: Gathered, reading: Reading, request: Request, known: Collection[str], name: str
) -> Parsed | None:
    options, like = request.options, request.like
    columns = rows.label_columns()
    classes = reading.classes or like.classes
    if known and not any(label in known for names in classes.values() for label in names):
        classes = {}  # the model knows these classes by their numbers
    if len(columns) == len(classes) == 1:
        classes = dict(zip(columns, classes.values(), strict=True))
    hints = Hints(options.label_separator, classes, like.label_shape, like.label_separator, known)
    if options.label_file is not None:
        parsed = _label_file(options.label_file, request, hints)
        if parsed.Y.shape[0] != len(rows.ids):
            raise DataError(
                f"{name} has {len(rows.ids):,} rows, and {options.label_file} has labels for "
                f"{parsed.Y.shape[0]:,}"
            )
        return parsed
    if rows.unlabelled() is not None:
        return None
    if isinstance(rows.first, FeatureRows) and not columns:
        return _of_matrix(rows.Y.matrix(), rows.first.label_names, name)
    if rows.Y.width:
        raise DataError(f"{name}: numbered labels and a label column cannot be read together")
    return _parsed(columns, hints, name)


@without_collections()
def read(
    paths: PathLike | Iterable[PathLike], *, like: Trained | None = None, **options: Any
) -> Dataset:
    """Read a data file or a folder, or several as one. "-" is standard input.

    The keywords are the fields of `ReadOptions`. What they leave open is read as the data of the
    model `like` was, where the file has that shape. A bad row raises DataError with its line.
    """
    files = as_paths(paths)
    name = name_of(files)
    request = Request(ReadOptions(**options), True, Reading.of(like.reading if like else {}))
    if _is_pair(files, request):
        return read(files[0], like=like, **options | {"label_file": files[1]})
    rows = _gathered(files, request)
    if rows.first is None:
        raise DataError(f"{name or 'an empty list of files'} has no rows")

    reading = rows.reading()
    parsed = _labels(rows, reading, request, frozenset((like and like.labels) or ()), name)
    X, is_declared = None, isinstance(rows.first, FeatureRows) and rows.first.has_header
    if isinstance(rows.first, FeatureRows):
        stacked = rows.X.matrix()
        refuse_gaps(name, "features", stacked.shape[1], len(stacked.data), SPARE_FEATURES)
        X = stacked.to_scipy()
    data = Dataset(X, rows.texts if X is None else None, [], rows.ids, name, None, is_declared)
    if parsed is None:
        bare = rows.unlabelled() or rows.first
        usual = "if a column holds them, name it with --label-column"
        advice = bare.advice or (usual if bare.columns else "name their file with --label-file")
        message = f"{bare.name} has no labels; {advice}"
        if rows.label_columns() or rows.Y.width:
            raise DataError(message)
        return dataclasses.replace(data, reading=reading.to_json(), _no_labels=message)

    Y, stay = documents(rows, parsed.Y, is_named="labels" in reading.named)
    if stay is not None and X is None:
        kept = stay.tolist()
        texts, ids = ([column[at] for at in kept] for column in (rows.texts, rows.ids))
        data = dataclasses.replace(data, texts=texts, ids=ids, merged_rows=len(rows.ids) - len(ids))
    reading = replace(reading, label_shape=parsed.shape, label_separator=parsed.separator)
    return dataclasses.replace(
        data, labels=parsed.labels, _Y=distinct(Y), reading=reading.to_json()
    )
