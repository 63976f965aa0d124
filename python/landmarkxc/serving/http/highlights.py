"""Finds where in a text the terms of an explanation stand."""

from __future__ import annotations

import heapq
import re
from collections import defaultdict
from itertools import islice, pairwise
from unicodedata import normalize

from landmarkxc._util.sparse import row_entries
from landmarkxc.features.text import Featuriser
from landmarkxc.model.explanation import Explanation
from landmarkxc.serving.http.messages import Highlight

_MOST_CHARACTERS = 100_000  # looked at, from the start of a text
_MOST_HIGHLIGHTS = 200  # of a tag, and places of a term
# What lies between spaces and punctuation. The featuriser says which terms each such run holds.
_RUN = re.compile(
    r"[^\s!-/:-@\[-`{-~¡«»¿\u2010-\u205e\u3001-\u3003\u3008-\u3011！（），：；？]{1,200}[+#]{0,2}"
)
_Span = tuple[int, int]


class Places:
    """Where each term of one text stands."""

    def __init__(self, featuriser: Featuriser, text: str) -> None:
        self._featuriser = featuriser
        runs = list(_RUN.finditer(text, 0, _MOST_CHARACTERS))
        self._runs = _grouped(text, [run.span() for run in runs])
        self._terms: dict[str, list[_Span]] = defaultdict(list)
        for run, term in self._terms_of(list(self._runs)):
            if not term.startswith("#"):
                self._terms[term] += _narrowed(run, term, self._runs[run])
            elif term not in self._terms:  # a piece counts in the title alone, which comes first
                self._terms[term] = self._runs[run][:1]
        self._folded: dict[str, list[str]] = defaultdict(list)
        for run in self._runs:
            self._folded[normalize("NFKC", run).casefold()].append(run)
        if featuriser.rules.bigrams:
            pairs: dict[str, list[_Span]] = defaultdict(list)
            for first, second in pairwise(runs):
                pairs[f"{first[0]} {second[0]}"] += [first.span(), second.span()]
            for pair, term in self._terms_of(list(pairs)):
                if " " in term:
                    self._terms[term] += pairs[pair]

    def of(self, explanation: Explanation) -> list[Highlight]:
        """Return the stretches that count most for a tag or against it, in the text's order."""
        weights: dict[_Span, float] = defaultdict(float)
        for term, contribution in explanation.features:
            for span in islice(self._terms.get(term, ()), _MOST_HIGHLIGHTS):
                weights[span] += contribution
        named = self._spans_of(explanation.match.words) if explanation.match else set()
        strongest = heapq.nlargest(
            _MOST_HIGHLIGHTS,
            sorted(named | weights.keys()),
            key=lambda span: (span in named, abs(weights[span])),
        )
        merged: list[Highlight] = []
        for span in sorted(strongest):
            if merged and span[0] < (last := merged[-1]).end:
                last.end = max(last.end, span[1])
                last.weight += weights[span]
                last.in_name |= span in named
            else:
                merged.append(Highlight(*span, weights[span], span in named))
        return merged

    def _spans_of(self, words: str) -> set[_Span]:
        return {
            span
            for word in _RUN.findall(words)
            for run in self._folded.get(word) or [run for run in self._runs if word in run]
            for span in _narrowed(run, word, self._runs[run])
        }

    def _terms_of(self, texts: list[str]) -> list[tuple[str, str]]:
        rows, name = self._featuriser.transform(texts), self._featuriser.feature_name
        return [
            (text, name(feature))
            for row, text in enumerate(texts)
            for feature in row_entries(rows, row)[0].tolist()
        ]


def _grouped(text: str, spans: list[_Span]) -> dict[str, list[_Span]]:
    groups = defaultdict(list)
    for start, end in spans:
        groups[text[start:end]].append((start, end))
    return groups


def _narrowed(run: str, term: str, spans: list[_Span]) -> list[_Span]:
    """In a script without spaces a run is a whole clause, and a term a few characters of it."""
    words = term.split()  # two, in a bigram
    if min(places := [run.find(word) for word in words]) < 0:
        return spans
    end = max(at + len(word) for at, word in zip(places, words, strict=True))
    return [(start + min(places), start + end) for start, _ in spans]
