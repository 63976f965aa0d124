"""Runs the pluggable stages: selection, propagation and the two regressors."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache, partial
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array

from landmarkxc._util.sampling import sample_rows
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.contracts import (
    Context,
    Linear,
    Predictor,
    Propagation,
    Resolvable,
    Separable,
    Skipping,
)
from landmarkxc.errors import SettingError
from landmarkxc.labels.parse import label_counts
from landmarkxc.landmarks.propagate import as_evidence
from landmarkxc.landmarks.scores import unshrunk
from landmarkxc.landmarks.select import select_landmarks, suitable_count
from landmarkxc.model.linear import NonLinear, Weights
from landmarkxc.registry import PROPAGATORS, REGRESSORS, run_propagator, run_regressor, run_score
from landmarkxc.training.combine import Blend, Fitted, combine, updated
from landmarkxc.training.corpus import Corpus, Examples
from landmarkxc.training.run import Run
from landmarkxc.training.settings import Settings, options_of, plain
from landmarkxc.training.shard import fit_sharded

T = TypeVar("T")

# A trial fit on the first share of the rows is final for each label of whose positives it saw the
# second. Common labels take most of the time, and gain nothing from a hundredth more. Likewise a
# trial Z on the second share of the rows is final.
_NEARLY_ALL, _NEARLY_WHOLE = 0.9, 0.975
_SCORED_ROWS = 20_000
_ROUTED_LANDMARKS = 100  # where the first stage scores through them, each is a dense output


class Fold(NamedTuple):
    """The rows that one fit sees."""

    number: int
    rows: Array | None


WHOLE = Fold(-1, None)


class Stages:
    """Selects the landmarks at once. `blend` and `evidence_map` then fit on any fold's rows."""

    def __init__(self, corpus: Corpus, settings: Settings, run: Run) -> None:
        self._corpus, self._settings, self._run = corpus, settings, run
        seed = secrets.randbits(32) if settings.random_state is None else settings.random_state
        self.context = Context(run.n_threads, int(seed), corpus.weights)
        self._propagator = settings.make("propagator")
        score, landmark = settings.make("score_func"), settings.make("regressor")
        direct = None if settings.outlier_regressor is None else settings.make("outlier_regressor")
        same = self._identity("regressor") == self._identity("outlier_regressor")
        self._counts = label_counts(corpus.Y)
        self._whole: Propagation | None = None
        self._settled_map: Any = None

        run.begin("select")
        if settings.landmarks is None:
            self.landmarks = self._select(score, self._landmark_count(same))
        else:
            self.landmarks = self._given()
        if direct is None and not len(self.landmarks):
            raise SettingError("with no landmarks and no outliers there is nothing to fit")
        self.matrix: Csr | None = None
        """Z, where a landmark explains itself, if the first stage may score through it."""
        outliers = present = self._counts > 0
        # With one regressor, landmarks tell the first stage nothing, so they serve the second.
        if len(self.landmarks) and not (same and settings.reranks):
            found = self._propagate(WHOLE, by_others=False)
            outliers = found.outliers & present
            if not isinstance(found.mapping, Predictor):
                self.matrix = Csr.of(found.mapping)
        self.outliers = np.flatnonzero(outliers & (direct is not None))

        self._trial: dict[str, tuple[Fitted, Array]] = {}
        self._regressors: dict[str, tuple[Any, Array]] = {}
        if len(self.landmarks) and not same:
            self._resolve("regressor", landmark, self.landmarks)
        if direct is not None:
            covered = np.zeros_like(present)
            covered[self.outliers] = covered[self.landmarks] = True
            if self._only_duplicates_left(np.flatnonzero(present & ~covered)):
                covered |= present
            self._resolve("outlier_regressor", direct, np.flatnonzero(covered).astype(np.int32))

    def blend(self, fold: Fold) -> Blend:
        """Fit the regressors on a fold's rows."""
        corpus, rows = self._corpus, fold.rows
        counts = self._counts if rows is None else label_counts(corpus.Y[rows])
        n_rows = corpus.n_rows if rows is None else len(rows)
        nearly_all = n_rows >= _NEARLY_ALL * corpus.n_rows
        skipping = all(isinstance(each, Skipping) for each, _ in self._regressors.values())
        examples = cache(partial(corpus.examples, rows, by_weight=nearly_all and skipping))
        fitted = {name: self._regress(name, examples, fold) for name in self._regressors}
        if rows is not None and nearly_all:
            whole = counts >= _NEARLY_WHOLE * self._counts
            self._trial = {
                name: (found, whole[found.labels])
                for name, found in fitted.items()
                if isinstance(self._regressors[name][0], Separable)
            }
        direct, landmark = fitted.get("outlier_regressor"), fitted.get("regressor")
        mapping = None
        if landmark or (direct and np.count_nonzero(counts[direct.labels]) < (counts > 0).sum()):
            mapping = self._propagate(fold, by_others=False).mapping
            if isinstance(mapping, Predictor):
                plugin = PROPAGATORS.name_of(self._settings.propagator)
                mapping = NonLinear(mapping, plugin, len(counts))
        return combine(
            direct=direct,
            landmark=landmark,
            landmarks=self.landmarks,
            mapping=mapping,
            n_features=corpus.X.shape[1],
            table=corpus.table_with(counts, n_rows),
            n_labels=len(counts),
        )

    def evidence_map(self, fold: Fold, **limit: int) -> Csr | None:
        """Return the second stage's Z, in which no landmark explains itself."""
        if not len(self.landmarks):
            return None
        mapping = self._settled_map
        if mapping is None or fold is not WHOLE:
            mapping = self._propagate(fold, by_others=True).mapping
        if fold.rows is not None and len(fold.rows) >= _NEARLY_WHOLE * self._corpus.n_rows:
            self._settled_map = mapping
        return as_evidence(mapping, self.landmarks, self._corpus.Y.shape[1], **limit)

    def _landmark_count(self, same: bool) -> int:
        settings = self._settings
        if settings.n_landmarks is not None:
            return settings.n_landmarks
        if same and settings.reranks:
            return suitable_count(self._counts)
        return 0 if same and not settings.rerank else _ROUTED_LANDMARKS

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

    def _select(self, score: Any, count: int) -> Array:
        settings, Y = self._settings, self._corpus.Y
        key = (
            "score",
            self._identity("score_func"),
            settings.temper_scores,
            settings.n_landmarks is None,
        )
        if isinstance(count, Integral) and count == 0:
            return np.empty(0, np.int32)
        if not settings.temper_scores:
            score = unshrunk(score)
        scores = None
        if count and settings.score_weight:
            scores = self._cached(key, partial(self._rate, score))
        weights = {
            name: getattr(settings, name) for name in ("diversity", "score_weight", "graph_weight")
        }
        choose = partial(
            select_landmarks,
            Y,
            count,
            scores,
            root=settings.temper_scores,
            n_threads=self._run.n_threads,
        )
        return self._cached(("select", key, count, *weights.values()), partial(choose, **weights))

    def _rate(self, score: Any) -> Array:
        """Score the labels. Where the number of landmarks is open, a sample of the rows will do."""
        X, Y, context = self._corpus.X, self._corpus.Y, self.context
        if self._settings.n_landmarks is None and X.shape[0] > _SCORED_ROWS:
            rows = sample_rows(X.shape[0], _SCORED_ROWS, context.seed)
            weights = None if context.sample_weight is None else context.sample_weight[rows]
            X, Y, context = X[rows], Y[rows], replace(context, sample_weight=weights)
        return run_score(score, X, Y, context)

    def _given(self) -> Array:
        """Return the user's landmarks as columns. An integer is a column, a string a label."""
        given, n_labels = self._settings.landmarks, self._corpus.Y.shape[1]
        if given is None or isinstance(given, str | Integral):
            raise SettingError(f"landmarks must be a list of labels, not {given!r}")
        labels = self._corpus.table.labels[:n_labels]
        column_of = {label: column for column, label in enumerate(labels)}
        columns = [
            column_of.get(self._corpus.table.present([item])[0]) if isinstance(item, str) else item
            for item in given
        ]
        for item, column in zip(given, columns, strict=True):
            if not isinstance(column, Integral) or not 0 <= int(column) < n_labels:
                raise SettingError(f"the landmark {item!r} is not one of the {n_labels} labels")
        if len(set(columns)) < len(columns):
            raise SettingError("landmarks must be distinct")
        return np.array(columns, np.int32)

    def _propagate(self, fold: Fold, *, by_others: bool) -> Propagation:
        """Z must not have seen a fold's held-out rows either."""

        def fit() -> Propagation:
            self._run.begin("propagate")
            Y, weights = self._corpus.Y, self._corpus.weights
            if fold.rows is not None:
                Y, weights = Y[fold.rows], None if weights is None else weights[fold.rows]
            context = replace(self.context, sample_weight=weights, by_others=by_others)
            return run_propagator(self._propagator, Y, self.landmarks, context)

        key = (
            "propagate",
            fold.number,
            by_others,
            self._identity("propagator"),
            self.landmarks.tobytes(),
        )
        if fold is WHOLE and not by_others:  # both the choice of outliers and the last fit need it
            self._whole = self._whole or self._cached(key, fit)
            return self._whole
        return self._cached(key, fit)

    def _resolve(self, name: str, regressor: Any, labels: Array) -> None:
        if isinstance(regressor, Resolvable):
            self._run.begin("choose settings")
            X, Y = self._corpus.X, _columns(self._corpus.Y, labels)
            key = ("resolve", self._identity(name), labels.tobytes())
            regressor = self._cached(key, partial(regressor.resolve, X, Y, self.context))
        self._regressors[name] = regressor, labels

    def _plugin(self, name: str) -> str | None:
        chosen = REGRESSORS.name_of(self._regressors[name][0])
        return chosen or REGRESSORS.name_of(getattr(self._settings, name))

    def _regress(self, name: str, examples: Callable[[], Examples], fold: Fold) -> Fitted:
        regressor, labels = self._regressors[name]
        run = self._run
        stage = ("fit" if fold is WHOLE else "trial fit") + " landmarks" * (name == "regressor")
        progress = partial(run.report, stage) if run.progress else None

        def fit(labels: Array) -> Fitted:
            run.begin(stage)
            X, Y, weights = examples()
            Y, context = (
                _columns(Y, labels),
                replace(self.context, sample_weight=weights, progress=progress),
            )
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
        return self._cached(("regress", fold.number, *key), partial(fit, labels))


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
