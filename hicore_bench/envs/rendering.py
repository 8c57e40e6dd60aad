"""The render modes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.sim.world import World
from hicore_bench.support.errors import unknown, whole_number
from hicore_bench.tasks.spec import DOOR_LETTERS

if TYPE_CHECKING:
    from hicore_bench.envs.minigrid_mirror import MinigridMirror

RENDER_FPS = 10
MAX_TILE_SIZE, MAX_SCREEN_SIZE = 256, 8192
_COLOUR_LETTERS = list(DOOR_LETTERS)
_SYMBOLS = {st.EMPTY_TYPE: " .", st.WALL_TYPE: "##", st.TARGET_TYPE: "**"}


class Renderer:
    """It reads the mode and the picture's settings off the env each time, since users set them there."""

    def __init__(self, world: World, modes: list[str]) -> None:
        self._world = world
        self._modes = modes
        self._mirror: MinigridMirror | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_mirror": None}  # it may hold a window

    def check(self, env: Any) -> None:
        if env.render_mode is not None and env.render_mode not in self._modes:
            raise unknown("render_mode", env.render_mode, self._modes)
        whole_number("tile_size", env.tile_size, 1, MAX_TILE_SIZE)
        whole_number("screen_size", env.screen_size, 1, MAX_SCREEN_SIZE)

    def mirror(self, env: Any, state: np.ndarray | None) -> "MinigridMirror":
        """Without a state, it is as Minigrid's env before its first reset."""
        if self._mirror is None:
            from hicore_bench.envs.minigrid_mirror import MinigridMirror  # importing Minigrid loads pygame

            self._mirror = MinigridMirror(self._world)
        for name in ("render_mode", "tile_size", "highlight", "agent_pov", "screen_size", "max_steps"):
            setattr(self._mirror, name, getattr(env, name))
        return self._mirror if state is None else self._mirror.show(state)

    def render(self, env: Any, state: np.ndarray) -> Any:
        self.check(env)
        if env.render_mode == "ansi":
            rows = self._world.grids(state[None])[0].transpose(1, 0, 2).tolist()
            return "\n".join("".join(_symbol(*cell) for cell in row) for row in rows)
        if env.render_mode == "rgb_array" and env.highlight and not env.agent_pov:
            from hicore_bench.envs.frames import draw_frame

            return draw_frame(self._world, state, env.tile_size)
        return self.mirror(env, state).render() if env.render_mode else None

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
