"""The planner asks a language model for goals. The two controls stand in its place and use no model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from hicore_agent import prompt
from hicore_agent.feedback import Feedback
from hicore_agent.goals import VERIFIERS, BadReply, Goal, parse_goals
from hicore_agent.library import Experience
from hicore_agent.llm.cache import ReplyCache
from hicore_agent.llm.chat import LanguageModel, Message, Reply, Request
from hicore_bench.tasks.catalogue import get_task

MAX_REPAIRS = 2
RETRY_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Question:
    task_id: str
    report: str
    experiences: Sequence[Experience] = ()
    failures: Sequence[Feedback] = ()  # of this task's earlier plans
    seed: int = 0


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


class ModelPlanner:
    def __init__(self, model: LanguageModel, cache: ReplyCache) -> None:
        self._model, self._cache = model, cache

    def plan(self, question: Question) -> Plan:
        failure = question.failures[-1] if question.failures else None
        messages = prompt.conversation(question.report, question.experiences, failure)
        grammar = prompt.grammar(question.report, failure)
        exchanges: list[Exchange] = []
        for repairs in range(MAX_REPAIRS + 1):
            request = Request(messages, grammar)
            # Once a second greedy answer has failed, a third would most likely be the same.
            if (setbacks := len(question.failures) + repairs) >= 2:
                request = Request(messages, grammar, RETRY_TEMPERATURE, (question.seed + setbacks) % 2**31)
            reply = self._cache.get(request) or self._model.reply(request)
            try:
                goals = _goals_in(reply)
            except BadReply as problem:
                exchanges.append(Exchange(messages, reply, str(problem)))
                messages += (Message("assistant", reply.text or "..."), prompt.repair_request(str(problem)))
                continue
            self._cache.put(request, reply)
            lines = [line for line in reply.text.splitlines() if not line.startswith(prompt.REFLECTION)]
            return Plan(goals, "\n".join(lines), [*exchanges, Exchange(messages, reply)])
        return Plan((), exchanges=exchanges)


def _goals_in(reply: Reply) -> tuple[Goal, ...]:
    if reply.cut_off:
        raise BadReply("The reply was cut off: it must be shorter.")
    return parse_goals(reply.text)


class OracleControl:
    """The keys and doors that the solution needs, in its order."""

    def plan(self, question: Question) -> Plan:
        colours = get_task(question.task_id).needed_colours
        return _control_plan([Goal.plain(verifier, colour) for colour in colours for verifier in VERIFIERS])


class AllGoalsControl:
    """Every key and door, in the report's order."""

    def plan(self, question: Question) -> Plan:
        return _control_plan([goal for fact in question.report.splitlines() if (goal := prompt.goal_of(fact))])


def _control_plan(goals: list[Goal]) -> Plan:
    return Plan(tuple(goals), "\n".join(map(str, goals)))


CONTROLS: dict[str, Planner] = {"oracle": OracleControl(), "all-goals": AllGoalsControl()}
