"""The application: its routes, and what happens around every request."""

from __future__ import annotations

import logging
import os
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from importlib.resources import files
from typing import Any

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from landmarkxc import __version__
from landmarkxc._util.atomic import PathLike
from landmarkxc._util.checks import require_positive
from landmarkxc._util.resources import thread_count
from landmarkxc.errors import LandmarkError
from landmarkxc.serving.http import messages, openapi, reading
from landmarkxc.serving.http.access import Access
from landmarkxc.serving.http.catalogue import Catalogue
from landmarkxc.serving.http.lanes import Lanes
from landmarkxc.serving.http.metrics import Metrics

_log = logging.getLogger(__name__)
_Handler = Callable[[Request], Awaitable[Response]]
_PAGES = {
    "/": ("tag.html", "text/html"),
    "/docs": ("docs.html", "text/html"),
    "/static/style.css": ("style.css", "text/css"),
    "/static/shared.js": ("shared.js", "text/javascript"),
    "/static/tag.js": ("tag.js", "text/javascript"),
    "/static/docs.js": ("docs.js", "text/javascript"),
    "/static/icon.svg": ("icon.svg", "image/svg+xml"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_JSON = (b"content-type", b"application/json")
_VISIT = "landmarkxc.visit"  # a key of the scope
_GONE = 499  # as nginx counts a client that left before its answer


def create_app(
    models: PathLike | Iterable[PathLike],
    *,
    hosts: str | Iterable[str] = (),
    origins: str | Iterable[str] = (),
    language: str | None = None,
    max_body: int = messages.MOST_BYTES,
    n_jobs: int | None = None,
) -> ASGIApp:
    """Load model files, and return an ASGI application that serves them and follows the files.

    `hosts` are the names that it answers to besides the loopback's, and `origins` the sites whose
    pages may call it; "*" is any. If `LANDMARKXC_TOKEN` is set, callers must give its value.
    """
    require_positive("max_body", max_body)
    access = Access(_several(hosts), _several(origins))
    return _Service(_several(models), access, language, max_body, thread_count(n_jobs))


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


class _Service:
    def __init__(
        self,
        models: Iterable[PathLike],
        access: Access,
        language: str | None,
        max_body: int,
        n_threads: int,
    ) -> None:
        self._access, self._max_body, self._metrics = access, max_body, Metrics()
        self._catalogue = Catalogue(models, language, self._metrics)
        self._router = Router(self._routes(n_threads), lifespan=self._lifespan)
        self._app: ASGIApp = self._answer
        if access.origins:
            self._app = CORSMiddleware(
                self._answer, access.origins, ["GET", "POST"], ["Authorization"]
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Not left to the lifespan, which an application that mounts this one does not pass on.
        self._catalogue.watch()
        await (self._app if scope["type"] == "http" else self._router)(scope, receive, send)

    @asynccontextmanager
    async def _lifespan(self, _: object) -> AsyncIterator[None]:
        yield
        self._catalogue.stop()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, headers = time.perf_counter(), dict(scope["headers"])
        visit = _Visit(headers)
        scope = {**scope, "app": self, _VISIT: visit}
        refusal = None
        try:
            self._access.check_place(headers)
            if scope["path"].removeprefix(scope.get("root_path", "")) != "/health":
                self._access.check_token(headers)
            await self._router(scope, receive, send)
        except ClientDisconnect:
            visit.status = _GONE
        except HTTPException as error:
            refusal = _problem(error.status_code, error.detail, error.headers)
        except LandmarkError as error:
            refusal = _problem(400, str(error))
        except Exception as error:  # its message may quote the text, so only its place is logged
            frames = "".join(traceback.format_tb(error.__traceback__))
            _log.error("a request failed with %s\n%s", type(error).__name__, frames)
            refusal = _problem(500, "the server failed; its log says where")
        if refusal is not None:
            visit.status = refusal.status_code
            await refusal(scope, receive, send)
        self._metrics.answered(visit.call, visit.project, visit.status, time.perf_counter() - start)

    def _routes(self, n_threads: int) -> list[Route]:
        catalogue, project = self._catalogue, "/v1/projects/{project_id}"
        tagging = partial(
            _Tagging, catalogue, reading.Bodies(self._max_body), Lanes(n_threads), self._metrics
        )
        about = messages.About(openapi.TITLE, __version__)
        answers: dict[str, Callable[[Request], Any]] = {
            "/v1/projects": lambda _: messages.ProjectList(catalogue.infos()),
            project: lambda request: catalogue.info(request.path_params["project_id"]),
            "/v1/vocabs": lambda _: messages.VocabularyList([p.vocab for p in catalogue.infos()]),
            "/v1/": lambda _: about,
            "/v1": lambda _: about,
            "/v1/openapi.json": self._description,
            "/v1/ui/": lambda _: RedirectResponse("../../docs"),  # where Annif has that page
            "/health": self._health,
            "/metrics": self._exposition,
        }
        answers |= {path: partial(_page, *page) for path, page in _PAGES.items()}
        return [
            Route(f"{project}/suggest", tagging(is_batch=False), methods=["POST"]),
            Route(f"{project}/suggest-batch", tagging(is_batch=True), methods=["POST"]),
            Route(f"{project}/learn", _refuse_learning, methods=["POST"]),
            *(Route(path, _handler(path, answer)) for path, answer in answers.items()),
        ]

    def _description(self, request: Request) -> dict[str, Any]:
        names = [info.project_id for info in self._catalogue.infos()]
        root = request.scope.get("root_path", "")
        return openapi.describe(names, self._max_body, self._access.needs_token, root)

    def _health(self, _: Request) -> messages.Health:
        is_stale = any(info.load_error for info in self._catalogue.infos())
        return messages.Health("stale" if is_stale else "ok")

    def _exposition(self, _: Request) -> Response:
        return Response(generate_latest(self._metrics.registry), media_type=CONTENT_TYPE_LATEST)


class _Visit(msgspec.Struct):
    """One request's headers, and how it is counted."""

    headers: dict[bytes, bytes]
    call: str = "other"
    project: str = ""
    status: int = 200


class _Tagging:
    """The two calls that tag. They speak ASGI directly, as they are the ones that must be fast."""

    def __init__(
        self,
        catalogue: Catalogue,
        bodies: reading.Bodies,
        lanes: Lanes,
        metrics: Metrics,
        is_batch: bool,
    ) -> None:
        self._catalogue, self._bodies, self._lanes = catalogue, bodies, lanes
        self._metrics, self._is_batch = metrics, is_batch

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        visit, name, is_batch = scope[_VISIT], scope["path_params"]["project_id"], self._is_batch
        visit.call = "suggest-batch" if is_batch else "suggest"
        project = self._catalogue.project(name)
        visit.project = name
        body = await self._bodies.receive(receive, visit.headers.get(b"content-length"))
        try:
            kind, query = visit.headers.get(b"content-type", b""), scope["query_string"]
            read = partial(reading.parse, body, kind, query, is_batch)
            reply, n_documents = await self._lanes.answer(
                project, read, len(body) + len(query), is_batch
            )
        finally:
            self._bodies.release(body)
        self._metrics.tagged(name, n_documents)
        headers = [_JSON, (b"content-length", b"%d" % len(reply))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": reply})


def _handler(call: str, answer: Callable[[Request], Any]) -> _Handler:
    async def handle(request: Request) -> Response:
        visit: _Visit = request.scope[_VISIT]
        visit.call = call
        reply = answer(request)
        if not isinstance(reply, Response):
            return Response(msgspec.json.encode(reply), media_type="application/json")
        visit.status = reply.status_code
        return reply

    return handle


def _page(name: str, kind: str, _: Request) -> Response:
    content = (files(__package__) / "static" / name).read_bytes()
    return Response(content, headers=_PAGE_HEADERS, media_type=kind)


async def _refuse_learning(_: Request) -> Response:
    raise HTTPException(403, "a model does not learn over HTTP; train one, and replace its file")


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    title = HTTPStatus(status).phrase
    if detail == title:  # the router's own refusals
        detail = f"{title}; /docs lists the calls"
    content = msgspec.json.encode(messages.Problem(status, title, detail))
    return Response(content, status, headers, "application/problem+json")
