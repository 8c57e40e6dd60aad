"""From the seeds' records to the contents of `results.json`."""

from dataclasses import asdict
from typing import Any

import numpy as np

from hicore_bench.protocol import metrics
from hicore_bench.protocol.agent import Profile
from hicore_bench.protocol.config import OFFICIAL_SEEDS, RunConfig
from hicore_bench.protocol.description import describe_run
from hicore_bench.protocol.metrics import METRICS
from hicore_bench.protocol.record import SeedRecord
from hicore_bench.protocol.reference import Reference
from hicore_bench.storage.folder import FORMAT
from hicore_bench.tasks.catalogue import get_sequence


def build_results(
    config: RunConfig,
    profile: Profile,
    versions: dict[str, str],
    records: list[SeedRecord],
    reference: Reference | None,
    paired: bool,
) -> dict[str, Any]:
    """Unless the reference is `paired`, each seed is measured against the mean of its seeds."""
    areas = [reference.areas.get(record.seed) if reference else None for record in records]
    known = [one for one in areas if one]
    pooled = None if paired or not known else np.mean(known, axis=0).tolist()
    runs = [_run(record, own, pooled or own) for record, own in zip(records, areas, strict=True)]
    by_seed = {name: [run["metrics"][name] for run in runs] for name in METRICS}
    intervals = {name: None if None in values else metrics.interval(values) for name, values in by_seed.items()}
    if pooled and intervals["FW"]:
        intervals["FW"] = metrics.interval_of_difference(by_seed["AUC"], np.mean(known, axis=1).tolist())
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
        "metrics": intervals,
        "solved": [
            sum(run["scores"][-1][task] >= metrics.SOLVED_SCORE for run in runs) for task in range(len(config.tasks))
        ],
        "reference": reference.config.agent if reference else None,
        "reference_paired": paired if reference else None,
        "runs": runs,
        "config": asdict(config),
        "versions": versions,
    }


def _run(record: SeedRecord, reference_areas: list[float] | None, against: list[float] | None) -> dict[str, Any]:
    against = None if record.uncounted_steps else against
    return asdict(record) | {
        "metrics": {
            "A_N": metrics.average_performance(record.scores),
            "AUC": None if record.uncounted_steps else metrics.area_under_curves(record.curves),
            "FW": metrics.forward_transfer(record.curves, against) if against else None,
            "FG": metrics.forgetting(record.scores),
        },
        "reference_areas": reference_areas,
        "normalised_transfer": metrics.normalised_transfer(record.curves, against) if against else None,
    }


def _unofficial_because(config: RunConfig, profile: Profile, seeds: tuple[int, ...]) -> list[str]:
    steps = config.steps if config.own_tasks else get_sequence(config.sequence).steps
    reasons = [
        "not a built-in sequence" if config.own_tasks else None,
        config.steps != steps and f"not {steps:,} steps a task",
        seeds != OFFICIAL_SEEDS and "not seeds 0-4",
        config.validation and "scored on the validation levels",
        config.scratch and "a new agent for each task",
        profile.unofficial_because or describe_run(config).unofficial_because,
    ]
    return [reason for reason in reasons if reason]
