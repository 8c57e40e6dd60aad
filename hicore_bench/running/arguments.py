"""Checks of the arguments of `run`, which come from a command line or from Python."""

from collections.abc import Iterable, Mapping
from typing import Any

from hicore_bench.protocol.config import MAX_SEED
from hicore_bench.support.errors import HiCoreError, whole_number


def checked_settings(settings: Mapping[str, Any] | None, llm: str | None) -> dict[str, Any]:
    chosen = dict(settings or {})
    if llm is not None and chosen.setdefault("llm", llm) != llm:
        raise HiCoreError(f"--llm says {llm!r}, and --set llm says {chosen['llm']!r}. Give one of them.")
    return chosen


def check_flags(**flags: object) -> None:
    for name, value in flags.items():
        if value not in (True, False):
            raise HiCoreError(f"{name} must be True or False, not {value!r}.")


def refuse_blanks(**options: object) -> None:
    """Such as a shell's variable that isn't set."""
    for name, value in options.items():
        if value == "":
            raise HiCoreError(f"--{name} is empty. Give it a value, or leave it out.")


def checked_seeds(seeds: Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        raise HiCoreError(f"seeds must be a list, such as [0, 1, 2], not {seeds!r}.")
    checked = [whole_number("A seed", seed, 0, MAX_SEED) for seed in seeds]
    if not checked or len(set(checked)) < len(checked):
        raise HiCoreError(f"Give at least one seed, and each only once, not {checked}.")
    return checked
