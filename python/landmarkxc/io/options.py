"""What a caller may say about a data file, what reading settles, and the limits for every file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import SettingError

FORMATS = (
    *("jsonl", "json", "csv", "tsv", "parquet", "excel", "fasttext", "text", "document"),
    *("libsvm", "arff", "npz", "npy"),
)

MAX_LINE_BYTES = 2**26
MAX_COLUMNS = 2**21  # of a table, or attributes of an ARFF header
MAX_FEATURES = 2**28
MAX_LABELS = 2**26
# Training allocates for every feature, used or not, so a file may be only this much wider than the
# number of values that it holds.
SPARE_FEATURES = 2**24


class Reading(msgspec.Struct, frozen=True, omit_defaults=True):
    """How some data was read. A model keeps this, as plain JSON, to read later files alike."""

    format: str | None = None
    text_column: tuple[str, ...] = ()
    feature_column: str | None = None
    label_column: tuple[str, ...] = ()
    id_column: str | None = None
    named: tuple[str, ...] = ()
    """Of "text" and "labels", those whose columns the caller chose."""
    numbered_columns: int = 0
    """The width of a table that has no header."""
    label_shape: str | None = None
    label_separator: str | None = None
    label_prefix: str | None = None
    classes: dict[str, tuple[str, ...]] = {}
    """For a column of class numbers, their names."""
    attributes: tuple[tuple[str, str | None], ...] = ()
    """For each feature of an ARFF file, its attribute and nominal value."""

    @property
    def is_dense(self) -> bool:
        """Whether every row spells out every feature, so that no width may differ."""
        return self.feature_column is not None or self.format == "npy"

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Reading":
        """Check and convert what a model keeps."""
        try:
            return msgspec.convert(stored, cls)
        except msgspec.ValidationError as error:
            raise SettingError(f"the model's stored reading is malformed: {error}") from None

    def to_json(self) -> dict[str, Any]:
        """Return the form that a model keeps."""
        stored: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return stored


@dataclass(frozen=True)
class ReadOptions:
    """How to read a data file. Whatever is None is found from the file."""

    format: str | None = None
    encoding: str = "utf-8"
    text_column: str | Sequence[str] | None = None  # of several, the first is the title
    label_column: str | Sequence[str] | None = None
    id_column: str | None = None
    label_separator: str | None = None  # "" keeps each cell whole
    label_xml: PathLike | None = None  # Mulan's list of label attributes
    n_jobs: int | None = None
    feature_column: str | None = None  # a column of vectors, read in place of text
    label_file: PathLike | None = None  # row n holds the labels of row n
    label_prefix: str | None = None  # what marks a label in a fastText file
    sheet: str | None = None  # of a workbook

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise SettingError(f"format must be one of {', '.join(FORMATS)}, not {self.format!r}")
        try:
            " ".encode(self.encoding)
        except LookupError:
            raise SettingError(f"{self.encoding!r} is not a known text encoding") from None
        if self.text_column and self.feature_column:
            raise SettingError("give a text column or a feature column, not both")
        if self.label_column and self.label_file:
            raise SettingError("give a label column or a label file, not both")


def as_names(given: str | int | Sequence[str | int] | None) -> list[str]:
    """Return an option's column names. A number counts columns from 1."""
    if given is None:
        return []
    return [str(given)] if isinstance(given, str | int) else list(map(str, given))


@dataclass(frozen=True)
class Request:
    """What a reader is asked for."""

    options: ReadOptions
    with_labels: bool = False
    like: Reading = field(default_factory=Reading)
    """An earlier model's reading. It applies where the file has that shape."""
    keep: Sequence[str] = ()
    """Columns to carry along."""
    is_part: bool = False
    """Whether the file is one of a folder's, which may each lack some columns."""
