"""The projects in service, kept in step with their files."""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace
from starlette.exceptions import HTTPException

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import LandmarkError, SettingError
from landmarkxc.model import load
from landmarkxc.serving.http.messages import ProjectInfo
from landmarkxc.serving.http.metrics import Metrics
from landmarkxc.serving.http.project import Project

_POLL_SECONDS = 0.25
_log = logging.getLogger(__name__)
_Stamp = tuple[int, ...] | None


@dataclass
class _Entry:
    path: Path
    project: Project
    tried: _Stamp
    """The file as it was when it was last read."""
    seen: _Stamp
    """The file as it was at the last look."""
    error: str | None = None


class Catalogue:
    """A request keeps the project that it started with, so a swap fails none."""

    def __init__(self, paths: Iterable[PathLike], language: str | None, metrics: Metrics) -> None:
        self._language, self._metrics = language, metrics
        self._entries: dict[str, _Entry] = {}
        self._stop: threading.Event | None = None
        for path in (Path(path).absolute() for path in paths):
            if path.stem in self._entries:
                raise SettingError(f"two models would be the project {path.stem!r}; rename a file")
            stamp = _stamp(path)
            self._entries[path.stem] = _Entry(path, self._load(path), stamp, stamp)
        if not self._entries:
            raise SettingError("give at least one model to serve")

    def project(self, name: str) -> Project:
        """Return the project that is in service now."""
        if (entry := self._entries.get(name)) is None:
            known = ", ".join(self._entries)
            raise HTTPException(404, f"Project {name!r} not found; the projects are {known}")
        return entry.project

    def info(self, name: str) -> ProjectInfo:
        """Describe one project."""
        return replace(self.project(name).info, load_error=self._entries[name].error)

    def infos(self) -> list[ProjectInfo]:
        """Describe every project."""
        return [self.info(name) for name in self._entries]

    def watch(self) -> None:
        """Start following the files, unless that has begun."""
        if self._stop is None:
            self._stop = threading.Event()
            threading.Thread(target=self._follow, args=[self._stop], daemon=True).start()

    def stop(self) -> None:
        """Stop following the files."""
        if self._stop is not None:
            self._stop.set()
            self._stop = None

    def _follow(self, stop: threading.Event) -> None:
        while not stop.wait(_POLL_SECONDS):
            for name, entry in self._entries.items():
                before, entry.seen = entry.seen, _stamp(entry.path)
                # A file that changed since the last look may still be being copied.
                if entry.seen == before != entry.tried:
                    entry.tried = before
                    self._swap(name, entry)

    def _swap(self, name: str, entry: _Entry) -> None:
        try:
            entry.project, entry.error = self._load(entry.path), None
        except Exception as error:  # a plugin may raise anything, and the watch must go on
            cause = str(error) if isinstance(error, LandmarkError | OSError) else repr(error)
            _log.error("%s keeps its old model: %s", name, cause)
            self._metrics.loaded(name, succeeded=False)
            entry.error = cause.replace(str(entry.path), entry.path.name)
        else:
            _log.info("%s has a new model, %s", name, entry.project.info.checksum[:12])

    def _load(self, path: Path) -> Project:
        modified = path.stat().st_mtime
        project = Project(path.stem, load(path), modified, self._language)
        self._metrics.loaded(path.stem, succeeded=True)
        return project


def _stamp(path: Path) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError:  # loading says why
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
