"""Seeds as tasks on a Ray cluster. No disk is shared: a seed's folder travels there, and back after each task."""

import logging
import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import ray
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from hicore_bench.protocol.agent import Profile
from hicore_bench.protocol.logs import Update
from hicore_bench.protocol.provenance import Provenance
from hicore_bench.provenance.importing import Imports
from hicore_bench.provenance.project import Project
from hicore_bench.provenance.versions import own_source
from hicore_bench.running.settings import profile_of
from hicore_bench.running.workers.jobs import Job, Send, failure_of
from hicore_bench.running.workers.parcels import Parcel, agent_parcel, mirror_seed, pack, settings_parcel, unpack
from hicore_bench.running.workers.schedule import Ending, Failure, schedule
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError

RETRIES = 3
POLL_SECONDS = 0.5


class _Mailbox:
    """It holds each seed's latest folder, so that a retry goes on from the last finished task."""

    def __init__(self, folders: dict[int, Parcel]) -> None:
        self._folders = folders
        self._unread: list[tuple[Update, Parcel | None]] = []

    def folder(self, seed: int) -> Parcel:
        return self._folders[seed]

    def post(self, update: Update, folder: Parcel | None) -> None:
        if folder:
            self._folders[update.seed] = folder
        self._unread.append((update, folder))

    def collect(self) -> list[tuple[Update, Parcel | None]]:
        unread, self._unread = self._unread, []
        return unread


class _Tasks:
    def __init__(self, job: Job, memory: int, profile: Profile, seeds: Sequence[int], send: Send) -> None:
        self._folder, self._send = RunFolder(job.folder), send
        agent, files = agent_parcel(job.agent, job.program)
        named, moved, program = settings_parcel(job.config.settings, profile, job.program)
        files |= named
        # Sent as bytes, since a user's class can be rebuilt only once its files are in place.
        order = cloudpickle.dumps(replace(job, agent=agent, folder=Path("run"), program=program, shared=moved))

        beside_us: Any = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        self._mailbox: Any = ray.remote(num_cpus=0, scheduling_strategy=beside_us)(_Mailbox).remote(
            {seed: pack(self._folder.seed_folder(seed)) for seed in seeds}
        )
        # A new process for each seed, since it changes its folder and its import path.
        task = ray.remote(max_calls=1, max_retries=RETRIES, num_gpus=int(job.config.device != "cpu"), memory=memory)(
            _work
        )
        self._submit = partial(task.remote, own_source(), files, order, self._mailbox)
        self._running: dict[Any, int] = {}

    def start(self, seed: int) -> None:
        self._running[self._submit(seed)] = seed

    def wait(self) -> Iterator[Ending]:
        ended, _ = ray.wait(list(self._running), timeout=POLL_SECONDS)
        for update, parcel in ray.get(self._mailbox.collect.remote()):
            if parcel:
                mirror_seed(parcel, self._folder.seed_folder(update.seed))
            self._send(update)
        for reference in ended:
            try:
                failure = ray.get(reference)
            except ray.exceptions.RayError as error:
                failure = f"Ray gave up on it. {error}"
            yield self._running.pop(reference), failure

    def close(self) -> None:
        for unfinished in self._running:
            ray.cancel(unfinished, force=True)
        ray.kill(self._mailbox)


def run_on_cluster(
    address: str, job: Job, agent_class: Any, profile: Profile, seeds: Sequence[int], jobs: int, send: Send
) -> None:
    folder = RunFolder(job.folder)
    with _connected(address), ExitStack() as stack:
        memory = agent_class.memory_needed(job.config) if hasattr(agent_class, "memory_needed") else 0
        if (
            most := max(node["Resources"].get("memory", 0) for node in ray.nodes())
        ) < memory:  # Ray would wait for ever
            raise HiCoreError(f"A seed needs {memory / 1e9:.1f} GB, and Ray's largest node offers {most / 1e9:.1f} GB.")
        for seed in seeds:
            stack.enter_context(folder.running(seed))
            folder.check_checkpoint(seed, folder.record(seed).tasks_done)
        with folder.locked():
            folder.require_config(job.config)
        schedule(stack.enter_context(closing(_Tasks(job, memory, profile, seeds, send))), seeds, jobs)


@contextmanager
def _connected(address: str) -> Iterator[None]:
    with ExitStack() as stack:
        if not ray.is_initialized():
            try:
                if address != "auto":  # Ray itself would retry for minutes
                    server = urlsplit(address if "://" in address else f"//{address}")
                    if not (server.hostname and server.port):
                        raise ValueError("it is not HOST:PORT or `auto`")
                    socket.create_connection((server.hostname, server.port), timeout=5).close()
                ray.init(address, logging_level=logging.ERROR)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise HiCoreError(f"Can't reach a Ray cluster at {address}: {error}") from None
            stack.callback(ray.shutdown)
        try:
            yield
        except ray.exceptions.RayError as error:
            raise HiCoreError(f"The Ray cluster failed ({type(error).__name__}). The same command resumes.") from error


def _work(source: str, files: Parcel, order: bytes, mailbox: Any, seed: int) -> Failure | None:
    """Runs on a worker. A failure is returned, not raised, so that Ray retries only lost workers."""
    if source != own_source():
        return HiCoreError(f"The Ray worker {socket.gethostname()} has other HiCore code. Install the same everywhere.")
    with TemporaryDirectory(prefix="hicore-") as home, chdir(home):
        return failure_of(partial(_run_here, files, order, mailbox, seed))


def _run_here(files: Parcel, order: bytes, mailbox: Any, seed: int) -> None:
    unpack(files, Path())
    sys.path.append(os.getcwd())
    job: Job = cloudpickle.loads(order)
    here = Project.at(Path(), job.program.project.package, job.program.project.home_first)
    job = replace(job, program=replace(job.program, project=here))
    RunFolder(job.folder).claim(job.config)
    own_folder = RunFolder(job.folder).seed_folder(seed)
    own_folder.mkdir()
    unpack(ray.get(mailbox.folder.remote(seed)), own_folder)

    def send(update: Update) -> None:
        ray.get(mailbox.post.remote(update, pack(own_folder) if update.saved else None))

    with Imports(job.program.project).watched() as imports:
        agent_class = job.load_in_worker()
        sources = profile_of(
            agent_class, replace(job.config, settings=job.config.settings | job.shared), [seed]
        ).sources
        if conflicts := Provenance(sources=sources).conflicts(Provenance(sources=job.program.provenance.sources)):
            raise HiCoreError(f"The Ray worker {socket.gethostname()} has {'; '.join(conflicts)}.")
        with job.sharing(agent_class, imports) as shared:
            shared.run(agent_class, imports, seed, send)
