"""One loaded model, and its answers."""

from __future__ import annotations

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from landmarkxc.errors import SettingError
from landmarkxc.features.text import Featuriser
from landmarkxc.model import Model
from landmarkxc.model.cut import Cut
from landmarkxc.model.explanation import Explainer, Explanation
from landmarkxc.serving.http.highlights import Places
from landmarkxc.serving.http.messages import (
    MOST_WILDCARDS,
    ExplainedHit,
    Hit,
    Options,
    ProjectInfo,
    Reasons,
    VocabularyInfo,
)

_UNDETERMINED = "und"  # the language code for names that state none
_PLANS_KEPT = 32  # fewer than the sets of allowed labels that a ranker remembers
_QUICK_SECONDS = 0.002  # for a short text: an encoder needs longer, and other models far less
_WARMING_WORDS = 50


class _Plan(NamedTuple):
    cut: Cut
    names: tuple[str, ...]


class Project:
    """A model that is ready to answer at once. A new file makes a new project."""

    def __init__(self, name: str, model: Model, modified: float, language: str | None) -> None:
        if not isinstance(model.intake, Featuriser):
            raise SettingError(f"{name} takes feature vectors, and only models of text are served")
        self._model, self._featuriser, self._language = model, model.intake, language
        self._plans: dict[Options, _Plan] = {}
        table = model.table
        shown = table.vocabulary.shown_in(language).language if language else table.language
        languages = sorted(filter(None, [table.language, *table.translations]))
        self.info = ProjectInfo(
            project_id=name,
            name=name,
            language=table.language or _UNDETERMINED,
            backend={"backend_id": "landmarkxc"},
            vocab=VocabularyInfo(name, languages or [_UNDETERMINED], int(model.active.sum())),
            vocab_language=shown or _UNDETERMINED,
            is_trained=True,
            modification_time=datetime.fromtimestamp(modified, UTC).isoformat(),
            checksum=model.checksum,
            calibrated=model.calibrated,
        )
        self._is_quick = self._warm() < _QUICK_SECONDS

    def is_quick(self, options: Options) -> bool:
        """Whether short texts take next to no time: no explanation, and no pass over the labels."""
        if not self._is_quick or options.explain:
            return False
        steers = options.only or options.exclude or options.language or options.tail_power
        return not (steers or self._language) or options in self._plans

    def suggest(self, texts: Sequence[str], options: Options) -> list[list[Hit]]:
        """Return each text's tags. No file is read, whatever the options hold."""
        if not options.limit:  # which Annif allows
            return [[] for _ in texts]
        model = self._model
        cut, names = plan = self._plans.get(options) or self._plan(options)
        if options.explain:
            explained = Explainer(model, None, 1).rows(texts, cut)
            hits = [self._explained(*each, names) for each in zip(texts, explained, strict=True)]
        else:
            top = model.ranker.rank(model.rows(texts, 1), cut, 1)
            labels, codes = model.table.labels, model.table.notations
            hits = [
                [
                    Hit(labels[at], names[at] or labels[at], (codes and codes[at]) or None, score)
                    for at, score in zip(columns, scores, strict=True)
                    if at >= 0
                ]
                for columns, scores in zip(top.indices.tolist(), top.scores.tolist(), strict=True)
            ]
        if options not in self._plans:
            if len(self._plans) >= _PLANS_KEPT:
                self._plans.clear()
            self._plans[options] = plan
        return hits

    def _plan(self, options: Options) -> _Plan:
        model, table = self._model, self._model.table
        only, exclude = _items(options.only), _items(options.exclude)
        n_wildcards = sum(
            ("*" in item or "?" in item) and item not in table.columns and item not in table.named
            for item in (*(only or ()), *(exclude or ()))
        )
        if n_wildcards > MOST_WILDCARDS:
            raise SettingError(f"only and exclude may hold at most {MOST_WILDCARDS} wildcards")
        threshold = model.cutoff(options.threshold, options.precision)
        cut = Cut(min(options.limit, model.n_labels), threshold, options.tail_power, only, exclude)
        language = None if options.language == _UNDETERMINED else options.language
        return _Plan(cut, model.names_in(language or self._language))

    def _explained(self, text: str, tags: list[Explanation], names: Sequence[str]) -> list[Hit]:
        table, places = self._model.table, Places(self._featuriser, text)
        hits: list[Hit] = []
        for tag in tags:
            at = table.columns[tag.label]
            reasons = Reasons(
                tag.raw,
                tag.features,
                tag.landmarks,
                tag.evidence,
                tag.match and tag.match._asdict(),
                tag.neighbours,
                places.of(tag),
            )
            code = (table.notations and table.notations[at]) or None
            hits.append(ExplainedHit(tag.label, names[at] or tag.label, code, tag.score, reasons))
        return hits

    def _warm(self) -> float:
        """Build the indexes that tagging needs, and return the seconds that a short text takes."""
        terms = self._featuriser.terms.split(b"\n", _WARMING_WORDS)[:-1]
        texts = [b" ".join(terms).decode(errors="replace")]
        seconds = []
        for _ in range(4):
            start = time.perf_counter()
            self.suggest(texts, Options())
            seconds.append(time.perf_counter() - start)
        return min(seconds)


def _items(given: str | tuple[str, ...] | None) -> tuple[str, ...] | None:
    if given is None:
        return None
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))
