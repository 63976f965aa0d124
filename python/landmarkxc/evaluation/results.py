"""Measure a model on labelled data, whatever the data calls or numbers its labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from landmarkxc._util.resources import thread_count
from landmarkxc._util.sparse import Array
from landmarkxc.errors import DataError, SettingError
from landmarkxc.evaluation.labelled import Labelled, labelled
from landmarkxc.metrics import PROPENSITY_A, PROPENSITY_B, Tally, inverse_propensity

if TYPE_CHECKING:
    from landmarkxc.model import Model, TopK
    from landmarkxc.model.steering import Choice

_BAND_PLACES = 2**20  # ranked places held at once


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
        precision: float | None = None,
        tail_power: float = 0.0,
        only: Choice = None,
        exclude: Choice = None,
        A: float = PROPENSITY_A,
        B: float = PROPENSITY_B,
        n_jobs: int | None = None,
    ) -> None:
        self.model, self.data = model, data
        self.k = sorted(set(k)) if isinstance(k, Iterable) else [k]
        if not self.k:
            raise SettingError("k must hold at least one cut-off")
        self._depth = min(self.k[-1], model.n_labels) if isinstance(self.k[-1], int) else self.k[-1]
        self._cut = model.cut(
            self._depth,
            threshold=threshold,
            precision=precision,
            tail_power=tail_power,
            only=only,
            exclude=exclude,
        )
        self._threads, self._propensity = thread_count(n_jobs), (A, B)
        self._rows = model.rows(data.inputs, self._threads)
        if len(self._rows) != data.Y.shape[0]:
            raise DataError(f"there are {len(self._rows)} rows, and labels for {data.Y.shape[0]}")

    @cached_property
    def top(self) -> TopK:
        """Every row's tags, to the largest cut-off."""
        return self.model.ranker.rank(self._rows, self._cut, self._threads)

    def _bands(self) -> Iterator[tuple[Any, Array]]:
        """Yield true labels and predictions, in bands if a deep ranking would fill memory."""
        step = max(self._threads, _BAND_PLACES // self._depth)
        if step >= len(self._rows):
            yield self.data.Y, self.top.indices
            return
        for start in range(0, len(self._rows), step):
            top = self.model.ranker.rank(
                self._rows.band(start, start + step), self._cut, self._threads
            )
            yield self.data.Y[start : start + step], top.indices

    def _tally(self, cutoffs: list[int], weights: Array | None = None) -> Tally:
        tally = Tally(cutoffs, self.data.Y.shape[1], weights)
        for truth, top in self._bands():
            tally.add(truth, top)
        return tally

    def metrics(self, counts: tuple[Array, int] | None = None) -> dict[str, float]:
        """Return `lx.evaluate`'s metrics; `counts` replaces the model's label and row counts.

        Where the model can give labels that had no training row, those also get a precision and a
        recall of their own, pooled over their tags.
        """
        label_counts, n_rows = counts or (self.model.label_counts, self.model.n_rows)
        width = self.data.Y.shape[1]
        seen = np.pad(label_counts[:width], (0, max(width - len(label_counts), 0)))
        weights = inverse_propensity(seen, n_rows, *self._propensity)
        tally = self._tally(self.k, weights)
        values = tally.values()
        if self.model.table.n_zero_shot:
            tallies = {k: tally.per_label(k) for k in self.k}
            for name, whole in (("P", "predicted"), ("R", "support")):
                for k, each in tallies.items():
                    right, total = (
                        n[seen == 0].sum() for n in (each.correct, getattr(each, whole))
                    )
                    values[f"zero-shot-{name}@{k}"] = float(right / max(total, 1))
        return values

    def per_label(self) -> list[LabelResult]:
        """Return every label of the model or the data, by falling support."""
        model, table = self.model, self.model.table
        each = self._tally(self.k[-1:]).per_label(self.k[-1])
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
    model's columns. `ranking` takes `threshold` (a number or "best"), `precision`, `tail_power`,
    `only`, `exclude` and `n_jobs`, and the propensity constants `A` and `B`.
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
