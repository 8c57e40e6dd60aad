"""What a run takes from outside and its settings only point at: the model's server or files, and a library."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from hicore_agent.llm.download import model_folder
from hicore_agent.memory.library import ARRAYS_FILE, INDEX_FILE, find_library
from hicore_agent.services import remote_model
from hicore_agent.settings import HiCoreSettings


def sources_of(settings: HiCoreSettings, seeds: Sequence[int]) -> dict[str, str]:
    kind, _, model = settings.llm.partition(":")
    sources = _local_model(model) if kind == "local" else {}
    if kind == "openai":
        sources["server"] = remote_model(settings).server  # it also checks the key, and sends nothing
    for seed in seeds if settings.library else ():
        folder = find_library(Path(str(settings.library)), seed)
        sources[f"library of seed {seed}"] = _digest(folder / name for name in (INDEX_FILE, ARRAYS_FILE))
    return sources


def _local_model(name: str) -> dict[str, str]:
    if Path(name).expanduser().is_dir():
        kinds = (".safetensors", ".json", ".jinja")
        return {"model files": _digest(file for file in sorted(model_folder(name).iterdir()) if file.suffix in kinds)}
    with suppress(HFValidationError):
        if isinstance(config := try_to_load_from_cache(name, "config.json"), str):  # not before its first download
            return {"model revision": Path(config).parent.name}
    return {}


def _digest(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:16]
