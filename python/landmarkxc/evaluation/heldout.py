"""Rows that a model was not fitted on, and what they say about it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from landmarkxc import _core, metrics
from landmarkxc._util.sparse import Array
from landmarkxc.errors import DataError
from landmarkxc.features.intake import Rows
from landmarkxc.labels.parse import as_labels, check_rows
from landmarkxc.model import Model, TopK
from landmarkxc.model.figures import Figures
from landmarkxc.model.ranking import Cut, Ranker

FEW_ROWS = 50
"""On fewer, the best threshold and any bend in the link are mostly chance."""
_KS = np.array(metrics.CUTOFFS)
_PRECISIONS = np.arange(101) / 100
_FEWEST_TAGS = 20  # behind the highest threshold on the precision curve
# Candidates of a row: twice its usual number of labels and some to spare, within these limits.
_SPARE_CANDIDATES, _FEWEST_CANDIDATES, _MOST_CANDIDATES = 14, 20, 200


Rankers: TypeAlias = Ranker | Sequence[Ranker]


class HeldOut:
    """Rows in one or more folds, and all their labels. Each fold is ranked by its own ranker.

    Columns of `Y` past the model's are labels that it never saw.
    """

    def __init__(
        self,
        folds: Sequence[Rows],
        Y: csr_array,
        counts: Array,
        n_rows: int,
        n_threads: int,
        row_weights: Array | None = None,
    ) -> None:
        self.row_weights = row_weights
        """What each row counts for when it teaches a rescorer. Figures go by rows."""
        self.folds, self.Y, self.n_threads = folds, Y.sorted_indices(), n_threads
        self.size: int = Y.shape[0]
        self._counts = np.pad(counts, (0, max(0, Y.shape[1] - len(counts))))
        self._n_rows = n_rows
        self._weights = metrics.inverse_propensity(self._counts, n_rows)
        best = metrics.best_weights(Y, self._weights, 5).mean(axis=0).cumsum()[_KS - 1]
        # What a hit at each place adds to the mean over k of P@k, and of PSP@k.
        within = np.arange(5)[:, None] < _KS
        self._places = np.array(metrics.PLACE_WORTH), (within / best.clip(min=1e-9)).mean(axis=1)

    @classmethod
    def of(cls, model: Model, data: Any, Y: Any, n_threads: int) -> HeldOut:
        """Check a caller's validation rows."""
        rows = model.rows(data, n_threads)
        truth = validation_labels(len(rows), Y, model.labels, model.n_labels)
        return cls([rows], truth, model.label_counts, model.n_rows, n_threads)

    def top(self, rankers: Rankers, k: int) -> tuple[TopK, Array]:
        """Return the model's best `k` labels, and which are true."""
        each = [rankers] if isinstance(rankers, Ranker) else rankers
        cut = Cut(min(k, len(each[0].table)))
        pairs = zip(each, self.folds, strict=True)
        top = TopK.stack([ranker.rank(rows, cut, self.n_threads) for ranker, rows in pairs])
        return top, _core.hits(self.Y, top.indices)

    def gains(self, rankers: Rankers) -> Array:
        """Return 2 x rows, whose means are the means of P@k and of PSP@k over k = 1, 3, 5."""
        top, hits = self.top(rankers, 5)
        return self.worth(top.indices, hits)

    def worth(self, labels: Array, hits: Array) -> Array:
        """Return the `gains` of up to five labels a row, from their hits or their chances."""
        plain, weighted = (places[: hits.shape[1]] for places in self._places)
        tail = hits * self._weights[labels] * weighted
        return np.stack([(hits * plain).sum(axis=1), tail.sum(axis=1)])

    def metrics(self, rankers: Rankers) -> dict[str, float]:
        """Return P@k, PSP@k and nDCG@k."""
        return self._metrics(self.top(rankers, 5)[0].indices)

    def _metrics(self, top: Array) -> dict[str, float]:
        found = metrics.evaluate(self.Y, top, label_counts=self._counts, n_rows=self._n_rows)
        kept = ("P@", "PSP@", "nDCG@")
        return {name: round(value, 6) for name, value in found.items() if name.startswith(kept)}

    def depth(self) -> int:
        """Return how many candidates a row needs for nearly all likely labels to be among them."""
        wanted = 2 * self.Y.nnz / self.size + _SPARE_CANDIDATES
        return int(np.clip(wanted, _FEWEST_CANDIDATES, _MOST_CANDIDATES))

    def measured(self, top: TopK, figures: Figures) -> Figures:
        """Return `figures` with the metrics and thresholds of a ranking of `depth` places."""
        hits = _core.hits(self.Y, top.indices)
        found = replace(
            figures, held_out=self._metrics(top.indices[:, :5]), held_out_rows=self.size
        )
        scores, hits = top.scores[top.indices >= 0], hits[top.indices >= 0]
        if not hits.any():
            return found
        order = np.argsort(-scores)
        scores, right = scores[order], np.cumsum(hits[order])
        # A threshold takes all of a run of equal scores, so only a run's last place can be one.
        ends = np.flatnonzero(np.append(scores[1:] < scores[:-1], True))
        best = ends[np.argmax(right[ends] / (ends + 1 + self.Y.nnz))]
        ends = ends[ends + 1 >= min(_FEWEST_TAGS, len(scores))]
        # For each step of precision, the lowest threshold that reaches it.
        reached = np.maximum.accumulate((right[ends] / (ends + 1))[::-1])
        places = np.searchsorted(reached, np.minimum(_PRECISIONS, reached[-1]))
        points = ends[::-1][np.unique(places)]
        rates = (right[points] / [points + 1, np.full(len(points), self.Y.nnz)]).round(4).tolist()
        curve = list(zip(map(_short, scores[points].tolist()), *rates, strict=True))
        # Midway to the next score, which matters where the two are far apart.
        threshold = _short(scores[best : best + 2].mean())
        return replace(found, threshold=threshold, precision_curve=curve)


def validation_labels(
    n_rows: int, Y: Any, labels: tuple[str, ...] | None, n_labels: int
) -> csr_array:
    """Return validation labels in a model's columns."""
    truth, _ = as_labels(Y, labels or range(n_labels))
    check_rows(n_rows, truth, "validation")
    if truth.shape[1] < n_labels and labels is not None:
        raise DataError(f"the validation Y has {truth.shape[1]} labels; training had {n_labels}")
    if not (truth.indices < n_labels).any():
        raise DataError("none of the validation labels occurs in the training data")
    truth.resize((n_rows, max(n_labels, truth.shape[1])))
    return truth


def _short(score: float) -> float:
    return float(f"{score:.6g}")
