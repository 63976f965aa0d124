"""What a caller may say about a data file, and the limits that hold for every file."""

from collections.abc import Sequence
from dataclasses import dataclass

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import SettingError

FORMATS = ("jsonl", "csv", "tsv", "parquet", "fasttext", "libsvm", "arff", "text")

MAX_LINE_BYTES = 2**26
MAX_COLUMNS = 2**21  # of a table, or attributes of an ARFF header
MAX_FEATURES = 2**28
MAX_LABELS = 2**26
# Training allocates for every feature and label, used or not, so a file may be only this much
# wider than the number of values that it holds.
SPARE_FEATURES = 2**24
SPARE_LABELS = 2**22


@dataclass(frozen=True)
class ReadOptions:
    """How to read a data file. Whatever is None is found from the file."""

    format: str | None = None
    encoding: str = "utf-8"
    text_column: str | Sequence[str] | None = None  # of several, the first is the title
    label_column: str | None = None
    id_column: str | None = None
    label_separator: str | None = None  # "" keeps each cell whole
    label_xml: PathLike | None = None  # Mulan's list of label attributes
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise SettingError(f"format must be one of {', '.join(FORMATS)}, not {self.format!r}")
        try:
            " ".encode(self.encoding)
        except LookupError:
            raise SettingError(f"{self.encoding!r} is not a known text encoding") from None
