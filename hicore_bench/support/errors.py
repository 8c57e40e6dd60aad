"""Errors that are a message for the user, not a bug to trace."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral


class HiCoreError(ValueError):
    """Its text names the cause. The command line prints it as one line, and a run stops at once."""


class SeedBusy(HiCoreError):
    """Another command has the seed."""


class SeedCrashed(RuntimeError):
    """A seed's process failed. The text has the agent's traceback."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put the place of a fault before its message."""
    try:
        yield
    except HiCoreError as error:
        raise HiCoreError(f"{place}: {error}") from None


def one_line(text: object) -> str:
    """Text may come from a stranger or a model, whose control characters must not reach a terminal or a table."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def unknown(kind: str, name: object, known: Iterable[str]) -> HiCoreError:
    """The error for a name outside a fixed set, with the nearest match if there is one."""
    names = list(known)
    nearest = get_close_matches(str(name), names, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names) or '(none)'}."
    return HiCoreError(f"Unknown {kind} {name!r}. {hint}")


def unknown_setting(name: str, known: Iterable[str]) -> HiCoreError:
    if name == "llm":
        return HiCoreError("This agent uses no language model, so it takes no --llm.")
    return unknown("setting", name, known)


def missing_extra(user: str, package: str, extra: str) -> HiCoreError:
    # HiCore is installed by now, so pip only adds the extra's packages.
    return HiCoreError(f'{user} needs {package}. Install the `{extra}` extra: pip install "hicore-bench[{extra}]"')


def whole_number(name: str, value: object, least: int, most: int = 10**12) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise HiCoreError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)
