"""When each seed starts, and what a failure does to the others. Local jobs and Ray's share this."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from hicore_bench.support.errors import HiCoreError, SeedBusy, SeedCrashed

Failure = HiCoreError | str  # a message for the user, or what is known of a crash
Ending = tuple[int, Failure | None]  # a seed, and why it didn't finish


class Workers(Protocol):
    def start(self, seed: int) -> None: ...

    def wait(self) -> Iterable[Ending]:
        """Let the running seeds go on for a while."""


def jobs_for(seeds: int, cores: int) -> int:
    """A job for each core, or a few more if that saves the last seeds from leaving cores idle."""
    return next((jobs for jobs in range(cores, 2 * cores) if not 0 < seeds % jobs < cores), cores)


def schedule(workers: Workers, seeds: Sequence[int], jobs: int) -> None:
    """A HiCoreError stops every seed at once. After a crash, running seeds finish and no new one starts.

    A busy seed is tried once more at the end, so that two commands that meet share the seeds.
    """
    waiting, running = list(seeds), 0
    crashes: list[str] = []
    passed_over: set[int] = set()
    busy: list[SeedBusy] = []
    while running or (waiting and not crashes):
        while waiting and not crashes and running < jobs:
            workers.start(waiting.pop(0))
            running += 1
        for seed, failure in workers.wait():
            running -= 1
            if isinstance(failure, SeedBusy) and seed not in passed_over:
                passed_over.add(seed)
                waiting.append(seed)
            elif isinstance(failure, SeedBusy):
                busy.append(failure)
            elif isinstance(failure, HiCoreError):
                raise failure
            elif failure:
                crashes.append(f"Seed {seed} crashed; finished work is kept.\n{failure}")
    if crashes:
        raise SeedCrashed(crashes[0])
    if busy:
        raise busy[0]
