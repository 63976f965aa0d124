"""Labelled rows, brought into a model's feature and label columns."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from landmarkxc.errors import DataError
from landmarkxc.features.intake import check_kind
from landmarkxc.io import Dataset
from landmarkxc.io.options import Reading
from landmarkxc.labels.parse import true_labels
from landmarkxc.labels.shapes import Hints
from landmarkxc.labels.table import LabelTable
from landmarkxc.labels.values import clean

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from landmarkxc.model import Model


class Labelled(NamedTuple):
    """`Y` has the model's columns, then one for each label that it never saw."""

    inputs: Any
    Y: csr_array
    labels: list[str]


def under_present_names(data: Dataset, table: LabelTable) -> Dataset:
    """Rename the labels that `data` knows by a former or a concept's name. Some may then repeat."""
    labels = table.present(data.labels)
    if not all(label in table.columns for label in labels):  # a model's may be unclean
        spelt = {clean(label): label for label in table.labels}
        labels = [label if label in table.columns else spelt.get(label, label) for label in labels]
    return replace(data, labels=labels)


def labelled(model: Model, data: Any, Y: Any = None, table: LabelTable | None = None) -> Labelled:
    """Take a `Dataset`, or inputs with `Y` as label lists or a matrix in the model's columns."""
    table = table or model.table
    if isinstance(data, Dataset):
        if Y is not None:
            raise DataError("a Dataset brings its own labels, so leave Y out")
        check_kind(model.intake, data.name, is_text=data.texts is not None)
        inputs = data.inputs(model.n_features, model.reading)
    else:
        if Y is None:
            raise DataError("give the true labels as Y, or give a Dataset from lx.read")
        inputs, like = data, Reading.of(model.reading)
        hints = Hints(None, {}, like.label_shape, like.label_separator, table.columns)
        Y, classes = true_labels(Y, hints)
        if classes is None:
            # The training Y had no column for a vocabulary's other concepts, or for added labels.
            if model.scorer.n_labels != Y.shape[1] < model.n_labels:
                raise DataError(f"Y has {Y.shape[1]:,} columns for {model.n_labels:,} labels")
            classes = [*table.labels[: Y.shape[1]], *range(model.n_labels, Y.shape[1])]
        data = Dataset(None, None, [str(label) for label in classes], [], "Y", Y)
    data = under_present_names(data, table)
    labels = [*table.labels, *dict.fromkeys(data.unseen(table.labels))]
    return Labelled(inputs, data.labels_for(labels), labels)
