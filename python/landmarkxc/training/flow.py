"""The training flow: select, propagate, regress, calibrate, rescore, prune."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from msgspec import structs

from landmarkxc._util.resources import thread_count
from landmarkxc._util.sampling import content_groups, folds
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError, SettingError
from landmarkxc.evaluation.heldout import HeldOut, validation_labels
from landmarkxc.labels.parse import (
    as_labels,
    as_row_weights,
    check_rows,
    label_counts,
)
from landmarkxc.landmarks.propagate import rounded
from landmarkxc.model import Model
from landmarkxc.model.encoding import Encoding, caching
from landmarkxc.model.ranking import Ranker
from landmarkxc.model.sources import Landmarks
from landmarkxc.training.calibrate import extra_pays
from landmarkxc.training.corpus import Corpus, moved_columns, of_matrix, of_texts
from landmarkxc.training.evidence import Evidence
from landmarkxc.training.finish import Finish
from landmarkxc.training.run import Run
from landmarkxc.training.settings import FOR_TEXTS
from landmarkxc.training.settings import Settings as Settings
from landmarkxc.training.stages import WHOLE, Fold, Stages

# Rows to hold out, by folds if need be. Texts teach a second stage much more than features do.
_WANTED_ROWS = {"text": 2000, "features": 200}
_WANTED_FOR_ENCODER = 10_000  # which brings more to learn, and beside which trial fits cost little
_WEIGHT_BITS = 8
_SHOWN_LANDMARKS = 2  # for each label, of a Z that only `inspect` reads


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
    validation_labels: Sequence[Any] | None
    """The label of each column of the validation Y, where it has more than Y."""
    ids: Sequence[Any] | None
    """What each row is called, for a model that holds its training rows."""
    sample_weight: Any
    n_jobs: int | None
    executor: Executor | None
    scratch: str | os.PathLike[str] | None
    """A folder that the executor's workers can read. The default is the temporary folder."""
    encoder_cache: str | os.PathLike[str] | None
    """The folder that keeps an encoder's vectors. The default is in the user's own cache."""
    progress: Callable[[str, float], None] | None
    cache: dict[Any, Any] | None
    """Kept by the caller for one set of data, so that unchanged stages are not run again."""


def train(X: Any, Y: Any, settings: Settings, **options: Unpack[Options]) -> Fit:
    """Train on a feature matrix."""
    run = _run_of(options)
    if asked := [name for name in FOR_TEXTS if getattr(settings, name)]:
        raise SettingError(f"{asked[0].removesuffix('s')}s need text, and this data holds features")
    run.begin("scale")
    prepare = partial(of_matrix, X, Y, options.get("labels"), run.n_threads)
    return _fit(run.cached("corpus", prepare), settings, run, options)


def train_text(
    texts: Iterable[str],
    Y: Any,
    settings: Settings,
    *,
    label_names: Mapping[Any, str] | None = None,
    vocabulary: Any = None,
    **options: Unpack[Options],
) -> Fit:
    """Train on raw texts. A second stage makes every concept of `vocabulary` a possible tag."""
    run = _run_of(options)
    if settings.neighbours and not settings.reranks:
        raise SettingError("neighbours vote in the second stage, which needs rerank and calibrate")
    encoding = None
    if settings.encoder is not None:
        choose = partial(Encoding.choose, settings.encoder, settings.encoder_options)
        encoding = run.cached(("encoding", repr(choose)), choose)
        if encoding.name.plugin:  # recorded in full, so that retraining finds the same weights
            settings = replace(
                settings, encoder=encoding.name.plugin, encoder_options=encoding.name.options
            )
    run.begin("featurise")
    given = (texts, Y, options.get("labels"), label_names, vocabulary)
    key = ("corpus", settings.bigrams, settings.reranks, settings.calibrate)
    corpus = run.cached(key, partial(of_texts, *given, settings, run.n_threads))
    with caching(options.get("encoder_cache")):
        return _fit(replace(corpus, encoding=encoding), settings, run, options)


def _run_of(options: Options) -> Run:
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return Run(
        thread_count(options.get("n_jobs")),
        options.get("executor"),
        options.get("scratch"),
        options.get("progress"),
        options.get("cache"),
        options.get("n_jobs"),
    )


