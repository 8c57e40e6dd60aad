"""The run folder: one config, a folder for each seed, and the results of the seeds that have finished."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hicore_bench.errors import HiCoreError
from hicore_bench.files import read_json, write_json
from hicore_bench.harness.config import RunConfig

FORMAT = 1
RESULTS_FILE, RECORD_FILE = "results.json", "record.json"

Row = list[float | None]


@dataclass
class SeedRecord:
    """A seed's measurements so far. `scores` and `success_rates` have one more row than tasks are done."""

    seed: int
    scores: list[Row] = field(default_factory=list)
    success_rates: list[Row] = field(default_factory=list)
    curves: list[list[float]] = field(default_factory=list)
    env_steps: list[int] = field(default_factory=list)
    cut_short: list[bool] = field(default_factory=list)
    wall_seconds: float = 0.0
    evaluation_seconds: float = 0.0
    stats: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def tasks_done(self) -> int:
        return len(self.curves)


@dataclass
class _StoredConfig:
    format: int
    config: RunConfig


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._config_file = path / "config.json"

    def config(self) -> RunConfig:
        return read_json(self._config_file, _StoredConfig, FORMAT).config

    def claim(self, config: RunConfig) -> None:
        """Take the folder for this config, unless it holds other work."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if not self._config_file.exists() and any((self.path / name).exists() for name in self._own_names()):
                raise HiCoreError(f"{self.path} holds results but no config.json. Choose another --out.")
            with self.locked():
                differences = self.config().differences(config) if self._config_file.exists() else []
                # A first try that left nothing, such as one with a bug in the agent, doesn't hold the folder.
                if differences and (self.seeds() or any(map(self._is_running, self.path.glob("seed-*")))):
                    raise HiCoreError(
                        f"{self.path} holds a run with other settings ({'; '.join(differences)}). Choose another --out."
                    )
                write_json(self._config_file, _StoredConfig(FORMAT, config))
        except OSError as error:
            raise HiCoreError(f"Can't write to {self.path}: {error.strerror}.") from None

    def locked(self) -> FileLock:
        return FileLock(self.path / ".lock")

    @contextmanager
    def running(self, seed: int) -> Iterator[None]:
        self.seed_folder(seed).mkdir(exist_ok=True)
        lock = FileLock(self.seed_folder(seed) / ".lock")
        try:
            lock.acquire(timeout=2)  # time for the workers of a killed command to notice
        except Timeout:
            raise HiCoreError(f"Another command is running seed {seed} in {self.path}.") from None
        try:
            yield
        finally:
            lock.release()

    def seed_folder(self, seed: int) -> Path:
        return self.path / f"seed-{seed}"

    def checkpoint(self, seed: int, tasks_done: int) -> Path:
        """Where the agent saves itself after this many tasks."""
        return self.seed_folder(seed) / f"after-task-{tasks_done}"

    def new_checkpoint(self, seed: int, tasks_done: int) -> Path:
        path = self.checkpoint(seed, tasks_done)
        shutil.rmtree(path, ignore_errors=True)  # left by an interrupted save: no record points to it
        path.mkdir()
        return path

    def seeds(self) -> list[int]:
        """Those with a record, whole or not."""
        names = (path.parent.name.removeprefix("seed-") for path in self.path.glob(f"seed-*/{RECORD_FILE}"))
        return sorted(int(name) for name in names if name.isdecimal())

    def record(self, seed: int) -> SeedRecord:
        path = self.seed_folder(seed) / RECORD_FILE
        return read_json(path, SeedRecord) if path.exists() else SeedRecord(seed)

    def write_record(self, record: SeedRecord) -> None:
        write_json(self.seed_folder(record.seed) / RECORD_FILE, record)

    def episodes(self, seed: int, row: int) -> list[list[str]]:
        """The actions behind a row of the seed's scores, by task and level. A task with no policy has none."""
        return read_json(self._episodes_file(seed, row), list[list[str]])

    def write_episodes(self, seed: int, row: int, episodes: Sequence[Sequence[str]]) -> None:
        self._episodes_file(seed, row).parent.mkdir(exist_ok=True)
        write_json(self._episodes_file(seed, row), episodes)

    def finished_records(self) -> list[SeedRecord]:
        num_tasks = len(self.config().tasks)
        return [record for record in map(self.record, self.seeds()) if record.tasks_done == num_tasks]

    def _episodes_file(self, seed: int, row: int) -> Path:
        return self.seed_folder(seed) / "episodes" / f"row-{row}.json"

    def _own_names(self) -> list[str]:
        return [RESULTS_FILE, *(path.name for path in self.path.glob("seed-*"))]

    @staticmethod
    def _is_running(seed_folder: Path) -> bool:
        try:
            with FileLock(seed_folder / ".lock", timeout=0):
                return False
        except Timeout:
            return True
