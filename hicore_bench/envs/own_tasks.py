"""Users' own task files: finding them from a command's words, and registering their tasks."""

import os
from pathlib import Path

from hicore_bench.sim.solvability import check_levels
from hicore_bench.support.errors import HiCoreError, naming, unknown
from hicore_bench.tasks.catalogue import SEQUENCES, TASKS, get_sequence, get_task, register_task
from hicore_bench.tasks.file import TaskFile, TaskSequence, read_task_file
from hicore_bench.tasks.spec import TaskSpec


def register(path: str | os.PathLike[str]) -> list[str]:
    """Register a task file's tasks with Gymnasium, and return their ids."""
    tasks = _read_and_check(Path(path)).tasks.values()
    for task in tasks:
        register_task(task)
    return [task.id for task in tasks]


def find_sequence(given: str | os.PathLike[str]) -> tuple[TaskSequence, Path | None]:
    """From a built-in name, `FILE` or `FILE:NAME`; with the file, if there is one."""
    path, name = _split(os.fspath(given))
    if path is None:
        return get_sequence(name), None
    sequences = _read_and_check(path).sequences
    with naming(path):
        if not name and len(sequences) > 1:
            raise HiCoreError(f"Name one of its sequences ({', '.join(sequences)}), as in {path}:{min(sequences)}.")
        if name and name not in sequences:
            raise unknown("sequence", name, sequences)
    return sequences[name or min(sequences)], path


def find_tasks(given: str) -> list[TaskSpec]:
    """From a task's name or id, `FILE:NAME`, or `FILE` for all of its tasks."""
    path, name = _split(given)
    if path is None:
        return [get_task(name)]
    file = _read_and_check(path)
    tasks = {task.name: task for sequence in file.sequences.values() for task in sequence.tasks} | file.tasks
    if name and name not in tasks:
        raise HiCoreError(f"{path}: {unknown('task', name, tasks)}")
    return [tasks[name]] if name else list(tasks.values())


def _split(given: str) -> tuple[Path | None, str]:
    before, _, name = given.rpartition(":")
    for path, rest in ((given, ""), (before, name)):
        # Notepad likes to add .txt, so any file that exists will do.
        if path not in (*TASKS, *SEQUENCES) and (path.lower().endswith(".toml") or os.path.isfile(path)):
            return Path(path).expanduser(), rest
    return None, given


def _read_and_check(path: Path) -> TaskFile:
    file = read_task_file(path, TASKS)
    for task in file.tasks.values():
        with naming(f"{path}: Task {task.name}"):
            check_levels(task)
    return file
