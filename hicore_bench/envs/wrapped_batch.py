"""A Gymnasium vector env and its wrappers, addressed env by env."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Wrapper
from gymnasium.vector import VectorEnv, VectorObservationWrapper, VectorWrapper
from gymnasium.wrappers.vector import NormalizeObservation, NormalizeReward

from hicore_bench.support.errors import HiCoreError

_SEQUENCES = (np.ndarray, tuple, list)
_QUERIES = ("action_masks", "render")  # they change nothing, so the whole batch may answer for some of its envs
_PASSED_ON = set(dir(VectorWrapper)) - {"render"}  # every vector env has these, and they speak of the whole batch


def _layers(env: Any) -> list[Any]:
    """An env's wrappers from the outside in, then the env."""
    return [env, *_layers(env.env)] if isinstance(env, VectorWrapper | Wrapper) else [env]


class WrappedBatch:
    """A name means the attribute of the outermost wrapper that has it, or else each env's own."""

    def __init__(self, env: VectorEnv) -> None:
        self._env = env
        *self._wrappers, self._batch = _layers(env)

    def get(self, name: str, envs: Iterable[int]) -> list[Any]:
        if owner := self._owner(name):
            return self._share_out(getattr(owner, name), envs, np.ndarray)
        if hasattr(self._batch, "envs"):
            return [self._batch.envs[env].get_wrapper_attr(name) for env in envs]
        if not all(self._batch.call("has_wrapper_attr", name)):  # an error in a worker process would end it
            raise AttributeError(f"The envs have no attribute {name!r}.")
        return self._share_out(self._batch.call("get_wrapper_attr", name), envs, tuple)

    def set(self, name: str, value: Any, envs: Sequence[int]) -> None:
        if (owner := self._owner(name)) and self._has_rows(getattr(owner, name), np.ndarray):
            getattr(owner, name)[list(envs)] = value
        elif owner:
            self._require_all(name, envs)
            setattr(owner, name, value)
        elif hasattr(self._batch, "envs"):
            for env in envs:
                self._batch.envs[env].set_wrapper_attr(name, value)
        else:
            self._require_all(name, envs)
            self._batch.set_attr(name, [value] * self._env.num_envs)

    def call(self, name: str, envs: Sequence[int], /, *arguments: Any, **options: Any) -> list[Any]:
        owner = self._owner(name)
        if not owner and name == "action_masks" and hasattr(self._batch, name):
            owner = self._batch  # one kernel answers for all
        if not owner and hasattr(self._batch, "envs"):
            return [method(*arguments, **options) for method in self.get(name, envs)]
        if name not in _QUERIES:
            self._require_all(name, envs)
        if not owner:
            self.get(name, envs)
        method = getattr(owner, name) if owner else partial(self._batch.call, name)
        return self._share_out(method(*arguments, **options), envs, _SEQUENCES)

    def is_wrapped(self, wrapper_class: type, env: int) -> bool:
        own = _layers(self._batch.envs[env])[:-1] if hasattr(self._batch, "envs") else []
        return any(isinstance(wrapper, wrapper_class) for wrapper in self._wrappers + own)

    def reset_some(self, mask: np.ndarray, options: dict[str, Any]) -> tuple[Any, Any]:
        # NormalizeReward forgets every env's running return, whatever the mask.
        returns = [(one, one.accumulated_reward * ~mask) for one in self._wrappers if isinstance(one, NormalizeReward)]
        with self._normalizers_at_rest():
            outcome = self._env.reset(options=options | {"reset_mask": mask})
        for normalizer, running in returns:
            normalizer.accumulated_reward[:] = running
        return outcome

    def split_info(self, info: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Each env's info. Unlike DictInfoToList, it also takes the plain values that users' wrappers add."""
        everyone = range(self._env.num_envs)
        infos: list[dict[str, Any]] = [{} for _ in everyone]
        for key, value in info.items():
            if not (key.startswith("_") and key[1:] in info):
                envs = np.flatnonzero(info[f"_{key}"]).tolist() if f"_{key}" in info else everyone
                rows = self.split_info(value) if isinstance(value, Mapping) else value
                for env, row in zip(envs, self._share_out(rows, envs, _SEQUENCES), strict=True):
                    infos[env][key] = row
        return infos

    @contextmanager
    def _normalizers_at_rest(self) -> Iterator[None]:
        """NormalizeObservation refuses a mask, as it would count the other envs' views twice. So it counts none."""
        normalizers: list[Any] = [one for one in self._wrappers if type(one).reset is NormalizeObservation.reset]
        updating = [normalizer.update_running_mean for normalizer in normalizers]
        for normalizer in normalizers:
            normalizer.update_running_mean = False
            normalizer.reset = partial(VectorObservationWrapper.reset, normalizer)
        try:
            yield
        finally:
            for normalizer, update in zip(normalizers, updating, strict=True):
                normalizer.update_running_mean = update
                del normalizer.reset

    def _owner(self, name: str) -> VectorWrapper | None:
        return None if name in _PASSED_ON else next((one for one in self._wrappers if hasattr(one, name)), None)

    def _has_rows(self, value: Any, kinds: Any) -> bool:
        return isinstance(value, kinds) and getattr(value, "ndim", 1) > 0 and len(value) == self._env.num_envs

    def _share_out(self, value: Any, envs: Iterable[int], kinds: Any) -> list[Any]:
        """Each env's row, if the value is of these kinds and has one for each. Otherwise they all have the whole."""
        return [value[env] for env in envs] if self._has_rows(value, kinds) else [value for _ in envs]

    def _require_all(self, name: str, envs: Sequence[int]) -> None:
        if len(set(envs)) < self._env.num_envs:
            raise HiCoreError(f"{name} reaches the whole batch at once, so it takes no indices.")
