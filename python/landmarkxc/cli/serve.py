"""`landmarkxc serve`."""

import argparse
import ipaddress
import logging
import os
import socket
from pathlib import Path

from landmarkxc.cli.options import add_threads, byte_count
from landmarkxc.cli.terminal import note
from landmarkxc.errors import SettingError

_EXAMPLES = """examples:
  landmarkxc serve model.lxc
  curl -d 'text=How long should a steak rest?' http://127.0.0.1:5000/v1/projects/model/suggest
  LANDMARKXC_TOKEN=... landmarkxc serve books.lxc theses.lxc --host 0.0.0.0 --port 8000
"""
_BACKLOG = 2048  # connections not yet accepted


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**16:
        raise argparse.ArgumentTypeError(f"expected a port from 0 to 65535, not {text!r}")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Serve models over HTTP, with Annif's interface and a page to try them on. A model's\n"
        "project id is its file's stem, and a replaced file is picked up. If LANDMARKXC_TOKEN is\n"
        "set, callers must give its value."
    )
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="model files")
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=_port, default=5000, help="0 takes any free port (default: 5000)")
    add("--allow-host", action="append", metavar="NAME", help="a name that callers use for it")
    add("--allow-origin", action="append", metavar="URL", help="a site whose pages may call it")
    add("--language", metavar="XX", help="the language of names, where a request gives none")
    add("--max-body", type=byte_count, metavar="SIZE", help="the largest request (default: 20MB)")
    add_threads(parser)


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SettingError(f"cannot listen on {host} port {port}: {cause}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def _log_to_terminal() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s landmarkxc: %(message)s"))
    for name, level in (("landmarkxc.serving.http", logging.INFO), ("uvicorn", logging.WARNING)):
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(level)


def run(args: argparse.Namespace) -> None:
    from landmarkxc.serving.http import access, create_app, messages, run_server

    with _listen(args.host, args.port) as listener:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        host = f"[{address}]" if bound.version == 6 else address
        own = [host] if ":" in args.host else [host, args.host]
        app = create_app(
            args.models,
            hosts=[*own, *(args.allow_host or ([] if bound.is_loopback else [access.ANY]))],
            origins=args.allow_origin or (),
            language=args.language,
            max_body=args.max_body or messages.MOST_BYTES,
            n_jobs=args.threads,
        )
        _log_to_terminal()
        if not bound.is_loopback and access.TOKEN_VARIABLE not in os.environ:
            note(f"landmarkxc: warning: anyone may call this server; set {access.TOKEN_VARIABLE}")
        names = ", ".join(Path(model).stem for model in args.models)
        note(f"landmarkxc: serving {names} at http://{host}:{port}/")
        run_server(app, listener)
