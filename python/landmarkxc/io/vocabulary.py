"""Vocabulary files: SKOS, tables of ids and names, and lists of names."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import StringIO
from itertools import compress, count, islice, repeat
from operator import methodcaller
from pathlib import PurePath

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import DataError, SettingError
from landmarkxc.io.skos import is_rdf, read_skos
from landmarkxc.io.source import Source, open_source
from landmarkxc.labels.vocabulary import Vocabulary, clean_id, clean_name, language_code

_SAMPLE_ROWS = 200  # that decide the delimiter and the columns
_TITLE_ROWS = 10  # that may stand above a header
_PLAIN_COLUMNS = 8  # that are searched for the id and the name when there is no header

# Headings, in lower case with "_" between words. Of several id columns, the best kind is taken.
_OF = r"(?:(?:label|tag|subject|concept|term|topic|category|descriptor|display)_?)?"
_LANGUAGE = r"(?:_(?P<language>(?!id$|uri$|url$)[a-z]{2,3}(?:_[a-z0-9]{2,4})*|(?<=label_)id))?"
_ID_HEADINGS = (_OF + "(?:uri|iri|url)", _OF + "(?:id|identifier)", _OF + "(?:code|key)|concept")
_NAME_HEADING = re.compile(
    rf"(?:skos_)?(?:pref(?:erred)?_?)?(?:{_OF}(?:name|label|title)|term|heading|subject|tag)"
    + _LANGUAGE
)
_SYNONYM_HEADING = re.compile(
    r"(?:skos_)?(?:(?:alt|alternative|hidden)_?(?:label|name)s?|synonyms?|alias(?:es)?)" + _LANGUAGE
)
_CODE = re.compile(r"\S*[\d:]\S*")  # an id that no one would take for a word
_URI = re.compile(r"\s*(?:<\w+:|https?://)")
_TRUE = ("true", "yes", "1")

Row = Sequence[str]


@dataclass
class _Columns:
    """Where a table keeps what. Names and synonyms are (language, column) pairs."""

    id: int = 0
    names: list[tuple[str, int]] = field(default_factory=list)
    synonyms: list[tuple[str, int]] = field(default_factory=list)
    notation: int | None = None
    deprecated: int | None = None


def _headed_columns(row: Row) -> tuple[_Columns, bool]:
    """Read a row as a header, and tell whether it names an id column."""
    headings = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in row]
    ids = [at for kind in _ID_HEADINGS for at, h in enumerate(headings) if re.fullmatch(kind, h)]
    if not ids and "notation" in headings:
        ids = [headings.index("notation")]
    columns = _Columns()
    for at, heading in enumerate(headings):
        for pattern, pairs in (_NAME_HEADING, columns.names), (_SYNONYM_HEADING, columns.synonyms):
            if at not in ids[:1] and (found := pattern.fullmatch(heading)):
                pairs.append((language_code(found["language"] or ""), at))
        if heading in ("notation", "skos_notation"):
            columns.notation = at
        elif heading in ("deprecated", "owl_deprecated"):
            columns.deprecated = at
    if not ids and len(columns.names) > 1 and not columns.names[0][0]:  # as in "tag,name"
        ids = [columns.names.pop(0)[1]]
    columns.id = ids[0] if ids else columns.names[0][1] if columns.names else 0
    return columns, bool(ids)


def _plain_columns(rows: Sequence[Row]) -> _Columns:
    """Without a header, the id comes first, and the name is the next column that holds words."""
    width = min(max(map(len, rows), default=1), _PLAIN_COLUMNS) or 1
    cells = ["".join(_cells(rows, at)) for at in range(width)]
    first, *rest = [at for at in range(width) if cells[at].strip()] or [0]
    uris = [at for at in (first, *rest) if _URI.match(cells[at])]
    if uris[:1] == rest[:1] != []:  # a name and then its address
        return _Columns(rest[0], [("", first)])
    name = next((at for at in rest if any(map(str.isalpha, cells[at]))), [*rest, first][0])
    # Annif's TSV has a URI, a name and a notation. Its CSV has the last two the other way round.
    notation = (first + 2 if name == first + 1 else first + 1) if first in uris else None
    return _Columns(first, [("", name)], notation=notation)


def _find_columns(rows: Sequence[Row]) -> tuple[_Columns, int]:
    """Return the columns, and how many rows stand above the first concept."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    is_list = 2 * sum(len(cells) > 1 for cells in filled) < sum(map(bool, filled))
    start = next((at for at, cells in enumerate(filled) if len(cells) > (not is_list)), 0)
    for at in range(start, min(start + (1 if is_list else _TITLE_ROWS), len(rows))):
        columns, has_id = _headed_columns(rows[at])
        # A concept can be called "Name" or "Code" too, and then is often its own id.
        if len({cell.lower() for cell in filled[at]}) == 1 and not is_list:
            continue
        starts_with_name = at == start and rows[at] and columns.id == 0
        if columns.names and (has_id or starts_with_name or (columns.synonyms and at == start)):
            return columns, at + 1
        if has_id and at == start and columns.id == 0:
            columns.names = _plain_columns(rows[at + 1 :]).names
            return columns, at + 1
    # Any other header shows as a word above a column of codes.
    is_code = [bool(_CODE.fullmatch(cells[0])) for cells in filled[start:] if cells]
    if not is_list and len(is_code) > 2 and not is_code[0] and all(is_code[1:]):
        start += 1
    return _plain_columns(rows[start:]), start


