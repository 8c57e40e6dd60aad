"""What one env shows of its episode, alone or in a batch, under the names that Minigrid's users know."""

from abc import ABC, abstractmethod
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np

from hicore_bench.envs.rendering import Renderer
from hicore_bench.sim import state as st
from hicore_bench.sim.images import VIEW
from hicore_bench.sim.rules import MAX_STEPS
from hicore_bench.sim.simulator import Simulator


class Actions(IntEnum):
    left = st.LEFT
    right = st.RIGHT
    forward = st.FORWARD
    pickup = st.PICKUP
    toggle = st.TOGGLE


class _ReadOnly(ABC):
    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, env: "Episode | None", owner: type) -> Any:
        return self if env is None else self._read(env)

    def __set__(self, env: "Episode", value: object) -> None:
        raise AttributeError(f"{self._name} is a read-only view of the state.")

    @abstractmethod
    def _read(self, env: "Episode") -> Any: ...


class _TaskValue(_ReadOnly):
    def _read(self, env: "Episode") -> Any:
        return getattr(env._simulator.world.task, self._name)


class _Constant(_ReadOnly):
    def __init__(self, value: object) -> None:
        self._value = value

    def _read(self, env: "Episode") -> Any:
        return self._value


class _MinigridValue(_ReadOnly):
    """The value that Minigrid's env would have in this state."""

    def _read(self, env: "Episode") -> Any:
        return getattr(env._renderer.mirror(env, env._state() if env._simulator.started else None), self._name)


class _MinigridVector(_MinigridValue):
    """Before a reset Minigrid's own raises, which would break `hasattr`."""

    def _read(self, env: "Episode") -> Any:
        return super()._read(env) if env._simulator.started else None


class _MinigridMethod(_ReadOnly):
    """It answers for the state at the time of the call."""

    def _read(self, env: "Episode") -> Any:
        return partial(env._ask_minigrid, self._name)


class Episode:
    """The env in row `_index` of a simulator."""

    _simulator: Simulator
    _renderer: Renderer
    _index: int

    actions = _Constant(Actions)
    agent_view_size = _Constant(VIEW)
    see_through_walls = _Constant(False)
    width = _TaskValue()
    height = _TaskValue()
    grid = _MinigridValue()
    agent_pos = _MinigridValue()
    carrying = _MinigridValue()
    step_count = _MinigridValue()
    steps_remaining = _MinigridValue()
    mission = _MinigridValue()
    front_pos = _MinigridVector()
    dir_vec = _MinigridVector()
    right_vec = _MinigridVector()
    get_frame = _MinigridMethod()
    get_full_render = _MinigridMethod()
    get_pov_render = _MinigridMethod()
    gen_obs = _MinigridMethod()
    gen_obs_grid = _MinigridMethod()
    in_view = _MinigridMethod()
    agent_sees = _MinigridMethod()
    pprint_grid = _MinigridMethod()
    hash = _MinigridMethod()

    @property
    def max_steps(self) -> int:
        """The step limit, which the target's reward is reckoned by too."""
        return self._simulator.limits.item(self._index, MAX_STEPS)

    @max_steps.setter
    def max_steps(self, steps: int) -> None:
        self._simulator.set_max_steps(self._index, steps)

    @property
    def agent_dir(self) -> int | None:
        return self._state().item(st.DIRECTION) if self._simulator.started else None

    @agent_dir.setter
    def agent_dir(self, direction: int) -> None:  # Minigrid's MoveActionWrapper turns the agent so
        self._simulator.turn(self._index, direction)

    def action_masks(self) -> np.ndarray:
        """Which of the five actions would change the state."""
        return self._simulator.action_masks(slice(self._index, self._index + 1))[0]

    def grid_observation(self) -> np.ndarray:
        """The present state as `obs="grid"` shows it, whatever this env's mode."""
        return self._simulator.world.grids(self._state()[None])[0]

    def frame(self, tile_size: int) -> np.ndarray:
        """What `rgb_array` renders, at another size."""
        from hicore_bench.envs.frames import draw_frame  # importing Minigrid loads pygame

        return draw_frame(self._simulator.world, self._state(), tile_size)

    def render(self) -> Any:
        return self._renderer.render(self, self._state())

    def _state(self) -> np.ndarray:
        return self._simulator.states[self._index]

    def _ask_minigrid(self, method: str, *arguments: Any, **options: Any) -> Any:
        return getattr(self._renderer.mirror(self, self._state()), method)(*arguments, **options)
