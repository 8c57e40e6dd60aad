"""Strings in the shared memory of `AsyncVectorEnv`.

It reads that memory once, and expects a view that follows later writes. Gymnasium's reader of `Text` gives fixed
strings, so each step would return the same nonsense, and Minigrid's mission has no reader at all.
"""

import multiprocessing
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import create_shared_memory, read_from_shared_memory, write_to_shared_memory

from hicore_bench.support.errors import HiCoreError

SpaceType = TypeVar("SpaceType", bound=type)


class _LiveStrings(Sequence[str]):
    def __init__(self, slots: np.ndarray) -> None:
        self._slots = slots

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, index: Any) -> Any:
        return self._slots[index].tolist() if isinstance(index, slice) else self._slots.item(index)

    def __deepcopy__(self, memo: dict) -> tuple[str, ...]:
        return tuple(self._slots.tolist())  # what a step returns, unless it was told `copy=False`


def _slot_type(space: Any) -> np.dtype:
    return np.dtype((np.str_, space.max_length))


def _slots(space: Any, memory: Any) -> np.ndarray:
    return np.frombuffer(memory.get_obj(), _slot_type(space))


def _create(space: Any, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return ctx.Array("B", n * _slot_type(space).itemsize)


def _read(space: Any, shared_memory: Any, n: int = 1) -> Any:
    return _LiveStrings(_slots(space, shared_memory))


def _write(space: Any, index: int, value: str, shared_memory: Any) -> None:
    if len(value) > space.max_length:
        raise HiCoreError(f"An observation has {len(value)} characters, but its space allows {space.max_length}.")
    _slots(space, shared_memory)[index] = value


def shareable(space_type: SpaceType) -> SpaceType:
    """Register a space of strings that has a `max_length`. Only our own classes are, so other envs don't change."""
    create_shared_memory.register(space_type, _create)
    read_from_shared_memory.register(space_type, _read)
    write_to_shared_memory.register(space_type, _write)
    return space_type


@shareable
class SharedText(spaces.Text):
    pass
