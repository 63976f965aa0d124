"""Checks a linear model that was fitted elsewhere, for `Model.from_linear`."""

from dataclasses import replace
from typing import Any

import numpy as np

from landmarkxc._util.sparse import scaled
from landmarkxc.errors import DataError
from landmarkxc.features.matrix import as_rows
from landmarkxc.labels.parse import as_label_ids, as_labels, check_rows, label_counts
from landmarkxc.labels.table import LabelTable
from landmarkxc.model.linear import Weights


def checked_linear(
    weights: Any, intercepts: Any, Y_train: Any, labels: Any
) -> tuple[Weights, LabelTable]:
    """Return the weights, and the table of their labels."""
    Y, classes = as_labels(Y_train, labels)
    check_rows(Y.shape[0], Y, "training")
    try:
        matrix = scaled(as_rows(weights))
        shifts = np.array(np.broadcast_to(np.squeeze(intercepts), matrix.shape[1]), np.float32)
    except ValueError as error:
        raise DataError(
            f"weights must be finite and features x labels, with an intercept for each: {error}"
        ) from error
    if not np.isfinite(shifts).all():
        raise DataError("the intercepts contain NaN or infinity")
    if classes == list(range(Y.shape[1])) and Y.shape[1] <= len(shifts):
        Y.resize((Y.shape[0], len(shifts)))
        classes = None
    if Y.shape[1] != len(shifts):
        raise DataError(
            f"weights must be features x labels: they are {matrix.shape[0]} x {matrix.shape[1]}, "
            f"and Y_train has {Y.shape[1]} labels"
        )
    ids = as_label_ids(classes if labels is None else labels, len(shifts))
    table = LabelTable.counted(label_counts(Y), Y.shape[0])
    return Weights(matrix, shifts), replace(table, ids=ids)
