"""Sentence Transformers models as encoders: in 8 bits on a CPU, or by PyTorch on a GPU."""

from __future__ import annotations

import hashlib
import json
import threading
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmarkxc.contracts import Context
from landmarkxc.errors import SettingError

from .files import ModelFiles
from .graph import Graph, NotConvertible
from .network import Network

# A title and a few sentences. Time grows in step with this number, and accuracy slowly.
_DEFAULT_TOKENS = 48
_TOKEN_RANGE = range(8, 32_769)
_MOST_LETTERS_A_TOKEN = 32


class SentenceEncoder:
    """Encodes the start of each text with a model from the Hugging Face Hub or from a folder."""

    def __init__(
        self,
        model: str = "sentence-transformers/all-MiniLM-L6-v2",
        revision: str | None = None,
        max_tokens: int = _DEFAULT_TOKENS,
        prefix: str = "",
        quantise: bool = True,
    ) -> None:
        if type(max_tokens) is not int or max_tokens not in _TOKEN_RANGE:
            raise SettingError(
                f"max_tokens must be a whole number from {_TOKEN_RANGE[0]} to "
                f"{_TOKEN_RANGE[-1]:,}, not {max_tokens!r}"
            )
        if not isinstance(prefix, str):
            raise SettingError(f"prefix must be a text, not {prefix!r}")
        if not isinstance(quantise, bool):
            raise SettingError(f"quantise must be true or false, not {quantise!r}")
        self._files = ModelFiles.find(model, revision)
        self._max_tokens, self._prefix, self._quantise = max_tokens, prefix, quantise
        self._engine: Graph | Network | None = None
        self._starting = threading.Lock()

    def options(self) -> dict[str, Any]:
        """Return every option, with a folder's full path or the hub's exact revision."""
        return {
            "model": self._files.name,
            "revision": self._files.revision,
            "max_tokens": self._max_tokens,
            "prefix": self._prefix,
            "quantise": self._quantise,
        }

    def fingerprint(self) -> str:
        """Digest the model's files and the options that decide what it reads."""
        decisive = [self._files.digest, self._max_tokens, self._prefix]
        return hashlib.sha256(json.dumps(decisive).encode()).hexdigest()

    def encode(self, texts: Sequence[str], context: Context) -> NDArray[np.float32]:
        """Return one vector for each text."""
        with self._starting:
            if self._engine is None:
                self._engine = self._start()
        return self._engine.encode([self._opening(text) for text in texts], context)

    def _opening(self, text: str) -> str:
        """Cut a text, as a tokeniser reads all of it before it drops what is past the limit."""
        words = text.split(maxsplit=self._max_tokens)[: self._max_tokens]
        opening = self._prefix + " ".join(words)[: self._max_tokens * _MOST_LETTERS_A_TOKEN]
        return opening.encode(errors="replace").decode()  # tokenisers refuse lone surrogates

    def _start(self) -> Graph | Network:
        device = _best_device()
        if device == "cpu" and self._quantise:
            try:
                return Graph.of(self._files, self._max_tokens)
            except NotConvertible as reason:
                warnings.warn(
                    f"{self._files.name} runs in full precision, which is slower, as {reason}; "
                    "the encoder option quantise=false skips the attempt",
                    stacklevel=2,
                )
        return Network(self._files, self._max_tokens, device)


def _best_device() -> str:
    if version("torch").endswith("+cpu"):  # spares the seconds that importing it takes
        return "cpu"
    import torch

    return (
        str(torch.accelerator.current_accelerator()) if torch.accelerator.is_available() else "cpu"
    )
