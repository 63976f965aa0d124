"""Write a file so that it appears under its name only when it is complete."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from landmarkxc.errors import SettingError

PathLike: TypeAlias = str | os.PathLike[str]


def _status(path: PathLike, standard_stream: int) -> os.stat_result | None:
    try:
        return os.stat(standard_stream if path == "-" else path)
    except OSError:  # whoever opens the path reports why
        return None


def _descriptor(path: PathLike) -> int | None:
    """Such names may lead to a regular file that the shell has open, at a position to keep."""
    name = os.path.abspath(path)
    number = name.removeprefix("/dev/fd/")
    return int(number) if number.isdecimal() else {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


def refuse_overwrite(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise SettingError if `path` is one of the input files, by any name or link."""
    output = _status(path, 1)
    if output is None or not stat.S_ISREG(output.st_mode):
        return
    for source in inputs:
        status = _status(source, 0)
        if status is not None and os.path.samestat(output, status):
            raise SettingError(f"{path} is also an input ({source}); choose another output name")


def _draft_stem(target: Path) -> str:
    return f".{target.name[:40]}"  # short enough for any file system's limit on names


def remove_drafts(paths: Iterable[Path]) -> None:
    """Remove what killed writers of these files left behind."""
    stems = {path.with_name(_draft_stem(path)) for path in paths}
    for folder in {stem.parent for stem in stems}:
        for draft in folder.glob(".*.part"):
            if draft.with_suffix("").with_suffix("") in stems:
                draft.unlink(missing_ok=True)


@contextmanager
def atomic_write(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` when the block ends without an error.

    A symbolic link is followed, and an existing file's mode is kept. Standard output ("-"),
    devices and pipes cannot be replaced, so they are written directly.
    """
    refuse_overwrite(path, inputs)
    if path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    existing = _status(path, 1)
    descriptor = _descriptor(path)
    if existing is not None and (descriptor is not None or not stat.S_ISREG(existing.st_mode)):
        with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
            yield stream
        return

    target = Path(os.path.realpath(path))
    draft = target.with_name(f"{_draft_stem(target)}.{os.urandom(6).hex()}.part")
    mode = 0o666 if existing is None else stat.S_IMODE(existing.st_mode)
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if existing is not None:
            draft.chmod(mode)  # the umask may have cleared some bits
        draft.replace(target)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError) and error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
