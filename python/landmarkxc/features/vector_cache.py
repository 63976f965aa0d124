"""Keeps texts' vectors on disk, under a digest of each text. It holds no text."""

from __future__ import annotations

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from landmarkxc._util.atomic import PathLike
from landmarkxc._util.sparse import Array
from landmarkxc.errors import SettingError

_PAGE_BYTES = 16384  # many vectors fit a page, so little of it is left over
_PATIENCE = 600  # seconds to wait for another run's write
_KEYS_A_QUERY = 500
_STORED = "<f2"


def default_folder() -> Path:
    """Return the folder for vectors within the user's own cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "landmarkxc", "vectors")


def digest(text: str) -> bytes:
    """Return the key of a text."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


class VectorCache:
    """One encoder's vectors, in an SQLite file. Each `put` is kept whole or not at all."""

    def __init__(self, folder: PathLike, fingerprint: str) -> None:
        self.path = Path(os.path.expanduser(folder), f"{digest(fingerprint).hex()}.sqlite")

    def get(self, keys: Sequence[bytes]) -> Iterator[tuple[list[bytes], Array]]:
        """Yield the keys that are held, some at a time, with their float16 vectors."""
        with self._open() as database:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                asked = keys[start : start + _KEYS_A_QUERY]
                query = (
                    f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(asked))})"
                )
                if found := database.execute(query, asked).fetchall():
                    held, vectors = zip(*found, strict=True)
                    yield (
                        list(held),
                        np.frombuffer(b"".join(vectors), _STORED).reshape(len(held), -1),
                    )

    def put(self, keys: Sequence[bytes], vectors: Array) -> None:
        """Add vectors. A key that another run has added meanwhile keeps its vector."""
        rows = zip(keys, map(np.ndarray.tobytes, vectors.astype(_STORED)), strict=True)
        with self._open() as database, database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            # A vector gives away roughly what its text says, so a new folder is private.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_PATIENCE)) as database:
                database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB)"
                )
                yield database
        except (OSError, sqlite3.OperationalError) as error:
            raise SettingError(
                f"the encoder cache {self.path.parent} cannot be used ({error}); "
                "name another folder for it"
            ) from error
        except sqlite3.DatabaseError as error:
            raise SettingError(
                f"the encoder cache {self.path} is damaged ({error}); delete that file"
            ) from error