def _find_delimiter(text: str, is_csv: bool) -> str | None:
    """Names hold commas and spaces, so a mark counts only if it follows an id on most lines."""
    lines = [line for line in islice(StringIO(text[: 2**18]), _SAMPLE_ROWS) if line.strip()]
    if 2 * sum("\t" in line for line in lines) >= len(lines):
        return "\t"
    first_cell = r'"(?:[^"]|"")*+"|[^,;|]*+' if is_csv else r'"[^"]*+"|[^\s,;|]++(?!, [^\d])'
    first_cell += r"|[^\s,;|\d:]*+[\d:][^\s,;|]*+"
    marks = Counter(
        m[1] for line in lines if (m := re.match(rf"\s*+(?:{first_cell})([,;|])", line))
    )
    for mark, n_lines in marks.most_common(1):
        if 2 * n_lines > len(lines):
            return mark
    words = [line.split() for line in lines]
    if not is_csv and all(len(each) > 1 and _CODE.fullmatch(each[0]) for each in words[1:]):
        is_distinct = len({each[0] for each in words}) == len(words) > 1
        return " " if is_distinct and len(words[0]) > 1 else None
    return None


class _Table:
    """A file's rows, each a tuple of cells."""

    def __init__(self, source: Source) -> None:
        self.source = source
        data = b"".join(block for _, block in source.blocks())
        try:
            self.text = data.decode()
            bad = data.find(b"\0")
        except UnicodeDecodeError as error:
            bad = error.start
        if bad >= 0:
            cause = "this is not UTF-8 text; save it as such, or name its encoding"
            raise DataError(source.where(data.count(b"\n", 0, bad) + 1, cause))
        if re.match(r'\s*+(?:\[\s*+["{]|\{\s*+")', self.text):
            raise DataError(f"{source.name} is JSON; a vocabulary is SKOS, CSV, TSV or a list")
        self.text = self.text.rstrip("\n")
        is_csv = ".csv" in PurePath(source.name.lower()).suffixes
        self.delimiter = _find_delimiter(self.text, is_csv)
        self.is_quoted = '"' in self.text and self.delimiter != " " and (is_csv or self.delimiter)
        try:
            self.rows = list(self._split())
            is_sound = not (self.is_quoted and self.delimiter == "\t" and self._has_quoted_tabs())
        except DataError:
            if self.delimiter != "\t":
                raise
            is_sound = False
        if not is_sound:  # Annif's TSV quotes nothing, so its names may hold stray quotes
            self.is_quoted = False
            self.rows = list(self._split())

    def _has_quoted_tabs(self) -> bool:
        return sum(map(len, self.rows)) - sum(map(bool, self.rows)) < self.text.count("\t")

    def _split(self) -> Iterator[Row]:
        # Tuples of strings, unlike lists, are soon dropped from the garbage collector's rounds.
        if not self.is_quoted:
            cut = (None, 1) if self.delimiter == " " else (self.delimiter or "\n", -1)
            yield from map(tuple, map(methodcaller("split", *cut), self.text.split("\n")))
            return
        reader = csv.reader(
            StringIO(self.text),
            delimiter=self.delimiter or "\t",
            skipinitialspace=True,
            strict=True,
        )
        try:
            yield from map(tuple, reader)
        except csv.Error as error:
            cause = f"a quoted cell is malformed or never closed ({error})"
            raise DataError(self.source.where(reader.line_num, cause)) from None

    def error(self, row: int, cause: str) -> DataError:
        """Word a problem with one row."""
        breaks = sum(cell.count("\n") for cells in self.rows[:row] for cell in cells)
        return DataError(self.source.where(row + breaks + 1, cause))

    def check_widths(self, start: int) -> None:
        """Refuse a row whose delimiter is missing, or whose name an unquoted one has split."""
        widths = list(map(len, self.rows[start:]))
        counts = Counter(widths)
        usual = max(counts, key=counts.__getitem__, default=0)
        headed = len(self.rows[start - 1]) if start else 0
        most = max(counts, default=0) if self.delimiter == "\t" else max(usual, headed)
        for at in compress(count(start), map(usual.__ne__, widths)):
            row = self.rows[at]
            if len(row) == 1 < usual and row[0].strip() and not _CODE.fullmatch(row[0].strip()):
                raise self.error(at, f"{row[0][:40]!r} is not an id and a name")
            if "".join(row[most:]).strip():
                cause = f"{len(row)} cells, not {most}; quote a name that holds {self.delimiter!r}"
                raise self.error(at, cause)


