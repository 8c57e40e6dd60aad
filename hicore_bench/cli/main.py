"""The command line. Commands import what they need, so that `--help` is quick."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from hicore_bench.errors import HiCoreError, unknown


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise HiCoreError(f"{message}. See `{self.prog} --help`.")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Name a mistyped flag first: it is the cause when a required one seems to be missing."""
        if not self._subparsers:
            for flag in (word.partition("=")[0] for word in args if word.startswith("--")):
                if flag not in self._option_string_actions:
                    raise unknown("flag", flag, self._option_string_actions)
        return super().parse_known_args(args, namespace)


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
    parser = _Parser(prog="hicore", description="A benchmark for continual reinforcement learning.")
    commands = parser.add_subparsers(dest="command", required=True)

    # Flags that aren't given stay out of the namespace, so the defaults are those of `hicore_bench.run`.
    summary = "train and evaluate an agent on a sequence; the same command again resumes"
    add = commands.add_parser(
        "evaluate", help=summary, description=summary, argument_default=argparse.SUPPRESS
    ).add_argument
    add("--agent", required=True, help="a name from `hicore list`, module:Class or file.py:Class")
    add("--sequence", help="a name from `hicore list` (default: hicore4)")
    add("--seeds", type=int, nargs="+", metavar="SEED", help="default: 0 1 2 3 4")
    add("--steps", type=_count, metavar="N", help="steps a task (default: 5,000,000)")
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
    add("--jobs", type=int, metavar="N", help="seeds to run at once (default: one for each core)")
    add("--quiet", action="store_true", help="print no progress and no table")

    commands.add_parser("list", help="list the tasks, sequences and agents")

    summary = "print a task's map and report, and save its picture and a solved episode"
    add = commands.add_parser("show", help=summary, description=summary).add_argument
    add("task", metavar="TASK", help="such as Task3 or HiCore/Task3-v0")
    add("--seed", type=int, default=0, help="draws the level and the report (default: 0)")
    add("--out", type=Path, default=Path(), metavar="DIR", help="where the PNG and GIF go (default: here)")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        options = vars(_parser().parse_args(arguments))
        commands: dict[str, Callable[..., int]] = {"evaluate": _evaluate, "list": _list, "show": _show}
        return commands[options.pop("command")](**options)
    except HiCoreError as error:
        print(f"hicore: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nhicore: Stopped. The same command resumes.", file=sys.stderr)
        return 130


def _evaluate(settings: Sequence[tuple[str, Any]] = (), **options: Any) -> int:
    from hicore_bench.harness.jobs import SeedCrashed
    from hicore_bench.harness.runner import run

    try:
        run(settings=dict(settings), **options)
    except SeedCrashed as crash:
        print(f"hicore: {crash}", file=sys.stderr)
        return 1
    return 0


def _list() -> int:
    from hicore_bench.cli.listing import print_catalogue

    print_catalogue()
    return 0


def _show(task: str, seed: int, out: Path) -> int:
    from hicore_bench.cli.show import show_task

    show_task(task, seed, out)
    return 0
