"""Where and how a training run does its work."""

import logging
import os
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
_log = logging.getLogger("landmarkxc.training")


@dataclass(frozen=True)
class Run:
    """Where and how the work is done. None of it changes the model."""

    n_threads: int
    executor: Executor | None
    scratch: str | os.PathLike[str] | None
    progress: Callable[[str, float], None] | None
    cache: dict[Any, Any] | None
    n_jobs: int | None = None
    """The threads as the caller gave them, which an executor's workers resolve for themselves."""

    def begin(self, stage: str) -> None:
        """Say that a stage starts."""
        _log.info("%s", stage)
        self.report(stage, 0.0)

    def report(self, stage: str, share: float) -> None:
        if self.progress is not None:
            self.progress(stage, share)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        if self.cache is None:
            return compute()
        if key not in self.cache:
            self.cache[key] = compute()
        result: T = self.cache[key]
        return result
