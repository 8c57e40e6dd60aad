"""`hicore list`."""

from ast import ClassDef, get_docstring, parse
from collections.abc import Iterable, Sequence
from importlib.metadata import EntryPoint
from importlib.util import find_spec
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from hicore_bench.running.agents import registered_agents
from hicore_bench.support.packages import OWN_FOLDERS, is_own_entry
from hicore_bench.tasks.catalogue import SEQUENCES, TASKS


def print_catalogue() -> None:
    tasks = [
        (task.id, f"{task.width}x{task.height}", str(len(task.doors)), str(task.max_steps)) for task in TASKS.values()
    ]
    sequences = [(name, f"{one.steps:,}", " ".join(task.name for task in one.tasks)) for name, one in SEQUENCES.items()]
    agents = [(name, _summary(entry)) for name, entry in sorted(registered_agents().items())]
    _print_table(("task", "size", "doors", "step limit"), tasks)
    _print_table(("sequence", "steps a task", "tasks"), sequences)
    _print_table(("agent", "what it is"), agents)


def _print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*headers, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False).print(table)


def _summary(entry: EntryPoint) -> str:
    """The first line of the class's docstring. Read, not imported: that takes seconds, and may need an extra."""
    if is_own_entry(entry):
        package, *inner = entry.module.split(".")
        origin = f"{OWN_FOLDERS[package].joinpath(*inner)}.py"
    else:
        origin = getattr(find_spec(entry.module), "origin", None) or ""
    source = Path(origin).read_bytes() if origin.endswith(".py") else b""
    docstrings = [
        get_docstring(node) for node in parse(source).body if isinstance(node, ClassDef) and node.name == entry.attr
    ]
    return next(filter(None, docstrings), entry.value).splitlines()[0]
