from landmarkxc._core.serve import Ranking
from landmarkxc._util.sparse import Array, CsrFields, CsrLike

UNITS: int

class Landmarks:
    def __init__(self, by_label: CsrLike, numbers: Array, counts: Array, /) -> None: ...
    def describe(
        self, shortlist: CsrLike, leading: int, planes: Array, threads: int, /
    ) -> None: ...

class Voters:
    def __init__(self, labels: CsrLike, /) -> None: ...
    def vote(
        self, rows: Array, cosines: Array, threads: int, /
    ) -> tuple[CsrFields, Array, Array]: ...

def strongest(found: CsrLike, bias: Array, most: int, threads: int, /) -> CsrFields: ...
def describe_context(
    planes: Array, shortlist: CsrLike, leading: int, lengths: Array, counts: Array, threads: int, /
) -> None: ...
def describe_findings(
    planes: Array,
    shortlist: CsrLike,
    found: CsrLike,
    numbers: Array,
    by_label: Array,
    bias: Array,
    threads: int,
    /,
) -> None: ...
def run_network(weights: Array, planes: Array, threads: int, /) -> Array: ...
def fit_network(
    samples: Array,
    steps: int,
    batch: int,
    rate: float,
    linear_penalty: float,
    unit_penalty: float,
    seed: int,
    /,
) -> Array: ...
def cut(
    shortlist: CsrLike, allowed: Array, how: Ranking, threads: int, /
) -> tuple[Array, Array]: ...
def extend(
    ids: Array, scores: Array, rows: Array, others: CsrLike, how: Ranking, threads: int, /
) -> None: ...
