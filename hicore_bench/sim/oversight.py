"""While a seed runs, a step of any env that the harness didn't hand out is noticed, in child processes too."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hicore_bench.support.environment import environment
from hicore_bench.support.errors import HiCoreError

_VARIABLE, _ALLOWED, _STEPPED = "HICORE_OVERSEER", "allowed", "stepped"
# A folder that exists while the seed runs. A child process finds it in its environment, and reports through it.
folder: str | None = os.environ.get(_VARIABLE)


def report_step() -> None:
    global folder
    if folder and os.path.isdir(folder):
        Path(folder, _STEPPED).touch()
        Overseer(Path(folder)).check()
    folder = None  # they are allowed, or that seed has ended


class Overseer:
    def __init__(self, path: Path) -> None:
        self._path = path

    def allow(self) -> None:
        (self._path / _ALLOWED).touch()

    def check(self) -> bool:
        """Whether there were such steps. It raises again if the agent caught the first error."""
        stepped = (self._path / _STEPPED).exists()
        if stepped and not (self._path / _ALLOWED).exists():
            raise HiCoreError(
                "The agent stepped a HiCore env of its own, as from gym.make, and the harness can't count those steps. "
                "Train on task.make_env(n) or task.make_sb3_env(n). An agent that plans with a simulator says "
                "`own_simulator = True`, and then has no AUC or FW."
            )
        return stepped


@contextmanager
def overseen(path: Path) -> Iterator[Overseer]:
    global folder
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    before, folder = folder, os.path.abspath(path)
    try:
        with environment({_VARIABLE: folder}):
            yield Overseer(Path(folder))
    except Exception:
        Overseer(path).check()  # of a child's error, the parent may see only a broken pipe
        raise
    finally:
        folder = before
        shutil.rmtree(path, ignore_errors=True)
