"""The contents of `results.json`."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from hicore_bench.errors import HiCoreError
from hicore_bench.files import parse_json, read_bytes
from hicore_bench.harness import metrics
from hicore_bench.harness.agents import Profile
from hicore_bench.harness.config import OFFICIAL_SEEDS, RunConfig
from hicore_bench.harness.folder import FORMAT
from hicore_bench.harness.record import SeedRecord
from hicore_bench.harness.reference import Reference
from hicore_bench.tasks.catalogue import get_sequence

METRICS = ("A_N", "AUC", "FW", "FG")


@dataclass
class SeedResult(SeedRecord):
    metrics: dict[str, float | None] = field(default_factory=dict)
    reference_areas: list[Annotated[float, Field(ge=0, le=1)]] | None = None


@dataclass(frozen=True)
class Results:
    """`results.json`, read back."""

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
    return parse_results(read_bytes(path), path)


def parse_results(text: bytes, path: Path) -> Results:
    results = parse_json(text, path, Results, FORMAT)
    if fault := results.fault():
        raise HiCoreError(f"{path} is damaged: {fault}.")
    return results


def build_results(
    config: RunConfig,
    profile: Profile,
    versions: dict[str, str],
    records: list[SeedRecord],
    reference: Reference | None,
) -> dict[str, Any]:
    runs = [_run(record, reference.areas.get(record.seed) if reference else None) for record in records]
    by_seed = {name: [run["metrics"][name] for run in runs] for name in METRICS}
    reasons = _unofficial_because(config, profile, tuple(record.seed for record in records))
    return {
        "format": FORMAT,
        "agent": config.agent,
        "control": profile.control,
        "sequence": config.sequence,
        "tasks": [task.id for task in config.tasks],
        "steps_per_task": config.steps,
        "official": not reasons,
        "unofficial_because": reasons,
        "metrics": {name: None if None in values else metrics.interval(values) for name, values in by_seed.items()},
        "solved": [
            sum(run["scores"][-1][task] >= metrics.SOLVED_SCORE for run in runs) for task in range(len(config.tasks))
        ],
        "reference": reference.config.agent if reference else None,
        "runs": runs,
        "config": asdict(config),
        "versions": versions,
    }


def _run(record: SeedRecord, reference_areas: list[float] | None) -> dict[str, Any]:
    return asdict(record) | {
        "metrics": {
            "A_N": metrics.average_performance(record.scores),
            "AUC": metrics.area_under_curves(record.curves),
            "FW": metrics.forward_transfer(record.curves, reference_areas) if reference_areas else None,
            "FG": metrics.forgetting(record.scores),
        },
        "reference_areas": reference_areas,
        "normalised_transfer": metrics.normalised_transfer(record.curves, reference_areas) if reference_areas else None,
    }


def _unofficial_because(config: RunConfig, profile: Profile, seeds: tuple[int, ...]) -> list[str]:
    steps = config.steps if config.own_tasks else get_sequence(config.sequence).steps
    reasons = [
        "not a built-in sequence" if config.own_tasks else None,
        config.steps != steps and f"not {steps:,} steps a task",
        seeds != OFFICIAL_SEEDS and "not seeds 0-4",
        config.validation and "scored on the validation levels",
        config.scratch and "a new agent for each task",
        profile.unofficial_because,
    ]
    return [reason for reason in reasons if reason]
