"""Calibration, the second stage and pruning: found on trial fits, then applied to the last fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from landmarkxc._util.sparse import Array
from landmarkxc.evaluation.heldout import HeldOut
from landmarkxc.model.figures import Figures
from landmarkxc.model.linear import TopK
from landmarkxc.model.ranking import Ranker
from landmarkxc.model.second_stage import SecondStage
from landmarkxc.model.sources import Context, Landmarks
from landmarkxc.training import pop
from landmarkxc.training.calibrate import Calibration, Level, fit_calibration, fit_level, raw_top
from landmarkxc.training.combine import Blend
from landmarkxc.training.evidence import Evidence
from landmarkxc.training.rescoring import Candidates, Rescorer
from landmarkxc.training.run import Run
from landmarkxc.training.settings import Settings
from landmarkxc.training.stages import WHOLE, Fold

# Linear candidates: so many, and twice a row's usual number of labels. Each source that reads the
# text can lift a label from further down, and adds some. On held-out rows, 16 more gained up to
# a tenth of a point.
_LEADING, _LEADING_BY_SOURCE, _MOST_LEADING = 10, 6, 200


class Finish:
    """Starts with what holds where no row can be held out. `learn` then replaces that."""

    def __init__(self, evidence: Evidence, settings: Settings, run: Run) -> None:
        self._evidence, self._settings, self._run = evidence, settings, run
        self._calibration = Calibration() if settings.calibrate else None
        self._kinds = [Context.kind, *evidence.required] if evidence.required else []
        readers = set(evidence.kinds) - {Context.kind, Landmarks.kind}
        wanted = _LEADING + 2 * evidence.labels_per_row + _LEADING_BY_SOURCE * len(readers)
        self._leading = min(round(wanted), _MOST_LEADING)
        self._rescorer: Rescorer | None = None
        self._pruning = None if settings.max_loss is None else pop.Pruning()
        self._level: Level | None = None
        self._figures = Figures(threshold=0.5)

    def learn(
        self,
        folds: Sequence[Fold],
        blends: Sequence[Blend],
        held: HeldOut,
        groups: Array,
        seed: int,
    ) -> None:
        """Each fold has a blend, which was fitted without its held-out rows."""
        settings, run = self._settings, self._run
        if settings.calibrate:
            run.begin("calibrate")
            self._calibration = fit_calibration(blends, held)
        rankers = [self._calibrated(blend) for blend in blends]
        if settings.max_loss is not None:
            run.begin("prune")
            self._pruning = pop.search(rankers, held, settings.max_loss, estimate=True)
        top = None
        if settings.reranks:
            run.begin("second stage")
            top = self._learn_second_stage(folds, rankers, held, groups, seed)
        top = top or raw_top(self._pruned(rankers), held)
        if settings.calibrate:
            self._level = fit_level(top, held)
            top = self._level.probabilities(top)
        self._figures = held.measured(top, self._figures)

    def apply(self, blend: Blend) -> tuple[Ranker, Figures]:
        """Finish the fit on all rows."""
        ranker, figures = self._calibrated(blend), self._figures
        if self._pruning is not None:
            before = ranker.scorer.n_weights
            ranker = pop.Pruner(ranker, self._run.n_threads).apply(self._pruning)
            sizes = {"weights_before": before, "weights_after": ranker.scorer.n_weights}
            figures = structs.replace(figures, pruning=self._pruning._asdict() | sizes)
        if self._kinds:
            sources = self._evidence.sources(self._kinds, WHOLE, ranker.table)
            second = SecondStage.untrained(self._leading, sources)
            if self._rescorer is not None:
                context = Context(ranker.table.counts, self._rescorer.limits)
                second = SecondStage(self._leading, (context, *sources[1:]), self._rescorer.network)
            ranker = replace(ranker, second_stage=second)
        return self._level.apply(ranker) if self._level else ranker, figures

    def _calibrated(self, blend: Blend) -> Ranker:
        return self._calibration.apply(blend) if self._calibration else blend.ranker()

    def _pruned(self, rankers: list[Ranker]) -> list[Ranker]:
        if self._pruning is None:
            return rankers
        return [pop.Pruner(ranker, self._run.n_threads).apply(self._pruning) for ranker in rankers]

    def _learn_second_stage(
        self, folds: Sequence[Fold], linear: list[Ranker], held: HeldOut, groups: Array, seed: int
    ) -> TopK | None:
        """If the rows support a second stage, return their ranking by networks that lacked them."""
        evidence, max_loss = self._evidence, self._settings.max_loss
        sources = [
            evidence.sources(evidence.kinds, fold, ranker.table)
            for fold, ranker in zip(folds, linear, strict=True)
        ]

        def joined(kinds: list[str]) -> list[Ranker]:
            kept = ([source for source in own if source.kind in kinds] for own in sources)
            stages = (SecondStage.untrained(self._leading, own) for own in kept)
            return [
                replace(ranker, second_stage=stage)
                for ranker, stage in zip(linear, stages, strict=True)
            ]

        held.folds = [
            SecondStage.untrained(self._leading, own).searched(rows, held.n_threads)
            for own, rows in zip(sources, held.folds, strict=True)
        ]
        chosen = Candidates(joined(evidence.kinds), held, groups, seed).choose(evidence.required)
        if chosen is None:
            return None
        self._kinds, unpruned = chosen
        # The pruning was found on the linear scores. The bound must hold for the whole model too.
        for pruning in pop.gentler(self._pruning) if self._pruning else [None]:
            self._pruning = pruning
            lessons = self._pruned(joined(self._kinds)), held, groups, seed
            meaning = evidence.meaning
            rescorer = meaning.rescorer(*lessons) if meaning else Candidates(*lessons).fit()
            if max_loss is None or pop.holds(unpruned, rescorer.gains, held, max_loss):
                break
        self._rescorer = rescorer
        return rescorer.unseen
