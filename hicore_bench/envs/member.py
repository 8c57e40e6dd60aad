"""One env of a batch, for `call`, `get_attr` and `set_attr`."""

from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from hicore_bench.envs.base import with_limits
from hicore_bench.envs.episode import Episode

_BATCH_ARGUMENTS = ("num_envs", "vectorization_mode", "autoreset_mode", "max_episode_steps")


class BatchMember(Episode):
    """It has the single env's attributes. Those that were not set on it are the batch's."""

    has_wrapper_attr = gym.Env.has_wrapper_attr
    get_wrapper_attr = gym.Env.get_wrapper_attr
    set_wrapper_attr = gym.Env.set_wrapper_attr

    def __init__(self, batch: Any, index: int) -> None:
        self._batch, self._index = batch, index
        self.observation_space, self.action_space = batch.single_observation_space, batch.single_action_space

    def __getattr__(self, name: str) -> Any:
        shared = vars(self._batch) if "_batch" in vars(self) else {}  # a copy is probed before it is filled
        if name in shared:
            return shared[name]
        hint = " Call the batch's own; reset takes a reset_mask." if name in ("step", "reset", "close") else ""
        raise AttributeError(f"An env of a batch has no attribute {name!r}.{hint}")

    @property
    def unwrapped(self) -> "BatchMember":
        return self

    @property
    def spec(self) -> EnvSpec | None:
        if (spec := self._batch.spec) is None:
            return None
        kwargs = {name: value for name, value in spec.kwargs.items() if name not in _BATCH_ARGUMENTS}
        return with_limits(replace(spec, kwargs=kwargs), self.task, self._simulator.limits[self._index])

    @property
    def np_random(self) -> np.random.Generator:
        return self._batch.randomness_of(self._index)[0]

    @property
    def np_random_seed(self) -> int:
        return self._batch.randomness_of(self._index)[1]
