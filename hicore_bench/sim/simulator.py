"""A batch of running episodes. It stands between Python's values and the kernels, which check no bounds."""

from collections.abc import Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from hicore_bench.sim import oversight
from hicore_bench.sim import state as st
from hicore_bench.sim.levels import next_levels
from hicore_bench.sim.routes import route_doors
from hicore_bench.sim.rules import BAD_ACTION, LAST_STEP, MAX_STEPS, effective_actions, step_batch
from hicore_bench.sim.world import World
from hicore_bench.support.errors import HiCoreError, unknown, whole_number
from hicore_bench.tasks.spec import COLOURS, TaskSpec

REWARD_MODES = ("sparse", "shaped")
MAX_ENVS = 2**20
LONGEST_EPISODE = 2**31 - 1  # a state counts its steps in 32 bits


def bad_action(action: object) -> HiCoreError:
    hint = " Minigrid's toggle is 5, but here it is 4." if isinstance(action, Integral) and int(action) == 5 else ""
    return HiCoreError(
        f"Action {action!r} is not one of 0 (left), 1 (right), 2 (forward), 3 (pickup), 4 (toggle).{hint}"
    )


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
        self.locked = False  # the harness's own: its steps are accounted for, and nothing else changes it
        self.limits = np.full((count, 2), task.max_steps, np.int32)
        self._cutoff = LONGEST_EPISODE
        shaped = route_doors(task) if reward == "shaped" else ()
        self._shaped_colours = sum(1 << COLOURS.index(colour) for colour in shaped)
        self.streams = np.zeros(count, np.uint64)  # where each env is in its stream of levels
        self.started = False

    @cached_property
    def states(self) -> np.ndarray:
        """The first reset puts the array in this method's place, so a step pays for no check."""
        raise ResetNeeded("Call reset() before using the env.")

    def set_max_steps(self, envs: int | slice, max_steps: int) -> None:
        self._require_unlocked("max_steps")
        max_steps = whole_number("max_steps", max_steps, 1, LONGEST_EPISODE)
        self.limits[envs] = max_steps, min(max_steps, self._cutoff)

    def cut_off(self, steps: int) -> None:
        """Truncate episodes after this many steps at the latest, and leave the reward as it is."""
        self._cutoff = steps
        self.limits[:, LAST_STEP] = self.limits[:, MAX_STEPS].clip(max=steps)

    def turn(self, env: int, direction: int) -> None:
        self._require_unlocked("agent_dir")
        self.states[env, st.DIRECTION] = whole_number("agent_dir", direction, 0, 3)

    def _require_unlocked(self, name: str) -> None:
        if self.locked:
            raise HiCoreError(f"A training env's {name} can't be set: every agent plays by the task's own rules.")

    def reset(self, envs: np.ndarray, levels: np.ndarray | None) -> None:
        """Start these envs on their streams' next levels, or on `levels`, which has one for every env."""
        if not self.started:
            self.states, self.started = np.empty((len(self.streams), st.STATE_SIZE), np.int32), True
        if levels is None:
            self.restart(envs)
        else:
            self.world.start(self.states, envs, levels[envs])

    def restart(self, envs: np.ndarray) -> None:
        """Move these envs on to the next level of their streams."""
        self.world.start(self.states, envs, next_levels(self.streams, envs))

    def step(self, actions: np.ndarray, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray) -> int:
        """Step every env and fill the three arrays. Returns how many episodes ended."""
        if oversight.folder and not self.locked:
            oversight.report_step()
        ended = step_batch(
            self.world.terrain,
            self.limits,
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

    def action_masks(self, envs: slice = slice(None)) -> np.ndarray:
        return effective_actions(self.world.terrain, self.states[envs])


def requested_levels(options: Mapping[str, Any], count: int) -> np.ndarray | None:
    for name in options:
        if name != "level":
            raise unknown("reset option", name, ["level"])
    if not options:
        return None
    levels = np.ravel(np.asarray(options["level"], dtype=object))
    if len(levels) not in (1, count) or not all(isinstance(n, Integral) and 0 <= int(n) < 2**64 for n in levels):
        raise HiCoreError("The option 'level' takes a whole number from 0 to 2**64 - 1, or one for each env.")
    return np.resize(levels.astype(np.uint64), count)
