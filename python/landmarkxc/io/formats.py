"""Tell each input's format and run its reader."""

import gc
import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import DataError
from landmarkxc.io.columns import Columns
from landmarkxc.io.documents import SIDE_SUFFIXES, folder_files, has_annif_subjects, read_folder
from landmarkxc.io.lines import label_pattern, label_prefix
from landmarkxc.io.options import Request
from landmarkxc.io.rows import Rows
from landmarkxc.io.source import HEAD_BYTES, NOT_UTF8, Source, open_source, split_name

# Each module has read_rows(source, request).
_READERS = {
    "json": "jsonl",
    "csv": "table",
    "tsv": "table",
    "text": "lines",
    "fasttext": "lines",
    "document": "documents",
    "npz": "arrays",
    "npy": "arrays",
}
_SUFFIXES = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".svm", ".libsvm"], "libsvm"),
    **{f".{name}": name for name in ("csv", "arff", "npz", "npy")},
}
# First bytes tell these containers, whatever the file is called.
_CONTAINERS = {
    "parquet": rb"PAR1[\0-\x1f]",
    "npy": rb"\x93NUMPY",
    "npz": rb"PK\x03\x04.{26}[\w.-]+\.npy",
    "excel": rb"\xd0\xcf\x11\xe0|PK\x03\x04.*?(?:xl/w|opendocument\.spreadsheet)",
}
_FOREIGN = {
    "a Word document; save its text": rb"PK\x03\x04.*?word/",
    "a zip archive; unpack it": rb"PK[\x03\x05][\x04\x06]",
    "a tar archive; unpack it": rb".{257}ustar[\0 ][0 ]",
    "a 7z or RAR archive; unpack it": rb"7z\xbc\xaf|Rar!\x1a",
    "a PDF document; extract its text": rb"%PDF-\d",
    "an SQLite database; export a table as CSV": rb"SQLite format 3\0",
    "an Arrow or Feather file; save it as Parquet": rb"ARROW1\0|\xff\xff\xff\xff",
    "an Avro or ORC file; save it as Parquet": rb"Obj\x01|ORC[\0-\x08\x0a\x11].{0,64}\0",
    "an HDF5 or MATLAB file; save the matrix as .npz": rb"\x89HDF|MATLAB \d\.\d MAT",
    "a Python pickle; save the data as Parquet or .npz": rb"\x80[\x02-\x05]",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
}
_MARKUP = re.compile(rb"(?i)\s*<(?:\?xml|rdf:)")
_SIGNATURES = {
    "jsonl": rb'\A\s*(?:\[\s*)?\{\s*["}]',
    "arff": rb"(?im)^[ \t]*@relation\s",
    # Three counts, or a first feature:value after any comments and rows without features.
    "libsvm": rb"\A(?:[\d, \t]*+(?:#.*+)?\n)*?[ \t]*+(?:\d++[ \t]++\d++[ \t]++\d++[ \t]*+\n"
    rb"|(?:[-+\d.,]++[ \t]++)*+(?:qid|\d++):\S++(?:[ \t]++\d++:|[ \t]*+[#\n]))",
}


def format_of_name(path: PathLike) -> str | None:
    """Return the format that a file name's suffix stands for."""
    return _SUFFIXES.get(split_name(path)[1])


def container_of(source: Source) -> str | None:
    """Return the binary format that the first bytes show. Refuse one that is not read."""
    start, named = source.start(), format_of_name(source.path)
    for name, signature in _CONTAINERS.items():
        if re.match(signature, start, re.DOTALL):
            return name
    if named in ("excel", "npz") and start.startswith(b"PK"):
        return named
    for kind, signature in _FOREIGN.items():
        if re.match(signature, start, re.DOTALL):
            name, _, advice = kind.partition("; ")
            raise DataError(f"{source.name} is {name}, which is not read; {advice}".rstrip("; "))
    if split_name(source.path)[1] == ".lxc":
        raise DataError(f"{source.name} is a model, where data is expected")
    return None


def _is_fasttext(source: Source, request: Request, *, first_line: bool) -> bool:
    lines = source.head()[:HEAD_BYTES].decode(errors="replace").strip().split("\n")
    patterns = {label_pattern(label_prefix(request)), label_pattern("__label__")}
    looked_at = lines[0] if first_line else "\n".join(lines)
    return any(pattern.search(looked_at) for pattern in patterns)


def detect(source: Source, request: Request) -> str:
    """Name a source's format: by its first bytes, the caller's word, its suffix or its content."""
    options, suffix = request.options, split_name(source.path)[1]
    if found := container_of(source) or options.format:
        return found
    if suffix in (".xml", ".html", ".htm", ".rdf") or _MARKUP.match(source.opening()):
        raise DataError(
            f"{source.name} is XML or HTML, which is not read as rows; convert it to JSON Lines "
            "or CSV, or give --format document to take the file for one text"
        )
    named = format_of_name(source.path)
    if named not in (None, "csv", "tsv"):
        return named
    if suffix == ".txt" and source.is_file:
        like_model = request.like.format == "document" and not request.with_labels
        if like_model or has_annif_subjects(source.path):
            return "document"
    if not named and re.match(_SIGNATURES["jsonl"], source.opening()):
        return "jsonl"
    if options.label_prefix or _is_fasttext(source, request, first_line=True):
        return "fasttext"
    return named or _by_content(source, request)