def _fit(corpus: Corpus, settings: Settings, run: Run, options: Options) -> Fit:
    corpus = replace(corpus, ids=options.get("ids"))
    if (weights := options.get("sample_weight")) is not None:
        corpus = corpus.weighted(as_row_weights(weights, corpus.n_rows))
        check_rows(corpus.n_rows, corpus.Y, "weighted training")
    stages = Stages(corpus, settings, run)
    evidence, seed, trials = Evidence(corpus, stages, settings, run), stages.context.seed, None
    if options.get("validation") is not None:
        trials = _validation(corpus, evidence, options, run)
    elif settings.calibrate or settings.max_loss is not None:
        trials = _held_out(corpus, evidence, seed, run.n_threads)
    finish = Finish(evidence, settings, run)

    whole = None
    if trials is not None:
        kept, held, groups = trials
        blends = [stages.blend(fold) for fold in kept]
        if settings.require_gain and blends[0].extra and not extra_pays(blends, held):
            stages.drop_landmark_regressor()
            blends = [replace(blend, extra=()) for blend in blends]
        finish.learn(kept, blends, held, groups, seed)
        whole = blends[0] if kept[0] is WHOLE else None
        del trials, blends, held
    ranker, figures = finish.apply(whole or stages.blend(WHOLE))
    model = Model(
        corpus.intake,
        ranker.scorer,
        ranker.link,
        ranker.table,
        structs.replace(figures, regressors=stages.describe()),
        stages.landmarks,
        _propagation(stages, ranker, settings),
        settings=settings.as_json(corpus.intake.kind),
    )
    return Fit(model.with_ranker(ranker), stages.outliers)


def _propagation(stages: Stages, ranker: Ranker, settings: Settings) -> Csr | None:
    """Return the Z that the model keeps: the second stage's, or else what `inspect` should show."""
    for source in ranker.second_stage.sources if ranker.second_stage else ():
        if isinstance(source, Landmarks):
            return source.propagation
    if stages.matrix is None:
        return stages.evidence_map(WHOLE, most=_SHOWN_LANDMARKS) if settings.reranks else None
    return stages.matrix if settings.max_loss is None else rounded(stages.matrix, _WEIGHT_BITS)


class _Trials(NamedTuple):
    folds: list[Fold]
    held: HeldOut
    groups: Array
    """A number for each held-out row, which repeats share."""


def _held_out(corpus: Corpus, evidence: Evidence, seed: int, n_threads: int) -> _Trials | None:
    """Hold rows out by their content, so that a repeat of one is never in its fold's fit."""
    groups = content_groups(Csr.of(corpus.X), by_values=corpus.texts is None)
    positives = np.diff(corpus.Y.indptr)
    wanted = _WANTED_FOR_ENCODER if corpus.encoding else _WANTED_ROWS[corpus.intake.kind]
    chosen = folds(groups, wanted, seed)
    chosen = [rows for rows in chosen if 0 < positives[rows].sum() < corpus.Y.nnz]
    if not chosen:
        return None
    every, rows = np.arange(corpus.n_rows), np.concatenate(chosen)
    kept = [Fold(number, np.delete(every, own)) for number, own in enumerate(chosen)]
    Y = corpus.Y[rows]
    counts = label_counts(corpus.Y) - label_counts(corpus.Y[chosen[0]])
    Y.resize((len(rows), len(corpus.table)))
    ranked = [
        corpus.ranked_rows(own, evidence.names(fold), n_threads)
        for own, fold in zip(chosen, kept, strict=True)
    ]
    weights = None if corpus.weights is None else corpus.weights[rows]
    held = HeldOut(ranked, Y, counts, corpus.n_rows - len(chosen[0]), n_threads, weights)
    return _Trials(kept, held, groups[rows])


def _validation(corpus: Corpus, evidence: Evidence, options: Options, run: Run) -> _Trials:
    data, Y = options["validation"] or (None, None)
    try:
        rows = replace(
            corpus.intake.rows(data, run.n_threads, evidence.names(WHOLE)), passages=None
        )
    except DataError as error:
        raise DataError(f"in the validation data: {error}") from error
    table = corpus.table
    if table.language is not None:  # a label may be a concept's name, or one with no training row
        given = options.get("validation_labels") or options.get("labels")
        Y, listed = as_labels(Y, given)
        named = table.present([str(label) for label in listed or given or table.labels])
        places = [table.columns.get(label, len(table) + at) for at, label in enumerate(named)]
        places += range(len(table) + len(places), len(table) + Y.shape[1])
        Y = moved_columns(Y, np.array(places[: Y.shape[1]]), len(table) + Y.shape[1])
    truth = validation_labels(len(rows), Y, table.ids, len(table))
    held = HeldOut([rows], truth, label_counts(corpus.Y), corpus.n_rows, run.n_threads)
    return _Trials([WHOLE], held, content_groups(rows.X, by_values=corpus.texts is None))
