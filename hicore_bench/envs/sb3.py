"""The batched env as a Stable-Baselines3 `VecEnv`."""

import time
import warnings
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import Wrapper
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.preprocessing import check_for_nested_spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from hicore_bench.envs.sb3_spaces import Readable, arrays_of, copy_of_row
from hicore_bench.envs.vector import HiCoreVectorEnv
from hicore_bench.envs.wrapped_batch import WrappedBatch
from hicore_bench.support.errors import HiCoreError

_SPACES = ("observation_space", "action_space")


class SB3Env(VecEnv):
    """Wraps the result of `gym.make_vec`, in any autoreset mode and under any of Gymnasium's vector wrappers."""

    def __init__(self, env: VectorEnv) -> None:
        if not isinstance(env, VectorEnv):
            raise HiCoreError(f"SB3Env needs a vector env, as gym.make_vec gives, not a {type(env).__name__}.")
        self.env = env
        self._batch = WrappedBatch(env)
        self._readable = Readable(env.single_observation_space)
        check_for_nested_spaces(self._readable.space)
        super().__init__(env.num_envs, self._readable.space, env.single_action_space)
        self.metadata = env.metadata | self.metadata
        self._same_step = env.metadata.get("autoreset_mode") == AutoresetMode.SAME_STEP
        self._is_bare = isinstance(env, HiCoreVectorEnv)
        self._returns, self._lengths = np.zeros(env.num_envs), np.zeros(env.num_envs, int)
        self._started = time.time()

    def reset(self) -> VecEnvObs:
        shared, own = self._split_options()
        # SB3 hands out seed + index. Only the first is used, or runs with seeds 0 and 1 would share levels.
        observations, info = self.env.reset(seed=self._seeds[0], options=shared or None)
        observations, self.reset_infos = self._readable.of(observations), self._each_info(info)
        for env, options in own.items():
            observations = self._restart(np.arange(self.num_envs) == env, observations, options)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        observations, rewards = self._readable.of(observations), np.asarray(rewards)
        self._returns += rewards
        self._lengths += 1
        ended = np.asarray(terminated | truncated)
        infos = self._each_info(info)
        (envs,) = ended.nonzero()
        for env in envs.tolist():
            if not self._same_step:
                last = copy_of_row(observations, env)
            elif self._is_bare:
                last = self._readable.of(info["final_obs"][env])
            else:
                last = self._checked(self._readable.of(infos[env].pop("final_obs")))
                last_info = infos[env].pop("final_info", {})
                self.reset_infos[env] = dict(infos[env])
                infos[env] |= last_info
            won = bool(terminated[env])
            episode = {"r": self._returns.item(env), "l": self._lengths.item(env), "t": time.time() - self._started}
            # A wrapper's own account comes first: it may stand beneath one that changes the rewards.
            infos[env] = {
                "is_success": won,
                "episode": episode,
                **infos[env],
                "terminal_observation": last,
                "TimeLimit.truncated": not won,
            }
        if len(envs):
            self._returns[envs], self._lengths[envs] = 0, 0
            if not self._same_step:
                observations = self._restart(ended.copy(), observations, {})
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[Any]:
        if self.render_mode == "rgb_array":
            return self.env_method("render")
        warnings.warn(f"Only render_mode 'rgb_array' gives images, not {self.render_mode!r}.", stacklevel=2)
        return [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name in _SPACES:
            return [getattr(self, attr_name) for _ in self._get_indices(indices)]
        return self._batch.get(attr_name, self._get_indices(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name in _SPACES:
            raise HiCoreError(f"{attr_name} can't be set. A wrapper of the batch can change it.")
        self._batch.set(attr_name, value, list(self._get_indices(indices)))

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any) -> list[Any]:
        if method_name in ("step", "reset", "close"):
            raise HiCoreError(f"The envs of a batch {method_name} together. Call the VecEnv's own {method_name}().")
        return self._batch.call(method_name, list(self._get_indices(indices)), *arguments, **options)

    def env_is_wrapped(self, wrapper_class: type[Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        # Episodes are reported as Monitor reports them, which is what SB3 asks this to learn.
        envs = self._get_indices(indices)
        return [wrapper_class is Monitor or self._batch.is_wrapped(wrapper_class, env) for env in envs]

    def _split_options(self) -> tuple[dict[str, Any], dict[int, dict[str, Any]]]:
        """The reset options for the whole batch, and those of single envs."""
        if all(options is self._options[0] for options in self._options):
            return dict(self._options[0]), {}
        if isinstance(self.env.unwrapped, HiCoreVectorEnv) and all(set(one) == {"level"} for one in self._options):
            return {"level": [options["level"] for options in self._options]}, {}
        return {}, {env: options for env, options in enumerate(self._options) if options}

    def _restart(self, mask: np.ndarray, observations: Any, options: dict[str, Any]) -> Any:
        """The observations, with these envs' first ones in their place."""
        observations = deepcopy(observations)  # a wrapper may write its next ones into the same arrays
        first, info = self._batch.reset_some(mask, options)
        for old, new in zip(arrays_of(observations), arrays_of(self._readable.of(first)), strict=True):
            old[mask] = new[mask]
        infos = self._each_info(info)
        for env in mask.nonzero()[0]:
            self.reset_infos[env] = infos[env]
        return observations

    def _each_info(self, info: Any) -> list[dict[str, Any]]:
        if self._is_bare:
            return [{} for _ in range(self.num_envs)]
        return info if isinstance(info, list) else self._batch.split_info(info)

    def _checked(self, last: Any) -> Any:
        if [part.shape for part in arrays_of(last)] != [part.shape for part in arrays_of(self.observation_space)]:
            raise HiCoreError(
                'A wrapper changes the observations but not info["final_obs"]. '
                'Change both, or make the batch with autoreset_mode="next-step".'
            )
        return last
