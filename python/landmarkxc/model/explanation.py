"""Split a label's raw score into its features and each source of evidence."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from landmarkxc._util.resources import thread_count
from landmarkxc._util.sparse import Array, row_entries
from landmarkxc.features.intake import Rows
from landmarkxc.model import added
from landmarkxc.model.cut import Cut
from landmarkxc.model.model import Model
from landmarkxc.model.ranking import UNHEARD
from landmarkxc.model.second_stage import NO_LINEAR_SCORE
from landmarkxc.model.sources import Context
from landmarkxc.model.sources.names import Match, match_of
from landmarkxc.model.steering import Choice

_DENSE_CELLS = 2**22  # rows x labels scored at a time
_ROUNDING = 1e-4  # a smaller remainder is no contribution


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
    """All that comes from neither features nor landmarks. `evidence` breaks it down."""
    features: list[tuple[str, float]]
    """Each word or feature with its contribution, the largest in size first."""
    landmarks: list[tuple[str, float]]
    """The same for landmarks. A non-linear model of the label itself has the label's name."""
    evidence: dict[str, float]
    """The label's own "baseline", then what each other source added, such as "names"."""
    match: Match | None = None
    """The label's name that the text holds, and where."""
    neighbours: list[tuple[int | str, float]] = field(default_factory=list)
    """The ids of the near training rows that have the label, with their cosines."""

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as JSON can hold them."""
        return vars(self) | {"match": self.match and self.match._asdict()}


def explain(
    model: Model,
    data: Any,
    k: int = 5,
    *,
    labels: str | Iterable[str] | None = None,
    only: Choice = None,
    exclude: Choice = None,
    language: str | None = None,
    n_jobs: int | None = None,
) -> list[list[Explanation]]:
    """Explain each row's best `k` tags, or the given `labels` whether they are tags or not.

    `data` is texts or a feature matrix. `only` and `exclude` are those of `Model.tag`, and
    `language` is that of the names.
    """
    cut = model.cut(k, only=only, exclude=exclude)
    return list(Explainer(model, labels, n_jobs, language).rows(data, cut))


class Explainer:
    """Explains batch after batch."""

    def __init__(
        self,
        model: Model,
        labels: str | Iterable[str] | None,
        n_jobs: int | None = None,
        language: str | None = None,
    ) -> None:
        self._model, self._threads = model, thread_count(n_jobs)
        self._names = model.names_in(language)
        labels = [labels] if isinstance(labels, str) else labels
        self._asked = None if labels is None else [model.table.find(label) for label in labels]

    def rows(self, data: Any, k: int | Cut) -> Iterator[list[Explanation]]:
        """Yield each row's explanations, for its best `k` tags or for those that a cut leaves."""
        model = self._model
        cut = k if isinstance(k, Cut) else Cut(k)
        if self._asked is not None:
            cut = replace(cut, k=model.n_labels, threshold=None)
        elif cut.k is not None:
            cut = replace(cut, k=min(cut.k, model.n_labels))
        rows = model.rows(data, self._threads)
        step = max(1, _DENSE_CELLS // model.n_labels)
        for start in range(0, len(rows), step):
            band = rows if len(rows) <= step else rows.band(start, start + step)
            top = model.ranker.rank(band, cut, self._threads)
            block = _Block(model, band, self._names, self._threads)
            for row, ranking in enumerate(top.indices):
                columns = ranking[ranking >= 0].tolist() if self._asked is None else self._asked
                yield block.explained(row, columns, ranking, top.scores[row])


class _Block:
    """What the model made of a run of rows."""

    def __init__(self, model: Model, rows: Rows, names: Sequence[str], n_threads: int) -> None:
        self._model, self._rows, self._names, self._known = model, rows, names, model.known
        self._raw = model.ranker.raw_scores(rows, n_threads)
        self._routed = [route.outputs(rows.X, n_threads) for route in model.scorer.routes]
        self._long = set() if rows.passages is None else set(rows.passages.owners.tolist())
        self._lifted = model.added.scores(rows, model.link) if model.added.names else None
        if (second := model.second_stage) is not None:
            self._shortlist = model.ranker.shortlist(rows, n_threads)
            self._shares = list(second.shares(second.evidence(self._shortlist, n_threads)))

    def explained(
        self, row: int, columns: list[int], ranking: Array, scores: Array
    ) -> list[Explanation]:
        model, table = self._model, self._model.table
        features = model.direct.contributions(*row_entries(self._rows.X, row), columns)
        routed = [
            route.mix.contributions(np.arange(len(route.labels)), outputs[row], columns)
            for route, outputs in zip(model.scorer.routes, self._routed, strict=True)
        ]
        explanations = []
        for at, column in enumerate(columns):
            through: Counter[str] = Counter()
            for route, each in zip(model.scorer.routes, routed, strict=True):
                through.update(
                    {table.labels[route.labels[output]]: value for output, value in each[at]}
                )
            words = [(model.intake.feature_name(feature), value) for feature, value in features[at]]
            more = self._second_stage(row, column)
            baseline = UNHEARD if more is None else NO_LINEAR_SCORE
            if table.counts[column]:
                baseline = float(model.direct.intercepts[column])
            more = more or {"evidence": [], "landmarks": []}
            through.update(dict(more["landmarks"]))
            raw, evidence = (
                float(self._raw[row, column]),
                {"baseline": baseline, **dict(more["evidence"])},
            )
            cause, match = self._cause_of_the_rest(row, column, raw)
            rest = raw - sum(value for _, value in words) - through.total() - sum(evidence.values())
            if abs(rest) > _ROUNDING:
                evidence[cause] = evidence.get(cause, 0.0) + rest
            else:
                raw -= rest
            place = next(iter(np.flatnonzero(ranking == column).tolist()), None)
            explanations.append(
                Explanation(
                    label=table.labels[column],
                    name=self._names[column],
                    score=model.link.reported(raw) if place is None else float(scores[place]),
                    raw=raw,
                    rank=None if place is None else place + 1,
                    status=table.status_of(column),
                    intercept=sum(evidence.values()),
                    features=_by_size(words),
                    landmarks=_by_size(through.items()),
                    evidence=evidence,
                    match=match or more.get("match"),
                    neighbours=more.get("neighbours", []),
                )
            )
        return explanations

    def _second_stage(self, row: int, column: int) -> dict[str, Any] | None:
        """Gather what the sources say of a label, if it is one of the row's candidates."""
        if self._model.second_stage is None:
            return None
        candidates = self._shortlist.candidates
        places = np.flatnonzero(row_entries(candidates, row)[0] == column)
        if not len(places):
            return None
        fields: dict[str, Any] = {"evidence": [], "landmarks": []}
        for source, shares in self._shares:
            share = float(shares[candidates.indptr[row] + places[0]])
            own = source.explain(self._shortlist, row, column, share, self._known)
            fields |= own | {"evidence": fields["evidence"] + own.get("evidence", [])}
        return fields

    def _cause_of_the_rest(self, row: int, column: int, raw: float) -> tuple[str, Match | None]:
        """Name what decided a raw score, where the words and the sources did not."""
        if self._lifted is not None:
            labels, scores = row_entries(self._lifted, row)
            if (scores[labels == column] >= raw).any():
                index = self._model.added.index
                return added.KIND, match_of(index, self._rows, added.KIND, row, column, self._known)
        return "passages" if row in self._long else Context.kind, None


def _by_size(contributions: Iterable[tuple[str, float]]) -> list[tuple[str, float]]:
    return sorted((each for each in contributions if each[1]), key=lambda each: -abs(each[1]))
