"""Searches for training settings by cross-validation."""

from __future__ import annotations

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from landmarkxc._util.atomic import PathLike
from landmarkxc._util.checks import require_positive
from landmarkxc._util.resources import thread_count
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.contracts import Tunable
from landmarkxc.errors import DataError, PluginError, SettingError
from landmarkxc.evaluation.heldout import HeldOut
from landmarkxc.features.matrix import as_rows
from landmarkxc.features.text import as_texts
from landmarkxc.labels.parse import as_labels, as_row_ids, check_rows
from landmarkxc.model import Model
from landmarkxc.model.encoding import caching
from landmarkxc.registry import REGRESSORS
from landmarkxc.training import presets
from landmarkxc.training.corpus import moved_columns
from landmarkxc.training.flow import Settings, train, train_text

METRICS = ("P", "PSP")
PAPER_GRID = (1.0, 0.0, 1e-3, 1e-2, 0.1, 10.0, 100.0, 1e3)
"""The published values. Ties go to the earliest, so the default leads."""

_QUICK_SECONDS = 60.0
_ENOUGH_ROWS = 5000  # validation rows, after which the quick search uses no further fold
_CACHED_STAGES = 16


class Trial(NamedTuple):
    """What a candidate changed from the starting settings, and its mean validation score."""

    changes: dict[str, Any]
    score: float


class Tuned(NamedTuple):
    """A model trained on all rows, and the estimator keywords that train it again."""

    model: Model
    settings: dict[str, Any]
    best: Trial
    trials: list[Trial]


def tune(
    X: Any,
    Y: Any,
    *,
    search: str = "quick",
    preset: str | None = None,
    time_budget: float | None = None,
    folds: int | None = None,
    metric: str = "P",
    labels: Sequence[str] | None = None,
    label_names: Mapping[str, str] | None = None,
    vocabulary: Any = None,
    ids: Sequence[Any] | None = None,
    n_jobs: int | None = None,
    encoder_cache: PathLike | None = None,
    progress: Callable[[str, float], None] | None = None,
    **settings: Any,
) -> Tuned:
    """Search for settings on features or texts, then train on every row with the best.

    `search` is "quick" (the regressor's options, for `time_budget` seconds) or "paper" (selection
    and propagation, then the two penalties). It maximises the mean of `metric`@1, 3 and 5,
    starting from `preset` and `settings`. `labels` names the columns of an indicator `Y`.
    `label_names`, `vocabulary` and `ids` are those of `Tagger.fit`.
    """
    if search not in SEARCHES:
        raise SettingError(f"search must be one of {', '.join(SEARCHES)}, not {search!r}")
    if metric not in METRICS:
        raise SettingError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
    require_positive("time_budget", time_budget)
    run, default_preset, default_folds = SEARCHES[search]
    data = _Data.of(X, Y, labels, label_names, vocabulary, thread_count(n_jobs))
    ids = as_row_ids(ids, data.Y.shape[0])
    known = {field.name for field in fields(Settings)}
    if unknown := settings.keys() - known:
        raise SettingError(f"{min(unknown)!r} is not a setting")

    start = presets.preset(preset or default_preset, is_text=data.is_text) | settings
    seed = Settings(**start).random_state
    held_rows = _held_rows(data.Y, default_folds if folds is None else folds, seed)
    if search == "quick" and folds is None:
        held_rows = held_rows[: math.ceil(_ENOUGH_ROWS / len(held_rows[0]))]
    study = _Study(data, held_rows, start, METRICS.index(metric), progress or (lambda *_: None), [])
    with caching(encoder_cache):
        if start.get("encoder") is not None:  # so that encoding takes none of the search's time
            data.train(start | {"max_loss": None}, progress=progress)
        best = run(study, time_budget)
        chosen = start | best.changes
        return Tuned(data.train(chosen, progress=progress, ids=ids), chosen, best, study.trials)


