"""Compare a model with the one that it would replace."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from landmarkxc.errors import SettingError
from landmarkxc.evaluation.labelled import labelled
from landmarkxc.evaluation.results import Evaluation
from landmarkxc.metrics import mean_over_k

if TYPE_CHECKING:
    from landmarkxc.model import Model


class LabelLoss(NamedTuple):
    """A label that the new model rightly gives less often than the old one."""

    label: str
    name: str
    support: int
    old_correct: int
    new_correct: int


@dataclass(frozen=True)
class Comparison:
    """Two models on the same rows. Metrics are fractions, and `change` is new minus old."""

    rows: int
    old: dict[str, float]
    new: dict[str, float]
    change: dict[str, float]
    loss: float
    """The larger fall of mean P@k and mean PSP@k; negative if both rose."""
    changed_share: float
    """The share of rows whose set of tags differs. A renamed label is the same label."""
    lost_most: list[LabelLoss]

    def passes(self, max_loss: float) -> bool:
        """Whether the new model loses at most `max_loss`."""
        if not max_loss >= 0:
            raise SettingError(f"max_loss must be 0 or more, not {max_loss!r}")
        return self.loss <= max_loss


def compare(
    old: Model,
    new: Model,
    data: Any,
    Y: Any = None,
    *,
    k: int | Iterable[int] = (1, 3, 5),
    **ranking: Any,
) -> Comparison:
    """Measure both models on the same rows. The arguments are those of `evaluate_model`.

    Propensities come from `old` for both, so that a hit is worth the same on either side.
    """
    old_names, new_names = old.table, new.table
    # Either model may have a vocabulary whose concepts the other knows only by their names.
    by_name = dict(zip(old_names.present(new_names.labels), new_names.labels, strict=True))
    carried = [
        now if now in new_names.columns else by_name.get(now, now)
        for now in new_names.present(old_names.labels)
    ]
    now_called = dict(zip(old_names.labels, carried, strict=True))
    # The data may call a label by a name that only the other model knows.
    new_names = new_names.knowing(
        now_called | {former: now_called.get(now, now) for former, now in old_names.renamed.items()}
    )
    back = dict(zip(carried, old_names.labels, strict=True))
    old_names = old_names.knowing(
        back | {former: back.get(now, now) for former, now in new_names.renamed.items()}
    )
    before = Evaluation(old, labelled(old, data, Y, old_names), k, **ranking)
    after = Evaluation(new, labelled(new, data, Y, new_names), before.k, **ranking)

    counts = dict(zip(carried, old.label_counts.tolist(), strict=True))
    old_counts = np.array([counts.get(label, 0) for label in after.data.labels])
    old_metrics, new_metrics = before.metrics(), after.metrics((old_counts, old.n_rows))
    # Only a model that can give labels with no training row has figures for them.
    old_metrics = {key: value for key, value in old_metrics.items() if key in new_metrics}
    new_metrics = {key: new_metrics[key] for key in old_metrics}
    change = {key: new_metrics[key] - value for key, value in old_metrics.items()}

    # Old labels that the new model lacks get a column that it never predicts; -1 stays -1.
    moved = np.array([*(new_names.columns.get(label, new.n_labels) for label in carried), -1])
    changed = [
        set(was) - {-1} != set(now) - {-1}
        for was, now in zip(
            moved[before.top.indices].tolist(), after.top.indices.tolist(), strict=True
        )
    ]

    correct = {result.label: result.correct for result in after.per_label()}
    losses = []
    for result in before.per_label():
        label = now_called.get(result.label, result.label)
        if (kept := correct.get(label, 0)) < result.correct:
            losses.append(LabelLoss(label, result.name, result.support, result.correct, kept))
    return Comparison(
        rows=len(changed),
        old=old_metrics,
        new=new_metrics,
        change=change,
        loss=max(0 - mean_over_k(change, name) for name in ("P", "PSP")),
        changed_share=fmean(changed),
        lost_most=sorted(losses, key=lambda loss: loss.new_correct - loss.old_correct),
    )
