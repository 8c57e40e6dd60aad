"""Progress bars and the final table. Text from agents and users is never read as markup."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.table import Table

from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.description import describe_run
from hicore_bench.protocol.logs import Update
from hicore_bench.protocol.metrics import METRICS, SOLVED_SCORE


def plain_console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a file has no edge to squeeze a table into
    return console


@contextmanager
def progress_bars(config: RunConfig, tasks_done: dict[int, int]) -> Iterator[Callable[[Update], None]]:
    """A bar for each seed and one for all. Where bars can't be drawn, each note carries the progress."""
    console, per_seed = plain_console(stderr=True), config.steps * len(config.tasks)
    columns = [TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()]
    left = [TimeRemainingColumn(), TextColumn("left")]
    # A long window, since planning and training alternate.
    with Progress(
        *columns, *left, console=console, speed_estimate_period=300, transient=True, refresh_per_second=2
    ) as bars:
        done = {seed: count * config.steps for seed, count in tasks_done.items()}
        rows = {seed: bars.add_task(f"seed {seed}", False, per_seed, steps) for seed, steps in done.items()}
        overall = bars.add_task("all", total=per_seed * len(done), completed=sum(done.values()))

        def show(update: Update) -> None:
            if update.steps_done is not None:
                done[update.seed] = update.steps_done
                task = config.tasks[min(update.steps_done // config.steps, len(config.tasks) - 1)]
                bars.start_task(rows[update.seed])
                bars.update(
                    rows[update.seed],
                    completed=update.steps_done,
                    description=f"seed {update.seed} {task.name}",
                )
                bars.update(overall, completed=sum(done.values()))
            if update.note:
                whole = bars.tasks[-1]
                time_left = f", {timedelta(seconds=whole.time_remaining)} left" if whole.time_remaining else ""
                prefix = "" if console.is_terminal else f"[{whole.percentage:.0f}%{time_left}] "
                console.print(f"{prefix}seed {update.seed} {update.note}", soft_wrap=True)

        yield show


def print_results(results: dict[str, Any], config: RunConfig, path: Path, notices: Sequence[str]) -> None:
    control = f" (control: {results['control']})" if results["control"] else ""
    status = "official settings" if results["official"] else f"not official: {', '.join(results['unofficial_because'])}"
    runs, console = results["runs"], plain_console()
    console.print(f"\n{config.agent}{control} on {config.sequence}, {config.reward} track; {status}", soft_wrap=True)

    rows = [["", "mean", "95% interval", *(f"seed {run['seed']}" for run in runs)]]
    for name in METRICS:
        summary = results["metrics"][name] or {}
        bounds = "-" if summary.get("low") is None else f"{_number(summary['low'])} to {_number(summary['high'])}"
        rows.append([name, _number(summary.get("mean")), bounds, *(_number(run["metrics"][name]) for run in runs)])
    rows.append([""] * len(rows[0]))
    for index, task in enumerate(config.tasks):
        finals = [run["scores"][-1][index] for run in runs]
        solved = f"{results['solved'][index]}/{len(runs)} solved"
        rows.append([task.name, _number(sum(finals) / len(finals)), solved, *map(_number, finals)])
    print_table(rows)

    notes = [f"Task rows are scores after the last task; {SOLVED_SCORE} or more counts as solved."]
    if any(run["uncounted_steps"] for run in runs):
        notes.append("The agent stepped a simulator of its own. Those steps aren't counted, so it has no AUC or FW.")
    elif results["reference_paired"] is False:
        notes.append("FW is against the mean of the reference's seeds, since its arithmetic may round otherwise.")
    elif results["metrics"]["FW"] is None:
        notes.append("FW needs a matching reference: make one with --scratch and pass it with --reference.")
    if any(any(run["cut_short"]) for run in runs):
        notes.append("The agent asked for more steps than its budget, and was stopped at the budget.")
    stats = [one for run in runs for one in (run["stats"]["instances"] if config.scratch else [run["stats"]])]
    notes += describe_run(config).remarks(stats)
    software = results["versions"] | {"rounding": ""}
    if older := [str(run["seed"]) for run in runs if run["versions"] | {"rounding": ""} != software]:
        notes.append(f"Seed {', '.join(older)} ran with other code or libraries. For a rerun, use a new --out.")
    console.print("\n".join([*notes, *notices, f"Results: {path}"]), soft_wrap=True)


def print_notices(notices: Sequence[str]) -> None:
    for notice in notices:
        plain_console(stderr=True).print(notice, soft_wrap=True)


def print_table(rows: Sequence[Sequence[str]], labels: int = 1) -> None:
    """No cell is ever cut. Columns that don't fit go on in another table, which repeats the first `labels` ones."""
    console, columns = plain_console(), list(zip(*rows, strict=True))

    def width(chosen: Sequence[Sequence[str]]) -> int:
        return 1 + sum(max(map(cell_len, column)) + 3 for column in chosen)

    parts: list[list[Sequence[str]]] = []
    for column in columns[labels:]:
        if not parts or width([*parts[-1], column]) > console.width:
            parts.append([*columns[:labels]])
        parts[-1].append(column)
    console.width = max(console.width, *map(width, parts))
    for part in parts:
        head, *body = zip(*part, strict=True)
        table = Table(*head, box=box.SIMPLE_HEAD)
        for heading in table.columns[labels:]:
            heading.justify = "right"
        for row in body:
            table.add_row(*row)
        console.print(table)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:z.3f}"
