"""What all commands share: a parser whose errors are one line, and how errors end a command."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, NoReturn

from hicore_bench.errors import HiCoreError, unknown

Command = Callable[[Sequence[str] | None], int]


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


def report_errors(command: Command) -> Callable[..., int]:
    @wraps(command)
    def guarded(arguments: Sequence[str] | None = None) -> int:
        try:
            return command(arguments)
        except HiCoreError as error:
            print(f"hicore: {error}", file=sys.stderr)
            return 2
        except (KeyboardInterrupt, SystemError) as error:
            if not _is_interrupt(error):
                raise
            print("\nhicore: Stopped. The same command resumes.", file=sys.stderr)
            return 130

    return guarded


def _is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C while a kernel hands back its result arrives as the cause of a SystemError."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__cause__))
