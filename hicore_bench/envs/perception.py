"""What can be read off an observation of any mode. Action masks and goal verifiers stand on this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from hicore_bench.envs import pixels
from hicore_bench.sim import features as ft
from hicore_bench.sim import state as st
from hicore_bench.sim.images import VIEW_AGENT
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.jit import kernel
from hicore_bench.tasks.spec import COLOURS


class Percept(ABC):
    """A batch of observations. Each question gets a bool per observation; colours are indices into COLOURS."""

    def __init__(self, batch: np.ndarray) -> None:
        self._batch = batch

    def __len__(self) -> int:
        return len(self._batch)

    @abstractmethod
    def carries(self, colour: int) -> np.ndarray: ...

    @abstractmethod
    def sees_open_door(self, colour: int) -> np.ndarray: ...

    @abstractmethod
    def faces_key(self, colour: int) -> np.ndarray: ...

    @abstractmethod
    def faces_locked_door(self, colour: int) -> np.ndarray: ...

    @abstractmethod
    def is_blocked(self) -> np.ndarray: ...


@kernel
def _keys_and_doors(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By colour and observation: whether that key is carried, and whether that door is open."""
    carried, opened = np.empty((2, st.NUM_COLOURS, len(features)), np.bool_)
    for i in range(len(features)):
        for colour in range(st.NUM_COLOURS):
            carried[colour, i] = features[i, ft.CARRIED + colour] > 0
            opened[colour, i] = features[i, ft.OPEN_DOORS + colour * ft.OBJECT_SIZE + ft.PRESENT] > 0
    return carried, opened


class _FeaturePercept(Percept):
    def __init__(self, features: np.ndarray) -> None:
        super().__init__(features)
        self._carried, self._opened = _keys_and_doors(np.ascontiguousarray(features, np.float32))

    def carries(self, colour: int) -> np.ndarray:
        return self._carried[colour]

    def sees_open_door(self, colour: int) -> np.ndarray:
        return self._opened[colour]

    def faces_key(self, colour: int) -> np.ndarray:
        return self._batch[:, ft.KEYS + colour * ft.OBJECT_SIZE + ft.FACED] > 0

    def faces_locked_door(self, colour: int) -> np.ndarray:
        return self._batch[:, ft.LOCKED_DOORS + colour * ft.OBJECT_SIZE + ft.FACED] > 0

    def is_blocked(self) -> np.ndarray:
        return self._batch[:, ft.BLOCKED_AHEAD] > 0


