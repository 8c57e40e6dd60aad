"""Files as data, for workers that share no disk with the command."""

import sys
import sysconfig
from pathlib import Path

from hicore_bench.running.agents import agent_name, load_agent, registered_agents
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


def agent_parcel(spec: str | type) -> tuple[str | type, Parcel]:
    """How a worker names the agent, and the source that it needs: the modules and imported packages beside it."""
    name = agent_name(spec)
    if name in registered_agents():
        return name, {}
    package = load_agent(spec).__module__.partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None)
    if not file or Path(file).is_relative_to(sysconfig.get_path("purelib")):  # a notebook's class, or an installed one
        return spec, {}
    home = Path(file).parents[Path(file).name == "__init__.py"]
    files = pack(home, "*.py")
    for folder in home.iterdir():
        if str(folder) in getattr(sys.modules.get(folder.name), "__path__", []):
            files |= pack(home, f"{folder.name}/**/*.py")
    return name if isinstance(spec, str) else spec, files
