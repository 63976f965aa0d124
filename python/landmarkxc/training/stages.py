"""Runs the pluggable stages: selection, propagation and the two regressors."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array, vstack

from landmarkxc._util.sparse import Array, Csr
from landmarkxc.contracts import Context, Linear, Predictor, Propagation, Resolvable, Separable
from landmarkxc.errors import SettingError
from landmarkxc.features.intake import Intake, Rows
from landmarkxc.labels.parse import label_counts
from landmarkxc.landmarks.scores import unshrunk
from landmarkxc.landmarks.select import select_landmarks
from landmarkxc.model.linear import NonLinear, Weights
from landmarkxc.registry import PROPAGATORS, REGRESSORS, run_propagator, run_regressor, run_score
from landmarkxc.training.combine import Blend, Fitted, combine, placing, updated
from landmarkxc.training.settings import Settings, options_of, plain
from landmarkxc.training.shard import fit_sharded

T = TypeVar("T")

# A name is a few words, which weigh less in a real text: a shorter row asks more of them.
_NAME_LENGTH = np.float32(0.5)
# A trial fit on this share of the rows is final for the labels whose positives it all saw.
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Corpus:
    """Training data as the stages take it, and what made it so."""

    X: csr_array
    Y: csr_array
    labels: tuple[str, ...] | None
    intake: Intake
    label_names: tuple[str, ...] | None = None
    name_rows: csr_array | None = None
    """Label names as rows of features: one more example for each column in `named`."""
    named: Array | None = None
    weights: Array | None = None

    def weighted(self, weights: Array) -> Corpus:
        """Attach row weights. Rows of no weight are left out."""
        return replace(self, weights=weights).subset(np.flatnonzero(weights))

    def subset(self, rows: Array) -> Corpus:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], Y=self.Y[rows], weights=weights)

    def rows(self, chosen: Array) -> Rows:
        """Return some rows as a model ranks them."""
        return Rows(Csr.of(self.X[chosen]))

    def with_names(self) -> Corpus:
        """Append the name rows of the labels that these rows have."""
        if self.name_rows is None or self.named is None or not len(self.named):
            return self
        present = np.flatnonzero(label_counts(self.Y)[self.named])
        X = vstack([self.X, self.name_rows[present] * _NAME_LENGTH], format="csr")
        Y = vstack([self.Y, placing(self.named[present], self.Y.shape[1])], format="csr")
        weights = self.weights
        if weights is not None:
            weights = np.pad(weights, (0, len(present)), mode="median")
        return replace(self, X=X, Y=Y, weights=weights, name_rows=None)


@dataclass(frozen=True)
class Run:
    """Where and how the work is done. None of it changes the model."""

    n_threads: int
    executor: Executor | None
    scratch: str | os.PathLike[str] | None
    progress: Callable[[str, float], None] | None
    cache: dict[Any, Any] | None
    n_jobs: int | None = None
    """The threads as the caller gave them, which an executor's workers resolve for themselves."""

    def report(self, stage: str, share: float) -> None:
        if self.progress is not None:
            self.progress(stage, share)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        if self.cache is None:
            return compute()
        if key not in self.cache:
            self.cache[key] = compute()
        result: T = self.cache[key]
        return result


