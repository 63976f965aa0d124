"""Folders: one document in each text file, or a table in parts."""

import os
import re
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from landmarkxc.errors import DataError
from landmarkxc.io.lines import plain_builder
from landmarkxc.io.options import MAX_LINE_BYTES, Request
from landmarkxc.io.rows import Rows
from landmarkxc.io.source import BLOCK_BYTES, Source, open_source, split_name

SIDE_SUFFIXES = (".tsv", ".key")  # Annif's subjects, beside each document


def folder_files(folder: Path) -> list[Path]:
    """List a folder's files at any depth, less notes and the marks that Spark and others leave."""

    def refuse(error: OSError) -> None:
        raise error

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith((".", "_"))]
        place = Path(parent)
        for name in names:
            stem, suffix = os.path.splitext(name)
            is_mark = name[0] == "." or (name[0] == "_" and suffix != ".txt")
            if not is_mark and stem.upper() not in ("README", "LICENSE"):
                found.append(place / name)
    return sorted(found, key=attrgetter("parts"))


def _text(source: Source) -> str:
    lines, size = [], 0
    for number, line in source.lines():
        if (size := size + len(line) + 1) > MAX_LINE_BYTES:
            raise DataError(source.where(number, f"a document is over {MAX_LINE_BYTES >> 20} MiB"))
        lines.append(line)
    return "\n".join(lines).strip("\n")


def has_annif_subjects(path: str) -> bool:
    """Tell whether a file of URIs lies beside a text, which makes the text one document."""
    for side in (split_name(path)[0] + suffix for suffix in SIDE_SUFFIXES):
        if os.path.isfile(side):
            with open(side, "rb") as file:
                return re.match(rb"(?:\xef\xbb\xbf)?<\w+:", file.read(32)) is not None
    return False


def _subjects(path: str, encoding: str) -> list[str] | None:
    """Each line beside a document is a label, or a URI with a tab and its name."""
    for side in (split_name(path)[0] + suffix for suffix in SIDE_SUFFIXES):
        if os.path.isfile(side) and side != path:
            with open_source(side, encoding) as source:
                return [line.split("\t")[0] for _, line in source.lines()]
    return None


def _rows(source: Source, documents: dict[str, list[object]], request: Request) -> Rows:
    names = [name for name, values in documents.items() if name != "labels" or values]
    builder = plain_builder(source, names, request)
    rows = builder.rows(documents.__getitem__, len(documents["id"]), lambda _, why: str(why), {})
    rows.advice = (
        "give each .txt file a .tsv or .key file of the same name, with a label on each line"
    )
    return rows


def read_rows(source: Source, request: Request) -> Iterator[Rows]:
    """Yield a whole file as one document, whose id is the file's name."""
    wants_labels = request.with_labels and source.is_file
    labels = _subjects(source.path, request.options.encoding) if wants_labels else None
    name = os.path.basename(split_name(source.path)[0]) if source.is_file else None
    table: dict[str, list[object]] = {"id": [name], "text": [_text(source)]}
    yield _rows(source, table | {"labels": [] if labels is None else [labels]}, request)


def read_folder(folder: Path, paths: Sequence[Path], request: Request) -> Iterator[Rows]:
    """Yield a document for each path. Its id is the path within the folder, less the suffix."""
    encoding = request.options.encoding
    subjects = [_subjects(str(path), encoding) for path in paths] if request.with_labels else []
    if all(labels is None for labels in subjects):
        subjects = []
    elif None in subjects:
        bare = paths[subjects.index(None)]
        raise DataError(f"{bare} has no .tsv or .key file of labels; an empty one means none")
    start, size = 0, 0
    ids: list[object] = []
    texts: list[object] = []
    errors: dict[int, str] = {}
    for stop, path in enumerate(paths, 1):
        ids.append(split_name("/".join(path.parts[len(folder.parts) :]))[0])
        with open_source(path, encoding) as source:
            try:
                text = _text(source)
            except DataError as error:
                errors[len(texts)], text = str(error), ""
        texts.append(text)
        if (size := size + len(text)) > BLOCK_BYTES or stop == len(paths):
            labels: list[object] = [*subjects[start:stop]]
            rows = _rows(source, {"id": ids, "text": texts, "labels": labels}, request)
            rows.errors = errors
            yield rows
            start, size, ids, texts, errors = stop, 0, [], [], {}
