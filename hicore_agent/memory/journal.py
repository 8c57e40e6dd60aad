"""What a Hi-Core agent retrieved, planned and was told on each task, and what it may ask next."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from hicore_agent.planning.controls import ORACLE, heeds_feedback
from hicore_agent.planning.experience import Experience
from hicore_agent.planning.feedback import TARGET, Feedback
from hicore_agent.planning.plan import Plan, Planner, Question
from hicore_agent.planning.prompt import Failure
from hicore_agent.settings import HiCoreSettings
from hicore_bench.tasks.unlocking import Route

if TYPE_CHECKING:  # it needs the `agents` extra, which reading a journal must not
    from hicore_agent.memory.library import Library

CLEARLY_BETTER = 0.1  # in the target's rate


@dataclass
class Attempt:
    plan: Plan
    from_step: int
    feedback: Feedback | None = None
    recalled: bool = False  # an earlier plan, for which the planner wasn't asked

    def __str__(self) -> str:
        goals = ", ".join(goal.call for goal in self.plan.goals) or "no goals"
        if self.plan.failed:
            return f"the planner failed; going on with {goals}"
        return f"as before, {goals}" if self.recalled else goals


@dataclass
class Trial:
    source: str
    stored_progress: float
    fresh_progress: float
    stored_reached_target: bool | None = None  # version 0.3 didn't ask

    @property
    def helped(self) -> bool:
        """A network that only knows the first goals starts faster, and then stalls more often than a fresh one."""
        return self.stored_progress > self.fresh_progress and self.stored_reached_target is not False


@dataclass
class Entry:
    task_id: str
    planner: str
    report: str
    retrieved: dict[str, float]
    attempts: list[Attempt] = field(default_factory=list)
    trial: Trial | None = None
    succeeded: bool = False

    @classmethod
    def start(cls, task_id: str, report: str, library: "Library", settings: HiCoreSettings) -> "Entry":
        matches = library.retrieve(report, settings.top_k)
        return cls(task_id, settings.llm, report, {match.experience.task_id: match.similarity for match in matches})

    @property
    def plan(self) -> Plan:
        """The one in force."""
        return self.attempts[-1].plan

    def ask(
        self, planner: Planner, library: "Library", seed: int, reveal_route: Callable[[], Route], step: int = 0
    ) -> Attempt:
        """Get a plan, with the last one's feedback if there is one. A task that returns starts with its own."""
        own = library.experiences.get(self.task_id)
        if own and (own.report, own.planner) == (self.report, self.planner) and not self.attempts:
            self.attempts.append(Attempt(Plan(own.goals, own.reasoning), step, recalled=True))
            return self.attempts[-1]
        # Shown in the order in which they were learnt, so that each prompt extends the last.
        experiences = [stored for stored in library.experiences.values() if stored.task_id in self.retrieved]
        feedback = self.attempts[-1].feedback if self.attempts else None
        repeated = len(self.attempts) > 1 and self.attempts[-2].plan.goals == self.plan.goals
        failure = Failure(self.plan.reasoning, feedback, repeated) if feedback else None
        route = reveal_route() if self.planner == ORACLE else None
        plan = planner.plan(Question(self.report, experiences, failure, seed, route))
        if self.attempts and plan.failed:  # a failed replan leaves the model's last plan in force
            plan = replace(self.plan, exchanges=plan.exchanges)
        self.attempts.append(Attempt(plan, step))
        return self.attempts[-1]

    def may_replan(self, settings: HiCoreSettings) -> bool:
        """Some controls would only say the same again, and a task with no key or door has nothing to plan."""
        replans = sum(not attempt.recalled for attempt in self.attempts[1:])
        has_asked = any(attempt.plan.goals or attempt.plan.exchanges for attempt in self.attempts)
        return heeds_feedback(self.planner) and has_asked and replans < settings.max_replans

    def better_plan(self) -> Plan | None:
        """An earlier plan of the model's that reached the target clearly more often than the one in force.

        A plan that there was no time to measure counts as never reaching it.
        """
        latest = {
            attempt.plan.goals: (attempt.feedback.rates[TARGET], attempt.plan)
            for attempt in self.attempts
            if attempt.feedback
        }
        own_rate, _ = latest.setdefault(self.plan.goals, (0.0, self.plan))
        rate, plan = max(latest.values(), key=lambda outcome: outcome[0])
        return replace(plan, exchanges=[]) if rate >= own_rate + CLEARLY_BETTER else None

    def experience(self) -> Experience:
        feedback = self.attempts[-1].feedback
        assert feedback
        return Experience(self.task_id, self.report, self.plan.reasoning, self.plan.goals, feedback, self.planner)


def totals(journal: list[Entry]) -> dict[str, Any]:
    plans = [attempt.plan for entry in journal for attempt in entry.attempts]
    exchanges = [exchange for plan in plans for exchange in plan.exchanges]
    return {
        "llm_calls": len(exchanges),
        "llm_cached_calls": sum(exchange.reply.cached for exchange in exchanges),
        "llm_prompt_tokens": sum(exchange.reply.prompt_tokens for exchange in exchanges),
        "llm_reply_tokens": sum(exchange.reply.reply_tokens for exchange in exchanges),
        "llm_bad_replies": sum(exchange.problem is not None for exchange in exchanges),
        "failed_plans": sum(plan.failed for plan in plans),
        "plans": [[[goal.call for goal in attempt.plan.goals] for attempt in entry.attempts] for entry in journal],
        "started_from": [entry.trial.source if entry.trial and entry.trial.helped else None for entry in journal],
    }
