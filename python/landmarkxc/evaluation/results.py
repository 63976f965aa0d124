"""Measure a model on labelled data, whatever the data calls or numbers its labels."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from landmarkxc import metrics
from landmarkxc._util.sparse import Array
from landmarkxc.errors import SettingError
from landmarkxc.evaluation.labelled import Labelled, labelled

if TYPE_CHECKING:
    from landmarkxc.model import Model, TopK


class LabelResult(NamedTuple):
    """How one label fared. A ratio with nothing to divide by is None."""

    label: str
    name: str
    status: str
    """"active", "retired", "untrained", or "unseen" for a label that only the data has."""
    training_rows: int
    support: int
    predicted: int
    correct: int
    precision: float | None
    recall: float | None
    f1: float | None


class Evaluation:
    """A model's predictions on labelled data, and what can be read from them."""

    def __init__(
        self,
        model: Model,
        data: Labelled,
        k: int | Iterable[int] = (1, 3, 5),
        *,
        threshold: float | str | None = None,
        tail_power: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.model, self.data = model, data
        self.k = sorted(set(k)) if isinstance(k, Iterable) else [k]
        if not self.k:
            raise SettingError("k must hold at least one cut-off")
        self.top: TopK = model.predict_topk(
            data.inputs, self.k[-1], threshold=threshold, tail_power=tail_power, n_jobs=n_jobs
        )

    def metrics(self, counts: tuple[Array, int] | None = None) -> dict[str, float]:
        """Return `lx.evaluate`'s metrics; `counts` replaces the model's label and row counts."""
        label_counts, n_rows = counts or (self.model.label_counts, self.model.n_rows)
        return metrics.evaluate(
            self.data.Y, self.top.indices, self.k, label_counts=label_counts, n_rows=n_rows
        )

    def per_label(self) -> list[LabelResult]:
        """Return every label of the model or the data, by falling support."""
        model, table = self.model, self.model.table
        each = metrics.per_label(self.data.Y, self.top.indices)
        results = []
        for column in np.argsort(-each.support, kind="stable").tolist():
            known = column < model.n_labels
            support, predicted = int(each.support[column]), int(each.predicted[column])
            results.append(
                LabelResult(
                    label=self.data.labels[column],
                    name=table.display[column] if known else "",
                    status=table.status_of(column),
                    training_rows=int(model.label_counts[column]) if known else 0,
                    support=support,
                    predicted=predicted,
                    correct=int(each.correct[column]),
                    precision=float(each.precision[column]) if predicted else None,
                    recall=float(each.recall[column]) if support else None,
                    f1=float(each.f1[column]) if support or predicted else None,
                )
            )
        return results


def evaluate_model(
    model: Model, data: Any, Y: Any = None, *, k: int | Iterable[int] = (1, 3, 5), **ranking: Any
) -> dict[str, float]:
    """Predict and measure in one step, matching labels by name.

    `data` is a `Dataset`, or texts or features with `Y` as label lists or as a matrix in the
    model's columns. `ranking` takes `threshold`, `tail_power` and `n_jobs`.
    """
    return Evaluation(model, labelled(model, data, Y), k, **ranking).metrics()


def evaluate_labels(
    model: Model, data: Any, Y: Any = None, *, k: int = 5, **ranking: Any
) -> list[LabelResult]:
    """Return each label's support, precision and recall among the best `k` tags of each row.

    The arguments are those of `evaluate_model`. Labels that the model never saw are included.
    """
    return Evaluation(model, labelled(model, data, Y), k, **ranking).per_label()


def by_cutoff(values: dict[str, float]) -> tuple[list[str], list[list[str]]]:
    """Lay `{"P@1": 0.65, ...}` out in percent: a header, then one row for each metric."""
    grid: dict[str, dict[int, str]] = {}
    for key, value in values.items():
        name, _, cutoff = key.partition("@")
        grid.setdefault(name, {})[int(cutoff)] = f"{100 * value:.2f}"
    cutoffs = sorted({cutoff for row in grid.values() for cutoff in row})
    rows = [[f"{name}@k", *(row.get(k, "-") for k in cutoffs)] for name, row in grid.items()]
    return ["percent", *(f"k={k}" for k in cutoffs)], rows
