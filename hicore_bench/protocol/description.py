"""What an agent's package says of a stored run. Tables, reports and the leaderboard know agents only through this.

It is asked of the installed describers, and never of the agent's class: a stored run must not make anything import.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from hicore_bench.protocol.config import RunConfig


@dataclass(frozen=True)
class ShownGoal:
    text: str
    reward: float | None
    success_rate: float | None


@dataclass(frozen=True)
class ShownPlan:
    from_step: int
    goals: Sequence[ShownGoal]
    reasoning: str = ""
    extrinsic_return: float | None = None


@dataclass(frozen=True)
class TaskPlans:
    task_id: str
    planner: str
    report: str
    plans: Sequence[ShownPlan]


@dataclass(frozen=True)
class Description:
    control: str | None = None  # why it is one, in the few words of a label
    family: str | None = None  # a report draws the runs of one family together, as ablations
    language_model: str | None = None
    unofficial_because: str | None = None
    read_plans: Callable[[Path], Sequence[TaskPlans]] = lambda checkpoint: ()
    remarks: Callable[[Sequence[dict[str, Any]]], Sequence[str]] = lambda stats: ()


Describer = Callable[[RunConfig], Description | None]


def describe_run(config: RunConfig) -> Description:
    """Of an agent that no package describes, all that is known is what `--llm` gave it."""
    model = config.settings.get("llm")
    plain = Description(language_model=None if model is None else str(model))
    return next(filter(None, (describer(config) for describer in _describers())), plain)


@cache
def _describers() -> list[Describer]:
    return [entry.load() for entry in entry_points(group="hicore_bench.describers")]
