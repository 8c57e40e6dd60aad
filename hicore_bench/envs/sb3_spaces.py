"""The part of an observation that Stable-Baselines3 can read, which is all but its text."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from hicore_bench.envs.observations import encoded_cells_space, partial_view_space
from hicore_bench.sim.images import VIEW
from hicore_bench.support.errors import HiCoreError


def _is_text(space: Space) -> bool:
    return space.dtype is not None and space.dtype.kind == "U"


class Readable:
    """Of Minigrid's dict it is the image, as with `ImgObsWrapper`. Other dicts only lose their text."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._image_only = False
        if isinstance(space, spaces.Dict):
            parts = {name: part for name, part in space.items() if not _is_text(part)}
            self._image_only = len(parts) < len(space) and parts.keys() - {"direction"} == {"image"}
            if parts.get("image") == partial_view_space():
                parts["image"] = encoded_cells_space(VIEW, VIEW)
            self.space = parts["image"] if self._image_only else spaces.Dict(parts)
        if _is_text(self.space) or self.space == spaces.Dict():
            raise HiCoreError("Stable-Baselines3 can't read text. Use obs features, grid or minigrid.")

    def of(self, observations: Any) -> Any:
        """Of one observation, or of a batch."""
        if isinstance(observations, np.ndarray):
            return observations
        if self._image_only:
            return np.asarray(observations["image"])
        if isinstance(self.space, spaces.Dict):
            return {name: np.asarray(observations[name]) for name in self.space}
        if isinstance(self.space, spaces.Tuple):
            return tuple(map(np.asarray, observations))
        return np.asarray(observations)


def arrays_of(value: Any) -> list[Any]:
    """The parts of a readable observation, or of its space."""
    if isinstance(value, dict | spaces.Dict):
        return list(value.values())
    return list(value) if isinstance(value, tuple | spaces.Tuple) else [value]


def copy_of_row(batch: Any, env: int) -> Any:
    if isinstance(batch, dict):
        return {name: part[env].copy() for name, part in batch.items()}
    return tuple(part[env].copy() for part in batch) if isinstance(batch, tuple) else batch[env].copy()
