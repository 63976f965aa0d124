"""Labelled rows, brought into a model's feature and label columns."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from landmarkxc.errors import DataError
from landmarkxc.io import Dataset
from landmarkxc.labels.parse import as_labels
from landmarkxc.labels.table import Names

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


def check_kind(model: Model, source: str, *, is_text: bool) -> None:
    """Refuse a file of text for a model of features, and the reverse."""
    if is_text == (model.featuriser is None):
        has, takes = ("text", "features") if is_text else ("features", "text")
        raise DataError(f"{source} holds {has}, and the model was trained on {takes}")


def under_present_names(data: Dataset, names: Names) -> Dataset:
    """Rename the labels that `data` knows by a former name. A name may then occur twice."""
    return replace(data, labels=[names.current(label) for label in data.labels])


def labelled(model: Model, data: Any, Y: Any = None, names: Names | None = None) -> Labelled:
    """Take a `Dataset`, or inputs with `Y` as label lists or a matrix in the model's columns."""
    names = names or Names(model)
    if isinstance(data, Dataset):
        if Y is not None:
            raise DataError("a Dataset brings its own labels, so leave Y out")
        check_kind(model, data.name, is_text=data.texts is not None)
        inputs = data.inputs(model.n_features)
    else:
        if Y is None:
            raise DataError("give the true labels as Y, or give a Dataset from lx.read")
        inputs, (Y, classes) = data, named_labels(Y)
        if classes is None:
            if Y.shape[1] < model.n_labels:
                raise DataError(f"Y has {Y.shape[1]:,} columns for {model.n_labels:,} labels")
            classes = [*names.labels, *range(model.n_labels, Y.shape[1])]
        data = Dataset(None, None, [str(label) for label in classes], [], "Y", Y)
    data = under_present_names(data, names)
    labels = [*names.labels, *dict.fromkeys(data.unseen(names.labels))]
    return Labelled(inputs, data.labels_for(labels), labels)
