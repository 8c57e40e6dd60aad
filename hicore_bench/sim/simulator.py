"""A batch of running episodes. It stands between Python's values and the kernels, which check no bounds."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from hicore_bench.sim import state as st
from hicore_bench.sim.levels import next_levels
from hicore_bench.sim.routes import route_doors
from hicore_bench.sim.rules import BAD_ACTION, effective_actions, step_batch
from hicore_bench.sim.world import World
from hicore_bench.support.errors import HiCoreError, unknown, whole_number
from hicore_bench.tasks.spec import COLOURS, TaskSpec

REWARD_MODES = ("sparse", "shaped")
MAX_ENVS = 2**20


def bad_action(action: object) -> HiCoreError:
    return HiCoreError(f"Action {action!r} is not one of 0 (left), 1 (right), 2 (forward), 3 (pickup), 4 (toggle).")


def checked_actions(actions: Any, count: int) -> np.ndarray:
    """The actions as the kernel takes them. It checks their range itself."""
    try:
        array = np.asarray(actions)
    except ValueError:  # such as the pair that SB3's `predict` returns
        raise HiCoreError(f"Expected {count} actions, but got a {type(actions).__name__} of unlike parts.") from None
    except (TypeError, RuntimeError) as error:  # such as a tensor on a GPU
        raise HiCoreError(f"The actions can't be read as a NumPy array: {error}") from None
    if array.shape != (count,):
        raise HiCoreError(f"Expected {count} actions, one for each env, but got shape {array.shape}.")
    if array.dtype.kind not in "iu":
        raise HiCoreError(f"Actions must be integers from 0 to {st.NUM_ACTIONS - 1}, but got {array.dtype}.")
    return np.ascontiguousarray(array, np.int64)


class Simulator:
    def __init__(self, task: TaskSpec, count: int, reward: str) -> None:
        if reward not in REWARD_MODES:
            raise unknown("reward", reward, REWARD_MODES)
        count = whole_number("The number of envs", count, 1, MAX_ENVS)
        self.world = World(task)
        self._max_steps = task.max_steps
        shaped = route_doors(task) if reward == "shaped" else ()
        self._shaped_colours = sum(1 << COLOURS.index(colour) for colour in shaped)
        self._streams = np.zeros(count, np.uint64)
        self._states: np.ndarray | None = None

    @property
    def states(self) -> np.ndarray:
        if self._states is None:
            raise ResetNeeded("Call reset() before using the env.")
        return self._states

    def reset(self, generators: list[np.random.Generator], options: Mapping[str, Any] | None) -> None:
        """Start every env, with level streams from one generator for all or from one each."""
        count = len(self._streams)
        levels = _requested_levels(options or {}, count)
        each = count // len(generators)
        self._streams = np.concatenate([generator.bit_generator.random_raw(each) for generator in generators])
        self._states = np.empty((count, st.STATE_SIZE), np.int32)
        if levels is None:
            self.restart(np.arange(count))
        else:
            self.world.start(self._states, np.arange(count), levels)

    def restart(self, envs: np.ndarray) -> None:
        """Move these envs on to the next level of their streams."""
        self.world.start(self.states, envs, next_levels(self._streams, envs))

    def step(self, actions: np.ndarray, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray) -> int:
        """Step every env and fill the three arrays. Returns how many episodes ended."""
        ended = step_batch(
            self.world.terrain,
            self._max_steps,
            self._shaped_colours,
            self.states,
            actions,
            rewards,
            terminated,
            truncated,
        )
        if ended == BAD_ACTION:
            raise bad_action(next(action for action in actions.tolist() if not 0 <= action < st.NUM_ACTIONS))
        return ended

    def action_masks(self) -> np.ndarray:
        return effective_actions(self.world.terrain, self.states)


def _requested_levels(options: Mapping[str, Any], count: int) -> np.ndarray | None:
    for name in options:
        if name != "level":
            raise unknown("reset option", name, ["level"])
    if not options:
        return None
    levels = np.ravel(np.asarray(options["level"], dtype=object))
    if len(levels) not in (1, count) or not all(isinstance(n, Integral) and 0 <= int(n) < 2**64 for n in levels):
        raise HiCoreError("The option 'level' takes a whole number from 0 to 2**64 - 1, or one for each env.")
    return np.resize(levels.astype(np.uint64), count)
