"""Shortest walks: turning and moving under the real rules, with no key or door touched."""

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.sim.rules import act, key_at
from hicore_bench.support.jit import inlined, kernel

ARRIVE = -1  # what there is to do on the target: nothing


@inlined
def pose_of(state: np.ndarray) -> int:
    return state[st.AGENT] * 4 + state[st.DIRECTION]


@inlined
def _take_pose(state: np.ndarray, pose: int) -> None:
    state[st.AGENT], state[st.DIRECTION] = pose >> 2, pose & 3


@kernel
def explore(terrain: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stops, nearest first, and for `route` how each pose is reached.

    A stop is a row (pose, steps, action): a pose on the target, or before a key or a locked door.
    """
    origins = np.full(st.NUM_CELLS * 4, st.NONE, np.int32)
    queue = np.empty((st.NUM_CELLS * 4, 2), np.int32)
    stops = np.empty((4 * (2 * st.NUM_COLOURS + 1), 3), np.int32)
    walker = state.copy()
    queue[0, 0], queue[0, 1], origins[pose_of(state)] = pose_of(state), 0, 0
    head, tail, found = 0, 1, 0
    while head < tail:
        pose, steps = queue[head, 0], queue[head, 1]
        head += 1
        if pose >> 2 == state[st.TARGET]:
            stops[found, 0], stops[found, 1], stops[found, 2] = pose, steps, ARRIVE
            found += 1
            continue
        for action in (st.LEFT, st.RIGHT, st.FORWARD):
            _take_pose(walker, pose)
            act(terrain, walker, action)
            if origins[pose_of(walker)] == st.NONE:
                origins[pose_of(walker)] = pose * st.NUM_ACTIONS + action
                queue[tail, 0], queue[tail, 1] = pose_of(walker), steps + 1
                tail += 1
        if pose_of(walker) == pose:  # something is in the way
            ahead = (pose >> 2) + st.MOVES[pose & 3]
            door = terrain[ahead] - st.DOOR_SLOT
            at_door = door >= 0 and state[st.DOORS + door] == ahead
            if at_door or key_at(state, ahead) != st.NONE:
                stops[found, 0], stops[found, 1], stops[found, 2] = pose, steps, st.TOGGLE if at_door else st.PICKUP
                found += 1
    return stops[:found], origins


@kernel
def visit(terrain: np.ndarray, state: np.ndarray, stop: np.ndarray) -> int:
    """Put the agent at a stop and act there. Returns the steps that this takes."""
    _take_pose(state, stop[0])
    if stop[2] == ARRIVE:
        return stop[1]
    act(terrain, state, stop[2])
    return stop[1] + 1


def route(origins: np.ndarray, stop: np.ndarray) -> list[int]:
    """The actions of a visit."""
    pose, steps, last = stop.tolist()
    actions = [] if last == ARRIVE else [last]
    for _ in range(steps):
        pose, action = divmod(origins.item(pose), st.NUM_ACTIONS)
        actions.append(action)
    return actions[::-1]
