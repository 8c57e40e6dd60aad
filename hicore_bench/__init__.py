"""HiCore: Gymnasium tasks and a benchmark for continual reinforcement learning.

Importing the package registers the environments. The names below load on first use, so the import stays light.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.catalogue import TASKS, register_task

if TYPE_CHECKING:
    from hicore_bench.envs.own_tasks import register
    from hicore_bench.envs.perception import action_masks
    from hicore_bench.envs.sb3 import SB3Env
    from hicore_bench.protocol.agent import Profile
    from hicore_bench.protocol.task import Task
    from hicore_bench.running.runner import run
    from hicore_bench.running.trained import load_policy, score
    from hicore_bench.sim.solver import solve
    from hicore_bench.tasks.reporter import describe

__all__ = [
    "HiCoreError",
    "Profile",
    "SB3Env",
    "Task",
    "action_masks",
    "describe",
    "load_policy",
    "register",
    "run",
    "score",
    "solve",
]

_HOMES = {
    "Profile": "protocol.agent",
    "SB3Env": "envs.sb3",
    "Task": "protocol.task",
    "action_masks": "envs.perception",
    "describe": "tasks.reporter",
    "load_policy": "running.trained",
    "register": "envs.own_tasks",
    "run": "running.runner",
    "score": "running.trained",
    "solve": "sim.solver",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


for _task in TASKS.values():
    register_task(_task)
