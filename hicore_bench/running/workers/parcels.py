"""Files as data, for workers that share no disk with the command."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from hicore_bench.protocol.agent import Profile
from hicore_bench.provenance.program import Program
from hicore_bench.provenance.project import file_of, is_installed
from hicore_bench.running.agents import agent_name, registered_agents
from hicore_bench.storage import checkpoints
from hicore_bench.storage.folder import RECORD_FILE
from hicore_bench.support.files import write_bytes

Parcel = dict[str, bytes]  # by relative path


def pack(folder: Path, pattern: str = "**/*", skip: str = ".lock") -> Parcel:
    names = [path.relative_to(folder) for path in folder.glob(pattern) if path.is_file()]
    return {name.as_posix(): (folder / name).read_bytes() for name in names if skip not in name.parts}


def unpack(parcel: Parcel, folder: Path) -> None:
    # The record goes last: it is what says that the checkpoint is whole.
    for name in sorted(parcel, key=lambda name: name == RECORD_FILE):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_bytes(folder / name, parcel[name])


def mirror_seed(parcel: Parcel, folder: Path) -> None:
    """Make a seed's folder what the worker's is."""
    unpack(parcel, folder)
    for checkpoint in folder.glob("after-task-*"):
        if not any(name.startswith(f"{checkpoint.name}/") for name in parcel):
            checkpoints.discard(checkpoint)
    for log in folder.glob("tensorboard/*"):
        if log.relative_to(folder).as_posix() not in parcel:
            log.unlink()


def agent_parcel(spec: str | type, program: Program) -> tuple[str | type, Parcel]:
    """How a worker names the agent, and the source that it needs: what it imports, and the modules beside it."""
    name, project = agent_name(spec), program.project
    if name in registered_agents():
        return name, {}
    files = _known_files(program)
    packages = {name.partition("/")[0] for name in files if "/" in name}
    is_at_home = isinstance(spec, str) or file_of(sys.modules.get(spec.__module__))
    if is_at_home and not is_installed(project.home / "agent.py"):
        files |= pack(project.home, "*.py")
        for package in packages:
            files |= pack(project.home, f"{package}/**/*.py")
    return name if isinstance(spec, str) else spec, files


def settings_parcel(
    settings: dict[str, Any], profile: Profile, program: Program
) -> tuple[Parcel, dict[str, str], Program]:
    """The folders and code that settings name, and those settings and the program as a worker needs them."""
    files: Parcel = {}
    renamed: dict[str, str] = {}
    moved = {setting: f"inputs/{setting}" for setting in profile.inputs}
    for setting, path in profile.inputs.items():
        files |= {f"inputs/{setting}/{name}": data for name, data in pack(path, skip="tensorboard").items()}
    for setting, file in profile.code.items():
        where, _, class_name = settings[setting].rpartition(":")
        if where.lower().endswith(".py"):
            home = Path(where).expanduser().resolve().parent
            known = (found.resolve() for name in program.provenance.files if (found := program.project.locate(name)))
            beside = {one for one in (*known, *home.glob("*.py")) if home in one.parents}
            sent = {f"inputs/{setting}/{one.relative_to(home).as_posix()}": one for one in beside}
            files |= {name: one.read_bytes() for name, one in sent.items()}
            renamed |= {name: program.project.name(one) for name, one in sent.items()}
            moved[setting] = f"inputs/{setting}/{Path(where).expanduser().resolve().name}:{class_name}"
        elif not is_installed(file):
            files |= _known_files(program)
    return files, moved, replace(program, renamed=renamed)


def _known_files(program: Program) -> Parcel:
    known = {name: file for name in program.provenance.files if (file := program.project.locate(name))}
    return {name: file.read_bytes() for name, file in known.items() if not is_installed(file) and _stays_inside(name)}


def _stays_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts
