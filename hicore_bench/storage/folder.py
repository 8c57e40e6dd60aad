"""The run folder: one config, a folder for each seed, and the results of the seeds that have finished."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.provenance import Provenance
from hicore_bench.protocol.record import SeedRecord
from hicore_bench.storage import checkpoints
from hicore_bench.support.errors import HiCoreError, SeedBusy
from hicore_bench.support.files import NewerFormat, read_json, remove_drafts, write_json, writing_to

FORMAT = 1
RESULTS_FILE, RECORD_FILE = "results.json", "record.json"


@dataclass
class _StoredConfig:
    format: int
    config: RunConfig
    given: list[str] | None = None  # what the command chose itself; all else was a default
    agent_as_given: str | None = None  # with the path that the config leaves out


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._config_file = path / "config.json"

    def config(self) -> RunConfig:
        return read_json(self._config_file, _StoredConfig, FORMAT).config

    def given(self) -> list[str] | None:
        return read_json(self._config_file, _StoredConfig, FORMAT).given

    def agent_as_given(self) -> str | None:
        return read_json(self._config_file, _StoredConfig, FORMAT).agent_as_given

    def holds_work(self) -> bool:
        return self._config_file.exists() and bool(self.seeds())

    def complete_config(self, config: RunConfig) -> None:
        """Add the settings that didn't exist when the run began."""
        with writing_to(self.path), self.locked():
            write_json(self._config_file, _StoredConfig(FORMAT, config, self.given(), self.agent_as_given()))

    def claim(self, config: RunConfig, given: Sequence[str] = (), agent: str | None = None) -> None:
        """Take the folder for this config, unless it holds other work."""
        with writing_to(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            if not self._config_file.exists() and any((self.path / name).exists() for name in self._own_names()):
                raise HiCoreError(f"{self.path} holds results but no config.json. Choose another --out.")
            with self.locked():
                self._refuse_newer_results()
                differences = self.config().differences(config) if self._config_file.exists() else []
                # A first try that left nothing, such as one with a bug in the agent, doesn't hold the folder.
                if differences and (self.seeds() or any(map(self._is_running, self.path.glob("seed-*")))):
                    self.require_config(config)
                if differences or not self._config_file.exists():
                    write_json(self._config_file, _StoredConfig(FORMAT, config, list(given), agent))

    def require_config(self, config: RunConfig) -> None:
        """Until a seed runs, another command may claim the folder, so each seed asks again."""
        if differences := self.config().differences(config):
            raise HiCoreError(
                f"{self.path} holds a run with other settings ({'; '.join(differences)}). Choose another --out."
            )

    def conflicts(self, provenance: Provenance, digest_now: Callable[[str], str | None] | None = None) -> list[str]:
        """Why the seeds here aren't of this program."""
        stored = [record.provenance for record in self.records() if record.provenance]
        return list(dict.fromkeys(reason for one in stored for reason in one.conflicts(provenance, digest_now)))

    def require_program(self, provenance: Provenance, digest_now: Callable[[str], str | None] | None = None) -> None:
        if conflicts := self.conflicts(provenance, digest_now):
            raise HiCoreError(
                f"{self.path} holds a run of another program ({'; '.join(conflicts)}). Choose another --out."
            )

    def locked(self) -> FileLock:
        return FileLock(self.path / ".lock")

    @contextmanager
    def running(self, seed: int) -> Iterator[None]:
        self.seed_folder(seed).mkdir(exist_ok=True)
        lock = FileLock(self.seed_folder(seed) / ".lock")
        try:
            lock.acquire(timeout=2)  # time for the workers of a killed command to notice
        except Timeout:
            raise SeedBusy(
                f"Another command is running seed {seed} in {self.path}. It adds that to the results."
            ) from None
        try:
            remove_drafts(self.seed_folder(seed))
            yield
        finally:
            lock.release()

    def seed_folder(self, seed: int) -> Path:
        return self.path / f"seed-{seed}"

    def checkpoint(self, seed: int, tasks_done: int) -> Path:
        """Where the agent saves itself after this many tasks."""
        return self.seed_folder(seed) / f"after-task-{tasks_done}"

    def save_checkpoint(self, seed: int, tasks_done: int, save: Callable[[Path], None]) -> None:
        path = self.checkpoint(seed, tasks_done)
        checkpoints.discard(path)  # left by an interrupted save: no record points to it
        path.mkdir()
        save(path)
        checkpoints.seal(path)

    def check_checkpoint(self, seed: int, tasks_done: int) -> None:
        with self.naming_the_remedy(seed):
            if damage := checkpoints.damage(self.checkpoint(seed, tasks_done)):
                raise HiCoreError(f"{damage}.")

    def seeds(self) -> list[int]:
        """Those with a record, whole or not."""
        names = (path.parent.name.removeprefix("seed-") for path in self.path.glob(f"seed-*/{RECORD_FILE}"))
        return sorted(int(name) for name in names if name.isdecimal())

    def record(self, seed: int) -> SeedRecord:
        exists = (self.seed_folder(seed) / RECORD_FILE).exists()
        return self._read_record(seed, len(self.config().tasks)) if exists else SeedRecord(seed)

    def records(self) -> list[SeedRecord]:
        """Those of all seeds that have done a task."""
        seeds = self.seeds()
        num_tasks = len(self.config().tasks) if seeds else 0
        return [self._read_record(seed, num_tasks) for seed in seeds]

    def _read_record(self, seed: int, num_tasks: int) -> SeedRecord:
        path = self.seed_folder(seed) / RECORD_FILE
        with self.naming_the_remedy(seed):
            record = read_json(path, SeedRecord)
            if fault := record.fault(num_tasks) if record.seed == seed else f"it is seed {record.seed}'s":
                raise HiCoreError(f"{path} is damaged: {fault}.")
        return record

    def write_record(self, record: SeedRecord) -> None:
        write_json(self.seed_folder(record.seed) / RECORD_FILE, record)

    def episodes_file(self, seed: int, row: int) -> Path:
        return self.seed_folder(seed) / "episodes" / f"row-{row}.json"

    def episodes(self, seed: int, row: int) -> list[list[str]]:
        """The actions behind a row of the seed's scores, by task and level. A task with no policy has none."""
        return read_json(self.episodes_file(seed, row), list[list[str]])

    def write_episodes(self, seed: int, row: int, episodes: Sequence[Sequence[str]]) -> None:
        self.episodes_file(seed, row).parent.mkdir(exist_ok=True)
        write_json(self.episodes_file(seed, row), episodes)

    def finished_records(self) -> list[SeedRecord]:
        num_tasks = len(self.config().tasks)
        return [record for record in self.records() if record.tasks_done == num_tasks]

    @contextmanager
    def naming_the_remedy(self, seed: int, remedy: str = "Restore it") -> Iterator[None]:
        try:
            yield
        except HiCoreError as error:
            raise HiCoreError(
                f"{error} {remedy}, or move {self.seed_folder(seed)} away to run that seed again."
            ) from None

    def _refuse_newer_results(self) -> None:
        try:
            read_json(self.path / RESULTS_FILE, dict, FORMAT)
        except NewerFormat:
            raise
        except HiCoreError:
            pass  # missing or damaged, and the seeds' records give it again

    def _own_names(self) -> list[str]:
        return [RESULTS_FILE, *(path.name for path in self.path.glob("seed-*"))]

    @staticmethod
    def _is_running(seed_folder: Path) -> bool:
        try:
            with FileLock(seed_folder / ".lock", timeout=0):
                return False
        except Timeout:
            return True
