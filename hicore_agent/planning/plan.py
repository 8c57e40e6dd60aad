"""What a planner is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from hicore_agent.llm.chat import Message, Reply
from hicore_agent.planning import prompt
from hicore_agent.planning.experience import Experience
from hicore_agent.planning.goals import Goal
from hicore_bench.tasks.unlocking import Route


@dataclass(frozen=True)
class Question:
    report: str
    experiences: Sequence[Experience] = ()
    failure: prompt.Failure | None = None  # of this task's last plan
    seed: int = 0
    route: Route | None = None  # the solution's doors, which only the oracle is told


@dataclass(frozen=True)
class Exchange:
    """One call of the model. `problem` is why its reply could not be used."""

    prompt: tuple[Message, ...]
    reply: Reply
    problem: str | None = None


@dataclass(frozen=True)
class Plan:
    goals: tuple[Goal, ...]
    reasoning: str = ""
    exchanges: list[Exchange] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        """No reply could be used. Nothing plans in the model's place."""
        return bool(self.exchanges and self.exchanges[-1].problem)


class Planner(Protocol):
    def plan(self, question: Question) -> Plan: ...
