"""The rules of every task. Single envs, vector envs and the solver all run this code."""

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.support.jit import inlined, kernel

SHAPING_REWARD = 0.2
BAD_ACTION = -1
# Columns of an env's limits: the `max_steps` of its reward, and the step that truncates it, which may come sooner.
MAX_STEPS, LAST_STEP = range(2)


@inlined
def key_at(state: np.ndarray, cell: int) -> int:
    colour = st.NONE
    for candidate in range(st.NUM_COLOURS):
        if state[st.KEYS + candidate] == cell:
            colour = candidate
    return colour


@inlined
def act(terrain: np.ndarray, state: np.ndarray, action: int) -> None:
    ahead = state[st.AGENT] + st.MOVES[state[st.DIRECTION]]
    door = terrain[ahead] - st.DOOR_SLOT
    at_door = door >= 0 and state[st.DOORS + door] == ahead

    if action == st.LEFT:
        state[st.DIRECTION] = (state[st.DIRECTION] + 3) % 4
    elif action == st.RIGHT:
        state[st.DIRECTION] = (state[st.DIRECTION] + 1) % 4
    elif action == st.FORWARD:
        clear_floor = terrain[ahead] == st.FLOOR and key_at(state, ahead) == st.NONE
        if clear_floor or (at_door and state[st.OPENED] >> door & 1):
            state[st.AGENT] = ahead
    elif action == st.PICKUP:
        key = key_at(state, ahead)
        if key != st.NONE:
            if state[st.CARRYING] != st.NONE:
                state[st.KEYS + state[st.CARRYING]] = ahead
            state[st.KEYS + key] = st.NONE
            state[st.CARRYING] = key
            state[st.EVER_HELD] |= 1 << key
    elif at_door and state[st.CARRYING] == door:
        state[st.OPENED] |= 1 << door
        state[st.CARRYING] = st.NONE


@kernel
def target_reward(steps: int, max_steps: int) -> float:
    return 1 - 0.9 * (steps / max_steps)


@kernel
def step_batch(
    terrain: np.ndarray,
    limits: np.ndarray,
    shaped_colours: int,
    states: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
) -> int:
    """Step every state in place. Returns how many episodes ended, or BAD_ACTION with nothing changed."""
    for action in actions:
        if not 0 <= action < st.NUM_ACTIONS:
            return BAD_ACTION
    ended = 0
    for i in range(len(states)):
        state = states[i]
        held, opened = state[st.EVER_HELD], state[st.OPENED]
        act(terrain, state, actions[i])
        state[st.STEPS] += 1
        terminated[i] = state[st.AGENT] == state[st.TARGET]
        truncated[i] = state[st.STEPS] >= limits[i, LAST_STEP]
        ended += terminated[i] or truncated[i]
        if terminated[i]:
            rewards[i] = target_reward(state[st.STEPS], limits[i, MAX_STEPS])
        elif ((state[st.EVER_HELD] ^ held) | (state[st.OPENED] ^ opened)) & shaped_colours:
            rewards[i] = SHAPING_REWARD
        else:
            rewards[i] = 0.0
    return ended


@kernel
def effective_actions(terrain: np.ndarray, states: np.ndarray) -> np.ndarray:
    """For each state and action, whether the action would change anything."""
    masks = np.zeros((len(states), st.NUM_ACTIONS), np.bool_)
    trial = np.empty(st.STATE_SIZE, np.int32)
    for i in range(len(states)):
        for action in range(st.NUM_ACTIONS):
            for column in range(st.STATE_SIZE):
                trial[column] = states[i, column]
            act(terrain, trial, action)
            for column in (st.AGENT, st.DIRECTION, st.CARRYING):
                masks[i, action] |= trial[column] != states[i, column]
    return masks
