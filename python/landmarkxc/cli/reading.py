"""Shows how data was read, so that a misreading is seen at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from landmarkxc.cli.terminal import say
from landmarkxc.io import Dataset
from landmarkxc.io.columns import shown
from landmarkxc.io.options import Reading

_COMMONEST = 8
_SHAPES = {
    "list": "as lists",
    "single": "one for each row",
    "mapping": "as keys with truth values",
    "vector": "as 0/1 vectors",
    "one-hot": "as columns of 0 and 1",
    "columns": "joined",
    "matrix": "as a matrix",
}


def _commonest(data: Dataset) -> dict[str, int]:
    counts = np.bincount(data.Y.indices, minlength=len(data.labels))
    order = np.argsort(-counts, kind="stable")[:_COMMONEST].tolist()
    return {data.labels[at]: int(counts[at]) for at in order if counts[at]}


def reading_facts(data: Dataset) -> dict[str, Any]:
    """Return what `say_reading` prints, for JSON."""
    reading = {name: value for name, value in data.reading.items() if name != "attributes"}
    return {
        "reading": reading,
        "merged_rows": data.merged_rows,
        "commonest_labels": _commonest(data),
    }


def say_reading(data: Dataset, called: Callable[[str], str]) -> None:
    """Print the format, the columns, the labels' shape and the commonest labels."""
    read = Reading.of(data.reading)
    roles = {"text": read.text_column, "features": [read.feature_column], "ids": [read.id_column]}
    facts = [
        f"{role} from {shown(names)}"
        for role, given in roles.items()
        if (names := [name for name in given if name])
    ]
    shape = _SHAPES.get(read.label_shape or "", f"separated by {read.label_separator!r}")
    facts.append(f"labels {f'from {shown(read.label_column)}, ' * bool(read.label_column)}{shape}")
    say(f"Read as {read.format}: {'; '.join(facts)}.")
    if data.merged_rows:
        say(f"Joined {len(data) + data.merged_rows:,} rows into {len(data):,} documents.")
    counted = (f"{called(label)} ({count:,})" for label, count in _commonest(data).items())
    say(f"Commonest labels: {', '.join(counted)}.")
