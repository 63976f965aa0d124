"""Models behind Annif's HTTP interface, as an ASGI application. docs/serving.md describes it."""

from landmarkxc.errors import SettingError

try:
    from landmarkxc.serving.http.app import create_app
    from landmarkxc.serving.http.server import run_server
except ModuleNotFoundError as error:
    missing = str(error.name).partition(".")[0]
    raise SettingError(f"serving needs {missing}: install landmarkxc[serve]") from None

__all__ = ["create_app", "run_server"]
