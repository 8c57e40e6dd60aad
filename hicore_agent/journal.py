"""What a Hi-Core agent retrieved, planned and was told, as data and as a page to read."""

from dataclasses import dataclass, field
from pathlib import Path
from textwrap import indent
from typing import Any

from hicore_agent.feedback import Feedback
from hicore_agent.planner import Plan
from hicore_bench.files import read_json, write_json

DATA_FILE, PAGE_FILE = "plans.json", "plans.txt"


@dataclass
class Attempt:
    plan: Plan
    from_step: int
    feedback: Feedback | None = None

    def __str__(self) -> str:
        goals = ", ".join(goal.call for goal in self.plan.goals)
        return f"the planner failed; going on with {goals or 'no goals'}" if self.plan.failed else goals


@dataclass
class Trial:
    source: str
    stored_progress: float
    fresh_progress: float

    @property
    def helped(self) -> bool:
        return self.stored_progress > self.fresh_progress


@dataclass
class Entry:
    task_id: str
    planner: str
    report: str
    retrieved: dict[str, float]
    attempts: list[Attempt] = field(default_factory=list)
    trial: Trial | None = None
    succeeded: bool = False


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


def save(journal: list[Entry], folder: Path) -> None:
    write_json(folder / DATA_FILE, journal)
    page = "\n\n".join(map(_section, journal))
    # A model's control characters must not reach the terminal of whoever prints this.
    printable = "".join(character if character.isprintable() or character == "\n" else " " for character in page)
    (folder / PAGE_FILE).write_text(printable + "\n", encoding="utf-8")


def load(folder: Path) -> list[Entry]:
    return read_json(folder / DATA_FILE, list[Entry])


def _section(entry: Entry) -> str:
    retrieved = ", ".join(f"{task} (similarity {value:.2f})" for task, value in entry.retrieved.items())
    lines = [f"== {entry.task_id}", f"Planner: {entry.planner}", "Report:", indent(entry.report, "    ")]
    lines.append(f"Retrieved: {retrieved or 'nothing'}")
    if trial := entry.trial:
        lines.append(
            f"Trial: the network of {trial.source} met {trial.stored_progress:.2f} goals an episode and a fresh one "
            f"{trial.fresh_progress:.2f}, so the {'stored' if trial.helped else 'fresh'} one went on."
        )
    for number, attempt in enumerate(entry.attempts, start=1):
        lines.append(f"Plan {number}, from step {attempt.from_step:,}: {attempt}")
        for exchange in attempt.plan.exchanges:
            lines.append(indent(exchange.reply.text, "    "))
            if exchange.problem:
                lines.append(f"Refused: {exchange.problem}")
        lines.append(f"Feedback: {attempt.feedback or 'too few episodes ended'}")
    lines.append("The plan succeeded." if entry.succeeded else "No plan succeeded.")
    return "\n".join(lines)
