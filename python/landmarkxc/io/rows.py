"""The batches of rows that every reader yields."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from landmarkxc._util.sparse import Csr
from landmarkxc.errors import DataError
from landmarkxc.io.options import Reading

Attributes: TypeAlias = Sequence[tuple[str, str | None]]


@dataclass(kw_only=True)
class _Batch:
    errors: dict[int, str] = field(default_factory=dict)
    """The message of each bad row. Such a row is empty."""
    ids: Sequence[Any] | None = None
    labels: dict[str, Sequence[Any]] = field(default_factory=dict)
    """The label columns, not yet parsed."""
    verdicts: dict[str, Sequence[Any]] = field(default_factory=dict)
    """Columns that may say whether each row's label was accepted."""
    kept: dict[str, Sequence[Any]] = field(default_factory=dict)
    types: dict[str | None, Any] = field(default_factory=dict)
    """The Arrow types of the kept columns, and of the ids under None, if the file declares them."""
    reading: Reading = field(default_factory=Reading)
    columns: Sequence[str] = ()
    """All the names that the file has shown so far."""
    advice: str = ""
    """Where the labels may be, if none were found."""
    name: str = ""
    """The file, for messages."""


@dataclass
class TextRows(_Batch):
    """Documents."""

    texts: list[str]

    def __len__(self) -> int:
        return len(self.texts)


@dataclass
class FeatureRows(_Batch):
    """Feature vectors. `Y` is there if the format itself numbers the labels."""

    X: Csr
    Y: Csr | None = None
    has_header: bool = True  # whether the widths were declared, or are only the largest ids seen
    label_names: Sequence[str] | None = None  # None: each label is its column number

    def __len__(self) -> int:
        return self.X.shape[0]


Rows: TypeAlias = TextRows | FeatureRows


def numbered_ids(rows: Rows, first: int) -> list[Any]:
    """Return the rows' ids. A row without one gets its position, counted on from `first`."""
    if rows.ids is None:
        return list(range(first, first + len(rows)))
    return [at if given is None else given for at, given in enumerate(rows.ids, first)]


def _without(X: Csr, columns: Any, width: int) -> Csr:
    """Move X's entries to `columns`, and drop those that are sent to -1."""
    kept = np.flatnonzero(columns >= 0)
    return Csr(X.data[kept], columns[kept], np.searchsorted(kept, X.indptr), (X.shape[0], width))


def with_width(X: Csr, n_features: int, has_header: bool, name: str) -> Csr:
    """Fit X to a model's width. Without a header, later ids are features that it never saw."""
    if X.shape[1] <= n_features:
        return X._replace(shape=(X.shape[0], n_features))
    if has_header:
        raise DataError(f"{name} has {X.shape[1]:,} features, and the model has {n_features:,}")
    return _without(X, np.where(X.indices < n_features, X.indices, -1), n_features)


def in_order(X: Csr, have: Sequence[Any], want: Sequence[Any]) -> Csr:
    """Move columns from the names that they `have` to the places of those names in `want`."""
    if tuple(have) == tuple(want):
        return X
    place = {name: column for column, name in enumerate(want)}
    moved = np.array([place.get(name, -1) for name in have], np.int32)
    X = _without(X, moved[X.indices], len(want))
    order = np.lexsort((X.indices, np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))))
    return X._replace(data=X.data[order], indices=X.indices[order])


def fitted(
    X: Csr, read: Reading, has_header: bool, name: str, n_features: int, like: Reading
) -> Csr:
    """Bring X into a model's columns: by name if both name their features, else by number."""
    if not (read.attributes and like.attributes):
        if read.is_dense and 0 < X.shape[1] < n_features:
            raise DataError(f"{name} has {X.shape[1]:,} features, and the model has {n_features:,}")
        return with_width(X, n_features, has_header, name)
    kinds = {attribute: value is None for attribute, value in read.attributes}
    for attribute, value in like.attributes:
        if attribute not in kinds:
            raise DataError(f"{name} lacks the attribute {attribute!r}, which training had")
        if kinds[attribute] != (value is None):
            raise DataError(f"{name}: the attribute {attribute!r} had another type in training")
    return in_order(X, read.attributes, like.attributes)
