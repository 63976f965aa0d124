"""Pickling for immutable dataclasses that cache native objects."""

from dataclasses import dataclass, fields
from typing import Any


@dataclass(frozen=True, eq=False, repr=False)
class Frozen:
    """Pickles its fields alone. What it has cached is rebuilt on first use."""

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
