"""The batches of rows that every reader yields."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from landmarkxc._util.sparse import Csr
from landmarkxc.errors import DataError

# A row's labels: a list, a cell that is not yet split, or None where there is no label column.
LabelCell: TypeAlias = list[str] | str | None


@dataclass
class TextRows:
    """Documents. A bad row holds an empty text, and its message is in `errors`."""

    ids: list[Any] = field(default_factory=list)  # None where the file gives none
    texts: list[str] = field(default_factory=list)
    labels: list[LabelCell] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.texts)

    def add(self, row_id: Any, text: str, labels: LabelCell) -> None:
        """Append a good row."""
        self.ids.append(row_id)
        self.texts.append(text)
        self.labels.append(labels)

    def add_error(self, message: str, row_id: Any = None) -> None:
        """Append a bad row."""
        self.errors[len(self)] = message
        self.add(row_id, "", None)


@dataclass
class FeatureRows:
    """Feature vectors. A bad row is empty, and its message is in `errors`."""

    X: Csr
    Y: Csr
    errors: dict[int, str]
    has_header: bool  # whether the widths were declared, or are only the largest ids seen
    label_names: Sequence[str] | None = None  # None: each label is its column number

    def __len__(self) -> int:
        return self.X.shape[0]


Rows: TypeAlias = TextRows | FeatureRows


def numbered_ids(rows: Rows, first: int) -> list[Any]:
    """Return the rows' ids. A row without one gets its position, counted on from `first`."""
    if isinstance(rows, FeatureRows):
        return list(range(first, first + len(rows)))
    return [at if given is None else given for at, given in enumerate(rows.ids, first)]


def with_width(X: Csr, n_features: int, has_header: bool, name: str) -> Csr:
    """Fit X to a model's width. Without a header, later ids are features that it never saw."""
    shape = (X.shape[0], n_features)
    if X.shape[1] <= n_features:
        return X._replace(shape=shape)
    if has_header:
        raise DataError(f"{name} has {X.shape[1]:,} features, and the model has {n_features:,}")
    kept = np.flatnonzero(X.indices < n_features)
    return Csr(X.data[kept], X.indices[kept], np.searchsorted(kept, X.indptr), shape)
