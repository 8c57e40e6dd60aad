"""The batched env as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Wrapper, spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from hicore_bench.envs.observations import encoded_cells_space
from hicore_bench.envs.perception import as_array
from hicore_bench.sim.images import VIEW
from hicore_bench.support.errors import HiCoreError


class SB3Env(VecEnv):
    """Wraps the result of `gym.make_vec`. Of `obs="minigrid"` it gives the image, as `ImgObsWrapper` does."""

    def __init__(self, env: VectorEnv) -> None:
        if not isinstance(env, VectorEnv) or env.metadata.get("autoreset_mode") != AutoresetMode.SAME_STEP:
            raise HiCoreError("SB3Env needs a vector env with same-step autoreset, as gym.make_vec gives.")
        space = env.single_observation_space
        if isinstance(space, spaces.Text):
            raise HiCoreError("Stable-Baselines3 can't read text. Use obs features, grid or minigrid.")
        if isinstance(space, spaces.Dict):
            space = encoded_cells_space(VIEW, VIEW)
        self.env = env
        super().__init__(env.num_envs, space, env.single_action_space)
        self._returns, self._lengths = np.zeros(env.num_envs), np.zeros(env.num_envs, int)
        self._started = time.time()

    def reset(self) -> np.ndarray:
        # SB3 hands out seed + index. Only the first is used, or runs with seeds 0 and 1 would share levels.
        levels = [options["level"] for options in self._options if "level" in options]
        options = self._options[0] | ({"level": levels} if levels else {})
        observations, _ = self.env.reset(seed=self._seeds[0], options=options)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return as_array(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for i in ended.nonzero()[0]:
            infos[i] = {
                "terminal_observation": as_array(info["final_obs"][i]),
                "TimeLimit.truncated": not terminated[i],
                "is_success": bool(terminated[i]),
                "episode": {
                    "r": float(self._returns[i]),
                    "l": int(self._lengths[i]),
                    "t": time.time() - self._started,
                },
            }
        self._returns[ended], self._lengths[ended] = 0, 0
        return as_array(observations), rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[Any]:
        return self.env.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.env.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise HiCoreError("The batched envs share their attributes, so one can't be set for some of them.")
        setattr(self.env.unwrapped, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any) -> list[Any]:
        if method_name not in ("action_masks", "render"):
            raise HiCoreError(f"The batched envs have no method {method_name!r} for each env.")
        results = getattr(self.env.unwrapped, method_name)(*arguments, **options)
        return [results[i] for i in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        # Episodes are reported as Monitor reports them, which is what SB3 asks this to learn.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
