"""Model files from a folder, the local Hugging Face cache or the hub, in that order."""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils import disable_progress_bars
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import read_json

# Only the top folder's weights, settings and tokenizer: no pickles, and no code.
_WANTED = ["model*.safetensors", "*.json", "*.txt", "*.jinja", "tokenizer.model"]
_UNWANTED = ["*/*"]
_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")


class _Index(BaseModel):
    weight_map: dict[str, str]  # each weight's file


def model_folder(name: str) -> Path:
    path = os.path.expanduser(name)  # a shell leaves the tilde in `local:~/folder` alone
    if os.path.isdir(path):
        folder = Path(path).resolve()
    elif os.path.isabs(path) or os.path.isfile(path) or name.startswith(("~", ".")):
        raise HiCoreError(f"{path} is not a folder. Name the folder with a model's config.json, or a hub model.")
    else:
        folder = _from_hub(name)
    if not _is_whole(folder):
        raise HiCoreError(f"The model {name} lacks a tokenizer or safetensors weights; other formats are not loaded.")
    try:
        _check_files(folder)
    except HiCoreError as error:
        raise HiCoreError(f"{error} Get it again; from the hub, `hf download --force-download` does that.") from None
    return folder


def _check_files(folder: Path) -> None:
    for file in _SETTINGS:
        read_json(folder / file, dict)
    for weights in (folder / name for name in _weight_files(folder)):
        try:
            safe_open(weights, "numpy")
        except SafetensorError as error:
            raise HiCoreError(f"{weights} is damaged: {error}.") from None


def _from_hub(name: str) -> Path:
    snapshot: Any = partial(snapshot_download, name, allow_patterns=_WANTED, ignore_patterns=_UNWANTED)
    with suppress(LocalEntryNotFoundError, HFValidationError):
        folder = Path(snapshot(local_files_only=True))
        if _is_whole(folder):
            return folder
    try:
        with disable_progress_bars():
            files = snapshot(dry_run=True)
        size = sum(file.file_size or 0 for file in files if file.will_download)
        print(f"Downloading {name} ({size / 1e6:,.0f} MB) to the Hugging Face cache, once.", file=sys.stderr)
        return Path(snapshot())
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the system's
        cause = type(error.__cause__ or error).__name__
        raise HiCoreError(
            f"The model {name} is not on this machine and could not be downloaded ({cause}). "
            f"Check its name and the network, or run `hf download {name}` on a connected machine and copy its "
            "Hugging Face cache here."
        ) from error


def _is_whole(folder: Path) -> bool:
    """An interrupted download leaves a folder with some of its files."""
    return all((folder / file).exists() for file in (*_SETTINGS, *_weight_files(folder)))


def _weight_files(folder: Path) -> set[str]:
    index = folder / "model.safetensors.index.json"
    return set(read_json(index, _Index).weight_map.values()) if index.exists() else {"model.safetensors"}
