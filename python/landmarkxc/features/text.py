"""Texts to sublinear TF-IDF rows. docs/text.md describes the rules, which the core applies."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import msgspec
import numpy as np

from landmarkxc import _core
from landmarkxc._util.frozen import Frozen
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError
from landmarkxc.features.intake import Findings, Passages, Rows
from landmarkxc.features.names import MATCH_NUMBERS, NameIndex

if TYPE_CHECKING:
    from landmarkxc._core.text import TextFields

_IDF_STEP = 1 / 8
_WHOLE = (0, 0)  # asks the core for no passages
# A passage is as long as the first of these quantiles of the training texts. A text is cut where it
# is some times as long as the second, and would give a few passages.
_USUAL_LENGTH, _LONG_LENGTH = 0.85, 0.99
_FAR_LONGER, _FEWEST_PASSAGES, _SHORTEST_PASSAGE = 2.5, 4, 12
# Terms seen once are dropped only where they would swamp memory.
_MOST_TEXTS_FOR_SINGLES = 250_000


class TextRules(msgspec.Struct, frozen=True):
    """How a text becomes terms. A model keeps the rules that it was trained with."""

    bigrams: bool
    title_weight: Annotated[float, msgspec.Meta(ge=1, le=1000)]
    """Times that a word of the title counts."""
    strip_markup: bool
    """HTML and Markdown are not words, and a heading is the title."""
    skip_idle_lines: bool
    """A first line that says nothing, such as a greeting, is not the title."""
    title_from_sentence: bool
    """A long text of one line has its first sentence as its title."""
    fade_after: Annotated[int, msgspec.Meta(ge=0, le=1_000_000)]
    """Words that count in full, before later ones count less and less. 0 means all."""
    least_count: Annotated[float, msgspec.Meta(ge=0, le=1)]
    """A term whose faded count is lower is left out of the row."""


# Chosen on held-out training rows. Fading sooner costs short texts accuracy, and fading later costs
# long ones. The terms below the least count are a third of a 5,000-word report's, and add nothing.
RULES = TextRules(
    bigrams=False,
    title_weight=2.5,
    strip_markup=True,
    skip_idle_lines=True,
    title_from_sentence=True,
    fade_after=60,
    least_count=0.1,
)


@dataclass(frozen=True, eq=False, repr=False)
class Featuriser(Frozen):
    """The terms that training texts held, and their weights."""

    terms: bytes
    """UTF-8, each followed by a newline."""
    idf: Array
    """One uint8 for each term, in eighths."""
    rare_idf: int
    """The cap on `idf`, and the weight of unknown terms in a row's length."""
    rules: TextRules
    passages: tuple[int, int] | None = None
    """The most words of a text that is scored whole, and the words of a longer one's passages."""

    kind: ClassVar[str] = "text"

    @classmethod
    def fit(
        cls, texts: Iterable[str], *, bigrams: bool, n_threads: int, fade: bool = True
    ) -> Featuriser:
        """Learn the terms. Without `fade`, a word counts the same wherever it stands."""
        rules = msgspec.structs.replace(
            RULES, bigrams=bigrams, fade_after=RULES.fade_after if fade else 0
        )
        held = as_texts(texts)
        min_count = 1 if len(held) <= _MOST_TEXTS_FOR_SINGLES else 2
        terms, counts = _core.text.count_terms(held, rules, min_count, n_threads)
        if not len(counts):
            raise DataError("the training texts hold no words to learn from")
        # Rare terms share one weight, so that forgetting one changes no row's length.
        rare = max(min_count, len(held) // 20_000)
        counts = np.pad(counts, (0, 1)).clip(min=rare)
        idf = np.rint((1 + np.log((1 + len(held)) / (1 + counts))) / _IDF_STEP).astype(np.uint8)
        return cls(terms, idf[:-1], int(idf[-1]), rules)

    def transform(self, texts: Iterable[str], n_threads: int = 1, *, sort: bool = False) -> Csr:
        """Return a row for each text, empty where no word is known. `sort` orders its ids."""
        return Csr(*self._native.read(as_texts(texts), [], sort, _WHOLE, n_threads)[0][0])

    def rows(
        self,
        data: Any,
        n_threads: int = 1,
        names: Mapping[str, NameIndex] = MappingProxyType({}),
        *,
        for_training: bool = False,
    ) -> Rows:
        """Return the rows, the matches of each index's names, and the passages of long texts.

        Rows `for_training` have sorted ids, and their matches have only strengths.
        """
        texts = as_texts(data)
        matchers = [index.matcher(n_threads) for index in names.values()]
        whole, cut = self._native.read(
            texts, matchers, for_training, self.passages or _WHOLE, n_threads
        )

        def shaped(fields: TextFields, texts: tuple[str, ...] | None, cut: Passages | None) -> Rows:
            X, lengths, matches, n_words, n_unknown = fields
            found = {
                kind: Findings.of(each, len(MATCH_NUMBERS))
                for kind, each in zip(names, matches, strict=True)
            }
            return Rows(Csr(*X), lengths, texts, found, cut, n_words, n_unknown)

        return shaped(whole, texts, cut and Passages(cut[0], cut[1], shaped(cut[2], None, None)))

    def with_passages(self, lengths: Array) -> Featuriser:
        """Have texts far longer than those of these `lengths` scored by passages of a usual one."""
        usual, long = np.quantile(lengths, [_USUAL_LENGTH, _LONG_LENGTH])
        passage = max(round(usual), _SHORTEST_PASSAGE)
        featuriser = replace(
            self, passages=(max(round(_FAR_LONGER * long), _FEWEST_PASSAGES * passage), passage)
        )
        vars(featuriser)["_native"] = self._native
        return featuriser

    def stretch(self, text: str, first: int, last: int) -> str:
        """Return a text's words from number `first` to before `last`, as they are matched."""
        return _core.text.words((text,), self.rules, first, last).decode(errors="replace")

    def nothing(self) -> list[str]:
        """Return one empty text."""
        return [""]

    def feature_name(self, feature: int) -> str:
        """Spell a feature. A stem ends with '*', and a piece of a title word starts with '#'."""
        return self._spellings[feature].decode(errors="replace")

    def keeping(self, used: Array) -> tuple[Featuriser, Array]:
        """Forget the rare terms that are not `used`. Also return which terms stay."""
        stays = used | (self.idf != self.rare_idf)
        letters = np.frombuffer(self.terms, np.uint8)
        lengths = np.diff(np.flatnonzero(letters == ord("\n")), prepend=-1)
        terms = letters[np.repeat(stays, lengths)].tobytes()
        return replace(self, terms=terms, idf=self.idf[stays]), stays

    @cached_property
    def _spellings(self) -> list[bytes]:
        return self.terms.split(b"\n")

    @cached_property
    def _native(self) -> _core.text.Featuriser:
        idf, unknown_idf = self.idf * _IDF_STEP, self.rare_idf * _IDF_STEP
        return _core.text.Featuriser(self.terms, idf, unknown_idf, self.rules)


def as_texts(texts: Any) -> tuple[str, ...]:
    """Accept any iterable of strings. The core checks each item."""
    if isinstance(texts, str | bytes):
        raise DataError("pass a list of texts, not one text: [text]")
    if len(getattr(texts, "shape", ())) > 1 or not isinstance(texts, Iterable):
        raise DataError(f"this model takes a list of texts, not a {type(texts).__name__}")
    return tuple(texts)
