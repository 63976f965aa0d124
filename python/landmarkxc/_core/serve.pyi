from collections.abc import Sequence
from typing import TypeAlias

from landmarkxc._util.sparse import Array, CsrFields, CsrLike

NEVER: float

Ranking: TypeAlias = tuple[int, tuple[float, float] | None, float, Array, float]
"""k, the link's bend, the threshold, then the labels' boosts with their least."""

class Filter: ...

class Scorer:
    def __init__(
        self,
        bands: Sequence[tuple[CsrLike, Array | None]],
        intercepts: Array,
        exhaustive: bool,
        threads: int,
        /,
    ) -> None: ...
    def filter(self, allowed: Array, /) -> Filter: ...
    def top(
        self, X: CsrLike, dense: Array | None, among: Filter, how: Ranking, threads: int, /
    ) -> tuple[Array, Array]: ...
    def shortlist(
        self,
        X: CsrLike,
        dense: Array | None,
        among: Filter,
        k: int,
        proposals: Sequence[CsrLike],
        absent: float,
        threads: int,
        /,
    ) -> CsrFields: ...
    def all(self, X: CsrLike, dense: Array | None, threads: int, /) -> Array: ...

def pairs(
    labels: tuple[str, ...], ids: Array, scores: Array, /
) -> list[list[tuple[str, float]]]: ...
def to_probabilities(scores: Array, knot: float, steepness: float, threads: int, /) -> Array: ...
def product(left: CsrLike, right: Array, threads: int, /) -> Array: ...
def scale(
    data: Array,
    indices: Array | None,
    indptr: Array | None,
    rows: int,
    cols: int,
    centres: Array,
    factors: Array,
    power: float,
    unit_rows: bool,
    threads: int,
    /,
) -> CsrFields: ...
def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str, /) -> None: ...
