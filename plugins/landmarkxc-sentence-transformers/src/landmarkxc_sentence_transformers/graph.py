"""Runs a model in 8 bits with ONNX Runtime. Only the first use of a model imports PyTorch."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landmarkxc.contracts import Context

from .files import ModelFiles

GRAPH_FILE, TOKENISER_FILE = "model.onnx", "tokenizer.json"
_CONVERSION = 1  # raise it when `convert` changes what it writes
_BATCH_TOKENS = 512  # a layer's activations then stay in a core's cache


class NotConvertible(Exception):
    """Why a model has no faithful 8-bit form."""


class Graph:
    """A converted model. A text's vector is the same in any batch, and on any number of threads."""

    def __init__(self, folder: Path) -> None:
        # ONNX Runtime reports its use to its makers unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # whole batches share cores better than one product does
        settings.enable_mem_pattern = False  # it would keep a plan for each shape of batch
        settings.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH_FILE, settings, providers=["CPUExecutionProvider"]
        )
        self._tokeniser = Tokenizer.from_file(str(folder / TOKENISER_FILE))

    @classmethod
    def of(cls, files: ModelFiles, max_tokens: int) -> Graph:
        """Open the converted model, which is made once and kept beside the hub's downloads."""
        from huggingface_hub.constants import HF_ASSETS_CACHE

        name = f"{files.digest[:32]}-{max_tokens}-{_CONVERSION}"
        kept = Path(HF_ASSETS_CACHE, "landmarkxc", name)
        if kept.is_dir():
            try:
                return cls(kept)
            except Exception:  # damaged; neither library has a narrower class for that
                shutil.rmtree(kept, ignore_errors=True)

        from .convert import convert

        with suppress(OSError):
            kept.parent.mkdir(parents=True, exist_ok=True)
        beside = kept.parent if os.access(kept.parent, os.W_OK) else None
        with tempfile.TemporaryDirectory(dir=beside, ignore_cleanup_errors=True) as scratch:
            draft = Path(scratch, name)
            draft.mkdir()
            graph = convert(files, max_tokens, draft)
            with suppress(OSError):  # another process was first, or the cache is read-only
                draft.rename(kept)
        return graph

    def tokens(self, text: str) -> list[int]:
        """Return the ids that the model reads."""
        return self._tokeniser.encode(text).ids

    def encode(self, texts: Sequence[str], context: Context) -> NDArray[np.float32]:
        """Encode texts in batches of equal length, which need no padding."""
        tokens = [np.array(self.tokens(text), np.int64) for text in texts]
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        batches = []
        for length, rows in sorted(by_length.items(), reverse=True):
            size = max(1, min(_BATCH_TOKENS // max(length, 1), len(texts) // context.n_threads))
            batches += [rows[start : start + size] for start in range(0, len(rows), size)]

        def run(rows: list[int]) -> NDArray[np.float32]:
            return self._session.run(None, {"tokens": np.stack([tokens[row] for row in rows])})[0]

        pieces = []
        pool = ThreadPoolExecutor(context.n_threads)
        try:
            for piece in pool.map(run, batches):
                pieces.append(piece)
                if context.progress:
                    context.progress(len(pieces) / len(batches))
        finally:
            pool.shutdown(cancel_futures=True)
        return np.concatenate(pieces)[np.argsort(np.concatenate(batches))]
