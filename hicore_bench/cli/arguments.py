"""What all commands share: a parser whose errors are one line, and how errors end a command."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn

from hicore_bench.cli.values import count, setting
from hicore_bench.support.errors import HiCoreError, SeedCrashed, one_line, unknown

Command = Callable[[Sequence[str] | None], int]
AddFlag = Callable[..., object]


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise HiCoreError(f"{message}. See `{self.prog} --help`.")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Name a mistyped flag first: it is the cause when a required one seems to be missing."""
        if self._subparsers:
            commands = self._subparsers._group_actions[0].choices or ()
            if args and not args[0].startswith("-") and args[0] not in commands:
                raise unknown("command", args[0], commands)
        else:
            for flag in (word.partition("=")[0] for word in args if word.startswith("--")):
                if flag not in self._option_string_actions:
                    raise unknown("flag", flag, self._option_string_actions)
        return super().parse_known_args(args, namespace)


class Commands:
    """The subcommands. Each names its function as `module:name`, which is imported only if it is called."""

    def __init__(self, parser: Parser) -> None:
        self._choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def __contains__(self, name: str) -> bool:
        return name in self._choices.choices

    def add(self, name: str, function: str, summary: str) -> AddFlag:
        # Flags that aren't given stay out of the call, so the defaults are the function's own.
        parser = self._choices.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
        parser.set_defaults(command=function)
        return parser.add_argument


def path(text: str) -> Path:
    """A shell leaves the tilde in `--out=~/runs`, and on Windows everywhere."""
    return Path(os.path.expanduser(text))


def add_settings_flag(add: AddFlag, meaning: str) -> None:
    add("--set", dest="settings", type=setting, nargs="+", action="extend", metavar="KEY=VALUE", help=meaning)


def add_size_flags(add: AddFlag) -> None:
    add("--seeds", type=int, nargs="+", metavar="SEED", help="default: 0 1 2 3 4")
    add("--steps", type=count, metavar="N", help="steps a task (default: 5,000,000; long20: 1,000,000)")


def add_run_place_flags(add: AddFlag) -> None:
    add("--jobs", type=int, metavar="N", help="seeds to run at once (default: enough to fill the cores; on Ray, all)")
    add("--ray", metavar="ADDRESS", help="run the seeds on this Ray cluster: HOST:PORT or auto")
    add("--device", help="for the network and a local language model: cpu (default), cuda or cuda:N")
    add("--quiet", action="store_true", help="print no progress and no table")


def report_errors(command: Command) -> Callable[..., int]:
    @wraps(command)
    def guarded(arguments: Sequence[str] | None = None) -> int:
        try:
            return command(arguments)
        except HiCoreError as error:
            print(f"hicore: {one_line(error)}", file=sys.stderr)
            return 2
        except SeedCrashed as crash:
            print(f"hicore: {crash}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("\nhicore: Stopped. The same command resumes.", file=sys.stderr)
            return 130

    return guarded
