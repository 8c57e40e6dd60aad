"""The journal on disk: as data, and as a page to read."""

from pathlib import Path
from textwrap import indent

from hicore_agent.memory.journal import Entry
from hicore_agent.planning.controls import CONTROLS
from hicore_bench.support.errors import one_line
from hicore_bench.support.files import read_json, write_json


def save(journal: list[Entry], folder: Path, name: str = "plans") -> None:
    write_json(folder / f"{name}.json", journal)
    page = "\n\n".join(map(_section, journal))
    printable = "\n".join(map(one_line, page.split("\n")))
    (folder / f"{name}.txt").write_text(printable + "\n", encoding="utf-8")


def load(folder: Path, name: str = "plans") -> list[Entry]:
    return read_json(folder / f"{name}.json", list[Entry])


def load_if_saved(folder: Path, name: str = "plans") -> list[Entry]:
    return load(folder, name) if (folder / f"{name}.json").exists() else []


def _section(entry: Entry) -> str:
    retrieved = ", ".join(f"{task} (similarity {value:.2f})" for task, value in entry.retrieved.items())
    is_control = entry.planner in CONTROLS
    planner = f"{entry.planner} (control: no language model)" if is_control else entry.planner
    lines = [f"== {entry.task_id}", f"Planner: {planner}", "Report:", indent(entry.report, "    ")]
    lines.append(f"Retrieved: {retrieved or 'nothing'}")
    if trial := entry.trial:
        missed = "; the stored one never reached the target" * (trial.stored_reached_target is False)
        lines.append(
            f"Trial: the network of {trial.source} met {trial.stored_progress:.2f} goals an episode and a fresh one "
            f"{trial.fresh_progress:.2f}{missed}, so the {'stored' if trial.helped else 'fresh'} one went on."
        )
    for number, attempt in enumerate(entry.attempts, start=1):
        lines.append(f"Plan {number}, from step {attempt.from_step:,}: {attempt}")
        if is_control and attempt.plan.reasoning and not attempt.recalled:
            lines.append(indent(attempt.plan.reasoning, "    "))
        for exchange in attempt.plan.exchanges:
            lines.append(indent(exchange.reply.text, "    "))
            if exchange.problem:
                lines.append(f"Refused: {exchange.problem}")
        lines.append(f"Feedback: {attempt.feedback or 'none, since too few episodes of training ended'}")
    if any(attempt.feedback for attempt in entry.attempts):
        lines.append("The plan succeeded." if entry.succeeded else "No plan succeeded.")
    return "\n".join(lines)
