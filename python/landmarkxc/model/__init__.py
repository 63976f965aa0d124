"""What is served and saved."""

from landmarkxc.model.model import Model, load

__all__ = ["Model", "load"]
