"""The trained model: immutable, safe to call from many threads, and picklable."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from landmarkxc import _core
from landmarkxc._util.atomic import PathLike, atomic_write
from landmarkxc._util.resources import thread_count
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import ModelFileError, SettingError
from landmarkxc.features.frames import frame_texts
from landmarkxc.features.intake import Rows
from landmarkxc.features.matrix import Scaling
from landmarkxc.model import container, file
from landmarkxc.model.figures import Figures
from landmarkxc.model.linear import LinearScorer, TopK, Weights
from landmarkxc.model.link import Link
from landmarkxc.model.parts import Parts
from landmarkxc.model.ranking import Cut, Ranker
from landmarkxc.model.sources import Known
from landmarkxc.model.steering import Choice, spelt_out


@dataclass(frozen=True, eq=False, repr=False)
class Model(Parts):
    """Input becomes rows, rows get raw scores, and a calibrated model reports probabilities."""

    @classmethod
    def from_linear(
        cls, weights: Any, intercepts: Any, Y_train: Any, *, labels: Sequence[str] | None = None
    ) -> Model:
        """Wrap any one-vs-rest linear model (`weights`: features x labels). X is used unscaled."""
        from landmarkxc.model.outside import checked_linear  # which loads SciPy

        direct, table = checked_linear(weights, intercepts, Y_train, labels)
        scorer = LinearScorer(direct)
        return cls(Scaling(scorer.n_features), scorer, Link(), table, Figures(threshold=0.0))

    @classmethod
    def from_bytes(cls, content: bytes) -> Model:
        """Check the content of a model file, and return the model."""
        model = cls(**vars(file.decode(content)))
        vars(model)["checksum"] = container.stated_checksum(content)
        return model

    def __repr__(self) -> str:
        return f"<Model of {self.n_labels:,} labels on {self.n_features:,} features>"

    @property
    def n_features(self) -> int:
        return self.scorer.n_features

    @property
    def n_labels(self) -> int:
        return len(self.table)

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @property
    def labels(self) -> tuple[str, ...] | None:
        """Each column's label, or None where columns have only numbers."""
        return self.table.ids

    @property
    def label_names(self) -> tuple[str, ...] | None:
        """Each column's display name, "" where it has none."""
        return self.table.names

    @property
    def label_counts(self) -> Array:
        """Positive training rows of each label."""
        return self.table.counts

    @property
    def active(self) -> Array:
        """Which labels can be tags."""
        return self.table.active

    @property
    def direct(self) -> Weights:
        """The weights from features to labels."""
        return self.scorer.direct

    @property
    def calibrated(self) -> bool:
        return self.link.calibrated

    @property
    def bend(self) -> tuple[float, float]:
        return self.link.bend

    @property
    def edits(self) -> dict[str, Any]:
        """The labels that were renamed and retired."""
        return {"renamed": dict(self.table.renamed), "retired": list(self.table.retired)}

    @cached_property
    def info(self) -> dict[str, Any]:
        """What held-out rows showed: metrics, thresholds and the effect of pruning."""
        return self.figures.as_dict()

    @property
    def evidence(self) -> tuple[str, ...]:
        """The second stage's sources of evidence. A linear model has none."""
        return tuple(each.kind for each in self.second_stage.sources) if self.second_stage else ()

    @property
    def known(self) -> Known:
        """The parts that sources of evidence may refer to."""
        return Known(self.intake, self.n_features, self.table, self.landmarks, self.propagation)

    def names_in(self, language: str | None) -> tuple[str, ...]:
        """Return each column's name in one of the vocabulary's languages, "" where it has none."""
        return self.table.names_in(language)

    @cached_property
    def ranker(self) -> Ranker:
        """The parts that rank rows."""
        return Ranker(self.scorer, self.link, self.table, self.second_stage, self.added)

    def rows(self, data: Any, n_jobs: int | None = None) -> Rows:
        """Turn texts, a frame of them, or a feature matrix into the rows that `ranker` takes."""
        n_threads = thread_count(n_jobs)
        rows = self.intake.rows(self._input(data), n_threads, self.ranker.names)
        return rows if self.second_stage is None else self.second_stage.searched(rows, n_threads)

    def features(self, data: Any, n_jobs: int | None = None) -> Csr:
        """Return the scaled features that the weights apply to."""
        return self.intake.rows(self._input(data), thread_count(n_jobs)).X

    def _input(self, data: Any) -> Any:
        if self.intake.kind != "text" or isinstance(data, list):
            return data
        return frame_texts(data, self.reading.get("text_column", ()))

    def cutoff(
        self, threshold: float | str | None = None, precision: float | None = None
    ) -> float | None:
        """Return the lowest score of a tag: `threshold`, the "best" one, or one for `precision`."""
        if precision is None:
            given: Any = threshold
            return self.figures.best_threshold() if threshold == "best" else given
        if threshold is not None:
            raise SettingError("give a threshold or a precision, not both")
        return self.threshold_for(precision)

    def cut(
        self,
        k: int | None = 5,
        *,
        threshold: float | str | None = None,
        precision: float | None = None,
        tail_power: float = 0.0,
        only: Choice = None,
        exclude: Choice = None,
    ) -> Cut:
        """Return what the keywords of `predict_topk` ask of `ranker`. Files are read here."""
        chosen = spelt_out(self.table, only), spelt_out(self.table, exclude)
        return Cut(k, self.cutoff(threshold, precision), tail_power, *chosen)

    def predict_topk(
        self,
        data: Any,
        k: int | None = 5,
        *,
        threshold: float | str | None = None,
        precision: float | None = None,
        tail_power: float = 0.0,
        only: Choice = None,
        exclude: Choice = None,
        n_jobs: int | None = None,
    ) -> TopK:
        """Return each row's best `k` labels that reach `threshold`; `k=None` sets no cap.

        `precision` chooses the threshold. With `tail_power`, labels rank by probability x inverse
        propensity to that power, and the scores are still their probabilities. `only` and `exclude`
        take labels, names, wildcards or files of them, and move no label's score.
        """
        cut = self.cut(
            k,
            threshold=threshold,
            precision=precision,
            tail_power=tail_power,
            only=only,
            exclude=exclude,
        )
        n_threads = thread_count(n_jobs)
        return self.ranker.rank(self.rows(data, n_threads), cut, n_threads)

    def tag(
        self, texts: Iterable[str] | Any, k: int | None = 5, **ranking: Any
    ) -> list[list[tuple[str, float]]]:
        """Return (label, score) pairs for each text. The keywords are those of `predict_topk`."""
        k = min(k, self.n_labels) if isinstance(k, int) else k
        return _core.serve.pairs(self.table.labels, *self.predict_topk(texts, k, **ranking))

    def decision_function(self, data: Any, n_jobs: int | None = None) -> Array:
        """Return every raw score, as dense rows x labels. A label never predicted has -1e30."""
        return self._raw_scores(self.rows(data, n_jobs), thread_count(n_jobs))

    def predict_proba(self, data: Any, n_jobs: int | None = None) -> Array:
        """Return every probability, dense. Without calibration, scores are clipped to [0, 1]."""
        rows, n_threads = self.rows(data, n_jobs), thread_count(n_jobs)
        scores = self._raw_scores(rows, n_threads)
        if (blank := self.ranker.blank(rows)) is not None:
            scores[blank] = self.ranker.lifted(rows, np.full_like(scores, _core.serve.NEVER))[blank]
            scores[:, ~self.active] = _core.serve.NEVER
        return self.link.probabilities(scores, n_threads) if self.calibrated else scores.clip(0, 1)

    def _raw_scores(self, rows: Rows, n_threads: int) -> Array:
        scores = self.ranker.raw_scores(rows, n_threads)
        scores[:, ~self.active] = _core.serve.NEVER
        return scores

    def probabilities(self, raw_scores: Array) -> Array:
        """Return what a calibrated model reports for these raw scores."""
        return self.link.probabilities(np.array(raw_scores, np.float32))

    def threshold_for(self, precision: float) -> float:
        """Return the lowest threshold whose tags reached `precision` on held-out rows."""
        return self.figures.threshold_for(precision)

    def with_ranker(self, ranker: Ranker) -> Model:
        """Return this model with other weights. Features that they leave unused are forgotten."""
        scorer, second = ranker.scorer, ranker.second_stage
        used = scorer.used_features()
        for source in second.sources if second else ():
            used |= source.used_features()
        intake, stays = self.intake.keeping(used)
        if not stays.all():
            scorer, second = scorer.keeping(stays), second and second.keeping(stays)
        return replace(self, intake=intake, scorer=scorer, link=ranker.link, second_stage=second)

    def save(self, path: PathLike) -> int:
        """Write the model file, which appears only when complete, and return its size."""
        content = self.to_bytes()
        with atomic_write(path) as stream:
            stream.write(content)
        return len(content)

    def to_bytes(self) -> bytes:
        """Return the content of the model file."""
        return file.encode(self)

    def part_sizes(self) -> dict[str, int]:
        """Return the bytes that each part takes in the model file."""
        return container.part_sizes(self.to_bytes())

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 that the model file carries."""
        return container.stated_checksum(self.to_bytes())


def load(path: PathLike) -> Model:
    """Read a model file, checking all of it. No code in the file is run."""
    try:
        return Model.from_bytes(container.read(path))
    except ModelFileError as error:
        raise ModelFileError(f"cannot load {os.fspath(path)}: {error}") from error
