"""HiCore's own packages and entry points. A user's project may well have a `baselines` or a `leaderboard` too."""

from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hicore_bench.support.errors import HiCoreError

DISTRIBUTION = "hicore-bench"
OWN_FOLDERS = {
    name: Path(__file__).resolve().parents[2] / name
    for name in ("hicore_bench", "hicore_agent", "baselines", "leaderboard")
}


def is_own_file(path: Path) -> bool:
    return any(map(path.resolve().is_relative_to, OWN_FOLDERS.values()))


def is_own_entry(entry: EntryPoint) -> bool:
    return bool(entry.dist and entry.dist.name == DISTRIBUTION)


def package_folder(entry: EntryPoint) -> Path | None:
    """Of the top-level package that an entry point is in. Nothing is imported."""
    package = entry.module.partition(".")[0]
    if is_own_entry(entry):
        return OWN_FOLDERS[package]
    place = _place(package)
    return place if place and place.is_dir() else None


def load_entry(entry: EntryPoint) -> Any:
    package = entry.module.partition(".")[0]
    if is_own_entry(entry) and (place := _place(package)) and not is_own_file(place):
        raise HiCoreError(
            f"The built-in {entry.name!r} is in HiCore's package `{package}`, which {place} shadows. Rename that, or "
            "keep it off Python's path: the `hicore` command, unlike `python -m`, leaves out the working folder."
        )
    return entry.load()


def _place(module: str) -> Path | None:
    spec = find_spec(module)
    places = [*(spec.submodule_search_locations or ()), spec.origin] if spec else []
    return next((Path(place) for place in places if place), None)
