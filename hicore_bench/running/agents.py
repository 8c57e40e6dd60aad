"""How `--agent` finds a class, and what the harness asks of it before a run."""

import hashlib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import SourceFileLoader
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from hicore_bench.support.errors import HiCoreError, missing_extra, unknown, unknown_setting

_AGENTS_EXTRA = {
    "faiss",
    "huggingface_hub",
    "platformdirs",
    "safetensors",
    "sb3_contrib",
    "stable_baselines3",
    "torch",
}


def registered_agents() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="hicore_bench.agents")}


def is_built_in(name: str) -> bool:
    """Only of these do we know the settings, the memory that they need, and that they keep no global state."""
    entry = registered_agents().get(name)
    return bool(entry and entry.dist and entry.dist.name == "hicore-bench")


def load_agent(spec: str | type) -> type:
    """From a class, a registered name, `module:Class` or `file.py:Class`."""
    if isinstance(spec, str):
        with _naming_the_extra(spec):
            agent = _find(spec)
    else:
        agent = spec
    if not isinstance(agent, type):
        raise HiCoreError(f"The agent must be a class, but {spec!r} is a {type(agent).__name__}.")
    for method in ("learn", "policy"):
        if not callable(getattr(agent, method, None)):
            raise HiCoreError(f"The agent {agent.__name__} has no {method}(task) method.")
    return agent


def agent_name(spec: str | type) -> str:
    """The name in the results, which is the same from every folder."""
    if isinstance(spec, type):
        target = f"{spec.__module__}:{spec.__qualname__}"
        return next((name for name, entry in registered_agents().items() if entry.value == target), target)
    return Path(spec).name


def code_digest(spec: str | type, agent: type) -> str | None:
    """Of a user's agent, so that an edited one never resumes from, or shows, the old one's results."""
    if agent_name(spec) in registered_agents():
        return None
    with suppress(OSError, TypeError, KeyError):
        source = inspect.getsource(agent if agent.__module__ == "__main__" else sys.modules[agent.__module__])
        return hashlib.sha256(source.encode()).hexdigest()[:16]
    # A class from a notebook or a prompt has no file, but its methods have code.
    methods = [member.__code__ for member in vars(agent).values() if inspect.isfunction(member)]
    constants = [value for code in methods for value in code.co_consts if isinstance(value, int | float | str)]
    return hashlib.sha256(repr([constants, [(c.co_code, c.co_names) for c in methods]]).encode()).hexdigest()[:16]


def check_settings(agent: type, settings: dict[str, Any]) -> None:
    signature = inspect.signature(agent)
    try:
        signature.bind(0, **settings)
    except TypeError as error:
        accepted = list(signature.parameters)[1:]
        if strangers := [name for name in settings if name not in accepted]:
            raise unknown_setting(strangers[0], accepted) from None
        raise HiCoreError(f"Can't call {agent.__name__}(seed, **settings): {error}.") from None


def _find(spec: str) -> Any:
    where, colon, class_name = spec.rpartition(":")
    if not colon:
        registered = registered_agents()
        if spec.lower().endswith(".py"):
            raise HiCoreError(f"Name the class too, as in {spec}:MyAgent.")
        if spec not in registered:
            raise unknown("agent", spec, registered)
        return registered[spec].load()
    module = _import_file(Path(where).expanduser()) if where.lower().endswith(".py") else _import_module(where)
    if not hasattr(module, class_name):
        raise unknown("class", class_name, [name for name, value in vars(module).items() if isinstance(value, type)])
    return getattr(module, class_name)


def _import_module(name: str) -> ModuleType:
    _search_also(Path.cwd())  # as `python -m` does
    if not all(part.isidentifier() for part in name.split(".")):
        raise HiCoreError(f"{name!r} is neither a module nor a .py file.")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise HiCoreError(f"There is no module {name!r} to take the agent from.") from None
        raise


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise HiCoreError(f"There is no agent file {path}.")
    _search_also(path.resolve().parent)  # as running the file would
    loader = SourceFileLoader(f"hicore_user_agent_{path.stem.replace('.', '_')}", str(path.resolve()))
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _search_also(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


@contextmanager
def _naming_the_extra(spec: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _AGENTS_EXTRA:
            raise
        raise missing_extra(f"The agent {spec}", error.name, "agents") from None
