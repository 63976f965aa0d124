"""Read data files and write tags. docs/formats.md describes each format."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from landmarkxc.io.options import FORMATS, ReadOptions

# Tagging needs no label parser, so what does loads on first use.
_HOMES = {"Dataset": "dataset", "read": "dataset", "read_label_names": "names"}
__all__ = ["FORMATS", "Dataset", "ReadOptions", "read", "read_label_names"]

if TYPE_CHECKING:
    from landmarkxc.io.dataset import Dataset, read
    from landmarkxc.io.names import read_label_names


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'landmarkxc.io' has no attribute {name!r}")
    return getattr(import_module(f"landmarkxc.io.{_HOMES[name]}"), name)
