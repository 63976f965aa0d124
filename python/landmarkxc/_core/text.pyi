from collections.abc import Sequence
from typing import TypeAlias

from landmarkxc._util.sparse import Array, CsrFields
from landmarkxc.features.text import TextRules

TextFields: TypeAlias = tuple[CsrFields, Array, list[tuple[CsrFields, Array, Array]], int, int]
"""Rows, their lengths, each matcher's findings, the number of words, and of unknown ones."""

class NameMatcher:
    def __init__(
        self, names: tuple[str, ...], labels: Array, kinds: Array, n_labels: int, threads: int, /
    ) -> None: ...

class Featuriser:
    def __init__(
        self, terms: bytes, idf: Array, unknown_idf: float, rules: TextRules, /
    ) -> None: ...
    def read(
        self,
        texts: tuple[str, ...],
        matchers: Sequence[NameMatcher],
        for_training: bool,
        passages: tuple[int, int],
        threads: int,
        /,
    ) -> tuple[TextFields, tuple[Array, Array, TextFields] | None]: ...

def count_terms(
    texts: tuple[str, ...], rules: TextRules, min_count: int, threads: int, /
) -> tuple[bytes, Array]: ...
def words(text: tuple[str], rules: object, first: int, last: int, /) -> bytes: ...
