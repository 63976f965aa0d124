"""Rename and retire labels. No weight is touched, so every other score stays bit for bit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from landmarkxc.errors import SettingError

if TYPE_CHECKING:
    from landmarkxc.model import Model


def edit(
    model: Model, *, rename: Mapping[str, str] | None = None, retire: str | Iterable[str] = ()
) -> Model:
    """Return a model with labels renamed (`{old: new}`) and retired.

    All changes apply at once, and name labels as `model` does. A retired label is never predicted;
    if it is a landmark, it still informs the others.
    """
    table = model.table
    labels = list(table.labels)
    wanted: dict[int, str] = {}
    for old, new in (rename or {}).items():
        if not isinstance(new, str) or not new.strip():
            raise SettingError(f"the new name of {old!r} must be some text, not {new!r}")
        column = table.find(old)
        if wanted.setdefault(column, new) != new:
            raise SettingError(f"{old!r} is renamed twice: to {wanted[column]!r} and to {new!r}")
        labels[column] = new
    if clashes := [label for label, count in Counter(labels).items() if count > 1]:
        raise SettingError(
            f"two labels would be called {clashes[0]!r}; to merge labels, "
            "give them one name in the data and train again"
        )

    leaving = [table.find(label) for label in ([retire] if isinstance(retire, str) else retire)]
    moves = {table.labels[column]: new for column, new in wanted.items()}
    history = {former: moves.get(label, label) for former, label in table.renamed.items()} | moves
    retired = {moves.get(label, label) for label in table.retired} | {labels[c] for c in leaving}
    edited = replace(
        table,
        ids=tuple(labels) if wanted else table.ids,
        renamed={former: label for former, label in history.items() if former != label},
    )
    return replace(model, table=edited.retiring(retired))


def with_edits_of(old: Model, model: Model) -> Model:
    """Give `old`'s edits to a model that was trained on data under `old`'s present table."""
    table = replace(model.table, renamed=old.table.renamed)
    return replace(model, table=table.retiring(set(old.table.retired)))
