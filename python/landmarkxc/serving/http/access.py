"""Who may call: the Host header, the page that a browser's call comes from, and the token."""

from __future__ import annotations

import base64
import binascii
import hmac
import os
import re
from collections.abc import Iterable, Mapping

from starlette.exceptions import HTTPException

from landmarkxc.errors import SettingError

TOKEN_VARIABLE = "LANDMARKXC_TOKEN"
ANY = "*"
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_NAME = r"(?:[\w.-]+|\[[0-9a-f:.]+\])"
_HOST = re.compile(rf"({_NAME})(?::\d*)?".encode())
_ORIGIN = re.compile(rf"[a-z][a-z0-9+.-]*://{_NAME}(:\d+)?", re.ASCII)
# With a Basic challenge, a browser asks its user for the token.
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="landmarkxc", charset="UTF-8"'}


class Access:
    """Checks a request's headers."""

    def __init__(self, hosts: Iterable[str], origins: Iterable[str]) -> None:
        hosts = [host.lower() for host in (*_LOOPBACK, *hosts)]
        self.origins = [origin.lower().removesuffix("/") for origin in origins]
        for host in hosts:
            if host != ANY and not re.fullmatch(_NAME, host, re.ASCII):
                raise SettingError(f"a host is a name such as tags.example.org, not {host!r}")
        for origin in self.origins:
            if origin != ANY and not _ORIGIN.fullmatch(origin):
                raise SettingError(f"an origin is such as https://example.org, not {origin!r}")
        self._hosts = None if ANY in hosts else {host.encode() for host in hosts}
        token = os.environ.get(TOKEN_VARIABLE)
        if token is not None and not token.strip():
            raise SettingError(f"{TOKEN_VARIABLE} is empty; give it a value, or unset it")
        self._token = None if token is None else os.fsencode(token.strip())

    @property
    def needs_token(self) -> bool:
        """Whether callers must give the token."""
        return self._token is not None

    def check_place(self, headers: Mapping[bytes, bytes]) -> None:
        """Refuse a name that is not this server's, as after DNS rebinding, and others' pages."""
        host = headers.get(b"host", b"").lower()
        if self._hosts is not None and not (
            (found := _HOST.fullmatch(host)) and found[1] in self._hosts
        ):
            detail = "the Host header does not name this server; see --allow-host"
            raise HTTPException(400, detail)
        # A browser posts a form to any site without asking, so leaving out CORS is not enough.
        if (origin := headers.get(b"origin")) is not None and not (
            origin.partition(b"://")[2] == host
            or headers.get(b"sec-fetch-site") == b"same-origin"  # behind a proxy
            or origin.decode("latin-1") in self.origins
            or ANY in self.origins
        ):
            raise HTTPException(403, "calls from this origin are off; see --allow-origin")

    def check_token(self, headers: Mapping[bytes, bytes]) -> None:
        """Take the token as a bearer's or as a password, which Annif's clients can put in a URL."""
        if self._token is None:
            return
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"basic":
            try:
                given = base64.b64decode(given).partition(b":")[2]
            except binascii.Error:
                given = b""
        if not hmac.compare_digest(given.strip(), self._token):
            detail = "give the token, as 'Authorization: Bearer TOKEN' or as a password"
            raise HTTPException(401, detail, _CHALLENGE)
