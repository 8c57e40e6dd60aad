"""The planner, measured alone: `python -m hicore_agent.benchmark`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from rich.progress import track
from scipy.stats import binomtest

from hicore_agent.memory.library import Library
from hicore_agent.planning.controls import CONTROLS, RandomChoices
from hicore_agent.planning.plan import Planner
from hicore_agent.planning.planner import ModelPlanner
from hicore_agent.services import start_services
from hicore_agent.settings import HiCoreSettings
from hicore_agent.trials import Verdict, draw_task, try_planner
from hicore_bench.cli.arguments import Parser, report_errors
from hicore_bench.learner.device import torch_device
from hicore_bench.provenance.versions import versions
from hicore_bench.running.display import plain_console, print_table
from hicore_bench.support.errors import HiCoreError, whole_number
from hicore_bench.support.files import write_json

RANDOM_CHOICES = "random-choices"
MAX_TASKS = 10_000
# Generator seeds. Prompts are developed on one range and reported on another.
FIRST_SEED = {"development": 0, "test": 1_000_000}
FIRST_LIBRARY_SEED = 2_000_000


@dataclass(frozen=True)
class Group:
    decoys: bool
    library: bool
    verdicts: list[Verdict]


def measure(llm: str, tasks: int, split: str, library_tasks: int, top_k: int, device: str) -> list[Group]:
    """The same tasks without and with a library, which the planner fills from other tasks first."""
    whole_number("--tasks", tasks, 1, MAX_TASKS)
    whole_number("--library-tasks", library_tasks, 0, MAX_TASKS)
    settings = HiCoreSettings.read({"llm": "oracle" if llm == RANDOM_CHOICES else llm, "top_k": top_k})
    with start_services(settings, str(torch_device(device))) as services:
        planner = ModelPlanner(RandomChoices()) if llm == RANDOM_CHOICES else services.planner(settings)
        libraries = {False: services.library()}
        if library_tasks:
            libraries[True] = _filled(services.library(), planner, settings, library_tasks)
        groups = {key: Group(*key, []) for key in product((False, True), libraries)}
        seeds = range(FIRST_SEED[split], FIRST_SEED[split] + tasks)
        work = [(groups[decoys, kept], seed) for kept, decoys, seed in product(libraries, (False, True), seeds)]
        for group, seed in track(work, "planning", console=plain_console(stderr=True), transient=True):
            group.verdicts.append(
                try_planner(planner, draw_task(seed, group.decoys), libraries[group.library], settings)
            )
    return list(groups.values())


def _filled(library: Library, planner: Planner, settings: HiCoreSettings, tasks: int) -> Library:
    for number in range(tasks):
        verdict = try_planner(planner, draw_task(FIRST_LIBRARY_SEED + number, number % 2 == 1), library, settings)
        if verdict.solved:
            library.add(verdict.entry.experience())
    return library


def summary(group: Group) -> dict[str, Any]:
    chains, forks = ([verdict for verdict in group.verdicts if verdict.forked == forked] for forked in (False, True))
    return {
        "decoys": group.decoys,
        "library": group.library,
        "first try": _share([verdict.solved_at_once for verdict in group.verdicts]),
        "after feedback": _share([verdict.solved for verdict in group.verdicts]),
        "with no spare goal": _share([verdict.exact for verdict in group.verdicts]),
        "chains, first try": _share([verdict.solved_at_once for verdict in chains]),
        "chains, after": _share([verdict.solved for verdict in chains]),
        "forks, first try": _share([verdict.solved_at_once for verdict in forks]),
        "forks, after": _share([verdict.solved for verdict in forks]),
    }


def _share(outcomes: list[bool]) -> dict[str, Any]:
    low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson") if outcomes else (None, None)
    return {"solved": sum(outcomes), "of": len(outcomes), "low": low, "high": high}


def _print_summaries(title: str, summaries: list[dict[str, Any]]) -> None:
    def cell(name: str, value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if name in ("first try", "after feedback"):
            return f"{value['solved'] / value['of']:.0%} ({value['low']:.0%}-{value['high']:.0%})"
        return f"{value['solved']}/{value['of']}"

    print(title)
    print_table([list(summaries[0]), *([cell(name, value) for name, value in row.items()] for row in summaries)], 2)
    print("Shares of plans that solve their task, with 95% Wilson intervals.")


@report_errors
def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="python -m hicore_agent.benchmark", description="Measure a planner on generated tasks.")
    add = parser.add_argument
    add("--llm", default="local", metavar="SPEC", help=f"as for `hicore evaluate`, or the control {RANDOM_CHOICES}")
    add("--tasks", type=int, default=48, metavar="N", help="tasks with decoys, and as many without (default: 48)")
    add("--split", choices=FIRST_SEED, default="test", help="tune prompts on `development` only (default: test)")
    add("--library-tasks", type=int, default=4, metavar="N", help="other tasks that fill the library (default: 4)")
    add("--top-k", type=int, default=4, metavar="K", help="how many of those a prompt shows (default: 4)")
    add("--device", default="cpu", help="for a local model: cpu (default), cuda or cuda:N")
    add("--out", type=Path, metavar="FILE", help="a new JSON file for the figures and every task, prompt and reply")
    options = vars(parser.parse_args(sys.argv[1:] if arguments is None else arguments))
    out = options.pop("out")
    if out and (out.exists() or not out.parent.is_dir()):
        raise HiCoreError(f"--out must be a new file in a folder that exists, and {out} is not.")

    groups = measure(**options)
    is_control = options["llm"] in (*CONTROLS, RANDOM_CHOICES)
    summaries = list(map(summary, groups))
    label = " (control: no language model)" if is_control else ""
    _print_summaries(f"{options['llm']}{label} on the {options['split']} seeds", summaries)
    if out:
        about = {"format": 1, **options, "control": is_control, "versions": versions(options["device"])}
        write_json(out, about | {"summary": summaries, "groups": groups})
    return 0


if __name__ == "__main__":
    sys.exit(main())
