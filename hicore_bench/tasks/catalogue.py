"""The built-in tasks and sequences, by name."""

import tomllib
from pathlib import Path

import gymnasium as gym

from hicore_bench.errors import unknown
from hicore_bench.tasks.spec import TaskSpec

_BUILTIN = tomllib.loads(Path(__file__).with_name("builtin.toml").read_text(encoding="utf-8"))

TASKS = {name: TaskSpec(name, **table) for name, table in _BUILTIN["tasks"].items()}
SEQUENCES = {name: tuple(TASKS[task] for task in tasks) for name, tasks in _BUILTIN["sequences"].items()}


def get_task(task: str | TaskSpec) -> TaskSpec:
    """A task by its name (`Task3`) or its Gymnasium id."""
    if isinstance(task, TaskSpec):
        return task
    for spec in TASKS.values():
        if task in (spec.name, spec.id):
            return spec
    raise unknown("task", task, TASKS)


def get_sequence(name: str) -> tuple[TaskSpec, ...]:
    if name not in SEQUENCES:
        raise unknown("sequence", name, SEQUENCES)
    return SEQUENCES[name]


def register_environments() -> None:
    for spec in TASKS.values():
        gym.register(
            spec.id,
            entry_point="hicore_bench.envs.single:HiCoreEnv",
            vector_entry_point="hicore_bench.envs.vector:HiCoreVectorEnv",
            kwargs={"task": spec.name},
            # The env makes these checks itself; the two wrappers would cost a third of a step.
            order_enforce=False,
            disable_env_checker=True,
        )
