"""Models behind Annif's HTTP interface, as an ASGI application. docs/serving.md describes it."""

from landmarkxc.errors import SettingError

try:
    from landmarkxc.serving.http.app import create_app
except ModuleNotFoundError as error:
    raise SettingError(f"serving needs {error.name}: install landmarkxc[serve]") from None

__all__ = ["create_app"]
