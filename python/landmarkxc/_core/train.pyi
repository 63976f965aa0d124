from collections.abc import Callable

from landmarkxc._util.sparse import Array, CsrFields, CsrLike

def screened(
    X: CsrLike,
    positives: CsrLike,
    row_weights: Array,
    support: float,
    cost: float,
    l1: float,
    cutoff: float,
    negatives: float,
    depth: float,
    epochs: int,
    seed: int,
    threads: int,
    progress: Callable[[float], None] | None,
    /,
) -> tuple[CsrFields, Array]: ...
def logistic(
    features: Array, targets: Array, prior: Array, stiffness: Array, threads: int, /
) -> Array: ...
def column_peaks(weights: CsrLike, n: int, /) -> tuple[Array, Array]: ...
def prune(weights: CsrLike, cuts: Array, steps: Array, threads: int, /) -> CsrFields: ...