def _by_content(source: Source, request: Request) -> str:
    options, head = request.options, source.head()[:HEAD_BYTES]
    if 10 * head.count(0) > len(head):
        is_wide_text = head.count(0, 0, 64) >= 16 and b"\0\0\0\0" not in head
        cause = NOT_UTF8 if is_wide_text else "this is binary data, in no format that is read"
        raise DataError(source.where(1, cause))
    if not head.strip():
        return "text"
    numbered = options.text_column or request.like.numbered_columns
    for name, signature in _SIGNATURES.items():
        if re.search(signature, head) and not (name == "libsvm" and numbered and b":" not in head):
            return name
    from landmarkxc.io.table import is_table

    if is_table(source, request):
        return "csv"
    if _is_fasttext(source, request, first_line=False):
        return "fasttext"
    if re.search(rb"(?m)^[\d, ]++(?::[-+\d.eE]++ ++\d++)++:", head):  # its first row is bad
        return "libsvm"
    return "csv" if options.text_column or options.label_column or options.id_column else "text"


def folder_contents(folder: Path, asked: str | None) -> tuple[list[Path], bool]:
    """Return the files to read in a folder, and whether each is one document."""
    files = folder_files(folder)
    texts = [path for path in files if split_name(path)[1] == ".txt"]
    sides = {split_name(path)[0] + suffix for path in texts for suffix in SIDE_SUFFIXES}
    tables = [path for path in files if str(path) not in sides and format_of_name(path)]
    spark_parts = [path for path in files if re.match(r"part-(?:[rm]-)?\d{5}", path.name)]
    if asked == "document" or (texts and not (asked or tables or spark_parts)):
        return texts, True
    if asked:
        wanted = "jsonl" if asked == "json" else asked
        of_format = [path for path in tables if format_of_name(path) == wanted]
        parts = of_format or spark_parts or texts
    else:
        parts = spark_parts or tables
        kinds = {format_of_name(path) or "document" for path in spark_parts or [*tables, *texts]}
        if len(kinds) > 1:
            listed = " and ".join(sorted(kinds))
            raise DataError(f"{folder} holds files of the formats {listed}; choose with --format")
    if not parts:
        raise DataError(f"{folder} holds no .txt documents and no parts of a table")
    return parts, False


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    """Accept one path or several."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def name_of(paths: Iterable[PathLike]) -> str:
    """Name inputs for a message."""
    return ", ".join("standard input" if path == "-" else os.fspath(path) for path in paths)


def input_files(paths: Iterable[PathLike]) -> Iterator[PathLike]:
    """Yield the paths, with each folder's files in its place."""
    for path in paths:
        yield from folder_files(Path(path)) if os.path.isdir(path) else [path]


def _file_rows(
    path: PathLike, request: Request, before_waiting: Callable[[], None] | None
) -> Iterator[Rows]:
    with open_source(path, request.options.encoding) as source:
        source.before_waiting = before_waiting
        name = detect(source, request)
        reader = import_module(f"landmarkxc.io.{_READERS.get(name, name)}")
        request = replace(request, options=replace(request.options, format=name))
        yield from reader.read_rows(source, request)


def _path_rows(
    path: PathLike, request: Request, before_waiting: Callable[[], None] | None
) -> Iterator[Rows]:
    if path == "-" or not os.path.isdir(path):
        yield from _file_rows(path, request, before_waiting)
        return
    files, are_documents = folder_contents(Path(path), request.options.format)
    if are_documents:
        options = replace(request.options, format="document")
        yield from read_folder(Path(path), files, replace(request, options=options))
    else:
        for file in files:
            yield from _file_rows(file, replace(request, is_part=True), None)


@contextmanager
def without_collections() -> Iterator[None]:
    """Rows make no cycles, and the collector's search for some takes a third of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def stream_rows(
    paths: PathLike | Iterable[PathLike],
    request: Request,
    before_waiting: Callable[[], None] | None = None,
) -> Generator[Rows, None, None]:
    """Yield the rows of files and folders in batches of bounded size.

    A named column that no row had is an error at the end, as JSON shows its keys only row by row.
    """
    paths, options = as_paths(paths), request.options
    names: dict[str, None] = {}
    for path in paths:
        batches = _path_rows(path, request, before_waiting)
        while (rows := without_collections()(next)(batches, None)) is not None:
            rows.name = name_of([path])
            named = request.keep or options.text_column or options.feature_column
            if named and rows.reading.format in ("libsvm", "arff", "npz", "npy"):
                raise DataError(f"{rows.name} is a {rows.reading.format} file, and has no columns")
            names |= dict.fromkeys(rows.columns)
            if len(rows):
                yield rows
    names_labels = request.with_labels and bool(options.label_column)
    try:
        if names:
            Columns(list(names), replace(request, with_labels=names_labels)).require()
    except DataError as error:
        raise DataError(f"{name_of(paths)}: {error}") from None
