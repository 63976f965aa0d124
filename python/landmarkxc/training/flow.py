"""The training flow: select, propagate, regress, calibrate, prune."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from msgspec import structs

from landmarkxc._util.resources import require_memory, thread_count
from landmarkxc._util.sampling import split
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError, SettingError
from landmarkxc.evaluation.heldout import HeldOut, validation_labels
from landmarkxc.features.matrix import as_rows, fit_scaling
from landmarkxc.features.text import Featuriser, as_texts
from landmarkxc.labels.parse import (
    as_label_ids,
    as_labels,
    as_row_weights,
    check_rows,
    label_counts,
)
from landmarkxc.model import Model
from landmarkxc.model.figures import Figures
from landmarkxc.model.ranking import Ranker
from landmarkxc.training import pop
from landmarkxc.training.calibrate import Calibration, Level, extra_pays, fit_calibration, fit_level
from landmarkxc.training.combine import Blend
from landmarkxc.training.settings import Settings as Settings
from landmarkxc.training.stages import Corpus, Run, Stages


class Fit(NamedTuple):
    model: Model
    outliers: Array
    """The columns that the landmarks leave partly unexplained, and that are fitted directly."""


class Options(TypedDict, total=False):
    """The keywords that `train` and `train_text` share."""

    labels: Sequence[Any] | None
    """The label of each column of Y."""
    validation: tuple[Any, Any] | None
    """Inputs and labels to calibrate and prune on, in place of held-out training rows."""
    sample_weight: Any
    n_jobs: int | None
    executor: Executor | None
    scratch: str | os.PathLike[str] | None
    """A folder that the executor's workers can read. The default is the temporary folder."""
    progress: Callable[[str, float], None] | None
    cache: dict[Any, Any] | None
    """Kept by the caller for one set of data, so that unchanged stages are not run again."""


def train(X: Any, Y: Any, settings: Settings, **options: Unpack[Options]) -> Fit:
    """Train on a feature matrix."""
    run = _run_of(options)
    if settings.bigrams:
        raise SettingError("bigrams need text, and this data holds features")

    def prepare() -> Corpus:
        rows = as_rows(X)
        Y_, labels = _targets(rows.shape[0], Y, options)
        if rows.shape[1] == 0:
            raise DataError(
                f"X has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required."
            )
        size = (48 + 8 * run.n_threads) * rows.shape[1] + 200 * Y_.shape[1]
        shape = f"{rows.shape[1]:,} features and {Y_.shape[1]:,} labels"
        require_memory(size, f"training on {shape}", "renumber them without gaps")
        scaling, scaled = fit_scaling(rows, run.n_threads)
        return Corpus(scaled.to_scipy(), Y_, labels, scaling)

    return _fit(run.cached("corpus", prepare), settings, run, options)


def train_text(
    texts: Iterable[str],
    Y: Any,
    settings: Settings,
    *,
    label_names: Mapping[str, str] | None = None,
    **options: Unpack[Options],
) -> Fit:
    """Train on raw texts. A label's name, or the label if it is words, is one more example."""
    run = _run_of(options)

    def prepare() -> Corpus:
        documents = as_texts(texts)
        Y_, labels = _targets(len(documents), Y, options)
        ids = labels or tuple(map(str, range(Y_.shape[1])))
        given = {str(label): str(name) for label, name in (label_names or {}).items()}
        if given and given.keys().isdisjoint(ids):
            raise DataError(
                f"no label name belongs to a training label: names are for ids like "
                f"{next(iter(given))!r}, and labels look like {ids[0]!r}"
            )
        names = [given.get(label) or _as_words(label) for label in ids]
        named = np.flatnonzero((label_counts(Y_) > 0) & np.array([bool(name) for name in names]))
        examples = tuple(names[column] for column in named)
        run.report("featurise", 0.0)
        featuriser = Featuriser.fit(
            documents + examples, bigrams=settings.bigrams, n_threads=run.n_threads
        )
        X, name_rows = (
            featuriser.transform(batch, run.n_threads, sort=True).to_scipy()
            for batch in (documents, examples)
        )
        shown = tuple(given.get(label, "") for label in ids) if given else None
        return Corpus(
            X,
            Y_,
            labels,
            featuriser,
            label_names=shown,
            name_rows=name_rows,
            named=named,
        )

    return _fit(run.cached(("corpus", settings.bigrams), prepare), settings, run, options)


def _as_words(label: str) -> str:
    """Return a label that reads as words, and nothing for a number, a code or a URI."""
    letters, digits = sum(map(str.isalpha, label)), sum(map(str.isdigit, label))
    return label if letters > digits and "://" not in label else ""


