"""States in Minigrid's encoding: the whole grid, and the agent's partial view."""

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.support.jit import inlined, kernel

VIEW = 7
VIEW_AGENT = (VIEW // 2, VIEW - 1)

Viewpoint = tuple[int, int, int]  # the agent's cell, and its step forwards in x and y


@inlined
def viewpoint_of(state: np.ndarray) -> Viewpoint:
    direction = state[st.DIRECTION] & 3
    return state[st.AGENT] + 0, st.DX[direction], st.DY[direction]


@inlined
def _coordinates(cell: int) -> tuple[int, int]:
    # Unsigned, so that division is a shift, and an index needs no check for a negative one.
    return np.uintp(cell) // np.uintp(st.STRIDE), np.uintp(cell) % np.uintp(st.STRIDE)  # type: ignore[return-value]


@inlined
def offset_from_agent(viewpoint: Viewpoint, cell: int) -> tuple[int, int]:
    """How far a cell lies ahead of the agent, and to its right."""
    agent, dx, dy = viewpoint
    (cell_x, cell_y), (agent_x, agent_y) = _coordinates(cell), _coordinates(agent)
    x, y = int(np.intp(cell_x - agent_x)), int(np.intp(cell_y - agent_y))
    return x * dx + y * dy, y * dx - x * dy


@inlined
def is_solid(terrain: np.ndarray, viewpoint: Viewpoint, ahead: int, right: int) -> bool:
    """Whether the terrain at an offset from the agent is a wall or a door's slot."""
    agent, dx, dy = viewpoint
    cell = agent + ahead * (dx * st.STRIDE + dy) + right * (dx - dy * st.STRIDE)
    # Cells off the map wrap round, to a wall or to a cell that the outer wall hides.
    return terrain[cell & (st.NUM_CELLS - 1)] != st.FLOOR


@inlined
def _encode(state: np.ndarray, column: int) -> tuple[int, int, int]:
    if column == st.TARGET:
        return st.TARGET_TYPE, st.TARGET_COLOUR, 0
    if column < st.DOORS:
        return st.KEY_TYPE, column - st.KEYS, 0
    colour = column - st.DOORS
    return st.DOOR_TYPE, colour, st.OPEN_STATUS if state[st.OPENED] >> colour & 1 else st.LOCKED_STATUS


@inlined
def _paint(images: np.ndarray, i: int, x: int, y: int, code: tuple[int, int, int]) -> None:
    images[i, x, y, 0], images[i, x, y, 1], images[i, x, y, 2] = code


@kernel
def draw_grids(background: np.ndarray, states: np.ndarray, grids: np.ndarray, with_agent: bool) -> None:
    size = background.size
    flat_background, flat_grids = background.reshape(size), grids.reshape(len(states), size)
    for i in range(len(states)):
        state = states[i]
        for byte in range(size):
            flat_grids[i, byte] = flat_background[byte]
        for column in range(st.TARGET, st.STATE_SIZE):
            cell = state[column]
            if cell != st.NONE:
                x, y = _coordinates(cell)
                _paint(grids, i, x, y, _encode(state, column))
        if with_agent:
            x, y = _coordinates(state[st.AGENT])
            _paint(grids, i, x, y, (st.AGENT_TYPE, state[st.CARRYING] + 1, state[st.DIRECTION] + 0))


@inlined
def _hide_unseen(views: np.ndarray, i: int) -> None:
    """Minigrid's shadows, a row of bits at a time: light spreads sideways and forwards from clear cells."""
    lit = 1 << VIEW_AGENT[0]
    for y in range(VIEW - 1, -1, -1):
        clear = 0
        for x in range(VIEW):
            clear |= (views[i, x, y, 0] != st.WALL_TYPE and views[i, x, y, 2] != st.LOCKED_STATUS) << x
        shining = 0
        for _ in range(VIEW):
            shining = lit & clear
            lit |= shining << 1 | shining >> 1
        for x in range(VIEW):
            if not lit >> x & 1:
                _paint(views, i, x, y, (st.UNSEEN_TYPE, 0, 0))
        lit = shining | shining << 1 | shining >> 1


@kernel
def draw_views(terrain: np.ndarray, states: np.ndarray, views: np.ndarray) -> None:
    agent_x, agent_y = VIEW_AGENT
    for i in range(len(states)):
        state = states[i]
        viewpoint = viewpoint_of(state)
        for x in range(VIEW):
            for y in range(VIEW):
                solid = is_solid(terrain, viewpoint, agent_y - y, x - agent_x)
                _paint(views, i, x, y, (st.WALL_TYPE, st.WALL_COLOUR, 0) if solid else (st.EMPTY_TYPE, 0, 0))
        for column in range(st.TARGET, st.STATE_SIZE):
            if state[column] != st.NONE:
                ahead, right = offset_from_agent(viewpoint, state[column])
                if 0 <= ahead < VIEW and abs(right) <= agent_x:
                    _paint(views, i, agent_x + right, agent_y - ahead, _encode(state, column))
        _hide_unseen(views, i)
        carried = state[st.CARRYING] + 0
        _paint(
            views,
            i,
            agent_x,
            agent_y,
            (st.EMPTY_TYPE, 0, 0) if carried == st.NONE else (st.KEY_TYPE, carried, 0),
        )
