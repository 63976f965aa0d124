"""Train on data as `lx.read` gives it, afresh or in the image of an earlier model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from itertools import compress
from typing import Any, NamedTuple

from landmarkxc.errors import DataError, SettingError
from landmarkxc.evaluation.labelled import under_present_names
from landmarkxc.io import Dataset
from landmarkxc.labels.table import LabelTable
from landmarkxc.labels.vocabulary import Vocabulary
from landmarkxc.model import Model
from landmarkxc.tools.editing import carried_vocabulary, with_edits_of
from landmarkxc.training.flow import train, train_text
from landmarkxc.training.settings import Settings

_SETTINGS = [field.name for field in fields(Settings)]


class Retrained(NamedTuple):
    """A model, and how its labels differ from those of the one before it."""

    model: Model
    new_labels: list[str]
    """Labels that have rows in the new data, and had none in the old."""
    missing_labels: list[str]
    """Labels that had rows in the old data, and have none in the new."""


def require_texts(data: Dataset) -> None:
    """Refuse features where a vocabulary is given."""
    if data.texts is None:
        raise SettingError(
            f"a vocabulary's names are looked for in texts, and {data.name} holds features; "
            "to show names, give them as label names"
        )


def train_dataset(
    data: Dataset,
    *,
    validation: Dataset | None = None,
    label_names: Mapping[str, str] | None = None,
    vocabulary: Any = None,
    **keywords: Any,
) -> Model:
    """Train on texts or features. `keywords` are fields of `Settings`, or options of `train`."""
    if vocabulary is not None:
        require_texts(data)
    settings = Settings(**{name: keywords[name] for name in _SETTINGS if name in keywords})
    run = {name: value for name, value in keywords.items() if name not in _SETTINGS}
    labels = list(dict.fromkeys(data.labels))
    Y = data.Y if labels == data.labels else data.labels_for(labels)
    run |= {"labels": labels}
    if validation is not None:
        if (validation.X is None) != (data.X is None):
            raise DataError(f"{validation.name} and {data.name} must both hold text, or features")
        width = None if data.X is None else data.X.shape[1]
        run["validation"] = (validation.inputs(width, data.reading), validation.labels_for(labels))
        run["validation_labels"] = [*labels, *validation.unseen(labels)]

    if data.texts is not None:
        run |= {"label_names": label_names, "vocabulary": vocabulary, "ids": data.ids}
        model = train_text(data.texts, Y, settings, **run).model
        return replace(model, reading=data.reading)
    model = replace(train(data.X, Y, settings, **run).model, reading=data.reading)
    if not label_names:
        return model
    names = tuple(label_names.get(label, "") for label in labels)
    return replace(model, table=replace(model.table, names=names))


def settings_of(model: Model) -> dict[str, Any]:
    """Return the keywords of `train_dataset` that made `model`."""
    settings = {name: model.settings[name] for name in _SETTINGS if name in model.settings}
    if settings.get("landmarks") is not None:
        labels = model.table.labels
        settings["landmarks"] = [labels[column] for column in model.landmarks]
    return settings


def retrain(
    old: Model,
    data: Dataset,
    *,
    validation: Dataset | None = None,
    label_names: Mapping[str, str] | None = None,
    vocabulary: Any = None,
    language: str | None = None,
    **overrides: Any,
) -> Retrained:
    """Train on `data` with `old`'s settings, vocabulary, label names and edits.

    The data may use a label's former name, its present one, or both. `vocabulary` replaces the old
    one, and `language` chooses the names shown. `overrides` are settings, `n_jobs` or `executor`.
    """
    if not isinstance(data, Dataset):
        raise DataError(f"retrain takes data as lx.read gives it, not a {type(data).__name__}")
    before = old.table
    if vocabulary is None:
        data = under_present_names(data, before)
        concepts = carried_vocabulary(old, set(data.labels))
    else:
        before = replace(before, language=None)  # the new vocabulary says what a name means
        data = under_present_names(data, before)
        concepts = _under_present_ids(Vocabulary.of(vocabulary), before)
    if concepts is not None and language is not None:
        concepts = concepts.shown_in(language)
    unnamed = set(data.labels).difference(concepts.ids if concepts else ())
    pairs = zip(before.labels, before.display, strict=True)
    shown = {label: text for label, text in pairs if text and label in unnamed}
    shown |= {before.current(label): text for label, text in (label_names or {}).items()}
    settings = settings_of(old) | overrides
    if settings.get("landmarks") is not None:
        settings["landmarks"] = [before.current(str(label)) for label in settings["landmarks"]]
    model = train_dataset(
        data,
        validation=None if validation is None else under_present_names(validation, before),
        label_names=shown or None,
        vocabulary=concepts,
        **settings,
    )
    model = with_edits_of(old, model)

    def trained(of: Model) -> set[str]:
        return set(compress(of.table.labels, of.active & (of.label_counts > 0)))

    was, now = set(model.table.present(list(trained(old)))), trained(model)
    return Retrained(model, sorted(now - was), sorted(was - now))


def _under_present_ids(vocabulary: Vocabulary, table: LabelTable) -> Vocabulary:
    """Rename concepts as their labels were, unless the vocabulary has the new id as well."""
    taken = set(vocabulary.ids)
    ids = []
    for given in vocabulary.ids:
        present = table.current(given)
        ids.append(given if present in taken else present)
        taken.add(present)
    return replace(vocabulary, ids=tuple(ids))
