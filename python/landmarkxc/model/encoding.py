"""Finds an encoder, for training or for a saved model, and turns texts into unit vectors.

The registry and the cache are imported late, as a model without an encoder needs neither.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from landmarkxc._util.atomic import PathLike
from landmarkxc._util.sparse import Array
from landmarkxc.errors import PluginError, SettingError

if TYPE_CHECKING:
    from landmarkxc.contracts import Encoder

_OPENS_MODELS = "landmarkxc-sentence-transformers:sentence-transformers"
_MOVED = "LANDMARKXC_ENCODER"
_TEXTS_A_STEP = 2048  # an interrupted run loses at most these
_cache: ContextVar[PathLike | None] = ContextVar("encoder cache", default=None)


@contextmanager
def caching(folder: PathLike | None) -> Iterator[None]:
    """Keep the vectors that this thread asks for meanwhile. Training does, and tagging does not.

    None means the folder of an enclosing block, or else the user's own cache.
    """
    from landmarkxc.features.vector_cache import default_folder

    before = _cache.set(folder or _cache.get() or default_folder())
    try:
        yield
    finally:
        _cache.reset(before)


class EncoderName(msgspec.Struct, frozen=True):
    """What a model file records of its encoder."""

    plugin: str | None
    """`distribution:name`, or None for an object that has no entry point."""
    options: dict[str, Any]
    fingerprint: str

    def __str__(self) -> str:
        return str(self.options.get("model") or self.plugin or "an unregistered encoder")


class Encoding:
    """An encoder that is started when first needed, and refused if its weights have changed."""

    def __init__(self, name: EncoderName, encoder: Encoder | None = None) -> None:
        self.name = name
        self._encoder = encoder
        self._starting = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoding, (self.name, None if self.name.plugin else self._encoder)

    @classmethod
    def choose(cls, choice: Any, options: Mapping[str, Any] | None = None) -> Encoding:
        """Take a plugin's name, class or object, or else a model's hub name or folder."""
        from landmarkxc.registry import ENCODERS, identify_encoder

        options = dict(options or {})
        if isinstance(choice, os.PathLike) or (isinstance(choice, str) and not _has(choice)):
            model = os.fspath(choice)
            if not model.strip():
                raise SettingError("the encoder's name is empty")
            if "model" in options:
                raise SettingError(
                    f"the encoder is named twice: {model!r} and {options['model']!r}"
                )
            _require(_OPENS_MODELS, f"the encoder {model!r}")
            choice, options = _OPENS_MODELS, {**options, "model": model}
        encoder = ENCODERS.make(choice, options)
        return cls(EncoderName(ENCODERS.name_of(choice), *identify_encoder(encoder)), encoder)

    def start(self) -> Encoder:
        """Return the plugin's object."""
        with self._starting:
            if self._encoder is None:
                self._encoder = self._reopen()
            return self._encoder

    def _reopen(self) -> Encoder:
        from landmarkxc.registry import ENCODERS, identify_encoder

        plugin, options = str(self.name.plugin), self.name.options
        _require(plugin, f"this model's encoder {str(self.name)!r}")
        if "model" in options and (moved := os.environ.get(_MOVED)):
            options = {**options, "model": moved}
        advice = f"set {_MOVED} to a folder with the model that it was trained with"
        try:
            encoder: Encoder = ENCODERS.make(plugin, options)
        except SettingError as error:
            raise PluginError(f"this model needs its encoder, but {error}; {advice}") from error
        if identify_encoder(encoder)[1] != self.name.fingerprint:
            raise PluginError(
                f"the encoder {options.get('model', plugin)!r} has other weights or settings than "
                f"when this model was trained; train again, or {advice}"
            )
        return encoder

    def vectors(
        self,
        texts: Sequence[str],
        n_threads: int = 1,
        progress: Callable[[float], None] | None = None,
    ) -> Array:
        """Return a float16 row of length 1 for each of one or more texts, cached or not.

        A text is encoded once, however often it occurs.
        """
        from landmarkxc.contracts import Context
        from landmarkxc.features.vector_cache import VectorCache, digest
        from landmarkxc.registry import run_encoder

        keys = list(map(digest, texts))
        row_of = {key: row for row, key in enumerate(keys)}
        missing = dict(row_of)
        vectors = np.empty((len(texts), 0), np.float16)

        def fill(filled: list[bytes], values: Array) -> None:
            nonlocal vectors
            if not vectors.size:
                vectors = np.empty((len(texts), values.shape[1]), np.float16)
            if values.shape[1] != vectors.shape[1]:
                raise PluginError(f"the encoder {str(self.name)!r} changed its vectors' length")
            vectors[[missing.pop(key) for key in filled]] = values

        store = (
            None if (cache := _cache.get()) is None else VectorCache(cache, self.name.fingerprint)
        )
        for held, values in store.get(list(row_of)) if store else ():
            fill(held, values)
        # Texts of like length go together, so that the encoder can fill its batches.
        new = sorted(missing, key=lambda key: len(texts[row_of[key]]), reverse=True)
        for start in range(0, len(new), _TEXTS_A_STEP):
            step = new[start : start + _TEXTS_A_STEP]

            def report(share: float, done: int = start, size: int = len(step)) -> None:
                if progress:
                    progress((done + share * size) / len(new))

            batch = [texts[row_of[key]] for key in step]
            values = run_encoder(self.start(), batch, Context(n_threads, progress=report))
            fill(step, values := unit_rows(values).astype(np.float16))
            if store:
                store.put(step, values)
            report(1)
        return vectors if len(row_of) == len(keys) else vectors[[row_of[key] for key in keys]]


def unit_rows(vectors: Array) -> Array:
    """Scale each row to length 1. A row of zeros stays."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def _has(plugin: str) -> bool:
    from landmarkxc.registry import ENCODERS

    return any(plugin in (entry.name, entry.qualified) for entry in ENCODERS.entries())


def _require(plugin: str, user: str) -> None:
    if not _has(plugin):
        raise PluginError(f"{user} needs a plugin: install {plugin.partition(':')[0]}")
