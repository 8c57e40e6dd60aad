"""The observations that a network reads."""

from gymnasium import Space, spaces

from hicore_bench.sim.images import VIEW
from hicore_bench.support.errors import HiCoreError

_LARGEST_GRID = 32  # of Minigrid's own, whose bounds don't tell them from a picture


def box_of(space: Space) -> spaces.Box:
    """Of Minigrid's dict, that is the image."""
    box = space.get("image") if isinstance(space, spaces.Dict) else space
    if not isinstance(box, spaces.Box):
        raise HiCoreError("The PPO learner can't read text. Use --obs features, grid, minigrid or pixels.")
    return box


def kind_of(box: spaces.Box) -> str:
    """`vector`, `pixels`, `view` (Minigrid's partial one) or `grid` (a whole map); or else `array`."""
    if len(box.shape) == 1:
        return "vector"
    if len(box.shape) != 3 or box.shape[2] != 3 or box.dtype != "uint8":
        return "array"
    if box.high.min() == 255 and min(box.shape[:2]) > _LARGEST_GRID:
        return "pixels"
    return "view" if box.high.min() == 255 and box.shape[:2] == (VIEW, VIEW) else "grid"


def require_kind(network: str, box: spaces.Box, *kinds: str) -> None:
    modes = {"vector": "features", "view": "minigrid", "grid": "grid", "pixels": "pixels"}
    if kind_of(box) not in kinds:
        fitting = " or ".join(modes[kind] for kind in kinds)
        raise HiCoreError(
            f"The network `{network}` can't read observations of shape {box.shape}. It takes --obs {fitting}."
        )
