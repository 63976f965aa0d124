from collections.abc import Sequence

from landmarkxc._util.sparse import Array, CsrFields, CsrLike

NEVER: float

class Scorer:
    def __init__(
        self, bands: Sequence[CsrLike], intercepts: Array, active: Array, boosts: Array, /
    ) -> None: ...
    def top(
        self,
        X: CsrLike,
        dense: Array | None,
        k: int,
        bend: tuple[float, float] | None,
        floor: float,
        threads: int,
        /,
    ) -> tuple[Array, Array]: ...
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
