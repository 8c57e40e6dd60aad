"""The batched env behind `gym.make_vec`."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from hicore_bench.envs.observations import make_observer
from hicore_bench.envs.rendering import RENDER_FPS, Renderer
from hicore_bench.sim.simulator import Simulator, checked_actions
from hicore_bench.sim.state import NUM_ACTIONS
from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.catalogue import get_task
from hicore_bench.tasks.spec import TaskSpec


class HiCoreVectorEnv(VectorEnv):
    """Many episodes of one task. An env that ends restarts in the same step, and `final_obs` has its last view."""

    def __init__(
        self,
        task: str | TaskSpec,
        num_envs: int = 1,
        obs: str = "grid",
        reward: str = "sparse",
        render_mode: str | None = None,
    ) -> None:
        self.metadata = {
            "render_modes": ["rgb_array", "ansi"],
            "render_fps": RENDER_FPS,
            "autoreset_mode": AutoresetMode.SAME_STEP,
        }
        self.task = get_task(task)
        self.render_mode = render_mode
        self._simulator = Simulator(self.task, num_envs, reward)
        self.num_envs = int(num_envs)
        self._observer = make_observer(obs, self._simulator.world)
        self._renderer = Renderer(self._simulator.world, render_mode, self.metadata["render_modes"])
        self.single_observation_space = self._observer.space()
        self.single_action_space = gym.spaces.Discrete(NUM_ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict]:
        """Start new levels. One seed gives each env a stream of its own, which no other seed shares."""
        if isinstance(seed, Sequence):
            if len(seed) != self.num_envs:
                raise HiCoreError(f"Expected one seed, or {self.num_envs} of them, but got {len(seed)}.")
            generators = [seeding.np_random(one)[0] for one in seed]
            self.np_random = generators[0]
        else:
            super().reset(seed=seed)
            generators = [self.np_random]
        self._simulator.reset(generators, options)
        return self._observer.batch(self._simulator.states), {}

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        count, states = self.num_envs, self._simulator.states
        rewards, terminated, truncated = np.empty(count), np.empty(count, bool), np.empty(count, bool)
        info: dict[str, Any] = {}
        if self._simulator.step(checked_actions(actions, count), rewards, terminated, truncated):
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

    def render(self) -> Any:
        return tuple(map(self._renderer.render, self._simulator.states)) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()
