"""How the Hi-Core agents describe their runs to tables, reports and the leaderboard. It needs no extra."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hicore_agent.memory import journal_files
from hicore_agent.memory.journal import Attempt
from hicore_agent.planning.controls import CONTROLS
from hicore_agent.planning.feedback import TARGET
from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.description import Description, ShownGoal, ShownPlan, TaskPlans

FROM_LIBRARY = "started from an earlier library"
ABLATIONS = ("hicore-plans", "hicore-ft", "hicore-sg", "hicore-once")
AGENTS = (*ABLATIONS, "hicore", "hicore-skills")


def describe(config: RunConfig) -> Description | None:
    """A user's subclass is known by its settings."""
    settings, llm = config.settings, str(config.settings.get("llm"))
    planner = f"{llm} plans" if llm in CONTROLS else None
    if config.agent not in AGENTS and not {"llm", "top_k", "max_replans"} <= settings.keys():
        return Description(control=planner) if planner else None
    return Description(
        control=", ".join(filter(None, [planner, frozen(settings)])) or None,
        family="hicore" if config.agent in ABLATIONS else None,
        language_model=None if planner else llm,
        unofficial_because=FROM_LIBRARY if settings.get("library") else None,
        read_plans=_read_plans,
        remarks=_remarks,
    )


def frozen(settings: dict[str, Any]) -> str | None:
    if (tasks := settings.get("freeze_after")) is None:
        return None
    return f"frozen after task {tasks}" if tasks else "frozen from the start"


def _read_plans(checkpoint: Path) -> list[TaskPlans]:
    return [
        TaskPlans(entry.task_id, entry.planner, entry.report, list(map(_shown, entry.attempts)))
        for entry in journal_files.load_if_saved(checkpoint)
    ]


def _shown(attempt: Attempt) -> ShownPlan:
    feedback = attempt.feedback
    rates = feedback.rates if feedback else {}
    goals = [ShownGoal(goal.text, goal.reward, rates.get(goal.call)) for goal in attempt.plan.goals]
    goals.append(ShownGoal("Reach the target", None, rates.get(TARGET)))
    return ShownPlan(attempt.from_step, goals, attempt.plan.reasoning, feedback.extrinsic_return if feedback else None)


def _remarks(stats: Sequence[dict[str, Any]]) -> list[str]:
    failed = sum(one.get("failed_plans", 0) for one in stats)
    return [f"The planner gave no usable plan {failed} time(s); training went on without its goals."] if failed else []
