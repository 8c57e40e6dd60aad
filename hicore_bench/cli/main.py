"""The command line. Commands import what they need, so that `--help` is quick."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hicore_bench.cli.arguments import Parser, report_errors


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    # Python's spellings too: as text, "False" would be true.
    python_words = {"True": True, "False": False, "None": None}
    for read in (json.loads, float, python_words.__getitem__):
        with suppress(ValueError, KeyError):
            return name, read(value)
    return name, value


def _count(text: str) -> int:
    """A whole number, also as 5e6 or 5,000,000."""
    with suppress(ValueError):
        if (number := float(text.replace(",", ""))).is_integer():
            return int(number)
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="hicore", description="A benchmark for continual reinforcement learning.")
    commands = parser.add_subparsers(dest="command", required=True)

    # Flags that aren't given stay out of the namespace, so the defaults are those of `hicore_bench.run`.
    summary = "train and evaluate an agent on a sequence; the same command again resumes"
    add = commands.add_parser(
        "evaluate", help=summary, description=summary, argument_default=argparse.SUPPRESS
    ).add_argument
    add("--agent", required=True, help="a name from `hicore list`, module:Class or file.py:Class")
    add("--sequence", help="a name from `hicore list`, FILE.toml or FILE.toml:NAME (default: hicore4)")
    add("--seeds", type=int, nargs="+", metavar="SEED", help="default: 0 1 2 3 4")
    add("--steps", type=_count, metavar="N", help="steps a task (default: 5,000,000; long20: 1,000,000)")
    add("--out", metavar="DIR", help="the run's folder (default: one under runs/, named for the settings)")
    add(
        "--llm",
        metavar="SPEC",
        help="local[:MODEL] (default) or openai:MODEL; or a control: oracle, all-goals",
    )
    add("--obs", metavar="MODE", help="features, grid, minigrid or text (default: the agent's, else features)")
    add("--reward", metavar="TRACK", help="sparse (default) or shaped")
    add(
        "--set",
        dest="settings",
        type=_setting,
        nargs="+",
        action="extend",
        metavar="KEY=VALUE",
        help="agent settings",
    )
    add("--zero-shot", action="store_true", help="also score each task before it is trained")
    add("--scratch", action="store_true", help="a new agent for each task: the reference for FW")
    add("--reference", metavar="DIR", help="the run that FW is measured against")
    add("--validation", action="store_true", help="score on other held-out levels, for tuning")
    add("--jobs", type=int, metavar="N", help="seeds to run at once (default: one for each core; on Ray, all)")
    add("--ray", metavar="ADDRESS", help="run the seeds on this Ray cluster: HOST:PORT or auto")
    add("--device", help="for the network and a local language model: cpu (default), cuda or cuda:N")
    add("--quiet", action="store_true", help="print no progress and no table")

    summary = "run the paper's whole study and write its reports; the same command again resumes"
    add = commands.add_parser("reproduce", help=summary, description=summary, argument_default=argparse.SUPPRESS).add_argument
    add("--out", type=Path, default=Path("runs"))
    add("--jobs", type=int)
    commands.add_parser("list", help="list the tasks, sequences and agents")

    summary = "print a task's map and report, and save its picture and a solved episode"
    add = commands.add_parser("show", help=summary, description=summary).add_argument
    add("task", metavar="TASK", help="such as Task3, HiCore/Task3-v0, FILE.toml or FILE.toml:NAME")
    add("--seed", type=int, default=0, help="draws the level and the report (default: 0)")
    add("--out", type=Path, default=Path(), metavar="DIR", help="where the PNG and GIF go (default: here)")

    summary = "write a task file with a sequence of random tasks"
    add = commands.add_parser("generate", help=summary, description=summary).add_argument
    add("file", type=Path, metavar="FILE", help="a new .toml file; its name is the sequence's")
    add("--tasks", type=int, default=20, metavar="N", help="the sequence's length; every fifth returns (default: 20)")
    add("--seed", type=int, default=0, help="draws the tasks (default: 0)")
    add("--decoys", type=int, default=0, metavar="N", help="colours in each task that lead nowhere (default: 0)")
    add("--forks", action="store_true", help="let keys lie elsewhere than behind the door before")
    return parser


@report_errors
def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(sys.argv[1:] if arguments is None else arguments))
    commands: dict[str, Callable[..., int]] = {
        "evaluate": _evaluate,
        "reproduce": _reproduce,
        "list": _list,
        "show": _show,
        "generate": _generate,
    }
    return commands[options.pop("command")](**options)


def _evaluate(settings: Sequence[tuple[str, Any]] = (), **options: Any) -> int:
    from hicore_bench.harness.schedule import SeedCrashed
    from hicore_bench.harness.runner import run

    try:
        run(settings=dict(settings), **options)
    except SeedCrashed as crash:
        print(f"hicore: {crash}", file=sys.stderr)
        return 1
    return 0


def _reproduce(**options: Any) -> int:
    from hicore_bench.cli.reproduce import reproduce

    reproduce(**options)
    return 0


def _list() -> int:
    from hicore_bench.cli.listing import print_catalogue

    print_catalogue()
    return 0


def _show(task: str, seed: int, out: Path) -> int:
    from hicore_bench.cli.show import show_tasks

    show_tasks(task, seed, out)
    return 0


def _generate(**options: Any) -> int:
    from hicore_bench.cli.generate import write_random_tasks

    write_random_tasks(**options)
    return 0
