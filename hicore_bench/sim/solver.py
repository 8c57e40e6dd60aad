"""The solver: Dijkstra's search from key to key and door under the real rules, so its solutions are the shortest."""

from heapq import heappop, heappush
from typing import Any

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.sim.rules import key_at
from hicore_bench.sim.walks import ARRIVE, explore, pose_of, route, visit
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.jit import inlined, kernel

_FIRST_CAPACITY = 2**15
_NO_SOLUTION, _OUT_OF_ROOM = -1, -2


def solve(source: Any) -> list[int]:
    """The shortest list of actions to the target, from an env's present state or from one `grid` observation."""
    grid = source if isinstance(source, np.ndarray) else source.unwrapped.grid_observation()
    if grid.ndim != 3 or grid.shape[2] != 3 or max(grid.shape) > st.STRIDE:
        raise HiCoreError(f"The solver takes an env or one `grid` observation, not an array of shape {grid.shape}.")
    terrain, state = _read_grid(grid)
    capacity, last = _FIRST_CAPACITY, _OUT_OF_ROOM
    while last == _OUT_OF_ROOM:
        states, links = np.empty((capacity, st.STATE_SIZE), np.int32), np.empty((capacity, 4), np.int32)
        states[0] = state
        last, capacity = _search(terrain, states, links), capacity * 16
    if last == _NO_SOLUTION:
        raise HiCoreError("The solver found no way to the target.")
    stops, actions = [], []
    while last:
        stops.append(links[last, :-1])
        last = links[last, -1]
    for stop in reversed(stops):
        actions += route(explore(terrain, state)[1], stop)
        visit(terrain, state, stop)
    return actions


def _read_grid(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Leaving the border as wall keeps the search on the map, whatever the array holds.
    terrain = np.full((st.STRIDE, st.STRIDE), st.WALL, np.int8)
    inside = grid[1:-1, 1:-1, 0]
    terrain[1 : len(inside) + 1, 1 : inside.shape[1] + 1][inside != st.WALL_TYPE] = st.FLOOR
    state = np.full(st.STATE_SIZE, st.NONE, np.int32)
    state[st.OPENED] = 0
    for x, y in (np.argwhere(inside > st.WALL_TYPE) + 1).tolist():
        kind, colour, status = grid[x, y].tolist()
        cell = x * st.STRIDE + y
        if kind == st.AGENT_TYPE and colour <= st.NUM_COLOURS and status < 4:
            state[[st.AGENT, st.CARRYING, st.DIRECTION]] = cell, colour - 1, status
        elif kind == st.TARGET_TYPE:
            state[st.TARGET] = cell
        elif kind == st.KEY_TYPE and colour < st.NUM_COLOURS:
            state[st.KEYS + colour] = cell
        elif kind == st.DOOR_TYPE and status == st.LOCKED_STATUS and colour < st.NUM_COLOURS:
            state[st.DOORS + colour] = cell
            terrain[x, y] = st.DOOR_SLOT + colour
    if state[st.AGENT] == st.NONE:
        raise HiCoreError("The solver needs a `grid` observation, and this array shows no agent.")
    if state[st.TARGET] == st.NONE:  # the agent stands on it
        state[st.TARGET] = state[st.AGENT]
    return terrain.ravel(), state


@inlined
def _fingerprints(start: np.ndarray, state: np.ndarray) -> tuple[int, int]:
    """A number for the state, and one for all that its walks depend on.

    Swaps only ever leave a key where some key lay at the start, so a key's cell takes three bits.
    """
    keys, blocked = state[st.CARRYING] + 1, 0
    for colour in range(st.NUM_COLOURS):
        cell = state[st.KEYS + colour]
        place = 0 if cell == st.NONE else key_at(start, cell) + 1
        keys, blocked = keys * 8 + place, blocked | 1 << place
    common = pose_of(state) * 64 + state[st.OPENED]
    return common << 21 | keys, common << 6 | blocked >> 1


@kernel
def _search(terrain: np.ndarray, states: np.ndarray, links: np.ndarray) -> int:
    """Search from `states[0]`. Returns the row that reaches the target. A link is a stop, and the row that it left."""
    start, count = states[0], 1
    fingerprint, surroundings = _fingerprints(start, start)
    fewest, known_stops = {fingerprint: 0}, {surroundings: explore(terrain, start)[0]}
    frontier = [(0, 0)]
    while frontier:
        steps, row = heappop(frontier)
        if row and links[row, 2] == ARRIVE:
            return row
        state = states[row]
        fingerprint, surroundings = _fingerprints(start, state)
        if steps > fewest[fingerprint]:
            continue
        if surroundings not in known_stops:
            known_stops[surroundings] = explore(terrain, state)[0]
        for stop in known_stops[surroundings]:
            if count == len(states):
                return _OUT_OF_ROOM
            after = states[count]
            for column in range(st.STATE_SIZE):
                after[column] = state[column]
            total = steps + visit(terrain, after, stop)
            if stop[2] == st.TOGGLE and after[st.OPENED] == state[st.OPENED]:
                continue
            fingerprint = _fingerprints(start, after)[0]
            if stop[2] == ARRIVE or fingerprint not in fewest or total < fewest[fingerprint]:
                fewest[fingerprint] = total
                links[count, 0], links[count, 1], links[count, 2], links[count, 3] = stop[0], stop[1], stop[2], row
                heappush(frontier, (total, count))
                count += 1
    return _NO_SOLUTION
