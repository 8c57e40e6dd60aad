"""A run's full settings: those given, the agent's defaults, and the defaults that a resumed folder began with."""

import inspect
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from hicore_bench.protocol.agent import Profile, implied_settings
from hicore_bench.protocol.config import RunConfig, flag_of
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError, unknown_setting


class Settled(NamedTuple):
    config: RunConfig
    profile: Profile
    kept: dict[str, tuple[Any, Any]]  # defaults that have changed since: the folder's value, and today's


def profile_of(agent: Any, config: RunConfig, seeds: Sequence[int]) -> Profile:
    return (hasattr(agent, "check_run") and agent.check_run(config, seeds)) or Profile(config.settings)


def settle(
    agent: type, request: RunConfig, given: Collection[str], seeds: Sequence[int], folder: RunFolder | None
) -> Settled:
    """What neither the folder's first command nor this one gave stays as it was."""
    today = _settled(agent, request, seeds)
    if not folder or not folder.holds_work() or (stored := folder.config()).agent != request.agent:
        return today
    earlier = today.config.settings | today.profile.earlier_defaults
    first_given = folder.given()
    if first_given is None:  # version 0.3 didn't keep them
        chosen = [name for name, value in stored.settings.items() if name not in earlier or value != earlier[name]]
        first_given = ["obs", "steps", *map(flag_of, chosen)]
    defaults = {name: value for name, value in today.config.settings.items() if flag_of(name) not in given}
    added = {name: value for name, value in (defaults | implied_settings(agent)).items() if name not in stored.settings}
    complete = replace(stored, settings=stored.settings | added)
    was, now = complete.by_flag(), today.config.by_flag()
    open_to_change = {"obs", "steps", *map(flag_of, today.config.settings)} - {*given, *first_given}
    kept = {flag: (was[flag], now[flag]) for flag in now if flag in open_to_change and was[flag] != now[flag]}
    settled = today
    if kept:
        settings = {name: value for name, value in complete.settings.items() if flag_of(name) in kept}
        fields = {name: was[name] for name in ("obs", "steps") if name in kept}
        settled = _settled(agent, replace(request, settings=request.settings | settings, **fields), seeds)
    if added and not complete.differences(settled.config):
        folder.complete_config(complete)
    return settled._replace(kept=kept)


def _settled(agent: type, request: RunConfig, seeds: Sequence[int]) -> Settled:
    profile = profile_of(agent, request, seeds)
    _check_arguments(agent, profile.settings)
    return Settled(replace(request, settings=profile.settings), profile, {})


def _check_arguments(agent: type, settings: dict[str, Any]) -> None:
    signature = inspect.signature(agent)
    try:
        signature.bind(0, **settings)
    except TypeError as error:
        accepted = list(signature.parameters)[1:]
        if strangers := [name for name in settings if name not in accepted]:
            raise unknown_setting(strangers[0], accepted) from None
        raise HiCoreError(f"Can't call {agent.__name__}(seed, **settings): {error}.") from None
    for name in settings.keys() & signature.parameters.keys():
        if expected := _misread_as(settings[name], signature.parameters[name]):
            raise HiCoreError(f"Bad setting {name}={settings[name]!r}: {agent.__name__} takes {expected} there.")


def _misread_as(value: Any, parameter: inspect.Parameter) -> str | None:
    """What was expected, if Python would take this value for something else without a word: "no" is true."""
    hint, default = parameter.annotation, parameter.default
    written = inspect.formatannotation(type(default) if hint is parameter.empty else hint).strip("'")
    optional = re.fullmatch(r"Optional\[(.*)\]|(.*?) ?\| ?None", written)
    outer = re.sub(r"\[.*\]", "", optional[1] or optional[2] if optional else written)
    kind = outer.lower()  # typing's List is a list
    if kind == "bool" and isinstance(value, str):
        return "true or false"
    if kind in ("int", "float") and (isinstance(value, bool) or (isinstance(value, str) and re.match(r"\W?\d", value))):
        return "a number, such as 5000 or 0.5,"
    return 'a list, such as "[64, 64]",' if kind in ("list", "tuple") and isinstance(value, str) else None
