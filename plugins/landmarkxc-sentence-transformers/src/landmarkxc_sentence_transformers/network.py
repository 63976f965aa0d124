"""Runs a model in PyTorch, as Sentence Transformers does."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmarkxc.contracts import Context
from landmarkxc.errors import SettingError

from .files import ModelFiles

_CPU_BATCH, _GPU_BATCH = 16, 256
_BATCHES_A_REPORT = 8


def load(files: ModelFiles, max_tokens: int, device: str, attention: str | None = None) -> Any:
    """Return the `SentenceTransformer`, in single precision."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    # Stating the attention, even as None, overrides a config that names a kernel on the hub.
    loading = {"use_safetensors": True, "attn_implementation": attention, "dtype": torch.float32}
    draws_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # it would draw one even into a log file
    try:
        model = SentenceTransformer(
            str(files.folder),
            device=device,
            trust_remote_code=False,
            local_files_only=True,
            model_kwargs=loading,
        )
    except ValueError as error:
        if "trust_remote_code" not in str(error):
            raise
        raise SettingError(  # in place of the library's advice to trust it
            f"the encoder {files.name!r} needs code of its own, which is never run; "
            "choose another model"
        ) from None
    finally:
        if draws_bars:
            logging.enable_progress_bar()
    config = getattr(model.transformers_model, "config", None)
    if config is not None:
        most = getattr(config, "max_position_embeddings", max_tokens + 2) - 2  # RoBERTa skips two
        model.max_seq_length = min(max_tokens, most)
    return model.eval()


class Network:
    """A model on a GPU, or in full precision on the CPU."""

    def __init__(self, files: ModelFiles, max_tokens: int, device: str) -> None:
        import torch

        self._model = load(files, max_tokens, device)
        self._batch = _CPU_BATCH if device == "cpu" else _GPU_BATCH
        if device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
            self._model.bfloat16()
        self._running = threading.Lock()

    def encode(self, texts: Sequence[str], context: Context) -> NDArray[np.float32]:
        """Encode the longest texts first, so that a batch holds little padding."""
        import torch

        order = np.argsort([-len(text) for text in texts], kind="stable")
        step = self._batch * _BATCHES_A_REPORT
        pieces = []
        with self._running:
            threads = torch.get_num_threads()
            torch.set_num_threads(context.n_threads)
            try:
                for start in range(0, len(texts), step):
                    piece = [texts[row] for row in order[start : start + step]]
                    pieces.append(
                        self._model.encode(piece, batch_size=self._batch, show_progress_bar=False)
                    )
                    if context.progress:
                        context.progress((start + len(piece)) / len(texts))
            finally:
                torch.set_num_threads(threads)
        return np.concatenate(pieces, dtype=np.float32)[np.argsort(order)]
