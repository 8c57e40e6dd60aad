"""The `features` observation: a state as seen from the agent, with one length for every task."""

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.sim.images import Viewpoint, is_solid, offset_from_agent, viewpoint_of
from hicore_bench.support.jit import inlined, kernel

REACH = 2
WINDOW = 2 * REACH + 1
OFFSET_SCALE = 1 / 8

# An object's entries.
PRESENT, AHEAD, RIGHT, AHEAD_SIGN, RIGHT_SIGN, FACED, IN_LINE = range(7)
OBJECT_SIZE = 7

# Where each part begins. Keys, locked doors and open doors have an object per colour.
BLOCKED = 0
BLOCKED_AHEAD = BLOCKED + (REACH + 1) * WINDOW + REACH
CARRIED = BLOCKED + WINDOW * WINDOW
KEYS = CARRIED + st.NUM_COLOURS
LOCKED_DOORS = KEYS + st.NUM_COLOURS * OBJECT_SIZE
OPEN_DOORS = LOCKED_DOORS + st.NUM_COLOURS * OBJECT_SIZE
TARGET = OPEN_DOORS + st.NUM_COLOURS * OBJECT_SIZE
NUM_FEATURES = TARGET + OBJECT_SIZE


@inlined
def blocked_index(ahead: int, right: int) -> int:
    return BLOCKED + (ahead + REACH) * WINDOW + right + REACH


@inlined
def _describe_object(features: np.ndarray, start: int, viewpoint: Viewpoint, cell: int, blocks: bool) -> None:
    ahead, right = offset_from_agent(viewpoint, cell)
    # Without a branch, which would be mispredicted: a far object's mark lands on an entry that is written next.
    features[blocked_index(ahead, right) if max(abs(ahead), abs(right)) <= REACH else start + PRESENT] = blocks
    features[start + PRESENT] = 1
    features[start + AHEAD] = ahead * OFFSET_SCALE
    features[start + RIGHT] = right * OFFSET_SCALE
    features[start + AHEAD_SIGN] = min(max(ahead, -1), 1)
    features[start + RIGHT_SIGN] = min(max(right, -1), 1)
    features[start + FACED] = (ahead == 1) & (right == 0)
    features[start + IN_LINE] = (ahead > 0) & (right == 0)


@kernel
def write_features(terrain: np.ndarray, states: np.ndarray, batch: np.ndarray) -> None:
    """Fill a batch of zeros."""
    for i in range(len(states)):
        state, features = states[i], batch[i]
        viewpoint = viewpoint_of(state)
        for ahead in range(-REACH, REACH + 1):
            for right in range(-REACH, REACH + 1):
                features[blocked_index(ahead, right)] = is_solid(terrain, viewpoint, ahead, right)
        if state[st.CARRYING] != st.NONE:
            features[CARRIED + state[st.CARRYING]] = 1
        for colour in range(st.NUM_COLOURS):
            key, door = state[st.KEYS + colour], state[st.DOORS + colour]
            if key != st.NONE:
                _describe_object(features, KEYS + colour * OBJECT_SIZE, viewpoint, key, True)
            if door != st.NONE:
                locked = not state[st.OPENED] >> colour & 1
                doors = LOCKED_DOORS if locked else OPEN_DOORS
                _describe_object(features, doors + colour * OBJECT_SIZE, viewpoint, door, locked)
        _describe_object(features, TARGET, viewpoint, state[st.TARGET], False)
