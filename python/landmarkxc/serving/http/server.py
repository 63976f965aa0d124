"""Runs an application on uvicorn, in this process."""

import socket
import sys
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_GRACE_SECONDS = 60  # for the requests in flight at SIGTERM
_LONGEST_HEAD = 1_000_000  # bytes: more than one read gives, which may hold other requests too
# A short request takes the interpreter's lock about ten times. Beside a thread that is parsing a
# long body it waits this long each time, where Python's default is 5 ms.
_SWITCH_SECONDS = 0.0005


class _BoundedProtocol(HttpToolsProtocol):
    """Uvicorn's fast parser alone would keep headers of any length."""

    _head_bytes: int | None = None  # None outside a request's head

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes | memoryview) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > _LONGEST_HEAD and not self.transport.is_closing():
                self.send_400_response(f"the headers are over the limit of {_LONGEST_HEAD:,} bytes")


def run_server(app: ASGIApp, listener: socket.socket) -> None:
    """Answer requests until SIGTERM or Ctrl-C, and then finish those in flight."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    config = uvicorn.Config(
        app,
        http=_BoundedProtocol,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    with suppress(KeyboardInterrupt):  # uvicorn raises the signal again when it has finished
        uvicorn.Server(config).run([listener])
