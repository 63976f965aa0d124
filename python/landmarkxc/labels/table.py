"""A model's labels by name, through any renaming."""

from __future__ import annotations

from difflib import get_close_matches
from typing import TYPE_CHECKING

from landmarkxc.errors import SettingError

if TYPE_CHECKING:
    from landmarkxc.model import Model


class Names:
    """Finds columns by label, and labels by column."""

    def __init__(self, model: Model) -> None:
        self.labels = model.labels or tuple(map(str, range(model.n_labels)))
        self.display = model.label_names or ("",) * model.n_labels
        self.columns = {label: column for column, label in enumerate(self.labels)}
        self.renamed: dict[str, str] = dict(model.edits.get("renamed", {}))
        self.retired: frozenset[str] = frozenset(model.edits.get("retired", ()))

    def current(self, label: str) -> str:
        """Return what a label is called now. A name that is in use means its present label."""
        return label if label in self.columns else self.renamed.get(label, label)

    def learn(self, renamed: dict[str, str]) -> None:
        """Accept more names for labels. The model's own history comes first."""
        self.renamed = renamed | self.renamed

    def find(self, label: object) -> int:
        """Return the column of a label, given its present, former or display name."""
        name = self.current(str(label))
        if name in self.columns:
            return self.columns[name]
        shown = [column for column, text in enumerate(self.display) if text and text == name]
        if len(shown) == 1:
            return shown[0]
        if shown:
            choices = ", ".join(repr(self.labels[column]) for column in shown)
            raise SettingError(f"several labels are shown as {name!r}; choose one of {choices}")
        near = get_close_matches(name, self.labels, n=3)
        hint = f"; the nearest are {', '.join(map(repr, near))}" if near else ""
        raise SettingError(f"the model has no label {name!r}{hint}")


def feature_name(model: Model, feature: int) -> str:
    """Return a text model's term, or else the feature's number."""
    return str(feature) if model.featuriser is None else model.featuriser.term(feature)


def status(model: Model, names: Names, column: int) -> str:
    """Say whether a column can be predicted. Columns past the model's are the data's own."""
    if column >= model.n_labels:
        return "unseen"
    if model.active[column]:
        return "active"
    return "retired" if names.labels[column] in names.retired else "untrained"