@kernel
def _read_images(images: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each image: the carried colour, the cell ahead, and by colour whether that door is open."""
    count, width, height, _ = images.shape
    carried, ahead = np.empty(count, np.int64), np.empty((count, 3), np.uint8)
    opened = np.zeros((st.NUM_COLOURS, count), np.bool_)
    cells = images.reshape(count, width * height, 3)
    for i in range(count):
        # The partial view shows no agent, but what it carries, and it always faces up.
        agent, forward = min(VIEW_AGENT[0] * height + VIEW_AGENT[1], width * height - 1), -1
        carried[i] = cells[i, agent, 1] if cells[i, agent, 0] == st.KEY_TYPE else st.NONE
        for cell in range(width * height):
            if cells[i, cell, 0] >= st.DOOR_TYPE:
                kind, colour, status = cells[i, cell, 0], cells[i, cell, 1], cells[i, cell, 2]
                if kind == st.DOOR_TYPE:
                    opened[colour % st.NUM_COLOURS, i] = status == st.OPEN_STATUS
                elif kind == st.AGENT_TYPE:
                    agent, forward, carried[i] = cell, st.DX[status & 3] * height + st.DY[status & 3], colour - 1
        for part in range(3):
            ahead[i, part] = cells[i, (agent + forward) % (width * height), part]
    return carried, ahead, opened


class _ImagePercept(Percept):
    """The whole grid or the partial view."""

    def __init__(self, images: np.ndarray) -> None:
        super().__init__(images)
        self._carried, self._ahead, self._opened = _read_images(np.ascontiguousarray(images, np.uint8))

    def carries(self, colour: int) -> np.ndarray:
        return self._carried == colour

    def sees_open_door(self, colour: int) -> np.ndarray:
        return self._opened[colour]

    def faces_key(self, colour: int) -> np.ndarray:
        return (self._ahead == (st.KEY_TYPE, colour, 0)).all(axis=1)

    def faces_locked_door(self, colour: int) -> np.ndarray:
        return (self._ahead == (st.DOOR_TYPE, colour, st.LOCKED_STATUS)).all(axis=1)

    def is_blocked(self) -> np.ndarray:
        kind, _, status = self._ahead.T
        return (kind == st.WALL_TYPE) | (kind == st.KEY_TYPE) | (status == st.LOCKED_STATUS)


class _TextPercept(Percept):
    def _says(self, words: str) -> np.ndarray:
        return np.char.find(self._batch, words) >= 0

    def carries(self, colour: int) -> np.ndarray:
        return self._says(f"You carry the {COLOURS[colour]} key")

    def sees_open_door(self, colour: int) -> np.ndarray:
        return self._says(f"The open {COLOURS[colour]} door")

    def faces_key(self, colour: int) -> np.ndarray:
        return self._says(f"you is the {COLOURS[colour]} key")

    def faces_locked_door(self, colour: int) -> np.ndarray:
        return self._says(f"you is the locked {COLOURS[colour]} door")

    def is_blocked(self) -> np.ndarray:
        return ~(self._says("you is empty floor") | self._says("you is the open") | self._says("you is the target"))


def as_array(observations: Any) -> np.ndarray:
    """Observations as one array. Of Minigrid's dicts, batched or in a list, that is the image."""
    if isinstance(observations, np.ndarray):
        return observations
    if isinstance(observations, list) and observations and isinstance(observations[0], Mapping):
        return np.array([observation["image"] for observation in observations])
    return np.asarray(observations["image"] if isinstance(observations, Mapping) else observations)


def perceive(observations: Any) -> Percept:
    """Read a batch of observations of any mode."""
    batch = as_array(observations)
    if batch.ndim == 2 and batch.shape[1] == ft.NUM_FEATURES:
        return _FeaturePercept(batch)
    # A map of that size begins with a wall, which is darker than any pixel of a frame's corner.
    if batch.shape[1:] == pixels.SHAPE and batch[:1, 0, 0, 0].max(initial=0) > st.AGENT_TYPE:
        return _ImagePercept(pixels.read_pixels(batch))
    if batch.ndim == 4 and batch.shape[3] == 3 and all(batch.shape[1:]):
        return _ImagePercept(batch)
    if batch.ndim == 1 and batch.dtype.kind == "U":
        return _TextPercept(batch)
    raise HiCoreError(f"An array of shape {batch.shape} is not a batch of HiCore observations.")


def is_single(observations: Any) -> bool:
    """One observation of any mode, and not a batch."""
    array = as_array(observations)
    return array.ndim in ((0,) if array.dtype.kind == "U" else (1, 3))


def action_masks(observations: Any) -> np.ndarray:
    """Which actions would change the state: 5 bools for one observation, or a row of them for each of a batch."""
    array = as_array(observations)
    if is_single(array):
        return action_masks(array[None])[0]
    percept = perceive(array)
    masks = np.zeros((len(array), st.NUM_ACTIONS), bool)
    masks[:, [st.LEFT, st.RIGHT]] = True
    masks[:, st.FORWARD] = ~percept.is_blocked()
    for colour in range(st.NUM_COLOURS):
        masks[:, st.PICKUP] |= percept.faces_key(colour)
        masks[:, st.TOGGLE] |= percept.faces_locked_door(colour) & percept.carries(colour)
    return masks
