"""How `--agent` finds a class."""

import hashlib
import importlib
import importlib.util
import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from hicore_bench.provenance.importing import FreshLoader
from hicore_bench.provenance.project import Project, file_of
from hicore_bench.provenance.sources import module_files
from hicore_bench.support.errors import HiCoreError, missing_extra, unknown
from hicore_bench.support.packages import is_own_entry, is_own_file, load_entry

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
    """A built-in name is always ours."""
    return {entry.name: entry for entry in sorted(entry_points(group="hicore_bench.agents"), key=is_own_entry)}


def is_built_in(name: str) -> bool:
    """Only of these do we know the memory that they need, and that they keep no global state."""
    entry = registered_agents().get(name)
    return bool(entry and is_own_entry(entry))


def project_of(spec: str | type) -> Project:
    if not isinstance(spec, str):
        package = str(getattr(spec, "__module__", "")).partition(".")[0]
        file = file_of(sys.modules.get(package))
        return Project.at(file.parents[file.name == "__init__.py"] if file else Path.cwd(), package)
    where, colon, _ = spec.rpartition(":")
    if not colon:
        entry = registered_agents().get(spec)
        return Project.at(Path.cwd(), entry.module.partition(".")[0] if entry else None)
    if where.lower().endswith(".py"):  # as running the file would
        return Project.at(Path(where).expanduser().resolve().parent, home_first=True)
    return Project.at(Path.cwd(), where.partition(".")[0], home_first=True)  # as `python -m` does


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
    if isinstance(spec, str):
        return Path(spec).name
    target, file = f"{spec.__module__}:{spec.__qualname__}", file_of(sys.modules.get(spec.__module__))
    is_ours = bool(file and is_own_file(file))
    namesakes = (entry for entry in registered_agents().values() if entry.value == target)
    return next((entry.name for entry in namesakes if is_own_entry(entry) == is_ours), target)


def code_digest(spec: str | type, agent: type) -> str | None:
    """Of a user's agent's own file. It is all that a run or an entry of version 0.3 knows of the code."""
    if agent_name(spec) in registered_agents():
        return None
    with suppress(OSError, TypeError, KeyError):
        source = inspect.getsource(agent if agent.__module__ == "__main__" else sys.modules[agent.__module__])
        return hashlib.sha256(source.encode()).hexdigest()[:16]
    # A class from a notebook or a prompt has no file, but its methods have code.
    methods = [member.__code__ for member in vars(agent).values() if inspect.isfunction(member)]
    constants = [value for code in methods for value in code.co_consts if isinstance(value, int | float | str)]
    return hashlib.sha256(repr([constants, [(c.co_code, c.co_names) for c in methods]]).encode()).hexdigest()[:16]


def _find(spec: str) -> Any:
    if ":" in spec or spec.lower().endswith(".py"):
        return load_class(spec, "agent")
    registered = registered_agents()
    if spec not in registered:
        raise unknown("agent", spec, registered)
    return load_entry(registered[spec])


def names_code(setting: str, value: object) -> bool:
    """Whether a stored setting could make something import a class. Only the user may name such a one."""
    return setting != "llm" and isinstance(value, str) and bool(re.fullmatch(r"(?is)(.+\.py|[\w.]+):(?!\d)\w+", value))


def load_class(spec: str, kind: str) -> Any:
    """From `module:Class` or `file.py:Class`."""
    where, colon, class_name = spec.rpartition(":")
    if not colon or class_name.lower().endswith(".py"):
        raise HiCoreError(f"Name the class too, as in {spec}:My{kind.title()}.")
    if (home := str(project_of(spec).home)) not in sys.path:  # for the modules beside it
        sys.path.append(home)
    module = (
        _import_file(Path(where).expanduser(), kind) if where.lower().endswith(".py") else _import_module(where, kind)
    )
    if not hasattr(module, class_name):
        raise unknown("class", class_name, [name for name, value in vars(module).items() if isinstance(value, type)])
    return getattr(module, class_name)


def _import_module(name: str, kind: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise HiCoreError(f"{name!r} is neither a module nor a .py file.")
    module_files(project_of(f"{name}:"), name)  # it refuses a name that a library has taken
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise HiCoreError(f"There is no module {name!r} to take the {kind} from.") from None
        raise


def _import_file(path: Path, kind: str) -> ModuleType:
    if not path.is_file():
        raise HiCoreError(f"There is no {kind} file {path}.")
    loader = FreshLoader(f"hicore_user_{kind}_{path.stem.replace('.', '_')}", str(path.resolve()))
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


@contextmanager
def _naming_the_extra(spec: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _AGENTS_EXTRA:
            raise
        raise missing_extra(f"The agent {spec}", error.name, "agents") from None
