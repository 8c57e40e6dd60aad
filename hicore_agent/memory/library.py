"""The policy library: plans that succeeded, found by their reports' embeddings, and each task's network."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from hicore_agent.planning.experience import Experience
from hicore_bench.storage import checkpoints
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import read_json, write_bytes, write_json

INDEX_FILE, ARRAYS_FILE = "library.json", "library.safetensors"
FORMAT = 1

Embed = Callable[[str], np.ndarray]
Search = Callable[[np.ndarray, np.ndarray, int], list[tuple[int, float]]]


@dataclass(frozen=True)
class Match:
    experience: Experience
    similarity: float


@dataclass(frozen=True)
class NetworkShape:
    observation: tuple[int, ...]  # empty for a network that reads any map
    width: int
    network: str = "mlp"
    layer_norm: bool = False


StoredNetwork = tuple[NetworkShape, np.ndarray]


class _Index(BaseModel):
    format: Literal[1]
    experiences: list[Experience]
    networks: dict[str, NetworkShape]


class Library:
    """It holds at most one experience and one network for each task."""

    def __init__(self, embed: Embed, search: Search) -> None:
        self._embed, self._search = embed, search
        self.experiences: dict[str, Experience] = {}
        self._embeddings: dict[str, np.ndarray] = {}
        self._networks: dict[str, StoredNetwork] = {}

    def add(self, experience: Experience) -> None:
        self.experiences[experience.task_id] = experience
        self._embeddings[experience.task_id] = self._embed(experience.report)

    def retrieve(self, report: str, k: int) -> list[Match]:
        """The k experiences whose reports are most like this one, nearest first."""
        if not self.experiences:
            return []
        stored = list(self.experiences.values())
        vectors = np.stack([self._embeddings[experience.task_id] for experience in stored])
        return [Match(stored[row], similarity) for row, similarity in self._search(vectors, self._embed(report), k)]

    def add_network(self, task_id: str, shape: NetworkShape, weights: np.ndarray) -> None:
        self._networks[task_id] = shape, weights.copy()

    def network(self, task_id: str, shape: NetworkShape) -> np.ndarray | None:
        """The task's stored weights, if they fit this shape."""
        stored_shape, weights = self._networks.get(task_id, (None, None))
        return weights if stored_shape == shape else None

    @property
    def stored_parameters(self) -> int:
        return sum(weights.size for _, weights in self._networks.values())

    def save(self, folder: Path) -> None:
        arrays = {f"embedding/{task}": vector for task, vector in self._embeddings.items()}
        arrays |= {f"network/{task}": weights for task, (_, weights) in self._networks.items()}
        write_bytes(folder / ARRAYS_FILE, save(arrays))
        shapes = {task: shape for task, (shape, _) in self._networks.items()}
        write_json(
            folder / INDEX_FILE,
            _Index(format=1, experiences=list(self.experiences.values()), networks=shapes),
        )

    def load(self, folder: Path) -> None:
        self.experiences, self._embeddings, self._networks = read_library(folder)


def read_library(
    folder: Path,
) -> tuple[dict[str, Experience], dict[str, np.ndarray], dict[str, StoredNetwork]]:
    index = read_json(folder / INDEX_FILE, _Index, FORMAT)
    if damage := checkpoints.damage(folder):
        raise HiCoreError(f"{damage}. A copy of the folder elsewhere is read without that check.")
    experiences = {experience.task_id: experience for experience in index.experiences}
    try:
        arrays = load_file(folder / ARRAYS_FILE)
        embeddings = {task: arrays[f"embedding/{task}"] for task in experiences}
        networks = {task: (shape, arrays[f"network/{task}"]) for task, shape in index.networks.items()}
    except (OSError, KeyError, SafetensorError) as error:
        raise HiCoreError(f"{folder / ARRAYS_FILE} is missing or damaged: {error}") from None
    return experiences, embeddings, networks


def find_library(path: Path, seed: int) -> Path:
    """A library's own folder, or else the latest library of the same seed in a run's folder."""
    path = path.expanduser()
    run = RunFolder(path)
    for folder in (path, run.checkpoint(seed, run.record(seed).tasks_done)):
        if (folder / INDEX_FILE).is_file():
            return folder
    raise HiCoreError(
        f"{path} has no library for seed {seed}. Name a run that has this seed, or a folder with {INDEX_FILE}."
    )
