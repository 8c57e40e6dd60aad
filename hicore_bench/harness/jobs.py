"""Seeds as jobs: one after another in this process, or side by side in a process each."""

import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from hicore_bench.errors import HiCoreError
from hicore_bench.harness.agents import load_agent
from hicore_bench.harness.config import RunConfig
from hicore_bench.harness.folder import RunFolder
from hicore_bench.harness.logs import Update
from hicore_bench.harness.randomness import borrowed_globals
from hicore_bench.harness.seed_run import SeedRun
from hicore_bench.processes import CONTEXT, follow_parent
from hicore_bench.threads import ONE_THREAD, one_thread

Send = Callable[[Update], None]


class SeedCrashed(RuntimeError):
    """A seed's process failed. The text has the agent's traceback."""

    @classmethod
    def first_of(cls, reasons: dict[int, str]) -> "SeedCrashed":
        seed, reason = next(iter(reasons.items()))
        return cls(f"Seed {seed} crashed; finished work is kept.\n{reason}")


@dataclass(frozen=True)
class Job:
    agent: str | type
    config: RunConfig
    folder: Path
    versions: dict[str, str]
    shared: dict[str, Any] = field(default_factory=dict)

    @contextmanager
    def sharing(self, agent_class: Any) -> Iterator["Job"]:
        """This job, with what the agent shares between the seeds on one machine."""
        with agent_class.share(self.config) if hasattr(agent_class, "share") else nullcontext({}) as shared:
            yield replace(self, shared=self.shared | shared)

    def run(self, seed: int, send: Send) -> None:
        agent_class, folder = load_agent(self.agent), RunFolder(self.folder)

        def make_agent(seed: int) -> Any:
            return agent_class(seed, **self.config.settings | self.shared)

        with folder.running(seed), one_thread(), borrowed_globals(seed):
            SeedRun(make_agent, self.config, seed, folder, self.versions, send).run()


def jobs_for(seeds: int, cores: int) -> int:
    """A job for each core, or a few more if that saves the last seeds from leaving cores idle."""
    return next((jobs for jobs in range(cores, 2 * cores) if not 0 < seeds % jobs < cores), cores)


def run_seeds(job: Job, seeds: Sequence[int], jobs: int, send: Send) -> None:
    if min(jobs, len(seeds)) <= 1:
        for seed in seeds:
            job.run(seed, send)
    else:
        _run_in_parallel(job, list(seeds), jobs, send)


def _run_in_parallel(job: Job, waiting: list[int], jobs: int, send: Send) -> None:
    """A HiCoreError stops every seed at once. After a crash, running seeds finish and no new one starts."""
    running: dict[Any, tuple[int, Any]] = {}
    crashes: dict[int, str] = {}
    try:
        while running or (waiting and not crashes):
            while waiting and not crashes and len(running) < jobs:
                seed = waiting.pop(0)
                receiver, sender = CONTEXT.Pipe(duplex=False)
                process = CONTEXT.Process(target=_work, args=(job, seed, sender, os.getpid()), env=ONE_THREAD)
                process.start()
                sender.close()
                running[receiver] = seed, process
            for connection in wait(list(running)):
                seed, process = running[connection]
                message = _receive(connection)
                if isinstance(message, Update):
                    send(message)
                elif isinstance(message, HiCoreError):
                    raise message
                elif isinstance(message, SeedCrashed):
                    crashes[seed] = str(message)
                else:
                    process.join()
                    del running[connection]
                    if process.exitcode:
                        crashes.setdefault(seed, f"Its process ended with code {process.exitcode}. Out of memory?")
    finally:
        for _, process in running.values():
            process.terminate()
            process.join()
    if crashes:
        raise SeedCrashed.first_of(crashes)


def _receive(connection: Any) -> object:
    try:
        return connection.recv()
    except (EOFError, OSError):
        return None


def _work(job: Job, seed: int, connection: Any, parent_id: int) -> None:
    follow_parent(parent_id)
    try:
        job.run(seed, connection.send)
    except HiCoreError as error:
        connection.send(error)
    except BaseException:
        connection.send(SeedCrashed(traceback.format_exc()))
