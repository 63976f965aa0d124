"""Decides where a request's work is done, so that long work holds up no short request.

A short text is tagged in less time than it takes to hand it to a thread, so that happens on the
event loop, with the requests that came at the same moment in one batch. Other short work and long
work each have threads of their own.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import msgspec

from landmarkxc.serving.http.messages import DocumentResults, Hit, Options, Results
from landmarkxc.serving.http.project import Project
from landmarkxc.serving.http.reading import Asked

_SHORT_BYTES = 8192  # about a millisecond of tagging
_SHORT_TAGS = 1000  # documents x limit: about as long
_SHORT_THREADS = 4
_encode = msgspec.json.Encoder().encode
_Waiting = list[tuple[list[str], asyncio.Future[list[list[Hit]]]]]


class Lanes:
    """Answers requests for tags."""

    def __init__(self, n_threads: int) -> None:
        self._short = ThreadPoolExecutor(_SHORT_THREADS, "landmarkxc-short")
        self._long = ThreadPoolExecutor(n_threads, "landmarkxc-long")
        self._waiting: dict[tuple[asyncio.AbstractEventLoop, Project, Options], _Waiting] = {}

    async def answer(
        self, project: Project, read: Callable[[], Asked], n_bytes: int, is_batch: bool
    ) -> tuple[bytes, int]:
        """Return the reply to the request that `read` parses, and its number of documents."""
        loop = asyncio.get_running_loop()
        if n_bytes > _SHORT_BYTES:
            return await loop.run_in_executor(self._long, lambda: _whole(project, read(), is_batch))
        documents, options = asked = read()
        is_short = len(documents) * options.limit <= _SHORT_TAGS
        if not (is_short and documents and project.is_quick(options)):
            threads = self._short if is_short else self._long
            return await loop.run_in_executor(threads, _whole, project, asked, is_batch)
        key = loop, project, options
        if (waiting := self._waiting.get(key)) is None:
            waiting = self._waiting[key] = []
            loop.call_soon(self._tag_together, key)
        hits = loop.create_future()
        waiting.append(([document.text for document in documents], hits))
        return _reply(asked, await hits, is_batch)

    def _tag_together(self, key: tuple[asyncio.AbstractEventLoop, Project, Options]) -> None:
        """A text's tags do not depend on its batch, and an error depends on the options alone."""
        _, project, options = key
        waiting = [each for each in self._waiting.pop(key) if not each[1].cancelled()]
        try:
            hits = iter(project.suggest([text for texts, _ in waiting for text in texts], options))
        except Exception as error:
            for _, future in waiting:
                future.set_exception(error)
        else:
            for texts, future in waiting:
                future.set_result(list(islice(hits, len(texts))))


def _whole(project: Project, asked: Asked, is_batch: bool) -> tuple[bytes, int]:
    texts = [document.text for document in asked.documents]
    return _reply(asked, project.suggest(texts, asked.options), is_batch)


def _reply(asked: Asked, hits: list[list[Hit]], is_batch: bool) -> tuple[bytes, int]:
    if not is_batch:
        return _encode(Results(hits[0])), 1
    pairs = zip(hits, asked.documents, strict=True)
    return _encode([DocumentResults(tags, each.document_id) for tags, each in pairs]), len(hits)
