"""The render modes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.sim.world import World
from hicore_bench.support.errors import unknown
from hicore_bench.tasks.spec import DOOR_LETTERS

if TYPE_CHECKING:
    from hicore_bench.envs.minigrid_mirror import MinigridMirror

RENDER_FPS = 10
_COLOUR_LETTERS = list(DOOR_LETTERS)
_SYMBOLS = {st.EMPTY_TYPE: " .", st.WALL_TYPE: "##", st.TARGET_TYPE: "**"}


class Renderer:
    def __init__(self, world: World, mode: str | None, modes: list[str]) -> None:
        if mode is not None and mode not in modes:
            raise unknown("render_mode", mode, modes)
        self._world = world
        self._mode = mode
        self._mirror: MinigridMirror | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_mirror": None}  # it may hold a window

    def mirror(self, state: np.ndarray) -> "MinigridMirror":
        if self._mirror is None:
            from hicore_bench.envs.minigrid_mirror import MinigridMirror  # importing Minigrid loads pygame

            self._mirror = MinigridMirror(self._world, self._mode)
        return self._mirror.show(state)

    def render(self, state: np.ndarray) -> Any:
        if self._mode == "ansi":
            rows = self._world.grids(state[None])[0].transpose(1, 0, 2).tolist()
            return "\n".join("".join(_symbol(*cell) for cell in row) for row in rows)
        if self._mode == "rgb_array":
            from hicore_bench.envs.frames import draw_frame

            return draw_frame(self._world, state)
        return self.mirror(state).render() if self._mode else None

    def close(self) -> None:
        if self._mirror is not None:
            self._mirror.close()
            self._mirror = None


def _symbol(kind: int, colour: int, status: int) -> str:
    if kind == st.AGENT_TYPE:
        return ">v<^"[status] + [" ", *_COLOUR_LETTERS][colour]
    if kind == st.KEY_TYPE:
        return "K" + _COLOUR_LETTERS[colour]
    if kind == st.DOOR_TYPE:
        return ("_" if status == st.OPEN_STATUS else "D") + _COLOUR_LETTERS[colour]
    return _SYMBOLS[kind]