class Stages:
    """Selects and propagates at once; `blend` then fits the regressors on any rows."""

    def __init__(self, corpus: Corpus, settings: Settings, run: Run) -> None:
        self._corpus, self._settings, self._run = corpus, settings, run
        seed = secrets.randbits(32) if settings.random_state is None else settings.random_state
        self.context = Context(run.n_threads, int(seed), corpus.weights)
        self._propagator = settings.make("propagator")
        score, landmark = settings.make("score_func"), settings.make("regressor")
        direct = None if settings.outlier_regressor is None else settings.make("outlier_regressor")

        run.report("select", 0.0)
        self.landmarks = self._select(score) if settings.landmarks is None else self._given()
        if direct is None and not len(self.landmarks):
            raise SettingError("with no landmarks and no outliers there is nothing to fit")
        self.matrix: Csr | None = None
        outliers = present = label_counts(corpus.Y) > 0
        if len(self.landmarks):
            run.report("propagate", 0.0)
            self._propagation = self._propagate(corpus, "all")
            outliers = self._propagation.outliers & present
            if not isinstance(self._propagation.mapping, Predictor):
                self.matrix = Csr.of(self._propagation.mapping)
        self.outliers = np.flatnonzero(outliers & (direct is not None))

        self._trial: dict[str, tuple[Fitted, Array]] = {}
        same = self._identity("regressor") == self._identity("outlier_regressor")
        self._regressors: dict[str, tuple[Any, Array]] = {}
        if len(self.landmarks) and not same:
            self._resolve("regressor", landmark, self.landmarks)
        if direct is not None:
            covered = np.zeros_like(present)
            covered[self.outliers] = covered[self.landmarks] = True
            if self._only_duplicates_left(np.flatnonzero(present & ~covered)):
                covered |= present
            self._resolve("outlier_regressor", direct, np.flatnonzero(covered).astype(np.int32))

    def blend(self, rows: Array | None) -> Blend:
        """Fit the regressors on `rows`, or on all."""
        which = "all" if rows is None else "held out"
        corpus = self._corpus if rows is None else self._corpus.subset(rows)
        counts = label_counts(corpus.Y)
        examples = corpus.with_names()
        fitted = {name: self._regress(name, examples, which) for name in self._regressors}
        if rows is not None and len(rows) >= _NEARLY_ALL * self._corpus.X.shape[0]:
            whole = counts == label_counts(self._corpus.Y)
            self._trial = {
                name: (found, whole[found.labels])
                for name, found in fitted.items()
                if isinstance(self._regressors[name][0], Separable)
            }
        direct, landmark = fitted.get("outlier_regressor"), fitted.get("regressor")
        mapping = None
        if landmark or (direct and np.count_nonzero(counts[direct.labels]) < (counts > 0).sum()):
            # Z must not have seen the held-out rows either.
            found = self._propagation if rows is None else self._propagate(corpus, which)
            mapping = found.mapping
            if isinstance(mapping, Predictor):
                mapping = NonLinear(
                    mapping, PROPAGATORS.name_of(self._settings.propagator), len(counts)
                )
        return combine(
            direct=direct,
            landmark=landmark,
            landmarks=self.landmarks,
            mapping=mapping,
            n_features=corpus.X.shape[1],
            counts=counts,
            n_rows=corpus.X.shape[0],
        )

    def drop_landmark_regressor(self) -> None:
        """Leave H out of later blends."""
        del self._regressors["regressor"]

    def describe(self) -> dict[str, Any]:
        """Name each regressor that was fitted, with the settings that it chose."""
        return {
            name: plain({"name": self._plugin(name) or regressor, **options_of(regressor)})
            for name, (regressor, _) in self._regressors.items()
        }

    def _only_duplicates_left(self, left: Array) -> bool:
        """A copy of a landmark gets that landmark's fit either way, and is cheaper served alone."""
        if not len(left) or self.matrix is None:
            return False
        columns = self.matrix.to_scipy()[:, left]
        return bool(columns.nnz == len(left) and np.allclose(columns.data, 1, atol=1e-3))

    def _identity(self, name: str) -> Hashable:
        """Return a key that is equal for equal choices of a plugin."""
        settings = self._settings
        options = getattr(settings, f"{name.removesuffix('_func')}_options") or {}
        return _key(getattr(settings, name)), tuple((k, _key(options[k])) for k in sorted(options))

    def _cached(self, key: tuple[Any, ...], compute: Callable[[], T]) -> T:
        return self._run.cached((*key, self.context.seed, self._corpus.intake), compute)

    def _select(self, score: Any) -> Array:
        settings, X, Y = self._settings, self._corpus.X, self._corpus.Y
        key = ("score", self._identity("score_func"), settings.temper_scores)
        if not settings.temper_scores:
            score = unshrunk(score)
        scores = None
        if settings.n_landmarks and settings.score_weight:
            scores = self._cached(key, partial(run_score, score, X, Y, self.context))
        weights = {
            name: getattr(settings, name) for name in ("diversity", "score_weight", "graph_weight")
        }
        choose = partial(
            select_landmarks,
            Y,
            settings.n_landmarks,
            scores,
            root=settings.temper_scores,
            n_threads=self._run.n_threads,
        )
        return self._cached(
            ("select", key, settings.n_landmarks, *weights.values()), partial(choose, **weights)
        )

    def _given(self) -> Array:
        """Return the user's landmarks as columns. An integer is a column, a string a label."""
        given, n_labels = self._settings.landmarks, self._corpus.Y.shape[1]
        if given is None or isinstance(given, str | Integral):
            raise SettingError(f"landmarks must be a list of labels, not {given!r}")
        labels = self._corpus.labels or map(str, range(n_labels))
        column_of = {label: column for column, label in enumerate(labels)}
        columns = [column_of.get(item) if isinstance(item, str) else item for item in given]
        for item, column in zip(given, columns, strict=True):
            if not isinstance(column, Integral) or not 0 <= int(column) < n_labels:
                raise SettingError(f"the landmark {item!r} is not one of the {n_labels} labels")
        if len(set(columns)) < len(columns):
            raise SettingError("landmarks must be distinct")
        return np.array(columns, np.int32)

    def _propagate(self, corpus: Corpus, which: str) -> Propagation:
        key = ("propagate", which, self._identity("propagator"), self.landmarks.tobytes())
        context = replace(self.context, sample_weight=corpus.weights)
        return self._cached(
            key, partial(run_propagator, self._propagator, corpus.Y, self.landmarks, context)
        )

    def _resolve(self, name: str, regressor: Any, labels: Array) -> None:
        if isinstance(regressor, Resolvable):
            self._run.report("choose settings", 0.0)
            X, Y = self._corpus.X, _columns(self._corpus.Y, labels)
            key = ("resolve", self._identity(name), labels.tobytes())
            regressor = self._cached(key, partial(regressor.resolve, X, Y, self.context))
        self._regressors[name] = regressor, labels

    def _plugin(self, name: str) -> str | None:
        chosen = REGRESSORS.name_of(self._regressors[name][0])
        return chosen or REGRESSORS.name_of(getattr(self._settings, name))

    def _regress(self, name: str, corpus: Corpus, which: str) -> Fitted:
        regressor, labels = self._regressors[name]
        run = self._run
        stage = ("fit" if which == "all" else "trial fit") + " landmarks" * (name == "regressor")
        progress = partial(run.report, stage) if run.progress else None
        context = replace(self.context, sample_weight=corpus.weights, progress=progress)

        def fit(labels: Array) -> Fitted:
            run.report(stage, 0.0)
            X, Y = corpus.X, _columns(corpus.Y, labels)
            found: Linear | Predictor
            if run.executor is not None and isinstance(regressor, Separable):
                found = fit_sharded(regressor, X, Y, context, run.executor, run.scratch, run.n_jobs)
            else:
                found = run_regressor(regressor, X, Y, context)
            if isinstance(found, Linear):
                return Fitted(Weights.of(found.weights, found.intercepts), labels)
            return Fitted(NonLinear(found, self._plugin(name), len(labels)), labels)

        def update(trial: Fitted, settled: Array) -> Fitted:
            return trial if settled.all() else updated(trial, fit(labels[~settled]))

        key = (self._identity(name), labels.tobytes())
        if name in self._trial:
            return self._cached(("update", *key), partial(update, *self._trial.pop(name)))
        return self._cached(("regress", which, *key), partial(fit, labels))


def _columns(Y: csr_array, labels: Array) -> csr_array:
    if np.array_equal(labels, np.arange(Y.shape[1])):
        return Y
    chosen = Y[:, labels]
    chosen.sort_indices()
    return chosen


class _ByIdentity:
    """A key for an object that has no hash. It keeps the object alive, so its id stays its own."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.value is self.value


def _key(value: Any) -> Hashable:
    try:
        hash(value)
    except TypeError:
        return _ByIdentity(value)
    hashable: Hashable = value
    return hashable
