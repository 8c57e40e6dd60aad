"""Levels: where the doors, keys, target and agent start. A level is a pure function of its 64-bit number."""

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.support.jit import inlined, kernel

# Streams never give a number from here up, so no training seed can draw an evaluation level.
FIRST_HELD_OUT_LEVEL = 2**63
EVALUATION_LEVELS = range(FIRST_HELD_OUT_LEVEL, FIRST_HELD_OUT_LEVEL + 100)
VALIDATION_LEVELS = range(EVALUATION_LEVELS.stop, EVALUATION_LEVELS.stop + 100)

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_RANDOM_TRIES = 64


@inlined
def _mix(counter: np.uint64) -> np.uint64:
    """SplitMix64's output function. Ours, not NumPy's, so that no library update can change a level."""
    counter = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    counter = (counter ^ (counter >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return counter ^ (counter >> np.uint64(31))


@inlined
def _is_free(state: np.ndarray, cell: int) -> bool:
    free = cell != state[st.TARGET]
    for colour in range(st.NUM_COLOURS):
        door = state[st.DOORS + colour]
        beside_door = door != st.NONE and abs(cell - door) in (1, st.STRIDE)
        if beside_door or cell == state[st.KEYS + colour]:
            free = False
    return free


@kernel
def next_levels(streams: np.ndarray, envs: np.ndarray) -> np.ndarray:
    """Advance these envs' streams, and return each one's next level."""
    levels = np.empty(len(envs), np.uint64)
    for i, env in enumerate(envs):
        streams[env] += _GOLDEN_RATIO
        levels[i] = _mix(streams[env]) >> np.uint64(1)
    return levels


@kernel
def place(placements: np.ndarray, cells: np.ndarray, states: np.ndarray, envs: np.ndarray, levels: np.ndarray) -> None:
    """Start `levels` in `envs`. A placement is a state's column and the slice of `cells` that it draws from."""
    for i, env in enumerate(envs):
        state = states[env]
        state[:] = st.NONE
        state[st.STEPS] = state[st.OPENED] = state[st.EVER_HELD] = 0
        counter = _mix(levels[i])
        state[st.DIRECTION] = _mix(counter) % np.uint64(4)
        for row in range(len(placements)):
            column, start, count = placements[row, 0], placements[row, 1], placements[row, 2]
            pick = 0
            # In a crowded room, draws give way to a scan, so the loop is bounded.
            for attempt in range(_RANDOM_TRIES + count):
                counter += _GOLDEN_RATIO
                pick = int(_mix(counter) >> np.uint64(1)) % count if attempt < _RANDOM_TRIES else (pick + 1) % count
                if _is_free(state, cells[start + pick]):
                    break
            state[column] = cells[start + pick]
