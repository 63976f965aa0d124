"""Joins a vocabulary's concepts to a table of labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from landmarkxc._util.sparse import Array
from landmarkxc.labels.table import LabelTable, Status
from landmarkxc.labels.vocabulary import Vocabulary


def as_words(label: str) -> str:
    """Return a label that reads as words, and nothing for a number, a code or a URI."""
    letters, digits = sum(map(str.isalpha, label)), sum(map(str.isdigit, label))
    return label if letters > digits and "://" not in label else ""


def own_names(table: LabelTable) -> dict[int, str]:
    """Return the trained labels that have no name, and can stand for one themselves."""
    trained = np.flatnonzero(table.counts).tolist()
    return {
        at: words
        for at in trained
        if not table.display[at] and (words := as_words(table.labels[at]))
    }


def as_concepts(labels: Sequence[str], vocabulary: Vocabulary) -> tuple[list[str], Array, Array]:
    """Put a concept's id in place of each label that is its name, which may merge labels.

    Return the distinct labels, their concepts (-1 for none), and each given label's place there.
    """
    numbers = vocabulary.resolve(labels)
    ids = [
        vocabulary.ids[at] if at >= 0 else label for label, at in zip(labels, numbers, strict=True)
    ]
    concept_of = dict(zip(ids, numbers, strict=True))
    place_of = dict(zip(concept_of, range(len(concept_of)), strict=True))
    places = np.array([place_of[label] for label in ids], np.int32)
    return list(concept_of), np.array(list(concept_of.values()), np.int64), places


def with_concepts(
    table: LabelTable, vocabulary: Vocabulary, known: Array, more: Array
) -> LabelTable:
    """Describe the table's labels by the concepts `known`, and append the concepts `more`.

    -1 in `known` leaves a label as it is. A label's present names stay.
    """
    concepts = np.concatenate([known, more])
    picks, n_more = concepts.tolist(), len(more)

    def column(new: Sequence[str] | None, old: Sequence[str] | None) -> tuple[str, ...]:
        padded = [*(new or [""] * len(vocabulary)), ""]  # which -1 picks
        values = [padded[at] for at in picks]
        if old is not None:
            values[: len(old)] = [kept or value for kept, value in zip(old, values, strict=False)]
        return tuple(values)

    language = vocabulary.language if table.language is None else table.language
    # Names of no stated language suit any table, and a table of none takes the ones shown.
    shown = language if language in vocabulary.names else vocabulary.language
    others = (vocabulary.names.keys() | table.translations.keys()) - {language, shown}
    column_of = (
        {concept: at for at, concept in enumerate(picks)}
        if any(vocabulary.synonyms.values())
        else {}
    )
    synonyms = {key: dict(lists) for key, lists in table.synonyms.items()}
    for key, lists in vocabulary.synonyms.items():
        own = {
            column_of[concept]: names for concept, names in lists.items() if concept in column_of
        }
        synonyms[key] = own | synonyms.get(key, {})
    has_notations = vocabulary.notations is not None or table.notations is not None
    status = np.pad(table.status, (0, n_more), constant_values=Status.ACTIVE)
    status[(concepts >= 0) & (status == Status.UNTRAINED)] = Status.ACTIVE
    return replace(
        table,
        counts=np.pad(table.counts, (0, n_more)),
        status=status,
        ids=(*table.labels, *(vocabulary.ids[at] for at in more.tolist())),
        names=column(vocabulary.names[shown], table.names),
        language=language,
        translations={
            key: column(vocabulary.names.get(key), table.translations.get(key))
            for key in sorted(others)
        },
        synonyms={key: lists for key, lists in synonyms.items() if lists},
        notations=column(vocabulary.notations, table.notations) if has_notations else None,
    )


def with_names(table: LabelTable, names: Mapping[str, str]) -> LabelTable:
    """Show labels under these names. The names that they replace become synonyms."""
    display, language = list(table.display), table.language or ""
    synonyms = dict(table.synonyms.get(language, {}))
    for label, name in names.items():
        if (at := table.columns.get(label)) is not None and name != display[at]:
            if display[at]:
                synonyms[at] = (*synonyms.get(at, ()), display[at])
            display[at] = name
    kept = table.synonyms | ({language: synonyms} if synonyms else {})
    return replace(table, names=tuple(display), synonyms=kept)