@dataclass(frozen=True)
class _Data:
    """Rows as the caller has them, so that each fold learns its own scaling or vocabulary."""

    X: Any
    Y: Any
    labels: Sequence[Any] | None
    label_names: Mapping[str, str] | None
    vocabulary: Any
    n_threads: int

    @classmethod
    def of(
        cls, X: Any, Y: Any, labels: Any, label_names: Any, vocabulary: Any, n_threads: int
    ) -> _Data:
        if len(getattr(X, "shape", ())) < 2:
            X = as_texts(X)
        if not (isinstance(X, tuple) and X and isinstance(X[0], str)) or isinstance(X, Csr):
            if label_names or vocabulary is not None:
                raise SettingError("label names and vocabularies need texts, and X holds features")
            X = as_rows(X)
            X = X.to_scipy() if isinstance(X, Csr) else X
        Y, classes = as_labels(Y, labels)
        check_rows(len(X) if isinstance(X, tuple) else X.shape[0], Y, "training")
        return cls(X, Y, labels if classes is None else classes, label_names, vocabulary, n_threads)

    @property
    def is_text(self) -> bool:
        return isinstance(self.X, tuple)

    def subset(self, rows: Array) -> _Data:
        X = tuple(self.X[row] for row in rows) if self.is_text else self.X[rows]
        return replace(self, X=X, Y=self.Y[rows])

    def train(self, keywords: dict[str, Any], **options: Any) -> Model:
        options |= {"labels": self.labels, "n_jobs": self.n_threads}
        if self.is_text:
            options |= {"label_names": self.label_names, "vocabulary": self.vocabulary}
            return train_text(self.X, self.Y, Settings(**keywords), **options).model
        return train(self.X, self.Y, Settings(**keywords), **options).model


def _held_rows(Y: Any, folds: int, seed: int | None) -> list[Array]:
    """Deal out the shuffled rows, labelled ones first, so that every fold has some."""
    if not isinstance(folds, Integral) or folds < 2:
        raise SettingError(f"folds must be an integer of at least 2, not {folds!r}")
    unlabelled = np.diff(Y.indptr) == 0
    if (n_labelled := np.count_nonzero(~unlabelled)) < folds:
        raise DataError(f"{folds} folds need as many labelled rows, and there are {n_labelled}")
    order = np.lexsort((np.random.default_rng(seed).random(len(unlabelled)), unlabelled))
    return [np.sort(order[fold::folds]) for fold in range(folds)]


class _RecentStages(OrderedDict[Any, Any]):
    """Training's cache, bounded: a grid's fitted regressors would otherwise all stay in memory."""

    def __getitem__(self, key: Any) -> Any:
        self.move_to_end(key)
        return super().__getitem__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, value)
        if len(self) > _CACHED_STAGES:
            del self[next(iter(self))]


class _Fold:
    def __init__(self, study: _Study, held_rows: Array) -> None:
        data = study.data
        self._study = study
        self._fit = data.subset(np.delete(np.arange(data.Y.shape[0]), held_rows))
        self._held = data.subset(held_rows)
        self._cache = _RecentStages()
        self.regressors: dict[str, dict[str, Any]] = {}
        """What the last trial's regressors chose for themselves."""

    def gains(self, changes: dict[str, Any]) -> Array:
        """Return each validation row's score. Pruning costs time and is bounded, so it is off."""
        keywords = self._study.start | changes | {"max_loss": None}
        model = self._fit.train(keywords, cache=self._cache)
        self.regressors = model.figures.regressors
        Y = self._held.Y
        if self._held.vocabulary is not None:  # its labels may be names
            labels = self._held.labels or range(Y.shape[1])
            named = model.table.present([str(label) for label in labels])
            Y = moved_columns(Y, np.array([model.table.columns[x] for x in named]), model.n_labels)
        held = HeldOut.of(model, self._held.X, Y, self._held.n_threads)
        return np.asarray(held.gains(model.ranker)[self._study.metric])


class _Study(NamedTuple):
    data: _Data
    held_rows: list[Array]
    start: dict[str, Any]
    metric: int
    progress: Callable[[str, float], None]
    trials: list[Trial]


def _paper_search(study: _Study, seconds: float | None) -> Trial:
    start = Settings(**study.start)
    if start.regressor != "ridge" or start.outlier_regressor not in ("ridge", None):
        raise SettingError("the paper's search is over ridge penalties; use the 'paper' preset")

    def option(field: str, **values: float) -> dict[str, Any]:
        return {field: {**(getattr(start, field) or {}), **values}}

    # With outliers, nearly every label gets the same ridge fit whichever the landmarks are.
    alone = {"outlier_regressor": None, "outlier_regressor_options": None}
    selections = [
        {"score_weight": gamma} | option("propagator_options", alpha=alpha)
        for gamma, alpha in product(PAPER_GRID, PAPER_GRID)
    ]
    each = math.inf if seconds is None else seconds / 2
    first = _best_of(study, [changes | alone for changes in selections], "selection", each)
    selection = {name: value for name, value in first.changes.items() if name not in alone}

    penalties = [penalty for penalty in PAPER_GRID if penalty > 0]
    landmark = [option("regressor_options", penalty=penalty) for penalty in penalties]
    outlier = [option("outlier_regressor_options", penalty=penalty) for penalty in penalties]
    pairs = product(outlier if start.outlier_regressor else [{}], landmark)
    return _best_of(study, [selection | slow | fast for slow, fast in pairs], "penalties", each)


