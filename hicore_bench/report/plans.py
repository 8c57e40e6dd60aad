"""The plans and feedback that an agent saved as `plans.json`. Only the parts that a report shows are read."""

from dataclasses import dataclass

from hicore_bench.report.runs import Run
from hicore_bench.running.agents import is_built_in
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import read_json


@dataclass(frozen=True)
class _Goal:
    text: str
    verifier: str
    colour: str
    reward: float


@dataclass(frozen=True)
class _Plan:
    goals: list[_Goal]
    reasoning: str


@dataclass(frozen=True)
class _Feedback:
    rates: dict[str, float]
    extrinsic_return: float


@dataclass(frozen=True)
class _Attempt:
    plan: _Plan
    from_step: int
    feedback: _Feedback | None


@dataclass(frozen=True)
class TaskPlans:
    task_id: str
    planner: str
    report: str
    attempts: list[_Attempt]


def plans_by_seed(run: Run) -> dict[int, list[TaskPlans]]:
    folder, tasks = RunFolder(run.folder), len(run.results.tasks)
    saves = range(1, tasks + 1) if run.results.config.scratch else [tasks]
    found: dict[int, list[TaskPlans]] = {}
    for seed in run.results.runs:
        for path in (folder.checkpoint(seed.seed, done) / "plans.json" for done in saves):
            try:
                plans = read_json(path, list[TaskPlans]) if path.exists() else []
            except HiCoreError:
                if is_built_in(run.results.agent):
                    raise
                plans = []  # a user's agent has a file of that name
            if plans:
                found.setdefault(seed.seed, []).extend(plans)
    return found
