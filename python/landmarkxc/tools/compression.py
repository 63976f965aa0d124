"""Shrinks a finished model to a loss bound or a byte budget, checked on validation rows."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

from msgspec import structs

from landmarkxc._util.checks import require_loss_bound
from landmarkxc._util.resources import thread_count
from landmarkxc.errors import SettingError
from landmarkxc.evaluation.heldout import HeldOut
from landmarkxc.evaluation.labelled import labelled
from landmarkxc.model import Model
from landmarkxc.training import pop
from landmarkxc.training.calibrate import fit_level, raw_top
from landmarkxc.training.pop import Pruner, Pruning


def compress(
    model: Model,
    X: Any,
    Y: Any,
    max_loss: float | None = None,
    max_bytes: int | None = None,
    n_jobs: int | None = None,
) -> Model:
    """Return a smaller model, given texts or features that it was not trained on and their labels.

    `max_loss` bounds the fall in both mean P@k and mean PSP@k over k = 1, 3, 5. `max_bytes` asks
    for the most accurate model of at most that size, and raises `SettingError` if there is none.
    `info["pruning"]` of the result has the sizes and metrics before and after.
    """
    if (max_loss is None) == (max_bytes is None):
        raise SettingError("give either max_loss or max_bytes")
    if max_loss is not None:
        require_loss_bound(max_loss)
    elif not isinstance(max_bytes, Real) or not float(max_bytes) > 0:
        raise SettingError(f"max_bytes must be a positive number, not {max_bytes!r}")
    inputs, truth, _ = labelled(model, X, Y)
    job = _Job(model, HeldOut.of(model, inputs, truth, thread_count(n_jobs)))
    return job.within_loss(max_loss) if max_loss is not None else job.within_bytes(max_bytes or 0)


def size_curve(
    model: Model, X: Any, Y: Any, n_jobs: int | None = None
) -> list[tuple[int, dict[str, float]]]:
    """Return the bytes and metrics of the model, and of ever smaller ones."""
    held = HeldOut.of(model, X, Y, thread_count(n_jobs))
    pruner = Pruner(model.ranker, held.n_threads)
    curve = [(len(model.to_bytes()), held.metrics(model.ranker))]
    for threshold in pruner.thresholds()[::2]:
        pruned = pruner.apply(Pruning(threshold))
        if (size := len(model.with_ranker(pruned).to_bytes())) < 0.95 * curve[-1][0]:
            curve.append((size, held.metrics(pruned)))
    return curve


class _Job:
    """One model and its validation rows. A setting of None leaves the weights as they are."""

    def __init__(self, model: Model, held: HeldOut) -> None:
        self.model, self.held = model, held
        self.pruner = Pruner(model.ranker, held.n_threads)
        self.size = len(model.to_bytes())
        self.before = held.metrics(model.ranker)

    def within_loss(self, max_loss: float) -> Model:
        setting = pop.search([self.model.ranker], self.held, max_loss)
        gains = self.held.gains(self.model.ranker), self.held.gains(self.pruner.apply(setting))
        notes = {"max_loss": float(max_loss)}
        if not pop.enough_rows(self.held, max_loss):
            notes["too_few_rows"] = True
        if pop.loss_bound(*gains) <= max_loss:
            result = self.finished(setting, notes)
            if result.info["pruning"]["bytes_after"] < self.size:
                return result
        return self.finished(None, notes)

    def within_bytes(self, max_bytes: int) -> Model:
        notes = {"max_bytes": float(max_bytes)}
        if len((whole := self.finished(None, notes)).to_bytes()) <= max_bytes:
            return whole
        thresholds = self.pruner.thresholds()
        smallest = self.finished(Pruning(float(thresholds[-1])), notes)
        if (least := len(smallest.to_bytes())) > max_bytes:
            raise SettingError(
                f"the budget of {max_bytes:,.0f} bytes cannot be met: with one weight for each "
                f"label, the model takes {least:,} bytes"
            )
        # The figures that finishing stores take room too.
        room = max_bytes - (least - self.bare_size(Pruning(float(thresholds[-1]))))
        candidates = [self.fitting(trimmed, room) for trimmed in (0.0, 0.25, 0.5, 0.75)]
        best = max(candidates, key=lambda c: self.held.gains(self.pruner.apply(c)).mean())
        while len((result := self.finished(best, notes)).to_bytes()) > max_bytes:
            if best.threshold >= thresholds[-1]:
                return smallest
            best = best._replace(threshold=max(1.05 * best.threshold, float(thresholds[1])))
        return result

    def bare_size(self, setting: Pruning) -> int:
        return len(self.model.with_ranker(self.pruner.apply(setting)).to_bytes())

    def fitting(self, trimmed: float, room: float) -> Pruning:
        """Return the lowest threshold that fits, to a quarter of a level."""
        levels = self.pruner.thresholds()[::-1].tolist()
        fine = [a + (b - a) * i / 4 for a, b in pairwise(levels) for i in range(4)]
        settings = [Pruning(threshold, trimmed) for threshold in (*fine, 0.0)]
        return settings[
            pop.last_passing(len(settings), lambda at: self.bare_size(settings[at]) <= room)
        ]

    def finished(self, setting: Pruning | None, notes: dict[str, float]) -> Model:
        """Prune, renew the probabilities and thresholds, and record what changed."""
        result, figures, after = self.model, self.model.figures, self.before
        if setting is not None:
            ranker = self.pruner.apply(setting)
            if ranker.link.calibrated:
                ranker = fit_level(raw_top([ranker], self.held), self.held).apply(ranker)
            figures = self.held.measured(self.held.top(ranker, self.held.depth())[0], figures)
            result, after = result.with_ranker(ranker), figures.held_out
        record = (setting or Pruning())._asdict() | notes
        record |= {
            "weights_before": self.model.scorer.n_weights,
            "weights_after": result.scorer.n_weights,
            "metrics_before": self.before,
            "metrics_after": after,
            "bytes_before": self.size,
        }
        # Writing the size down changes it, so it is right to within a few bytes.
        for _ in range(2):
            result = replace(result, figures=structs.replace(figures, pruning=record))
            record = record | {"bytes_after": len(result.to_bytes())}
        return replace(result, figures=structs.replace(figures, pruning=record))