def _best_of(study: _Study, candidates: list[dict[str, Any]], stage: str, seconds: float) -> Trial:
    """Rate every candidate on one fold after another, for as many folds as the time allows."""
    began = time.monotonic()
    scores: list[float] = []
    for done, held_rows in enumerate(study.held_rows):
        if done and (time.monotonic() - began) * (done + 1) / done > seconds:
            break
        fold = _Fold(study, held_rows)
        for changes in candidates:
            study.progress(stage, len(scores) / len(candidates) / len(study.held_rows))
            scores.append(fold.gains(changes).mean())
    means = np.reshape(scores, (-1, len(candidates))).mean(axis=0).tolist()
    trials = list(map(Trial, candidates, means))
    study.trials.extend(trials)
    return max(trials, key=lambda trial: trial.score)


class _Walk:
    """Holds the best candidate so far. Another must beat it by a standard error to replace it."""

    def __init__(self, study: _Study, seconds: float) -> None:
        self._study, self._seconds, self._began = study, seconds, time.monotonic()
        self._folds = [_Fold(study, rows) for rows in study.held_rows]
        self._gains = self._rate({})
        self.best = study.trials[-1]
        self.regressors = self._folds[0].regressors

    def _rate(self, changes: dict[str, Any]) -> Array:
        began = time.monotonic()
        self._study.progress("search", (began - self._began) / self._seconds)
        gains = np.concatenate([fold.gains(changes) for fold in self._folds])
        self._study.trials.append(Trial(changes, float(gains.mean())))
        self._trial_seconds = time.monotonic() - began
        return gains

    def step(self, more: dict[str, Any]) -> bool:
        """Try further changes if they are new and there is time. Say whether they were taken."""
        changes = self.best.changes | more
        late = time.monotonic() + self._trial_seconds > self._began + self._seconds
        if late or any(changes == trial.changes for trial in self._study.trials):
            return False
        gains = self._rate(changes)
        lead = gains - self._gains
        if lead.mean() <= lead.std() / math.sqrt(len(lead)):
            return False
        self._gains, self.best = gains, self._study.trials[-1]
        self.regressors = self._folds[0].regressors
        return True


def _tunable(name: str) -> tuple[str, ...]:
    """Return the options that a regressor offers. An object with no entry point offers none."""
    try:
        regressor = REGRESSORS.load(REGRESSORS.find(name))
    except PluginError:
        return ()
    return regressor.tunable if isinstance(regressor, Tunable) else ()


def _quick_search(study: _Study, seconds: float | None) -> Trial:
    """Double or halve one option at a time, until no step helps or the time is up."""
    walk = _Walk(study, seconds or _QUICK_SECONDS)

    def scaled(role: str, knob: str, factor: float) -> dict[str, Any]:
        options = dict(walk.regressors[role])
        name = options.pop("name")
        options[knob] *= factor
        # Equal regressors are fitted as one, and must stay equal.
        shared = role == "outlier_regressor" and "regressor" not in walk.regressors
        roles = ("regressor", role) if shared else (role,)
        return {r: name for r in roles} | {f"{r}_options": options for r in roles}

    knobs = [
        (role, knob)
        for role in sorted(walk.regressors)
        for knob in _tunable(walk.regressors[role]["name"])
    ]
    before = None
    while walk.best is not before:
        before = walk.best
        for role, knob in knobs:
            for factor in (2.0, 0.5):
                origin = walk.best
                while role in walk.regressors and walk.step(scaled(role, knob, factor)):
                    pass
                if walk.best is not origin:
                    break
        if study.data.is_text and "bigrams" not in study.start:
            walk.step({"bigrams": True})
    return walk.best


SEARCHES: dict[str, tuple[Callable[[_Study, float | None], Trial], str, int]] = {
    "quick": (_quick_search, "default", 5),
    "paper": (_paper_search, "paper", 10),
}
"""Each search, with the preset that it starts from and its number of folds."""
