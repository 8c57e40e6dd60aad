"""The env behind `gym.make`."""

import sys
from operator import index
from types import FrameType
from typing import Any

import gymnasium as gym
import numpy as np

from hicore_bench.envs.base import SimulatedEnv, plain_seed
from hicore_bench.envs.episode import Episode
from hicore_bench.envs.rendering import RENDER_FPS
from hicore_bench.sim.simulator import LONGEST_EPISODE, bad_action, requested_levels
from hicore_bench.sim.state import NUM_ACTIONS
from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.spec import TaskSpec

_THE_ENV = np.arange(1)


class HiCoreEnv(SimulatedEnv, Episode, gym.Env):
    """Find the keys, unlock the doors and reach the target.

    Actions are 0 left, 1 right, 2 forward, 3 pickup and 4 toggle. The target pays `1 - 0.9 * steps / max_steps`
    and terminates the episode; the step limit truncates it. `options` are `max_steps` and Minigrid's picture settings.
    """

    metadata = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": RENDER_FPS}  # noqa: RUF012
    _index = 0

    def __init__(
        self,
        task: str | TaskSpec,
        obs: str = "grid",
        reward: str = "sparse",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        if "autoreset_mode" in options:
            raise HiCoreError('Sync and async batches take the mode as vector_kwargs={"autoreset_mode": ...}.')
        super().__init__(task, 1, obs, reward, render_mode, **options)
        if options.get("max_steps") is None:
            self.max_steps = max(self.max_steps, min(_time_limit_of(sys._getframe(1)), LONGEST_EPISODE))
        self.observation_space = self._observer.space()
        self.action_space = gym.spaces.Discrete(NUM_ACTIONS)
        self._action, self._reward = np.zeros(1, np.int64), np.zeros(1)
        self._terminated, self._truncated = np.zeros(1, bool), np.zeros(1, bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        """Start a new level; `options={"level": n}` starts that one."""
        super().reset(seed=plain_seed(seed))
        levels = requested_levels(options or {}, 1)
        self._simulator.streams[0] = self.np_random.bit_generator.random_raw()
        self._simulator.reset(_THE_ENV, levels)
        if self.render_mode == "human":
            self.render()
        return self._observer.each(self._simulator.states)[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        try:
            self._action[0] = index(action)
        except (TypeError, OverflowError):
            raise bad_action(action) from None
        self._simulator.step(self._action, self._reward, self._terminated, self._truncated)
        if self.render_mode == "human":
            self.render()
        observation = self._observer.each(self._simulator.states)[0]
        return observation, self._reward.item(), self._terminated.item(), self._truncated.item(), {}

    def close(self) -> None:
        self._renderer.close()


def _time_limit_of(caller: FrameType) -> int:
    """The `max_episode_steps` of the `gym.make` that is making the env, or 0.

    Gymnasium tells only its TimeLimit wrapper, which can shorten episodes but not lengthen them. Unless the env looks
    here, a longer limit is ignored without a word.
    """
    if (caller.f_globals.get("__name__"), caller.f_code.co_name) != (gym.register.__module__, "make"):
        return 0
    given = caller.f_locals
    limit = given.get("max_episode_steps") or getattr(given.get("env_spec"), "max_episode_steps", None)
    return limit if isinstance(limit, int) else 0
