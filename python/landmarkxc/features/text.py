"""Texts to sublinear TF-IDF rows. docs/text.md describes the rules, which the core applies."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np

from landmarkxc import _core
from landmarkxc._util.frozen import Frozen
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError
from landmarkxc.features.intake import Rows

_IDF_STEP = 1 / 8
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
        return Csr(*self._native.transform(as_texts(texts), sort, n_threads)[0])

    def rows(self, data: Any, n_threads: int = 1) -> Rows:
        """Return the rows, with the number of words and of those that are unknown."""
        fields, n_words, n_unknown = self._native.transform(as_texts(data), False, n_threads)
        X = Csr(*fields)
        return Rows(X, X.indptr[1:] == X.indptr[:-1], n_words, n_unknown)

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
