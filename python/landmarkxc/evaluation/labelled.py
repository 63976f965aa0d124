"""Labelled rows, brought into a model's feature and label columns."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from landmarkxc.errors import DataError
from landmarkxc.features.intake import check_kind
from landmarkxc.io import Dataset
from landmarkxc.labels.parse import as_labels
from landmarkxc.labels.table import LabelTable

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from landmarkxc.model import Model


class Labelled(NamedTuple):
    """`Y` has the model's columns, then one for each label that it never saw."""

    inputs: Any
    Y: csr_array
    labels: list[str]


def named_labels(Y: Any) -> tuple[csr_array, list[Any] | None]:
    """As `as_labels`, and a data frame's columns name its labels."""
    matrix, classes = as_labels(Y)
    return matrix, list(Y.columns) if hasattr(Y, "columns") else classes


def under_present_names(data: Dataset, table: LabelTable) -> Dataset:
    """Rename the labels that `data` knows by a former name. A name may then occur twice."""
    return replace(data, labels=[table.current(label) for label in data.labels])


def labelled(model: Model, data: Any, Y: Any = None, table: LabelTable | None = None) -> Labelled:
    """Take a `Dataset`, or inputs with `Y` as label lists or a matrix in the model's columns."""
    table = table or model.table
    if isinstance(data, Dataset):
        if Y is not None:
            raise DataError("a Dataset brings its own labels, so leave Y out")
        check_kind(model.intake, data.name, is_text=data.texts is not None)
        inputs = data.inputs(model.n_features)
    else:
        if Y is None:
            raise DataError("give the true labels as Y, or give a Dataset from lx.read")
        inputs, (Y, classes) = data, named_labels(Y)
        if classes is None:
            if Y.shape[1] < model.n_labels:
                raise DataError(f"Y has {Y.shape[1]:,} columns for {model.n_labels:,} labels")
            classes = [*table.labels, *range(model.n_labels, Y.shape[1])]
        data = Dataset(None, None, [str(label) for label in classes], [], "Y", Y)
    data = under_present_names(data, table)
    labels = [*table.labels, *dict.fromkeys(data.unseen(table.labels))]
    return Labelled(inputs, data.labels_for(labels), labels)
