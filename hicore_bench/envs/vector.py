"""The batched env behind `gym.make_vec`."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from hicore_bench.envs.base import SimulatedEnv, plain_seed
from hicore_bench.envs.member import BatchMember
from hicore_bench.envs.rendering import RENDER_FPS
from hicore_bench.sim.rules import MAX_STEPS
from hicore_bench.sim.simulator import LONGEST_EPISODE, checked_actions, requested_levels
from hicore_bench.sim.state import NUM_ACTIONS
from hicore_bench.support.errors import HiCoreError, unknown, whole_number
from hicore_bench.tasks.spec import TaskSpec

_NO_TIME_LIMIT = (None, -1)  # as `gym.make` reads `max_episode_steps`


class HiCoreVectorEnv(SimulatedEnv, VectorEnv):
    """Many episodes of one task. By default an env that ends restarts in that step; `final_obs` has its last view."""

    def __init__(
        self,
        task: str | TaskSpec,
        num_envs: int = 1,
        obs: str = "grid",
        reward: str = "sparse",
        render_mode: str | None = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self._mode = _autoreset_mode(autoreset_mode)
        self.metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": RENDER_FPS, "autoreset_mode": self._mode}
        super().__init__(task, num_envs, obs, reward, render_mode, **options)
        self.num_envs = int(num_envs)
        if max_episode_steps not in _NO_TIME_LIMIT:
            limit = min(whole_number("max_episode_steps", max_episode_steps, 1), LONGEST_EPISODE)
            if limit < self.max_steps:
                self._simulator.cut_off(limit)
            elif options.get("max_steps") is None:
                self.max_steps = limit
        self.single_observation_space = self._observer.space()
        self.single_action_space = gym.spaces.Discrete(NUM_ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._same_step = self._mode is AutoresetMode.SAME_STEP
        self._waiting = np.zeros(self.num_envs, bool)  # ended, and not yet restarted
        self._own_randomness: dict[int, tuple[np.random.Generator, int]] = {}  # of envs seeded by a list

    @property
    def autoreset_mode(self) -> AutoresetMode:
        return self._mode

    @property
    def max_steps(self) -> Any:
        """The step limit, or a tuple of them if `set_attr` has made the envs differ."""
        limits = self._simulator.limits[:, MAX_STEPS]
        return limits.item(0) if (limits == limits[0]).all() else tuple(limits.tolist())

    @max_steps.setter
    def max_steps(self, steps: int) -> None:
        self._simulator.set_max_steps(slice(None), steps)

    @cached_property
    def envs(self) -> list[BatchMember]:
        return [BatchMember(self, index) for index in range(self.num_envs)]

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        """Start new levels. One seed gives each env a stream of its own, which no other seed shares."""
        options = dict(options or {})  # wrappers read the mask after we have
        masked = "reset_mask" in options
        envs = self._chosen_envs(options.pop("reset_mask")) if masked else np.arange(self.num_envs)
        levels = requested_levels(options, self.num_envs)
        seed = [None] * self.num_envs if masked and seed is None else plain_seed(seed)
        if not isinstance(seed, Sequence):
            self._seed_all(seed, envs)
        elif len(seed) == self.num_envs:
            self._seed_each(list(map(plain_seed, seed)), envs)
        else:
            raise HiCoreError(f"Expected one seed, or {self.num_envs} of them, but got {len(seed)}.")
        self._simulator.reset(envs, levels)
        self._waiting[envs] = False
        return self._observer.batch(self._simulator.states), {}

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        count, states = self.num_envs, self._simulator.states
        rewards, terminated, truncated = np.empty(count), np.empty(count, bool), np.empty(count, bool)
        info: dict[str, Any] = {}
        if not self._same_step:
            self._step_and_wait(checked_actions(actions, count), rewards, terminated, truncated)
        elif self._simulator.step(checked_actions(actions, count), rewards, terminated, truncated):
            ended = terminated | truncated
            (envs,) = ended.nonzero()
            final = np.empty(count, object)
            final[envs] = np.fromiter(self._observer.each(states[envs]), object, len(envs))
            info = {"final_obs": final, "_final_obs": ended, "final_info": {}, "_final_info": ended.copy()}
            self._simulator.restart(envs)
        return self._observer.batch(states), rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """For each env, which of the five actions would change its state."""
        return self._simulator.action_masks()

    def call(self, name: str, *arguments: Any, **options: Any) -> tuple[Any, ...]:
        """Each env's attribute, or its method's result."""
        found = (getattr(env, name) for env in self.envs)
        return tuple(one(*arguments, **options) if callable(one) else one for one in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or tuple has a value for each env; anything else is the value of all."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise HiCoreError(f"Expected one value of {name}, or {self.num_envs} of them, but got {len(values)}.")
        for env, value in zip(self.envs, values, strict=True):
            setattr(env, name, value)

    def randomness_of(self, env: int) -> tuple[np.random.Generator, int | None]:
        """An env's generator and seed, which are the batch's unless a list of seeds gave it its own."""
        return self._own_randomness.get(env) or (self.np_random, self.np_random_seed)

    def render(self) -> Any:
        return self.call("render") if any(self.get_attr("render_mode")) else None

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()

    def _step_and_wait(
        self, actions: np.ndarray, rewards: np.ndarray, terminated: np.ndarray, truncated: np.ndarray
    ) -> None:
        """A step after which the envs that ended stay as they are."""
        (waiting,) = self._waiting.nonzero()
        if len(waiting) and self._mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"Env {waiting[0]} has ended, and autoreset is disabled. "
                'Call reset(options={"reset_mask": terminated | truncated}) before the next step.'
            )
        self._simulator.step(actions, rewards, terminated, truncated)
        if len(waiting):  # the kernel moves every env, so their moves are thrown away
            self._simulator.restart(waiting)
            rewards[waiting] = terminated[waiting] = truncated[waiting] = False
        self._waiting = terminated | truncated

    def _chosen_envs(self, mask: Any) -> np.ndarray:
        if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (self.num_envs,) and mask.any()):
            raise HiCoreError(f"reset_mask must be a NumPy array of {self.num_envs} bools, with at least one true.")
        if not (self._simulator.started or mask.all()):
            raise ResetNeeded("The first reset must start every env, so its reset_mask can't leave one out.")
        return mask.nonzero()[0]

    def _seed_all(self, seed: int | None, envs: np.ndarray) -> None:
        """Give these envs new streams from the batch's generator."""
        if seed is not None:
            VectorEnv.reset(self, seed=seed)
            for env in envs.tolist() if self._own_randomness else ():
                self._own_randomness.pop(env, None)
        self._simulator.streams[envs] = self.np_random.bit_generator.random_raw(self.num_envs)[envs]

    def _seed_each(self, seeds: list[int | None], envs: np.ndarray) -> None:
        """Seed these envs as single envs. With None an env goes on: by its own generator, or else along its stream."""
        seeded = {env: seeding.np_random(seeds[env]) for env in envs.tolist() if seeds[env] is not None}
        self._own_randomness |= seeded
        if not self._simulator.started:
            self._seed_all(None, envs)
        if 0 in seeded:
            self._np_random, self._np_random_seed = seeded[0]
        for env in self._own_randomness.keys() & envs.tolist():
            self._simulator.streams[env] = self._own_randomness[env][0].bit_generator.random_raw()


def _autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    """Gymnasium's enum, or any spelling of its value or name, such as `NextStep` or `next-step`."""
    for mode in AutoresetMode:
        if given is mode or re.sub("[-_ ]", "", str(given)).lower() == mode.value.lower():
            return mode
    raise unknown("autoreset_mode", given, ["same-step", "next-step", "disabled"])
