"""The observation modes: each one's space, and how it reads a batch of states."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from hicore_bench.envs import pixels, text
from hicore_bench.envs.shared_strings import SharedText
from hicore_bench.envs.text import MISSION
from hicore_bench.sim import features as ft
from hicore_bench.sim import state as st
from hicore_bench.sim.images import VIEW
from hicore_bench.sim.world import World
from hicore_bench.support.errors import unknown
from hicore_bench.tasks.spec import MAX_SIDE


def encoded_cells_space(width: int, height: int) -> spaces.Box:
    """Minigrid's encoding with its true bounds: with 255, SB3 would take it for a photo."""
    high = np.tile(np.array([st.AGENT_TYPE, st.NUM_COLOURS, 3], np.uint8), (width, height, 1))
    return spaces.Box(np.zeros_like(high), high, dtype=np.uint8)


def partial_view_space() -> spaces.Box:
    return spaces.Box(0, 255, (VIEW, VIEW, 3), np.uint8)


class Observer(ABC):
    def __init__(self, world: World) -> None:
        self.world = world

    @abstractmethod
    def space(self) -> Space: ...

    @abstractmethod
    def batch(self, states: np.ndarray) -> Any:
        """New observations, laid out as Gymnasium batches this space."""

    def each(self, states: np.ndarray) -> Any:
        """New observations, indexable by env."""
        return self.batch(states)


class GridObserver(Observer):
    def space(self) -> Space:
        return encoded_cells_space(self.world.task.width, self.world.task.height)

    def batch(self, states: np.ndarray) -> np.ndarray:
        return self.world.grids(states)


class FeatureObserver(Observer):
    def space(self) -> Space:
        low, high = np.zeros(ft.NUM_FEATURES, np.float32), np.ones(ft.NUM_FEATURES, np.float32)
        object_low, object_high = (bound[ft.KEYS :].reshape(-1, ft.OBJECT_SIZE) for bound in (low, high))
        object_high[:, [ft.AHEAD, ft.RIGHT]] = MAX_SIDE * ft.OFFSET_SCALE
        signed = [ft.AHEAD, ft.RIGHT, ft.AHEAD_SIGN, ft.RIGHT_SIGN]
        object_low[:, signed] = -object_high[:, signed]
        return spaces.Box(low, high, dtype=np.float32)

    def batch(self, states: np.ndarray) -> np.ndarray:
        batch = np.zeros((len(states), ft.NUM_FEATURES), np.float32)
        ft.write_features(self.world.terrain, states, batch)
        return batch


class PartialViewObserver(Observer):
    def space(self) -> Space:
        from hicore_bench.envs.mission_space import mission_space  # importing Minigrid loads pygame

        return spaces.Dict({"image": partial_view_space(), "direction": spaces.Discrete(4), "mission": mission_space()})

    def batch(self, states: np.ndarray) -> dict[str, Any]:
        directions = states[:, st.DIRECTION].astype(np.int64)
        return {"image": self.world.views(states), "direction": directions, "mission": (MISSION,) * len(states)}

    def each(self, states: np.ndarray) -> list[dict[str, Any]]:
        images = self.world.views(states)
        return [
            {"image": images[i], "direction": states.item(i, st.DIRECTION), "mission": MISSION}
            for i in range(len(states))
        ]


class PixelObserver(Observer):
    def space(self) -> Space:
        return spaces.Box(0, 255, pixels.SHAPE, np.uint8)

    def batch(self, states: np.ndarray) -> np.ndarray:
        return pixels.draw_pixels(self.world.views(states))


class TextObserver(Observer):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self._walls = text.describe_walls(world)

    def space(self) -> Space:
        return SharedText(len(self._walls) + text.MAX_STATE_LENGTH, charset=text.CHARACTERS)

    def batch(self, states: np.ndarray) -> tuple[str, ...]:
        return tuple(f"{self._walls}\n{text.describe_state(self.world, state)}" for state in states.tolist())


OBSERVERS: dict[str, type[Observer]] = {
    "grid": GridObserver,
    "features": FeatureObserver,
    "minigrid": PartialViewObserver,
    "pixels": PixelObserver,
    "text": TextObserver,
}


def make_observer(mode: str, world: World) -> Observer:
    if mode not in OBSERVERS:
        raise unknown("obs", mode, OBSERVERS)
    return OBSERVERS[mode](world)
