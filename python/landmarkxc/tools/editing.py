"""Add, rename and retire labels. No weight is touched, so every other score stays bit for bit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from landmarkxc.errors import SettingError
from landmarkxc.features.text import Featuriser
from landmarkxc.labels.concepts import with_concepts
from landmarkxc.labels.table import LabelTable, Status
from landmarkxc.labels.vocabulary import Vocabulary
from landmarkxc.model.added import AddedNames
from landmarkxc.model.sources import Names

if TYPE_CHECKING:
    from landmarkxc.model import Model


def edit(
    model: Model,
    *,
    rename: Mapping[str, str] | None = None,
    retire: str | Iterable[str] = (),
    add: Mapping[str, Any] | None = None,
    vocabulary: Any = None,
) -> Model:
    """Return a model with labels renamed (`{old: new}`) and retired.

    All changes apply at once, and name labels as `model` does. A retired label is never predicted;
    if it is a landmark, it still informs the others.

    `add` maps ids to a name or a list of names. A new id becomes a label, and a known one gains
    synonyms. `vocabulary` does the same for each of its concepts. A label is then a tag where a
    text holds one of those names.
    """
    if vocabulary is not None:
        concepts = Vocabulary.of(vocabulary)
        # The first is sure to be found, and the model may have none of the concepts yet.
        model = _with_concepts(
            model, concepts, concepts.resolve([concepts.ids[0], *model.table.labels])[1:]
        )
    if add:
        concepts = Vocabulary.of(add)
        if "" in (names := concepts.names[""]):
            raise SettingError(f"{concepts.ids[names.index('')]!r} needs a name to be found by")
        merged: dict[str, list[str]] = {}
        for at, given in enumerate(concepts.ids):
            for name in concepts.every_name(at):
                if isinstance(model.intake, Featuriser) and not model.intake.stretch(name, 0, 1):
                    raise SettingError(f"the name {name!r} has no word, so no text can hold it")
                merged.setdefault(_label_meant(model.table, given), []).append(name)
        numbers = dict(zip(merged, range(len(merged)), strict=True))
        known = [numbers.get(label, -1) for label in model.table.labels]
        model = _with_concepts(model, Vocabulary.of(merged), known)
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


def _label_meant(table: LabelTable, given: str) -> str:
    """Return the label that is or was called so. Any other id is a new label."""
    label = table.current(given)
    if label not in table.columns and (columns := table.named.get(given)):
        raise SettingError(
            f"{given!r} is the name of {table.labels[columns[0]]!r}; "
            "give that id to add a synonym, or another to add a label"
        )
    if label in table.retired:
        raise SettingError(f"{label!r} is retired, so no name can make it a tag")
    return label


def _with_concepts(model: Model, vocabulary: Vocabulary, known: list[int]) -> Model:
    """`known` has the concept of each of the model's labels, or -1."""
    if model.intake.kind != "text" or not model.calibrated:
        raise SettingError("names can be added only to a calibrated model of text")
    old, present = model.table, np.array(known)
    more = np.setdiff1d(np.arange(len(vocabulary)), present)
    table = with_concepts(old, vocabulary, np.where(old.described, -1, present), more)
    matched = {
        pair
        for index in model.ranker.names.values()
        for pair in zip(index.labels.tolist(), index.names, strict=True)
    }
    pairs = [
        (column, name)
        for column, concept in enumerate([*known, *more.tolist()])
        if concept >= 0
        for name in vocabulary.every_name(concept)
        # A trained label is found by its preferred name already: that was one of its examples.
        if (column, name) not in matched
        and not (table.counts[column] and name == old.display[column])
    ]
    status = table.status.copy()
    named = np.array([column for column, _ in pairs], int)
    status[named[status[named] == Status.UNTRAINED]] = Status.ACTIVE
    table = replace(table, status=status).retiring(set(old.retired))
    return replace(model, table=table, added=model.added.adding(pairs))


def carried_vocabulary(old: Model, labels: Collection[str]) -> Vocabulary | None:
    """Return the vocabulary for `old`'s successor, whose training data has these labels.

    A name that was added to `old` is a synonym there if its label now has rows to learn from.
    """
    table = old.table
    if table.language is None:
        return None
    is_concept = table.described.copy()
    names = old.ranker.names.get(Names.kind)
    n_trained_with = names.n_labels if names else old.scorer.n_labels
    synonyms = {key: dict(lists) for key, lists in table.synonyms.items()}
    for column, name in zip(old.added.labels.tolist(), old.added.names, strict=True):
        if table.labels[column] not in labels:
            is_concept[column] &= column < n_trained_with
        elif name not in table.vocabulary.every_name(column):
            own = synonyms.setdefault(table.language, {})
            own[column] = (*own.get(column, ()), name)
    kept = replace(table.vocabulary, synonyms=synonyms).subset(np.flatnonzero(is_concept).tolist())
    return kept if not set(kept.ids).isdisjoint(labels) else None


def with_edits_of(old: Model, model: Model) -> Model:
    """Give `old`'s edits to a model that was trained on data under `old`'s present table."""

    def is_trained(label: str) -> bool:
        return label in model.table.columns and model.table.counts[model.table.columns[label]] > 0

    pairs = zip(old.added.labels.tolist(), old.added.names, old.added.company.tolist(), strict=True)
    waiting = [each for each in pairs if not is_trained(old.table.labels[each[0]])]
    if waiting and model.intake.kind == "text" and model.calibrated:
        concepts = old.table.vocabulary.subset(sorted({column for column, _, _ in waiting}))
        numbers = dict(zip(concepts.ids, range(len(concepts)), strict=True))
        model = _with_concepts(
            model, concepts, [numbers.get(label, -1) for label in model.table.labels]
        )
        columns, names, company = zip(*waiting, strict=True)
        moved = [model.table.columns[old.table.labels[column]] for column in columns]
        model = replace(
            model, added=AddedNames(names, np.array(moved, np.int32), np.array(company, np.uint8))
        )
    table = replace(model.table, renamed=old.table.renamed)
    return replace(model, table=table.retiring(set(old.table.retired)))
