"""Read data files and write tags. docs/formats.md describes each format."""

from landmarkxc.io.dataset import Dataset, read
from landmarkxc.io.names import read_label_names
from landmarkxc.io.options import FORMATS, ReadOptions

__all__ = ["FORMATS", "Dataset", "ReadOptions", "read", "read_label_names"]
