from landmarkxc._util.sparse import Array, CsrFields
from landmarkxc.features.text import TextRules

class Featuriser:
    def __init__(
        self, terms: bytes, idf: Array, unknown_idf: float, rules: TextRules, /
    ) -> None: ...
    def transform(
        self, texts: tuple[str, ...], sort: bool, threads: int, /
    ) -> tuple[CsrFields, int, int]: ...

def count_terms(
    texts: tuple[str, ...], rules: TextRules, min_count: int, threads: int, /
) -> tuple[bytes, Array]: ...
