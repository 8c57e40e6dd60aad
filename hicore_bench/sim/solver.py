"""The solver: a breadth-first search over the real rules, so its solutions are the shortest."""

from typing import Any

import numpy as np

from hicore_bench.errors import HiCoreError
from hicore_bench.sim import state as st
from hicore_bench.sim.jit import inlined, kernel
from hicore_bench.sim.rules import act, key_at

_FIRST_CAPACITY, _MAX_STATES = 2**13, 2**23
_NO_SOLUTION, _OUT_OF_ROOM = -1, -2


def solve(source: Any) -> list[int]:
    """The shortest list of actions to the target, from an env's present state or from one `grid` observation."""
    grid = source if isinstance(source, np.ndarray) else source.unwrapped.grid_observation()
    if grid.ndim != 3 or grid.shape[2] != 3 or max(grid.shape) > st.STRIDE:
        raise HiCoreError(f"The solver takes an env or one `grid` observation, not an array of shape {grid.shape}.")
    terrain, start = _read_grid(grid)
    capacity, last = _FIRST_CAPACITY, _OUT_OF_ROOM
    while last == _OUT_OF_ROOM and capacity <= _MAX_STATES:
        states = np.empty((capacity, st.STATE_SIZE), np.int32)
        origins = np.empty(capacity, np.int64)
        states[0] = start
        last = _search(terrain, states, origins)
        capacity *= 4
    if last < 0:
        raise HiCoreError("The solver found no way to the target.")
    actions = []
    while last:
        last, action = divmod(int(origins[last]), st.NUM_ACTIONS)
        actions.append(action)
    return actions[::-1]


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
def _fingerprint(start: np.ndarray, state: np.ndarray) -> int:
    """A state as one number. Swaps only ever leave a key where some key lay at the start."""
    number = (state[st.AGENT] * 4 + state[st.DIRECTION]) * 64 + state[st.OPENED]
    number = number * 8 + state[st.CARRYING] + 1
    for colour in range(st.NUM_COLOURS):
        cell = state[st.KEYS + colour]
        number = number * 8 + (0 if cell == st.NONE else key_at(start, cell) + 1)
    return number


@kernel
def _search(terrain: np.ndarray, states: np.ndarray, origins: np.ndarray) -> int:
    """Search from `states[0]`, using `states` as the queue. Returns the row that reaches the target."""
    seen = {_fingerprint(states[0], states[0])}
    head, tail = 0, 1
    while head < tail:
        if states[head, st.AGENT] == states[head, st.TARGET]:
            return head
        if tail + st.NUM_ACTIONS > len(states):
            return _OUT_OF_ROOM
        for action in range(st.NUM_ACTIONS):
            for column in range(st.STATE_SIZE):
                states[tail, column] = states[head, column]
            act(terrain, states[tail], action)
            fingerprint = _fingerprint(states[0], states[tail])
            if fingerprint not in seen:
                seen.add(fingerprint)
                origins[tail] = head * st.NUM_ACTIONS + action
                tail += 1
        head += 1
    return _NO_SOLUTION
