"""Finds the labels that a caller's `only` and `exclude` mean."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from fnmatch import translate
from pathlib import Path
from typing import TypeAlias

import numpy as np

from landmarkxc._util.atomic import PathLike
from landmarkxc._util.sparse import Array
from landmarkxc.errors import DataError, SettingError
from landmarkxc.labels.table import LabelTable
from landmarkxc.labels.vocabulary import clean_id

Choice: TypeAlias = PathLike | int | Iterable[PathLike | int] | None
"""Labels, their names, wildcards, or files with one of those on each line."""


def spelt_out(table: LabelTable, choice: Choice) -> tuple[str, ...] | None:
    """Return the items of a choice, with each file's lines in its place.

    A string is a file only if it is no label or name.
    """
    if choice is None:
        return None
    items: list[str] = []
    for item in (
        choice if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]
    ):
        if isinstance(item, os.PathLike) or (
            isinstance(item, str) and not _exact(table, item) and os.path.isfile(item)
        ):
            items += _listed(Path(item))
        else:
            items.append(str(item))
    return tuple(items)


def _listed(path: Path) -> Iterable[str]:
    if not {".csv", ".ttl", ".rdf", ".nt"}.isdisjoint(map(str.lower, path.suffixes[-2:])):
        from landmarkxc.io.vocabulary import read_vocabulary  # slow to import

        return read_vocabulary(path).ids
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text") from None
    # The first cell, so that the lines of a vocabulary's TSV file serve as they are.
    return [line.strip().partition("\t")[0] for line in lines if line.strip()]


def allowed_labels(
    table: LabelTable, only: tuple[str, ...] | None, exclude: tuple[str, ...] | None
) -> Array:
    """Mark the active labels that `only` has and `exclude` has not. No file is read."""
    allowed: Array = table.active & ~_marked(table, exclude or ())
    if only is not None:
        wanted = _marked(table, only)
        if not wanted.any():
            raise SettingError(f"only={list(only[:5])} matches none of the model's labels")
        allowed &= wanted
    return allowed


def _exact(table: LabelTable, item: str) -> list[int]:
    for spelling in (item, clean_id(item)):
        if (column := table.columns.get(table.current(spelling))) is not None:
            return [column]
    return table.named.get(clean_id(item), [])


def _marked(table: LabelTable, items: Iterable[str]) -> Array:
    marks = np.zeros(len(table), bool)
    patterns = []
    for item in items:
        if columns := _exact(table, item):
            marks[columns] = True
        elif "*" in item or ("?" in item and "://" not in item):  # a URI's "?" is its own
            patterns.append(translate(item.replace("[", "[[]")))
        else:
            table.find(item)  # which says what is near
    if patterns:
        matches = re.compile("|".join(patterns)).match
        for spellings in (table.labels, *filter(None, [table.names]), *table.translations.values()):
            marks |= np.fromiter((bool(s and matches(s)) for s in spellings), bool, len(table))
    return marks
