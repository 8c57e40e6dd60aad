"""`hicore generate`."""

import re
from pathlib import Path

from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.catalogue import TASKS
from hicore_bench.tasks.file import as_toml
from hicore_bench.tasks.generator import generate_sequence


def write_random_tasks(file: Path, tasks: int, seed: int, decoys: int, forks: bool) -> None:
    if file.suffix.lower() != ".toml":
        raise HiCoreError(f"Name a .toml file, not {file}.")
    name = "_".join(re.findall(r"[A-Za-z0-9]+", file.stem))[:50] or "random"
    sequence = generate_sequence(name, tasks, seed, decoys, forks)
    if any(TASKS.get(task.name, task) != task for task in sequence.tasks):
        raise HiCoreError(f"Tasks are named after their file, and {name} is a built-in sequence. Choose another name.")
    options = f"--tasks {tasks} --seed {seed}" + f" --decoys {decoys}" * bool(decoys) + " --forks" * forks
    try:
        with file.open("x", encoding="utf-8") as output:
            output.write(f"# Made by `hicore generate {name}.toml {options}`.\n\n{as_toml(sequence)}")
    except OSError as error:
        raise HiCoreError(f"Can't write {file}: {error.strerror}.") from None
    print(f"Wrote {file}. See its tasks with `hicore show {file}`, or run them with `--sequence {file}`.")