def _run_of(options: Options) -> Run:
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return Run(
        thread_count(options.get("n_jobs")),
        options.get("executor"),
        options.get("scratch"),
        options.get("progress"),
        options.get("cache"),
    )


def _targets(n_rows: int, Y: Any, options: Options) -> tuple[Any, tuple[str, ...] | None]:
    labels = options.get("labels")
    matrix, classes = as_labels(Y, None if labels is None else list(labels))
    check_rows(n_rows, matrix, "training")
    return matrix, as_label_ids(labels if classes is None else classes, matrix.shape[1])


def _fit(corpus: Corpus, settings: Settings, run: Run, options: Options) -> Fit:
    if (weights := options.get("sample_weight")) is not None:
        corpus = corpus.weighted(as_row_weights(weights, corpus.X.shape[0]))
        check_rows(corpus.X.shape[0], corpus.Y, "weighted training")
    validation = options.get("validation")
    held = None if validation is None else _validation(corpus, *validation, run.n_threads)
    stages = Stages(corpus, settings, run)
    rows = None
    if held is None and (settings.calibrate or settings.max_loss is not None):
        kept, left_out = split(corpus.X.shape[0], stages.context.seed)
        Y = corpus.Y[left_out]
        if 0 < Y.nnz < corpus.Y.nnz:
            rows = kept
            counts = label_counts(corpus.Y) - label_counts(Y)
            held = HeldOut(corpus.rows(left_out), Y, counts, len(kept), run.n_threads)

    blend = stages.blend(rows)
    if settings.require_gain and blend.extra and held is not None and not extra_pays(blend, held):
        stages.drop_landmark_regressor()
        blend = replace(blend, extra=())
    finish = _Finish(blend, held, settings, run)
    if rows is not None:
        del blend
        blend = stages.blend(None)
    ranker, figures = finish.apply(blend)
    model = Model(
        corpus.intake,
        ranker.scorer,
        ranker.link,
        replace(ranker.table, ids=corpus.labels, names=corpus.label_names),
        structs.replace(figures, regressors=stages.describe()),
        stages.landmarks,
        stages.matrix if settings.max_loss is None else _rounded(stages.matrix),
        settings.as_json(corpus.intake.kind),
    )
    return Fit(model.with_ranker(ranker), stages.outliers)


def _rounded(matrix: Csr | None) -> Csr | None:
    """Keep 8 significant bits, as the weights do."""
    if matrix is None:
        return None
    fractions, exponents = np.frexp(matrix.data)
    return matrix._replace(data=np.ldexp(np.rint(256 * fractions) / 256, exponents))


def _validation(corpus: Corpus, data: Any, Y: Any, n_threads: int) -> HeldOut:
    try:
        rows = corpus.intake.rows(data, n_threads)
    except DataError as error:
        raise DataError(f"in the validation data: {error}") from error
    truth = validation_labels(len(rows), Y, corpus.labels, corpus.Y.shape[1])
    return HeldOut(rows, truth, label_counts(corpus.Y), corpus.X.shape[0], n_threads)


class _Finish:
    """Calibration and pruning: searched on one fit, then applied unchanged to the final one."""

    def __init__(self, blend: Blend, held: HeldOut | None, settings: Settings, run: Run) -> None:
        self._n_threads = run.n_threads
        self._calibration = Calibration() if settings.calibrate else None
        self._pruning = None if settings.max_loss is None else pop.Pruning()
        self._level = Level()
        self._figures = Figures(threshold=0.5)
        if held is None:
            return
        if settings.calibrate:
            run.report("calibrate", 0.0)
            self._calibration = fit_calibration(blend, held)
        ranker = self._calibrated(blend)
        if settings.max_loss is not None:
            run.report("prune", 0.0)
            self._pruning = pop.search(ranker, held, settings.max_loss, estimate=True)
            ranker = pop.Pruner(ranker, run.n_threads).apply(self._pruning)
        if settings.calibrate:
            self._level = fit_level(ranker, held)
        self._figures = held.measured(self._level.apply(ranker), self._figures)

    def _calibrated(self, blend: Blend) -> Ranker:
        return self._calibration.apply(blend) if self._calibration else blend.ranker()

    def apply(self, blend: Blend) -> tuple[Ranker, Figures]:
        ranker, figures = self._calibrated(blend), self._figures
        if self._pruning is not None:
            before = ranker.scorer.n_weights
            ranker = pop.Pruner(ranker, self._n_threads).apply(self._pruning)
            sizes = {"weights_before": before, "weights_after": ranker.scorer.n_weights}
            figures = structs.replace(figures, pruning=self._pruning._asdict() | sizes)
        return self._level.apply(ranker), figures
