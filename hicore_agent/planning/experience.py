"""An earlier task, as the library keeps it and a prompt shows it."""

from dataclasses import dataclass

from hicore_agent.planning.feedback import Feedback
from hicore_agent.planning.goals import Goal


@dataclass(frozen=True)
class Experience:
    task_id: str
    report: str
    reasoning: str
    goals: tuple[Goal, ...]
    feedback: Feedback
    planner: str | None = None  # the --llm that wrote it