def _concept_rows(table: _Table, columns: _Columns, start: int) -> tuple[list[str], list[Row]]:
    """Return the id and the row of each concept in use."""
    rows = table.rows[start:]
    keys = list(map(clean_id, _cells(rows, columns.id)))
    has_repeated_header = start > 0 and table.rows[start - 1] in rows
    is_clean = len({"", *keys}) > len(keys) and not has_repeated_header
    if is_clean and columns.deprecated is None:
        return keys, rows
    concepts: dict[str, Row] = {}
    flags = repeat("") if columns.deprecated is None else _cells(rows, columns.deprecated)
    for at, key, row, flag in zip(count(start), keys, rows, flags):
        if flag.strip().lower() in _TRUE or (start and row == table.rows[start - 1]):
            continue
        if not key:
            if name := _names([row], columns.names[0][1])[0]:
                raise table.error(at, f"{name[:40]!r} has no id")
        elif (first := concepts.setdefault(key, row)) is not row:
            for _, column in columns.names:
                old, new = _names([first, row], column)
                if old != new:
                    raise table.error(at, f"{key!r} is already named {old!r}")
    return list(concepts), list(concepts.values())


def _cells(rows: Sequence[Row], column: int) -> list[str]:
    return [row[column] if column < len(row) else "" for row in rows]


def _names(rows: Sequence[Row], column: int) -> tuple[str, ...]:
    return tuple(map(clean_name, _cells(rows, column)))


def read_table(source: Source) -> Vocabulary:
    """Read a table of ids and names, or a list of names that are their own ids."""
    table = _Table(source)
    columns, start = _find_columns(table.rows[:_SAMPLE_ROWS])
    table.check_widths(start)
    ids, rows = _concept_rows(table, columns, start)
    names: dict[str, tuple[str, ...]] = {}
    for language, column in columns.names:
        if language not in names and any(cells := _names(rows, column)):
            names[language] = cells
    if not names:
        raise DataError(f"{source.name} has no concept with a name")
    synonyms: dict[str, dict[int, tuple[str, ...]]] = {language: {} for language in names}
    for stated, column in columns.synonyms:
        language = stated or (next(iter(names)) if len(names) == 1 else "")
        lists = synonyms.setdefault(language, {})
        for concept, row in enumerate(rows):
            listed = map(clean_name, re.split(r"[|;\n]", "".join(row[column : column + 1])))
            known = ("", names[language][concept] if language in names else "")
            if others := [name for name in listed if name not in known]:
                lists[concept] = tuple(dict.fromkeys([*lists.get(concept, ()), *others]))
    notations = () if columns.notation is None else _names(rows, columns.notation)
    return Vocabulary(tuple(ids), names, synonyms, notations if any(notations) else None)


def read_vocabulary(
    path: PathLike, language: str | None = None, *, encoding: str = "utf-8"
) -> Vocabulary:
    """Read a vocabulary, compressed or not, and leave out its deprecated concepts.

    The file is SKOS (Turtle, RDF/XML or N-Triples), Annif's CSV or TSV, a table of ids and names,
    or a list of names. Every language is kept. `language` chooses the one that tags are shown in,
    which by default is the one with most names.
    """
    try:
        is_recoded = codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig")
    except LookupError:
        raise SettingError(f"{encoding!r} is not a known text encoding") from None
    with open_source(path, encoding) as source:
        suffixes = PurePath(source.name.lower()).suffixes[-2:]
        is_skos = is_rdf(source.head()) or not {".ttl", ".nt", ".rdf"}.isdisjoint(suffixes)
        vocabulary = read_skos(source, is_recoded) if is_skos else read_table(source)
    return vocabulary.shown_in(language)
