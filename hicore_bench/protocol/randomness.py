"""Seeds for each use, and the global random states that an agent may draw from."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    LEVELS = 1
    EVALUATION = 2
    AGENT = 3


def derive_seed(stream: Stream, seed: int, task_index: int) -> int:
    return int(np.random.default_rng([stream, seed, task_index]).integers(2**31))


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        # torch.manual_seed takes a stack trace for each kind of device that is not in use.
        torch.default_generator.manual_seed(seed)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed)


@contextmanager
def borrowed_globals(seed: int) -> Iterator[None]:
    """Seed the global states of Python, NumPy and torch (if loaded), and put them back afterwards."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        seed_globals(seed)
        yield
