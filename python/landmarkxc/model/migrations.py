"""Brings the content of an older model file up to the present format, one version at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from landmarkxc._util.sparse import Array
from landmarkxc.errors import ModelFileError
from landmarkxc.labels.table import Status
from landmarkxc.model.container import FORMAT_VERSION

Step = Callable[[dict[str, Any], dict[str, Array]], None]
"""Rewrites a manifest and its arrays in place. The result is checked as any file is."""

_TEXT_RULES_OF_1: dict[str, Any] = {
    "strip_markup": False,
    "skip_idle_lines": False,
    "title_from_sentence": False,
    "fade_after": 0,
    "least_count": 0.0,
}
"""The rules that format 1 did not store, as its featuriser applied them."""


def _from_1(manifest: dict[str, Any], arrays: dict[str, Array]) -> None:
    for name in [name for name in arrays if name.startswith("terms.")]:
        arrays[name.replace("terms", "routes", 1)] = arrays.pop(name)
    # Reading marks the retired labels among the inactive ones, from the manifest's edits.
    status = np.where(arrays.pop("labels.active"), Status.ACTIVE, Status.UNTRAINED)
    arrays["labels.status"] = status.astype(np.uint8)
    intake = {"type": "features", **{name: manifest.pop(name) for name in ("unit_rows", "power")}}
    if (text := manifest.pop("text")) is not None:
        intake = {
            "type": "text",
            "passages": None,
            "rare_idf": text.pop("rare_idf"),
            "rules": text | _TEXT_RULES_OF_1,
        }
        arrays["terms.spellings"] = arrays.pop("vocabulary.terms")
        arrays["terms.idf"] = arrays.pop("vocabulary.idf")
        del arrays["scaling.centres"], arrays["scaling.factors"]
    manifest |= {
        "intake": intake,
        "routes": manifest.pop("terms"),
        "figures": manifest.pop("info"),
        "n_scored": manifest["n_labels"],
        "exhaustive": True,
        "second_stage": None,
        "reading": {},
    }


_FROM_VERSION: dict[int, Step] = {1: _from_1}


def migrate(version: int, manifest: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Apply every step from `version` on."""
    for old in range(version, FORMAT_VERSION):
        try:
            _FROM_VERSION[old](manifest, arrays)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise ModelFileError(f"it is inconsistent with format {old}: {error!r}") from error
