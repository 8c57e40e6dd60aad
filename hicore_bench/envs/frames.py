"""Pictures of states: Minigrid's own tiles, laid out with arrays. They equal its renderer's, pixel for pixel."""

from functools import cache

import numpy as np
from minigrid.core.constants import TILE_PIXELS
from minigrid.core.grid import Grid
from minigrid.core.world_object import WorldObj

from hicore_bench.sim import state as st
from hicore_bench.sim.images import VIEW_AGENT
from hicore_bench.sim.world import World

# What tells tiles apart: Minigrid's type, colour and status; whether the agent sees it; the agent's direction + 1.
_TILE_KINDS = (st.AGENT_TYPE, st.NUM_COLOURS, st.LOCKED_STATUS + 1, 2, 5)


def draw_frame(world: World, state: np.ndarray, tile_size: int = TILE_PIXELS) -> np.ndarray:
    cells = world.grids(state[None], with_agent=False)[0]
    (x, y), direction = divmod(state[st.AGENT], st.STRIDE), state[st.DIRECTION]
    seen, agent = np.zeros((2, *cells.shape[:2]), int)
    across, down = np.nonzero(world.views(state[None])[0, :, :, 0] != st.UNSEEN_TYPE)
    ahead, right, dx, dy = VIEW_AGENT[1] - down, across - VIEW_AGENT[0], st.DX[direction], st.DY[direction]
    seen[x + ahead * dx - right * dy, y + ahead * dy + right * dx] = 1
    agent[x, y] = direction + 1
    kinds = np.ravel_multi_index((*cells.transpose(2, 0, 1), seen, agent), _TILE_KINDS).T
    distinct, places = np.unique(kinds, return_inverse=True)
    lines = np.concatenate([_tile(kind, tile_size) for kind in distinct.tolist()])
    # A line of pixels runs through the same line of each tile in its row.
    chosen = places[:, None, :] * tile_size + np.arange(tile_size)[:, None]
    return lines.take(chosen, axis=0).reshape(len(kinds) * tile_size, -1, 3)


@cache
def _tile(kind: int, size: int) -> np.ndarray:
    *code, seen, agent = map(int, np.unravel_index(kind, _TILE_KINDS))
    return Grid.render_tile(WorldObj.decode(*code), agent - 1 if agent else None, bool(seen), size).astype(np.uint8)
