from landmarkxc._util.sparse import Array, CsrFields

class Featuriser:
    def __init__(
        self,
        terms: bytes,
        idf: Array,
        bigrams: bool,
        title_weight: float,
        unknown_idf: float,
        /,
    ) -> None: ...
    def transform(
        self, texts: tuple[str, ...], sort: bool, threads: int, /
    ) -> tuple[CsrFields, int, int]: ...

def count_terms(
    texts: tuple[str, ...], bigrams: bool, min_count: int, threads: int, /
) -> tuple[bytes, Array]: ...
