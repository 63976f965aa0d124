"""Brings the content of an older model file up to the present format, one version at a time."""

from collections.abc import Callable
from typing import Any

from landmarkxc._util.sparse import Array
from landmarkxc.errors import ModelFileError
from landmarkxc.model.container import FORMAT_VERSION

Step = Callable[[dict[str, Any], dict[str, Array]], None]
"""Rewrites a manifest and its arrays in place. The result is checked as any file is."""

_FROM_VERSION: dict[int, Step] = {}


def migrate(version: int, manifest: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Apply every step from `version` on."""
    for old in range(version, FORMAT_VERSION):
        try:
            _FROM_VERSION[old](manifest, arrays)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise ModelFileError(f"it is inconsistent with format {old}: {error!r}") from error
