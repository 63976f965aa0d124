from collections.abc import Callable

from landmarkxc._util.sparse import Array, CsrFields, CsrLike

def scores(X: CsrLike, Y: CsrLike, statistic: str, threads: int, /) -> Array: ...
def degrees(Y: CsrLike, scales: Array, threads: int, /) -> Array: ...
def lazy_greedy(
    Y: CsrLike, scales: Array, gains: Array, penalty: float, count: int, threads: int, /
) -> Array: ...
def admm(
    Y: CsrLike,
    landmarks: Array,
    alpha: float,
    tolerance: float,
    max_iterations: int,
    closest: int,
    threads: int,
    progress: Callable[[float], None] | None,
    /,
) -> tuple[CsrFields, Array, int]: ...
