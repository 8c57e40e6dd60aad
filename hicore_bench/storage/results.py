"""`results.json`, read back and checked."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.metrics import METRICS
from hicore_bench.protocol.record import SeedRecord
from hicore_bench.storage.folder import FORMAT
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import checked_json, read_json


@dataclass
class SeedResult(SeedRecord):
    metrics: dict[str, float | None] = field(default_factory=dict)
    reference_areas: list[Annotated[float, Field(ge=0, le=1)]] | None = None


@dataclass(frozen=True)
class Results:
    format: Literal[1]
    agent: str
    control: str | None
    sequence: str
    tasks: list[str]
    steps_per_task: int
    official: bool
    unofficial_because: list[str]
    metrics: dict[str, dict[str, float | None] | None]
    solved: list[int]
    reference: str | None
    runs: list[SeedResult]
    config: RunConfig
    versions: dict[str, str]
    reference_paired: bool | None = True  # as it always was in version 0.3

    def fault(self) -> str | None:
        """Why no run could have written this."""
        if self.tasks != [task.id for task in self.config.tasks]:
            return f"a task of {self.config.sequence} is missing, doubled or out of place"
        if not self.runs:
            return "it has no seed"
        for seed in self.runs:
            if fault := seed.fault(len(self.tasks)):
                return f"in seed {seed.seed}, {fault}"
            if seed.tasks_done != len(self.tasks) or len(seed.reference_areas or self.tasks) != len(self.tasks):
                return f"in seed {seed.seed}, a task is missing"
        if self.metrics.keys() != set(METRICS) or any(seed.metrics.keys() != set(METRICS) for seed in self.runs):
            return "a metric is missing"
        intervals = [interval for interval in self.metrics.values() if interval is not None]
        return "an interval is incomplete" if any(one.keys() != {"mean", "low", "high"} for one in intervals) else None


def read_results(path: Path) -> Results:
    return checked_results(read_json(path, dict), path)


def checked_results(data: dict[str, Any], path: Path) -> Results:
    results = checked_json(data, path, Results, FORMAT)
    if fault := results.fault():
        raise HiCoreError(f"{path} is damaged: {fault}.")
    return results
