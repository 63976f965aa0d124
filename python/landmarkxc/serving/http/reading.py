"""From a request's bytes to its documents and options."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

import msgspec
from python_multipart import create_form_parser
from python_multipart.exceptions import FormParserError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from landmarkxc.errors import DataError
from landmarkxc.serving.http.messages import (
    LONGEST_EXPLAINED,
    MOST_EXPLAINED,
    MOST_ITEMS,
    Batch,
    Document,
    Options,
)

_BODIES_HELD = 16  # the bodies in memory add up to at most this many of the largest size
_PATIENCE = 30.0  # seconds that a client may pause in the middle of a body
_MOST_FIELDS = 2 * MOST_ITEMS + 100
_MOST_UNKNOWN = 100  # fields, each of which is compared with the options' names
_SLICE = re.compile(rb".{1,16384}[^%]*", re.DOTALL)  # which ends before an escape
_LISTS = ("only", "exclude")
_OPTIONS = Options.__struct_fields__
_KNOWN = frozenset([*_OPTIONS, "text", "documents", "document_id"])
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


class Asked(NamedTuple):
    """One request for tags."""

    documents: list[Document]
    options: Options


class Bodies:
    """Receives bodies, and bounds the size of each and the memory of all."""

    def __init__(self, most_bytes: int) -> None:
        self._most, self._held = most_bytes, 0

    async def receive(self, receive: Receive, stated_length: bytes | None) -> bytes:
        """Return a request's body, which counts as held until `release`."""
        self._check(int(stated_length or 0))
        message = await receive()
        chunks: list[bytes] = []
        size = 0
        try:
            while True:
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                chunks.append(message.get("body", b""))
                size += len(chunks[-1])
                self._held += len(chunks[-1])
                self._check(size)
                if not message.get("more_body"):
                    return b"".join(chunks)
                if self._held > _BODIES_HELD * self._most:
                    detail = "too many long requests are waiting; try again"
                    raise HTTPException(503, detail, {"Retry-After": "1"})
                try:
                    message = await asyncio.wait_for(receive(), _PATIENCE)
                except TimeoutError:
                    raise HTTPException(408, "the rest of the body did not come") from None
        except BaseException:
            self._held -= size
            raise

    def release(self, body: bytes) -> None:
        """Count a body as gone."""
        self._held -= len(body)

    def _check(self, size: int) -> None:
        if size > self._most:
            raise HTTPException(413, f"the body is over the limit of {self._most:,} bytes")


def parse(body: bytes, content_type: bytes, query: bytes, is_batch: bool) -> Asked:
    """Check a request. Options may be in the query string or in the body, which comes first."""
    try:
        fields = _body_fields(body, content_type, is_batch)
        if query:
            in_query = _gathered(_pairs(query))
            if "text" in in_query:
                raise DataError("send the text in the body, as proxies log the query string")
            fields = in_query | fields
        if not _KNOWN.issuperset(fields):
            _refuse_misspelt(fields.keys() - _KNOWN)
        if is_batch:
            documents = msgspec.convert(fields, Batch).documents
        else:
            documents = [msgspec.convert(fields, Document)]
        options = msgspec.convert(fields, Options, strict=False)
    except UnicodeDecodeError:
        raise DataError("the request is not UTF-8 text") from None
    except (msgspec.DecodeError, FormParserError, RecursionError) as error:
        raise DataError(f"cannot read the request: {error}") from None
    if options.explain:
        if len(documents) * options.limit > MOST_EXPLAINED:
            raise DataError(f"with explain, documents x limit may be at most {MOST_EXPLAINED:,}")
        if sum(len(document.text) for document in documents) > LONGEST_EXPLAINED:
            raise DataError(f"with explain, the texts may have {LONGEST_EXPLAINED:,} characters")
    return Asked(documents, options)


def _body_fields(body: bytes, content_type: bytes, is_batch: bool) -> dict[str, Any]:
    kind = content_type.partition(b";")[0].strip().lower()
    if kind == b"application/json":
        return _decode_object(body)
    if is_batch:
        raise HTTPException(415, "send a batch as application/json")
    if kind == b"application/x-www-form-urlencoded":
        return _gathered(_pairs(body))
    if kind == b"multipart/form-data":
        return _gathered(_parts(body, content_type))
    raise HTTPException(415, "send a form with a text field, or application/json")


def _pairs(encoded: bytes) -> list[tuple[str, str]]:
    _require_few(encoded.count(b"&"))
    fields = [field.partition(b"=") for field in encoded.replace(b"+", b" ").split(b"&") if field]
    return [(_unquoted(name), _unquoted(value)) for name, _, value in fields]


def _unquoted(encoded: bytes) -> str:
    """Given a long text of escapes whole, urllib takes 80 times its size and stops all threads."""
    if b"%" in encoded:
        encoded = b"".join(map(unquote_to_bytes, _SLICE.findall(encoded)))
    return encoded.decode()


def _parts(body: bytes, content_type: bytes) -> list[tuple[str, str]]:
    pairs: list[tuple[str, str]] = []

    def add(name: bytes | None, value: bytes | None) -> None:
        pairs.append(((name or b"").decode(), (value or b"").decode()))
        _require_few(len(pairs))

    def add_file(file: Any) -> None:
        add(file.field_name, file.file_object.getvalue())

    parser = create_form_parser(
        {"Content-Type": content_type},
        lambda field: add(field.field_name, field.value),
        add_file,
        config={"MAX_MEMORY_FILE_SIZE": len(body)},  # so that no text is written to disk
    )
    parser.write(body)
    parser.finalize()
    return pairs


def _require_few(n_fields: int) -> None:
    if n_fields > _MOST_FIELDS:
        raise DataError(f"a form may have at most {_MOST_FIELDS:,} fields")


def _gathered(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in _LISTS:
            fields.setdefault(name, []).append(value)
        elif fields.setdefault(name, value) != value and name in _KNOWN:
            raise DataError(f"{name} is given twice, and takes one value")
    return fields


def _refuse_misspelt(unknown: set[str]) -> None:
    """Annif's clients send fields that mean nothing here. A slip must not pass as one of those."""
    if len(unknown) > _MOST_UNKNOWN:
        raise DataError(f"a request may have at most {_MOST_UNKNOWN} unknown fields")
    for name in unknown:
        if meant := _meant(name[:40]):
            raise DataError(f"there is no option {name[:40]!r}; did you mean {meant!r}?")


@lru_cache(256)
def _meant(name: str) -> str | None:
    if name == "k":  # as it is called everywhere else in this package
        return "limit"
    return next(iter(get_close_matches(name.lower(), _OPTIONS, 1, 0.75)), None)
