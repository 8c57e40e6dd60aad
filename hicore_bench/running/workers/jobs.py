"""Seeds as jobs: one after another in this process, or side by side in worker processes."""

import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.logs import Update
from hicore_bench.protocol.randomness import borrowed_globals
from hicore_bench.provenance.importing import Imports
from hicore_bench.provenance.program import Program
from hicore_bench.provenance.versions import own_source
from hicore_bench.running.agents import is_built_in, load_agent
from hicore_bench.running.seed_run import SeedRun
from hicore_bench.running.workers.schedule import Ending, Failure, schedule
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError, SeedBusy
from hicore_bench.support.files import naming_a_full_disk
from hicore_bench.support.processes import CONTEXT, deaf_to_interrupts, follow_parent
from hicore_bench.support.threads import ONE_THREAD, one_thread

Send = Callable[[Update], None]


@dataclass(frozen=True)
class Job:
    agent: str | type
    config: RunConfig
    folder: Path
    program: Program
    source: str  # the digest of HiCore's own
    shared: dict[str, Any] = field(default_factory=dict)

    @contextmanager
    def sharing(self, agent_class: Any, imports: Imports) -> Iterator["Job"]:
        """This job, with what the agent shares between the seeds on one machine."""
        with agent_class.share(self.config) if hasattr(agent_class, "share") else nullcontext({}) as shared:
            program = replace(self.program, provenance=self.program.so_far(imports))
            yield replace(self, shared=self.shared | shared, program=program)

    def load_in_worker(self) -> type:
        if self.source != own_source():
            raise HiCoreError("HiCore's own code has changed since this command, or its Python, started. Start again.")
        self.program.check_files()
        agent_class = load_agent(self.agent)
        self.program.restore_values(agent_class)
        return agent_class

    def run(self, agent_class: Any, imports: Imports, seed: int, send: Send) -> None:
        folder, provenance = RunFolder(self.folder), partial(self.program.so_far, imports)
        with naming_a_full_disk(self.folder), folder.running(seed), one_thread(), borrowed_globals(seed):
            with folder.locked():
                folder.require_config(self.config)
                folder.require_program(provenance())
            SeedRun(agent_class, self.config.settings | self.shared, self.config, seed, folder, provenance, send).run()


def run_seeds(job: Job, imports: Imports, seeds: Sequence[int], jobs: int, send: Send) -> None:
    if min(jobs, len(seeds)) <= 1:
        schedule(_ThisProcess(job, imports, send), seeds, 1)
    else:
        with closing(_Processes(job, send)) as processes:
            schedule(processes, seeds, jobs)


def failure_of(work: Callable[[], None]) -> Failure | None:
    """For a worker, whose exceptions must travel to the command."""
    try:
        work()
    except HiCoreError as error:
        return error
    except BaseException:
        return traceback.format_exc()
    return None


class _ThisProcess:
    """An agent's exception rises as it is, so that a debugger can reach it."""

    def __init__(self, job: Job, imports: Imports, send: Send) -> None:
        self._job, self._imports, self._send = job, imports, send

    def start(self, seed: int) -> None:
        self._seed = seed

    def wait(self) -> Iterator[Ending]:
        try:
            self._job.run(load_agent(self._job.agent), self._imports, self._seed, self._send)
        except SeedBusy as busy:
            yield self._seed, busy
        except SystemExit as error:  # it would pass for a finished run
            raise RuntimeError(f"The agent called exit() in seed {self._seed}.") from error
        else:
            yield self._seed, None


class _Processes:
    """Each seed of a user's agent has a new process. A built-in one's takes the next seed, which saves its imports."""

    def __init__(self, job: Job, send: Send) -> None:
        self._job, self._send = job, send
        self._processes: dict[Any, Any] = {}  # by connection
        self._seeds: dict[Any, int] = {}  # of the busy ones

    def start(self, seed: int) -> None:
        idle = [connection for connection in self._processes if connection not in self._seeds]
        connection = idle[0] if idle else self._new_process()
        self._seeds[connection] = seed
        with suppress(OSError):  # if the process has died, `wait` says so
            connection.send(seed)

    def wait(self) -> Iterator[Ending]:
        ready: list[Any] = wait(list(self._seeds))
        for connection in ready:
            try:
                message = connection.recv()
            except (EOFError, OSError):
                message = f"Its process ended with code {self._end(connection)}. Out of memory?"
            if isinstance(message, Update):
                self._send(message)
            else:
                if connection in self._processes and not is_built_in(self._job.config.agent):
                    self._end(connection)
                yield self._seeds.pop(connection), message

    def close(self) -> None:
        for connection, process in self._processes.items():
            if connection in self._seeds:
                process.terminate()
            connection.close()
        for connection in list(self._processes):
            self._end(connection)

    def _end(self, connection: Any) -> int:
        connection.close()  # an idle process then exits as usual, and runs the agent's exit handlers
        process = self._processes.pop(connection)
        process.join()
        return process.exitcode

    def _new_process(self) -> Any:
        ours, theirs = CONTEXT.Pipe()
        process = CONTEXT.Process(target=_work, args=(self._job, theirs, os.getpid()), env=ONE_THREAD)
        with deaf_to_interrupts(), theirs:
            process.start()
            self._processes[ours] = process
        return ours


def _work(job: Job, connection: Any, parent_id: int) -> None:
    follow_parent(parent_id)
    with Imports(job.program.project).watched() as imports:
        agent_class = cache(job.load_in_worker)

        def run(seed: int) -> None:
            job.run(agent_class(), imports, seed, connection.send)

        with suppress(EOFError, OSError):  # the command has no more seeds, or has gone
            while True:
                connection.send(failure_of(partial(run, connection.recv())))
