"""What is served and saved."""

from landmarkxc.model.linear import TopK
from landmarkxc.model.model import Model, load

__all__ = ["Model", "TopK", "load"]
