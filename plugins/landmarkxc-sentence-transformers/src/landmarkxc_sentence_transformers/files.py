"""Finds a model's files, on the hub or in a folder, and refuses a model that needs its own code."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tqdm import tqdm

from landmarkxc.errors import PluginError, SettingError

# Settings, tokenisers and weights: formats that cannot hold code.
_DATA = ("*.json", "*.txt", "*.model", "*.safetensors")
_OTHER_RUNTIMES = ("onnx/*", "openvino/*")
_WITH_WEIGHTS = {"Transformer", "StaticEmbedding", "Dense", "LayerNorm", "WeightedLayerPooling"}
_WITHOUT_WEIGHTS = {"Pooling", "Normalize", "Dropout"}


class _DownloadBar(tqdm):
    """Shows only on a terminal, and only for a download that takes a while."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings | {"disable": None, "delay": 2, "leave": False})


@dataclass(frozen=True)
class ModelFiles:
    """A model on this machine. `name` and `revision` find it again."""

    name: str
    revision: str | None
    folder: Path

    @classmethod
    def find(cls, model: str | os.PathLike[str], revision: str | None) -> ModelFiles:
        """Use the folder of this name, or else fetch the hub's model."""
        name = os.fspath(model)
        if os.path.isdir(folder := os.path.expanduser(name)):
            found = cls(os.path.abspath(folder), None, Path(folder).absolute())
        else:
            found = cls._from_hub(name, revision)
        found.module_folders()
        return found

    @classmethod
    def _from_hub(cls, name: str, revision: str | None) -> ModelFiles:
        from huggingface_hub import snapshot_download
        from huggingface_hub.errors import HFValidationError
        from huggingface_hub.utils import validate_repo_id

        try:
            validate_repo_id(name)
        except HFValidationError:
            raise SettingError(f"there is no encoder folder {name!r}") from None
        # Sentence Transformers reads a name with no owner as one of its own.
        repository = name if "/" in name else f"sentence-transformers/{name}"
        try:
            # A revision that is a commit, and was fetched before, needs no network.
            folder = snapshot_download(
                repository,
                revision=revision,
                allow_patterns=list(_DATA),
                ignore_patterns=list(_OTHER_RUNTIMES),
                tqdm_class=_DownloadBar,
            )
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            raise PluginError(
                f"the encoder {name!r} is no folder, and cannot be fetched from the Hugging Face "
                f"Hub ({type(error).__name__}); check the name, or install it while online with: "
                f"hf download {repository}{f' --revision {revision}' if revision else ''}"
            ) from error
        return cls(repository, Path(folder).name, Path(folder))

    def module_folders(self) -> list[Path]:
        """Return where each step of the model lies, having checked that all are plain data."""
        listing = self.folder / "modules.json"
        modules = [{"type": "sentence_transformers.Transformer", "path": ""}]
        if listing.exists():
            modules = json.loads(listing.read_bytes())
        folders = [self.folder / module["path"] for module in modules]
        for module, folder in zip(modules, folders, strict=True):
            package, kind = module["type"].partition(".")[0], module["type"].rpartition(".")[2]
            if package != "sentence_transformers" or kind not in _WITH_WEIGHTS | _WITHOUT_WEIGHTS:
                raise SettingError(
                    f"the encoder {self.name!r} needs the code {module['type']!r}, and only the "
                    "standard steps of Sentence Transformers are run; choose another model"
                )
            if kind in _WITH_WEIGHTS and not any(folder.glob("*.safetensors")):
                raise SettingError(
                    f"the encoder {self.name!r} has no weights in safetensors format in {folder}; "
                    "name a model that has, or a folder written by SentenceTransformer.save"
                )
        return folders

    @cached_property
    def digest(self) -> str:
        """Depends on the files' contents, and not on where the folder lies."""
        folders = {self.folder, *self.module_folders()}
        paths = {path for folder in folders for kind in _DATA for path in folder.glob(kind)}
        digests = {}
        for path in paths:
            if not path.name.startswith("."):  # file managers leave such files
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                digests[path.relative_to(self.folder).as_posix()] = digest
        return hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()
