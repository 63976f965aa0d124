from landmarkxc._util.sparse import CsrFields

def rows(
    text: bytes,
    feature_bound: int,
    label_bound: int,
    read_labels: bool,
    empty_line_is_row: bool,
    threads: int,
    /,
) -> tuple[CsrFields, CsrFields, list[tuple[int, int, str]]]: ...
