"""What one value says about labels: a name, a yes or no, or a structure that holds either."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from landmarkxc.errors import DataError

URI = re.compile(r"<([A-Za-z][\w+.-]*:[^<>\s]+)>")

_YES = ("true", "t", "yes", "y", "x", "accept", "accepted")
_NO = ("false", "f", "no", "n", "", "reject", "rejected", "ignore")
_WORDS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_ON_FROM = 0.5  # a score counts as a yes from here up, as in spaCy

# The keys of the objects that annotation tools write for one label, or around several.
_NAME_KEYS = ("uri", "label", "name", "tag", "term", "id")
_VERDICT_KEYS = ("answer", "value", "score", "confidence", "accepted", "selected", "status")
_CANCEL_KEYS = ("was_cancelled", "rejected")
_WRAPPER_KEYS = ("choices", "labels", "taxonomy", "result", "value")


class Chosen(list[Any]):
    """The keys that a mapping to truth values marks as true."""


def clean(label: str) -> str:
    """Trim a label, compose its accents (NFC), and remove the angle brackets around a URI."""
    label = unicodedata.normalize("NFC", label.strip())
    return label[1:-1] if label[:1] == "<" and URI.fullmatch(label) else label


def is_null(value: Any) -> bool:
    """Tell whether a value is None, NaN or one of pandas' missing values."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_typed(value: Any, what: str) -> str:
    """Return a scalar as the text that stood for it."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if value is None or isinstance(value, list | tuple | dict | bytes):
        raise DataError(f"{what} must be a string or a number, not {value!r:.40}")
    return str(value)


def number(value: Any) -> float | None:
    """Return the number that a value is or spells. True and false are 1 and 0."""
    if isinstance(value, str):
        spelt = value.strip().lower()
        try:
            return float({"true": 1, "false": 0}.get(spelt, spelt))
        except ValueError:
            return None
    return float(str(value) if type(value) is int else value) if _is_real(value) else None


def _is_real(value: Any) -> bool:
    return isinstance(value, Real | np.bool_)


def truth(value: Any) -> bool | None:
    """Read a yes or no, or a score from -1 to 1. A missing value is a no; all else is None."""
    if is_null(value):
        return False
    if isinstance(value, str) and (word := _WORDS.get(value.strip().lower())) is not None:
        return word
    score = number(value)
    return score >= _ON_FROM if score is not None and -1 <= score <= 1 else None


def are_truths(values: Iterable[Any]) -> bool:
    """Tell whether every value is a yes or a no."""
    try:
        return all(truth(value) is not None for value in set(values))
    except TypeError:
        return False


def is_scalar(value: Any) -> bool:
    """Tell a single value from a collection."""
    return isinstance(value, str) or not isinstance(value, Iterable)


def labels_in(value: Any) -> list[Any]:
    """Return the labels that a list, a mapping or an annotation tool's object affirms."""
    if is_scalar(value):
        return [] if is_null(value) else [value]
    if isinstance(value, Mapping):
        return _in_mapping(value, is_item=False)
    if isinstance(value, bytes):
        raise _not_a_label(value)
    items = value.tolist() if isinstance(value, np.ndarray) else list(value)
    if items and all(isinstance(item, tuple) and len(item) == 2 for item in items):
        return _chosen(items, value)  # Parquet's maps, and (label, score) pairs
    found = []
    for item in items:
        if isinstance(item, Mapping):
            found += _in_mapping(item, is_item=True)
        elif is_scalar(item):
            found.append(item)
        else:
            raise _not_a_label(item)
    return found


def _not_a_label(value: Any) -> DataError:
    return DataError(
        f"a label must be a string, a number or a key with a truth value, not {value!r:.60}"
    )


def _chosen(pairs: Iterable[tuple[Any, Any]], whole: Any) -> Chosen:
    chosen = Chosen()
    for label, value in pairs:
        if (on := truth(value)) is None:
            if (count := number(value)) is None:
                raise _not_a_label(whole)
            on = count > 0
        if on:
            chosen.append(label)
    return chosen


def _in_mapping(value: Mapping[Any, Any], is_item: bool) -> list[Any]:
    name = next((value[key] for key in _NAME_KEYS if value.get(key) not in (None, "")), None)
    wrapper = next((key for key in _WRAPPER_KEYS if not is_scalar(value.get(key))), None)
    # {"label": 3} in a list is one label, and {"name": 1, "address": 0} is a mapping.
    names_one = name is not None and (truth(name) is None or (is_item and _is_record(value)))
    are_counts = not is_item and len(value) > 1 and all(map(_is_real, value.values()))
    if wrapper is None and (are_counts or not names_one):
        return _chosen(value.items(), value)
    denied = any(value.get(key) is not None and truth(value[key]) is False for key in _VERDICT_KEYS)
    if denied or any(truth(value.get(key)) for key in _CANCEL_KEYS):
        return []
    if wrapper == "taxonomy":  # each choice is a path from the root
        return [label for path in value[wrapper] for label in labels_in(path)[-1:]]
    return labels_in(name if wrapper is None else value[wrapper])


def _is_record(value: Mapping[Any, Any]) -> bool:
    return set(value) <= {*_NAME_KEYS, *_VERDICT_KEYS} or not are_truths(value.values())


def column_names(table: Any) -> list[Any] | None:
    """Return the names of a pandas, polars or Arrow table's columns, and None for all else."""
    if len(getattr(table, "shape", ())) != 2 or not hasattr(table, "columns"):
        return None
    return list(table.column_names if hasattr(type(table), "column_names") else table.columns)


def column_values(column: Any) -> list[Any]:
    """Return a new list of the values in a column of such a table, or in any iterable."""
    for method in ("to_list", "to_pylist", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)
