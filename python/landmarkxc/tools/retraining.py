"""Train on data as `lx.read` gives it, afresh or in the image of an earlier model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, NamedTuple

from landmarkxc.errors import DataError
from landmarkxc.evaluation.labelled import under_present_names
from landmarkxc.io import Dataset
from landmarkxc.model import Model
from landmarkxc.tools.editing import with_edits_of
from landmarkxc.training.flow import train, train_text
from landmarkxc.training.settings import Settings

_SETTINGS = [field.name for field in fields(Settings)]


class Retrained(NamedTuple):
    """A model, and how its labels differ from those of the one before it."""

    model: Model
    new_labels: list[str]
    missing_labels: list[str]
    """Labels that the old model could give, and that have no row in the new data."""


def train_dataset(
    data: Dataset,
    *,
    validation: Dataset | None = None,
    label_names: Mapping[str, str] | None = None,
    **keywords: Any,
) -> Model:
    """Train on texts or features. `keywords` are fields of `Settings`, or options of `train`."""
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

    if data.texts is not None:
        model = train_text(data.texts, Y, settings, label_names=label_names, **run).model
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
    **overrides: Any,
) -> Retrained:
    """Train on `data` with `old`'s settings, label names and edits.

    The data may use a label's former name, its present one, or both. `overrides` are settings,
    `n_jobs` or `executor`.
    """
    before = old.table
    shown = {label: text for label, text in zip(before.labels, before.display, strict=True) if text}
    shown |= {before.current(label): text for label, text in (label_names or {}).items()}
    settings = settings_of(old) | overrides
    if settings.get("landmarks") is not None:
        settings["landmarks"] = [before.current(str(label)) for label in settings["landmarks"]]
    model = train_dataset(
        under_present_names(data, before),
        validation=None if validation is None else under_present_names(validation, before),
        label_names=shown or None,
        **settings,
    )
    model = with_edits_of(old, model)

    def given(of: Model) -> set[str]:
        return {label for label, on in zip(of.table.labels, of.active, strict=True) if on}

    was, now = given(old), given(model)
    return Retrained(model, sorted(now - was), sorted(was - now))
