"""The built-in tasks and sequences, by name, and tasks' registration with Gymnasium."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium as gym

from hicore_bench.support.errors import unknown
from hicore_bench.tasks.file import TaskSequence, read_task_file
from hicore_bench.tasks.spec import TaskSpec

_FILES = [read_task_file(Path(__file__).with_name(f"{name}.toml"), {}) for name in ("paper", "decoy4", "long20")]
TASKS = {name: task for file in _FILES for name, task in file.tasks.items()}
SEQUENCES = {name: sequence for file in _FILES for name, sequence in file.sequences.items()}

_REGISTERED: dict[str, TaskSpec] = {}


def get_task(task: str | TaskSpec | dict[str, Any]) -> TaskSpec:
    """A registered task by its name (`Task3`) or its Gymnasium id, or any task by its fields."""
    if isinstance(task, dict):
        return TaskSpec(**task)
    if isinstance(task, TaskSpec):
        return task
    for spec in reversed(_REGISTERED.values()):
        if task in (spec.name, spec.id):
            return spec
    raise unknown("task", task, [spec.name for spec in _REGISTERED.values()])


def get_sequence(name: str) -> TaskSequence:
    if name not in SEQUENCES:
        raise unknown("sequence", name, SEQUENCES)
    return SEQUENCES[name]


def register_task(task: TaskSpec) -> None:
    if _REGISTERED.get(task.id) == task:
        return
    _REGISTERED[task.id] = task
    gym.register(
        task.id,
        entry_point="hicore_bench.envs.single:HiCoreEnv",
        vector_entry_point="hicore_bench.envs.vector:HiCoreVectorEnv",
        # A user's task travels whole, so that an env's spec works in a process that hasn't read the file.
        kwargs={"task": task.name if task.name in TASKS else asdict(task)},
        # The env makes these checks itself; the two wrappers would cost a third of a step. It also keeps its own
        # step limit: a `max_episode_steps` here would add a wrapper that overrules `max_steps`.
        order_enforce=False,
        disable_env_checker=True,
    )
