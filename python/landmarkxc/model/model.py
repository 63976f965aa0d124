"""The trained model: immutable, safe to call from many threads, and picklable."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from landmarkxc import _core
from landmarkxc._util.frozen import Frozen
from landmarkxc._util.resources import require_memory, thread_count
from landmarkxc._util.sparse import NOTHING, Array, Csr
from landmarkxc.errors import DataError, SettingError
from landmarkxc.features.matrix import Scaling, as_rows
from landmarkxc.features.text import Featuriser
from landmarkxc.model.linear import Term, Weights

_BLOCK_ENTRIES = 2**22


class TopK(NamedTuple):
    """Rows x k, best first. Places that no label fills hold -1 and 0."""

    indices: Array
    scores: Array


@dataclass(frozen=True, eq=False, repr=False)
class Model(Frozen):
    """Raw scores are `X @ direct` plus the terms; a calibrated model reports probabilities."""

    direct: Weights
    label_counts: Array
    """Positive training rows of each label."""
    n_rows: int
    active: Array
    """False for a label that is never predicted: it had no positive row, or is retired."""
    terms: tuple[Term, ...] = ()
    calibrated: bool = False
    bend: tuple[float, float] = (0.0, 1.0)
    """A raw score, and how many times as fast the log-odds fall below it as above it."""
    scaling: Scaling = field(default_factory=Scaling)
    featuriser: Featuriser | None = None
    labels: tuple[str, ...] | None = None
    """Each column's label, or None where columns have only numbers."""
    label_names: tuple[str, ...] | None = None
    """Each column's display name, "" where it has none."""
    landmarks: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """Columns, in order of selection."""
    propagation: Csr | None = None
    """Z as it was found, landmarks x labels, whether or not scores pass through it."""
    settings: dict[str, Any] = field(default_factory=dict)
    info: dict[str, Any] = field(default_factory=dict)
    """What held-out rows showed: metrics, thresholds and the effect of pruning."""
    edits: dict[str, Any] = field(default_factory=lambda: {"renamed": {}, "retired": []})

    @classmethod
    def from_linear(
        cls, weights: Any, intercepts: Any, Y_train: Any, *, labels: Sequence[str] | None = None
    ) -> Model:
        """Wrap any one-vs-rest linear model (`weights`: features x labels). X is used unscaled."""
        from landmarkxc.labels.parse import linear_model

        return linear_model(weights, intercepts, Y_train, labels)

    def __repr__(self) -> str:
        return f"<Model of {self.n_labels:,} labels on {self.n_features:,} features>"

    @property
    def n_features(self) -> int:
        return self.direct.values.shape[0]

    @property
    def n_labels(self) -> int:
        return self.direct.n_outputs

    def features(self, data: Any, n_jobs: int | None = None) -> Csr:
        """Turn texts, or a feature matrix, into the rows that the weights apply to."""
        if self.featuriser is not None:
            return self.featuriser.transform(data, thread_count(n_jobs))
        X = as_rows(data)
        if X.shape[1] != self.n_features:
            raise DataError(
                f"X has {X.shape[1]} features, but the model is expecting "
                f"{self.n_features} features as input"
            )
        return self.scaling.apply(X, thread_count(n_jobs))

    def predict_topk(
        self,
        data: Any,
        k: int | None = 5,
        *,
        threshold: float | None = None,
        tail_power: float = 0.0,
        n_jobs: int | None = None,
    ) -> TopK:
        """Return each row's best `k` labels that reach `threshold`; `k=None` sets no cap.

        With `tail_power`, labels rank by probability x inverse propensity to that power, and the
        scores are still their probabilities.
        """
        n_threads = thread_count(n_jobs)
        X = self.features(data, n_threads)
        return self.rank(X, k, threshold=threshold, tail_power=tail_power, n_jobs=n_threads)

    def rank(
        self,
        X: Csr,
        k: int | None = 5,
        *,
        threshold: float | None = None,
        tail_power: float = 0.0,
        n_jobs: int | None = None,
    ) -> TopK:
        """As `predict_topk`, for the result of `features`."""
        if threshold is not None and (not isinstance(threshold, Real) or math.isnan(threshold)):
            raise SettingError(f"threshold must be a number, not {threshold!r}")
        if k is None:
            return self._rank_all(X, threshold, tail_power, n_jobs)
        if not isinstance(k, int | Integral) or k < 1:
            raise SettingError(f"k must be a positive integer, not {k!r}")
        require_memory(8 * k * max(X.shape[0], 1), f"the top {k:,} of every row", "lower k")
        scorer, n_threads = self._scorer(tail_power), thread_count(n_jobs)
        floor = -math.inf if threshold is None else threshold
        found = [
            scorer.top(rows, hidden, k, self.bend if self.calibrated else None, floor, n_threads)
            for rows, hidden in self._inputs(X, n_threads)
        ]
        top = TopK(*(found[0] if len(found) == 1 else map(np.vstack, zip(*found, strict=True))))
        if self.featuriser is not None and (blank := X.indptr[1:] == X.indptr[:-1]).any():
            top.indices[blank], top.scores[blank] = -1, 0
        return top

    def tag(
        self,
        texts: Iterable[str] | Any,
        k: int | None = 5,
        *,
        threshold: float | None = None,
        precision: float | None = None,
        tail_power: float = 0.0,
        n_jobs: int | None = None,
    ) -> list[list[tuple[str, float]]]:
        """Return (label, score) pairs for each text. `precision` chooses the threshold."""
        if precision is not None:
            if threshold is not None:
                raise SettingError("give a threshold or a precision, not both")
            threshold = self.threshold_for(precision)
        k = min(k, self.n_labels) if isinstance(k, int) else k
        top = self.predict_topk(texts, k, threshold=threshold, tail_power=tail_power, n_jobs=n_jobs)
        return _core.serve.pairs(self._label_ids, *top)

    def decision_function(self, data: Any, n_jobs: int | None = None) -> Array:
        """Return every raw score, as dense rows x labels. A label never predicted has -1e30."""
        return self.raw_scores(self.features(data, n_jobs), n_jobs)

    def raw_scores(self, X: Csr, n_jobs: int | None = None) -> Array:
        """As `decision_function`, for the result of `features`."""
        size = 4 * X.shape[0] * self.n_labels
        require_memory(size, "a score for every row and label", "use predict_topk")
        scorer, n_threads = self._scorer(0.0), thread_count(n_jobs)
        found = [scorer.all(*inputs, n_threads) for inputs in self._inputs(X, n_threads)]
        return found[0] if len(found) == 1 else np.vstack(found)

    def predict_proba(self, data: Any, n_jobs: int | None = None) -> Array:
        """Return every probability, dense. Without calibration, scores are clipped to [0, 1]."""
        X = self.features(data, n_jobs)
        scores = self.raw_scores(X, n_jobs)
        if self.featuriser is not None:
            scores[np.diff(X.indptr) == 0] = _core.serve.NEVER
        if not self.calibrated:
            return scores.clip(0, 1)
        return _core.serve.to_probabilities(scores, *self.bend, thread_count(n_jobs))

    def probabilities(self, raw_scores: Array) -> Array:
        """Return what a calibrated model reports for these raw scores."""
        return _core.serve.to_probabilities(np.array(raw_scores, np.float32), *self.bend, 1)

    def threshold_for(self, precision: float) -> float:
        """Return the lowest threshold whose tags reached `precision` on held-out rows."""
        if not isinstance(precision, Real) or not 0 < float(precision) <= 1:
            raise SettingError(f"precision must be above 0 and at most 1, not {precision!r}")
        curve = self.info.get("precision_curve")
        if not curve:
            raise SettingError("this model had no held-out rows to measure precision on")
        reaching = [threshold for threshold, reached, _ in curve if reached >= precision]
        if not reaching:
            raise SettingError(
                f"no threshold reached precision {precision:g} on held-out rows; "
                f"the best was {max(reached for _, reached, _ in curve):.3f}"
            )
        return float(min(reaching))

    def save(self, path: str | os.PathLike[str]) -> int:
        """Write the model file, which appears only when complete, and return its size."""
        from landmarkxc._util.atomic import atomic_write

        content = self.to_bytes()
        with atomic_write(path) as file:
            file.write(content)
        return len(content)

    def to_bytes(self) -> bytes:
        """Return the content of the model file."""
        from landmarkxc.model import file as modelfile

        return modelfile.encode(self)

    def part_sizes(self) -> dict[str, int]:
        """Return the bytes that each part takes in the model file."""
        from landmarkxc.model import container

        return container.part_sizes(self.to_bytes())

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 that the model file carries."""
        from landmarkxc.model import container

        return container.stated_checksum(self.to_bytes())

    def _rank_all(
        self, X: Csr, threshold: float | None, tail_power: float, n_jobs: int | None
    ) -> TopK:
        """Widen k until no row fills it."""
        if threshold is None:
            raise SettingError("k=None needs a threshold")
        k = min(32, self.n_labels)
        while True:
            top = self.rank(X, k, threshold=threshold, tail_power=tail_power, n_jobs=n_jobs)
            width = int((top.indices >= 0).any(axis=0).sum())
            if width < k or k == self.n_labels:
                return TopK(top.indices[:, :width], top.scores[:, :width])
            k = min(4 * k, self.n_labels)

    def _inputs(self, X: Csr, n_threads: int) -> Iterator[tuple[Csr, Array | None]]:
        """Yield bands of rows with the terms' outputs, which are dense and so kept bounded."""
        if not self.terms or X.shape[0] == 0:
            width = sum(len(term.labels) for term in self.terms)
            yield X, np.empty((0, width), np.float32) if width else None
            return
        width = sum(len(term.labels) + term.source.n_outputs for term in self.terms)
        size = int(np.clip(_BLOCK_ENTRIES // (width + 1), 1, 4096))
        for start in range(0, X.shape[0], size):
            rows = X.band(start, start + size)
            yield rows, np.hstack([term.outputs(rows, n_threads) for term in self.terms])

    @cached_property
    def _label_ids(self) -> tuple[str, ...]:
        return tuple(self.labels or map(str, range(self.n_labels)))

    @cached_property
    def _scorers(self) -> dict[float, _core.serve.Scorer]:
        return {}

    def _scorer(self, tail_power: float) -> _core.serve.Scorer:
        if (scorer := self._scorers.get(tail_power)) is None:
            scorer = _core.serve.Scorer(
                [self.direct.matrix(), *(term.mix.matrix() for term in self.terms)],
                self.direct.intercepts,
                self.active,
                self._boosts(tail_power) if tail_power else NOTHING,
            )
            if len(self._scorers) > 1:
                self._scorers.clear()
            self._scorers[tail_power] = scorer
        return scorer

    def _boosts(self, tail_power: float) -> Array:
        from landmarkxc.metrics import inverse_propensity

        if not isinstance(tail_power, Real) or not 0 <= tail_power <= 100:
            raise SettingError(f"tail_power must be from 0 to 100, not {tail_power!r}")
        if not self.calibrated:
            raise SettingError("tail_power needs probabilities; train with calibrate=True")
        boosts: Array = tail_power * np.log(inverse_propensity(self.label_counts, self.n_rows))
        return boosts


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file, checking all of it. No code in the file is run."""
    from landmarkxc.model import file as modelfile

    return modelfile.read(path)
