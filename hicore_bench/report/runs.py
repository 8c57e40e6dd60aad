"""Finished runs as a report reads them, and which of them may be compared."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hicore_bench.protocol.description import Description, TaskPlans, describe_run
from hicore_bench.storage.folder import RESULTS_FILE, RunFolder
from hicore_bench.storage.results import Results, read_results
from hicore_bench.support.errors import HiCoreError

AFTER_TASK1, DIRECT = "hetero-l", "large4"  # the sequences of the heterogeneous experiment


@dataclass(frozen=True)
class Run:
    label: str
    results: Results
    folder: Path

    @property
    def curves(self) -> np.ndarray:
        """By seed, task and evaluation."""
        return np.array([seed.curves for seed in self.results.runs])

    @property
    def extra_input(self) -> str | None:
        """What the agent says that its network is given, beyond the observation."""
        given = self.results.runs[0].stats.get("input")
        return given[:60] if isinstance(given, str) else None

    @property
    def description(self) -> Description:
        return describe_run(self.results.config)

    def plans_by_seed(self) -> dict[int, list[TaskPlans]]:
        folder, tasks, read = RunFolder(self.folder), len(self.results.tasks), self.description.read_plans
        saves = range(1, tasks + 1) if self.results.config.scratch else [tasks]
        found = {
            seed.seed: [plans for done in saves for plans in read(folder.checkpoint(seed.seed, done))]
            for seed in self.results.runs
        }
        return {seed: plans for seed, plans in found.items() if plans}

    @property
    def task_names(self) -> list[str]:
        return [task.name for task in self.results.config.tasks]


def read_runs(folders: Iterable[Path]) -> list[Run]:
    """Each folder is a run's, or holds the folders of runs."""
    found = {inner.resolve(): inner for folder in folders for inner in _run_folders(folder)}
    runs = [Run(_label(results := read_results(path / RESULTS_FILE)), results, path) for path in found.values()]
    places = [(run.label, run.results.sequence, run.results.config.reward) for run in runs]
    return [
        replace(run, label=f"{run.label} in {run.folder}") if places.count(place) > 1 else run
        for run, place in zip(runs, places, strict=True)
    ]


def by_sequence(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Refuses runs of different protocols. Only the heterogeneous experiment's sequences may stand beside another."""
    has_experiment = any(run.results.sequence.startswith(AFTER_TASK1) for run in runs)
    ordinary = [run for run in runs if not (has_experiment and is_heterogeneous(run))]
    for run in runs:
        _require_same("steps a task", runs[0], run, lambda results: results.steps_per_task)
        _require_same("track", runs[0], run, lambda results: results.config.reward)
        _require_same(
            "levels", runs[0], run, lambda results: "validation" if results.config.validation else "evaluation"
        )
    for run in ordinary:
        _require_same("sequence", ordinary[0], run, lambda results: results.sequence)
        if run.results.config.tasks != ordinary[0].results.config.tasks:
            raise HiCoreError(f"{ordinary[0].folder} and {run.folder} can't be compared: their tasks differ.")
    sequences = dict.fromkeys(run.results.sequence for run in (*ordinary, *runs))
    return {sequence: [run for run in runs if run.results.sequence == sequence] for sequence in sequences}


def is_heterogeneous(run: Run) -> bool:
    return not run.results.config.own_tasks and run.results.sequence.startswith((AFTER_TASK1, DIRECT))


def _require_same(name: str, first: Run, second: Run, read: Callable[[Results], object]) -> None:
    if read(first.results) != read(second.results):
        raise HiCoreError(
            f"{first.folder} and {second.folder} can't be compared: they differ in {name} "
            f"({read(first.results)} and {read(second.results)}). Make a report for each protocol."
        )


def _run_folders(folder: Path) -> list[Path]:
    folder = folder.parent if folder.name == RESULTS_FILE else folder
    if (folder / RESULTS_FILE).exists():
        return [folder]
    if not (inner := sorted(path.parent for path in folder.glob(f"*/{RESULTS_FILE}"))):
        raise HiCoreError(f"{folder} has no {RESULTS_FILE}. Name the folder of a run with a finished seed.")
    return inner


def _label(results: Results) -> str:
    control = describe_run(results.config).control or results.control
    notes = [
        control and f"control: {control}",
        results.config.obs != "features" and results.config.obs,
        results.config.scratch and "afresh on each task",
    ]
    return f"{results.agent} ({', '.join(note for note in notes if note)})" if any(notes) else results.agent
