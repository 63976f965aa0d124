"""Split a label's raw score into its intercept, features and landmarks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from landmarkxc._util.resources import thread_count
from landmarkxc._util.sparse import Array, row_entries, transposed
from landmarkxc.features.intake import Rows
from landmarkxc.model.ranking import Cut

if TYPE_CHECKING:
    from landmarkxc.model.model import Model

_DENSE_CELLS = 2**22  # rows x labels scored at a time


@dataclass(frozen=True)
class Explanation:
    """Why one label got its score: `raw` is `intercept` plus all the contributions."""

    label: str
    name: str
    """The display name, or ""."""
    score: float
    """As `tag` gives it: a probability if the model is calibrated."""
    raw: float
    rank: int | None
    """1 for the row's best label; None where the label cannot be given to this row."""
    status: str
    """"active", "retired" or "untrained"."""
    intercept: float
    features: list[tuple[str, float]]
    """Each word or feature with its contribution, the largest in size first."""
    landmarks: list[tuple[str, float]]
    """The same for landmarks. A non-linear model of the label itself has the label's name."""


def explain(
    model: Model,
    data: Any,
    k: int = 5,
    *,
    labels: str | Iterable[str] | None = None,
    n_jobs: int | None = None,
) -> list[list[Explanation]]:
    """Explain each row's best `k` tags, or the given `labels` whether they are tags or not.

    `data` is a list of texts, or a feature matrix.
    """
    return list(Explainer(model, labels, n_jobs).rows(data, k))


def _by_size(parts: Iterable[tuple[str, float]]) -> list[tuple[str, float]]:
    return sorted((part for part in parts if part[1]), key=lambda part: -abs(part[1]))


class Explainer:
    """Holds the weights by label, so that a stream of batches pays for that once."""

    def __init__(
        self, model: Model, labels: str | Iterable[str] | None, n_jobs: int | None = None
    ) -> None:
        self._model, self._table = model, model.table
        self._threads = thread_count(n_jobs)
        labels = [labels] if isinstance(labels, str) else labels
        self._asked = None if labels is None else [self._table.find(label) for label in labels]
        self._weights = transposed(model.direct.matrix(), self._threads)
        self._mixes = [
            transposed(route.mix.matrix(), self._threads) for route in model.scorer.routes
        ]

    def rows(self, data: Any, k: int) -> Iterator[list[Explanation]]:
        """Yield each row's explanations."""
        rows = self._model.rows(data, self._threads)
        step = max(1, _DENSE_CELLS // self._model.n_labels)
        for start in range(0, len(rows), step):
            yield from self._block(rows.band(start, start + step), k)

    def _block(self, rows: Rows, k: int) -> Iterator[list[Explanation]]:
        model, X = self._model, rows.X
        depth = min(k, model.n_labels) if self._asked is None else model.n_labels
        top = model.ranker.rank(rows, Cut(depth), self._threads)
        outputs = [route.outputs(X, self._threads) for route in model.scorer.routes]
        for row, ranking in enumerate(top.indices):
            columns = ranking[ranking >= 0].tolist() if self._asked is None else self._asked
            features, found = row_entries(X, row), [output[row] for output in outputs]
            yield [self._one(c, features, found, ranking, top.scores[row]) for c in columns]

    def _one(
        self,
        column: int,
        features: tuple[Array, Array],
        outputs: list[Array],
        ranking: Array,
        scores: Array,
    ) -> Explanation:
        model, table = self._model, self._table
        ids, weights = row_entries(self._weights, column)
        shared, in_row, in_label = np.intersect1d(features[0], ids, True, return_indices=True)
        products = features[1][in_row].astype(np.float64) * weights[in_label]

        through: Counter[int] = Counter()
        for route, mix, output in zip(model.scorer.routes, self._mixes, outputs, strict=True):
            sources, shares = row_entries(mix, column)
            values = output[sources].astype(np.float64) * shares
            through.update(dict(zip(route.labels[sources].tolist(), values.tolist(), strict=True)))

        intercept = float(model.direct.intercepts[column])
        raw = intercept + float(products.sum()) + sum(through.values())
        place = next(iter(np.flatnonzero(ranking == column).tolist()), None)
        score = model.link.reported(raw) if place is None else float(scores[place])
        terms = [model.intake.feature_name(feature) for feature in shared.tolist()]
        return Explanation(
            label=table.labels[column],
            name=table.display[column],
            score=score,
            raw=raw,
            rank=None if place is None else place + 1,
            status=table.status_of(column),
            intercept=intercept,
            features=_by_size(zip(terms, products.tolist(), strict=True)),
            landmarks=_by_size((table.labels[c], value) for c, value in through.items()),
        )
