"""The `landmarkxc` command.

A command is a module here with `configure(parser)` and `run(args) -> int | None`. Only the chosen
one is imported, which keeps a cold `tag` fast.
"""

import argparse
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Any, NoReturn

from landmarkxc import __version__
from landmarkxc.cli.terminal import logging_to_terminal, note
from landmarkxc.errors import LandmarkError

COMMANDS = {
    "demo": "train, tag and evaluate on generated text",
    "train": "train a model on labelled documents or features",
    "tag": "tag a file or a pipe",
    "evaluate": "measure a model on labelled data",
    "compress": "shrink a model to a loss bound or a size",
    "tune": "search for settings, and train with the best",
    "inspect": "show a model's sizes, settings and landmarks",
    "explain": "show the words and other evidence behind each tag",
    "report": "write a one-page HTML report on a model",
    "edit": "add, rename or retire labels without retraining",
    "compare": "compare two models on labelled data",
    "serve": "serve models over HTTP, with a page to try them on",
    "plugins": "list the scores, propagators and regressors",
}
_EXAMPLES = """examples:
  landmarkxc demo
  landmarkxc train docs.jsonl -o model.lxc
  landmarkxc tag model.lxc new.jsonl -o tags.jsonl
  landmarkxc train --help
"""
_FAILED, _MISUSED = 1, 2
_SIGNALLED = 128  # shells report death by a signal as this plus its number
_SIGPIPE = 13  # Windows has no signal.SIGPIPE


class _Once(argparse.Action):
    """Stores an option's value. A second one would silently replace it, so that is refused."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        earlier = vars(namespace).setdefault("_given", {}).setdefault(self.dest, values)
        if flag is not None and earlier is not values and earlier != values:
            parser.error(f"{flag} is given twice, and takes one value")
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        for name in (None, "store"):
            self.register("action", name, _Once)

    def error(self, message: str) -> NoReturn:
        note(f"{self.prog}: error: {message} (see `{self.prog} --help`)")
        self.exit(_MISUSED)


class _Terminated(KeyboardInterrupt):
    """SIGTERM unwinds as Ctrl-C does, so that unfinished files are removed."""


def _terminate(*_: object) -> NoReturn:
    raise _Terminated


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread may set handlers
        return
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    note(f"landmarkxc: warning: {message}")


def _run(argv: Sequence[str]) -> int:
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser(
        prog="landmarkxc",
        description="Tag documents when there are thousands to millions of possible labels.",
        epilog=_EXAMPLES,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"landmarkxc {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv or ["--help"])
        parser.error("the command must come first")

    module = import_module(f"landmarkxc.cli.{argv[0]}")
    command = _Parser(prog=f"landmarkxc {argv[0]}", formatter_class=layout, allow_abbrev=False)
    module.configure(command)
    args = command.parse_intermixed_args(argv[1:])
    with logging_to_terminal() if vars(args).get("verbose") else nullcontext():
        return module.run(args) or 0


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory: {error}" if str(error) else "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def _flush_or_discard_output() -> None:
    """After a failure, keep Python's own flush at exit from failing on the same stream."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels come in any script
    try:
        with _unwinding_on_sigterm(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = _run(sys.argv[1:] if argv is None else argv)
            sys.stdout.flush()
    except SystemExit as stop:  # argparse's way out after --help or a usage error
        return stop.code if isinstance(stop.code, int) else _FAILED
    except KeyboardInterrupt as stop:
        note("landmarkxc: stopped")
        return _SIGNALLED + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    except BrokenPipeError:
        return _SIGNALLED + _SIGPIPE
    except (LandmarkError, OSError, MemoryError) as error:
        note(f"landmarkxc: error: {_cause(error)}")
        return _FAILED
    finally:
        _flush_or_discard_output()
    return status
