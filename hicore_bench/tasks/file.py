"""Task files: the TOML format of the built-in tasks and of users' own."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hicore_bench.support.errors import HiCoreError, naming, unknown, whole_number
from hicore_bench.tasks.spec import TaskSpec

MAX_BYTES = 2**20
MAX_TASKS = 200  # in a file or a sequence; evaluation grows with the square of this
DEFAULT_STEPS = 5_000_000


@dataclass(frozen=True)
class TaskSequence:
    name: str
    tasks: tuple[TaskSpec, ...]
    steps: int = DEFAULT_STEPS  # for each task, unless a run says otherwise


@dataclass(frozen=True)
class TaskFile:
    tasks: dict[str, TaskSpec]
    sequences: dict[str, TaskSequence]


def read_task_file(path: Path, builtin: Mapping[str, TaskSpec]) -> TaskFile:
    """Sequences may name `builtin` tasks too. A file without any is one sequence: its tasks, in order."""
    with naming(path):
        document = _fields(_parse(path), "table", tasks=dict, sequences=dict, steps=dict)
        whole_number("The number of tasks", len(document.get("tasks", {})), 0, MAX_TASKS)
        tasks = {name: _task(name, table) for name, table in document.get("tasks", {}).items()}
        for name, task in tasks.items():
            if builtin.get(name, task) != task:
                raise HiCoreError(f"{name} is the name of a built-in task that differs from yours. Rename yours.")
        if not tasks and not document.get("sequences"):
            raise HiCoreError("The file has no [tasks.NAME] table.")
        lists, steps = document.get("sequences") or {path.stem: list(tasks)}, document.get("steps", {})
        for name in steps.keys() - lists.keys():
            raise unknown("sequence in [steps]", name, lists)
        known = {**builtin, **tasks}
        return TaskFile(tasks, {name: _sequence(name, lists[name], steps, known) for name in lists})


def as_toml(sequence: TaskSequence) -> str:
    names = ", ".join(f'"{task.name}"' for task in sequence.tasks)
    parts = [f"[sequences]\n{sequence.name} = [{names}]\n", f"[steps]\n{sequence.name} = {sequence.steps:_}\n"]
    for task in {task.name: task for task in sequence.tasks}.values():
        keys = ", ".join(f'{colour} = "{room}"' for colour, room in task.keys.items())
        parts.append(
            f'[tasks.{task.name}]\nmax_steps = {task.max_steps}\nkeys = {{ {keys} }}\nmap = """\n{task.map}"""\n'
        )
    return "\n".join(parts)


def _parse(path: Path) -> dict[str, Any]:
    try:
        # Only comments can need more than ASCII, so a stray byte there does no harm.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HiCoreError(f"Can't read the file: {error.strerror}.") from None
    if len(text) > MAX_BYTES:
        raise HiCoreError("The file is larger than the limit of 1 MB.")
    if "\0" in text:
        raise HiCoreError("The file is not UTF-8 text (UTF-16, perhaps). Save it as UTF-8.")
    try:
        return tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))  # pasted from a web page
    except (ValueError, RecursionError) as error:
        raise HiCoreError(f"Not valid TOML: {error}.") from None


_KINDS = {dict: "a table", str: "text in quotes", int: "a whole number"}


def _fields(table: dict[str, Any], called: str, **kinds: type) -> dict[str, Any]:
    for name, value in table.items():
        if name not in kinds:
            raise unknown(called, name, kinds)
        if type(value) is not kinds[name]:
            raise HiCoreError(f"{name} must be {_KINDS[kinds[name]]}, not {value!r:.60}.")
    return table


def _task(name: str, table: Any) -> TaskSpec:
    with naming(f"Task {name:.60}"):
        if not isinstance(table, dict):
            raise HiCoreError("a task is a table of its own, under [tasks.NAME].")
        _fields(table, "field", map=str, keys=dict, max_steps=int, version=int)
        for needed in ("map", "max_steps"):
            if needed not in table:
                raise HiCoreError(f"{needed} is missing.")
        keys: dict[str, str] = {}
        for written, room in table.get("keys", {}).items():
            colour = written.lower().replace("gray", "grey")
            if colour in keys or not isinstance(room, str):
                raise HiCoreError(f'there can be one {colour} key, in one room, as in {colour} = "A".')
            keys[colour] = room.strip().upper()
    keys = dict(sorted(keys.items(), key=lambda key: key[::-1]))  # or the order of typing would change the report
    return TaskSpec(name, table["map"], keys, table["max_steps"], table.get("version", 0))


def _sequence(name: str, names: Any, steps: dict[str, Any], known: Mapping[str, TaskSpec]) -> TaskSequence:
    with naming(f"Sequence {name:.60}"):
        if not isinstance(names, list) or not all(isinstance(task, str) for task in names):
            raise HiCoreError('it must be a list of tasks\' names, such as ["First", "Second"].')
        whole_number("Its length", len(names), 1, MAX_TASKS)
        for task in names:
            if task not in known:
                raise unknown("task", task, known)
        budget = steps.get(name, DEFAULT_STEPS)
        budget = int(budget) if isinstance(budget, float) and budget.is_integer() else budget  # as in 1e6
        return TaskSequence(name, tuple(known[task] for task in names), whole_number("steps", budget, 1))
