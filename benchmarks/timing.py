"""What the timing scripts share. The peers' environment imports it too, so it needs only the standard library."""

import os
import time
from collections.abc import Callable
from statistics import median

Work = Callable[[], int]  # it returns the steps that it took


def pin_to_one_core() -> None:
    """Child processes stay on that core too. Linux only."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def usual_seconds(action: Callable[[], object], repeats: int = 5) -> float:
    """The median, after a run that compiles and warms up."""
    action()
    return median(seconds(action) for _ in range(repeats))


def rate(work: Work, repeats: int = 3) -> float:
    """Steps a second: the median, after a run that compiles and warms up."""
    steps = work()
    return steps / median(seconds(work) for _ in range(repeats))
