"""The command line. Commands import what they need, so that `--help` is quick."""

import sys
from collections.abc import Sequence
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import hicore_bench
from hicore_bench.cli.arguments import (
    Commands,
    Parser,
    add_run_place_flags,
    add_settings_flag,
    add_size_flags,
    path,
    report_errors,
)
from hicore_bench.support.packages import load_entry


def _parser(first_word: str) -> Parser:
    parser = Parser(prog="hicore", description="A benchmark for continual reinforcement learning.")
    commands = Commands(parser)
    _add_running(commands)
    _add_tasks(commands)
    # Only if they are needed: under `python -m`, a user's own leaderboard.py would hide the package.
    if first_word not in commands:
        for entry in entry_points(group="hicore_bench.commands"):
            load_entry(entry)(commands)
    return parser


def _add_running(commands: Commands) -> None:
    summary = "train and evaluate an agent on a sequence; the same command again resumes"
    add = commands.add("evaluate", f"{__name__}:_evaluate", summary)
    add("--agent", required=True, help="a name from `hicore list`, module:Class or file.py:Class")
    add("--sequence", help="a name from `hicore list`, FILE.toml or FILE.toml:NAME (default: hicore4)")
    add_size_flags(add)
    add("--out", metavar="DIR", help="the run's folder (default: one under runs/, named for the settings)")
    add("--llm", metavar="SPEC", help="the agent's language model, such as local:MODEL or openai:MODEL, or a control")
    add("--obs", metavar="MODE", help="features, grid, minigrid, pixels or text (default: the agent's, else features)")
    add("--reward", metavar="TRACK", help="sparse (default) or shaped")
    add_settings_flag(add, "agent settings")
    add("--zero-shot", action="store_true", help="also score each task before it is trained")
    add("--scratch", action="store_true", help="a new agent for each task: the reference for FW")
    add("--reference", metavar="DIR", help="the run that FW is measured against")
    add("--validation", action="store_true", help="score on other held-out levels, for tuning")
    add_run_place_flags(add)

    add = commands.add("play", "hicore_bench.cli.play:play", "save episodes of a finished run's policies as GIFs")
    add("run", type=path, metavar="RUN", help="the run's folder")
    add("--task", help="one task's name (default: all of the run's)")
    add("--seed", type=int, help="default: the first that has finished")
    add("--episodes", type=int, default=3, metavar="N", help="for each task (default: 3)")
    add("--out", type=path, metavar="DIR", help="default: RUN/play")
    add("--agent", help="your agent, if its file has moved or changed since the run")
    add_settings_flag(add, "the same for a setting that names code, as in network=FILE.py:CLASS")

    add = commands.add("report", "hicore_bench.cli.report:report", "compare runs in a page, figures and tables")
    add("folders", type=path, nargs="+", metavar="DIR", help="a run's folder, or a folder of runs")
    add("--out", type=path, default=Path("report"), metavar="DIR", help="default: report")


def _add_tasks(commands: Commands) -> None:
    commands.add("list", "hicore_bench.cli.listing:print_catalogue", "list the tasks, sequences and agents")

    summary = "print a task's map and report, and save its picture and a solved episode"
    add = commands.add("show", "hicore_bench.cli.show:show_tasks", summary)
    add("given", metavar="TASK", help="such as Task3, HiCore/Task3-v0, FILE.toml or FILE.toml:NAME")
    add("--seed", type=int, default=0, help="draws the level and the report (default: 0)")
    add("--out", type=path, default=Path(), metavar="DIR", help="where the PNG and GIF go (default: here)")
    add("--play", action="store_true", default=False, help="then play the level in a window, by keyboard")

    summary = "write a task file with a sequence of random tasks"
    add = commands.add("generate", "hicore_bench.cli.generate:write_random_tasks", summary)
    add("file", type=path, metavar="FILE", help="a new .toml file; its name is the sequence's")
    add("--tasks", type=int, default=20, metavar="N", help="the sequence's length; every fifth returns (default: 20)")
    add("--seed", type=int, default=0, help="draws the tasks (default: 0)")
    add("--decoys", type=int, default=0, metavar="N", help="colours in each task that lead nowhere (default: 0)")
    add("--forks", action="store_true", default=False, help="let keys lie elsewhere than behind the door before")


@report_errors
def main(arguments: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else arguments
    options = vars(_parser("".join(words[:1])).parse_args(words))
    resolve_name(options.pop("command"))(**options)
    return 0


def _evaluate(settings: Sequence[tuple[str, Any]] = (), **options: Any) -> None:
    hicore_bench.run(settings=dict(settings), **options)
