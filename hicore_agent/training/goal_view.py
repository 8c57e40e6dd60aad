"""What the goal-conditioned network sees and is paid. Colours and the plan's length are hidden from it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from hicore_agent.planning.goals import VERIFIERS, Goal, verify
from hicore_agent.training.rewards import GoalRewards
from hicore_bench.sim import features as ft
from hicore_bench.sim import state as st
from hicore_bench.support.jit import inlined, kernel
from hicore_bench.tasks.spec import COLOURS

NEAREST_DOORS = 3
FAR = 4 * ft.OFFSET_SCALE  # all longer distances look like this one, so a larger map shows nothing new
# An open door is an object, then where the goal lies from it (two signs), then the detour through it.
DOOR_SIZE = ft.OBJECT_SIZE + 3

# Where each part of the view begins, after the blocked cells. A goal's kind is its verifier, or the target.
KIND = ft.WINDOW**2
GOAL = KIND + len(VERIFIERS) + 1
DOORS = GOAL + ft.OBJECT_SIZE
VIEW_SIZE = DOORS + NEAREST_DOORS * DOOR_SIZE
VIEW_SHAPE = (VIEW_SIZE,)


class GoalView:
    """A function of the observation and the plan alone: it remembers nothing, and searches nothing."""

    def __init__(self, goals: Sequence[Goal]) -> None:
        self._goals = goals
        kinds = [list(VERIFIERS).index(goal.verifier) for goal in goals]
        objects = [VERIFIERS[goal.verifier].objects + COLOURS.index(goal.colour) * ft.OBJECT_SIZE for goal in goals]
        self._kinds, self._objects = np.array([*kinds, len(VERIFIERS)]), np.array([*objects, ft.TARGET])
        self._are_keys = np.array([VERIFIERS[goal.verifier].action == st.PICKUP for goal in goals], bool)

    def look(
        self, observations: Any, mirrored: np.ndarray | None = None, holding: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The views, and the active goals' places in the plan. The target comes after the last goal.

        `holding` is what `verify` gives for these observations, if the caller has it already.
        """
        features = np.asarray(observations)
        active = _first_undone(verify(self._goals, features) if holding is None else holding, self._are_keys)
        mirrored = np.zeros(len(features), bool) if mirrored is None else mirrored
        return _views(features, self._kinds[active], self._objects[active], mirrored), active


class GoalByGoal(GoalRewards):
    """To the learner, each goal is an episode that pays 1. So a state's value is the same in every task.

    Every second env is seen in a mirror, so that one layout teaches both ways round.
    """

    def __init__(self, env: VectorEnv, goals: Sequence[Goal]) -> None:
        super().__init__(env, goals)
        self._view = GoalView(goals)
        self._mirrored = np.arange(env.num_envs) % 2 == 1

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        observations, info = super().reset(seed=seed, options=options)
        views, self._furthest = self._view.look(observations, self._mirrored)
        return views, info

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict]:
        actions = np.where(self._mirrored & (actions <= st.RIGHT), st.LEFT + st.RIGHT - actions, actions)
        observations, _, terminated, truncated, info = super().step(actions)
        views, active = self._view.look(observations, self._mirrored, self._holding)
        restarted = terminated | truncated
        achieved = np.where(restarted, terminated, active > self._furthest)
        self._furthest = np.where(restarted, active, np.maximum(active, self._furthest))
        (timed_out,) = truncated.nonzero()
        if len(timed_out):
            last_views, _ = self._view.look(info["final_obs"][timed_out].tolist(), self._mirrored[timed_out])
            info["final_obs"][timed_out] = np.fromiter(last_views, object, len(timed_out))
        return views, achieved.astype(float), achieved, truncated, info


@kernel
def _first_undone(holds: np.ndarray, are_keys: np.ndarray) -> np.ndarray:
    """A key leaves the hand, so its goal also counts as done once the next goal is."""
    active = np.full(holds.shape[1], len(holds))
    for env in range(len(active)):
        done = False
        for goal in range(len(holds) - 1, -1, -1):
            done = holds[goal, env] or (done and are_keys[goal])
            if not done:
                active[env] = goal
    return active


@inlined
def _copy_object(features: np.ndarray, source: int, view: np.ndarray, start: int, side: int) -> None:
    for entry in range(ft.OBJECT_SIZE):
        view[start + entry] = features[source + entry]
    for entry in (ft.AHEAD, ft.RIGHT):
        view[start + entry] = min(max(view[start + entry], -FAR), FAR)
    view[start + ft.RIGHT] *= side
    view[start + ft.RIGHT_SIGN] *= side


@inlined
def _distance(features: np.ndarray, start: int) -> float:
    return abs(features[start + ft.AHEAD]) + abs(features[start + ft.RIGHT])


@kernel
def _views(batch: np.ndarray, kinds: np.ndarray, objects: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    views = np.zeros((len(batch), VIEW_SIZE), np.float32)
    distances = np.empty(st.NUM_COLOURS, np.float32)
    for i in range(len(batch)):
        features, view, side = batch[i], views[i], -1 if mirrored[i] else 1
        for ahead in range(-ft.REACH, ft.REACH + 1):
            for right in range(-ft.REACH, ft.REACH + 1):
                view[ft.blocked_index(ahead, right)] = features[ft.blocked_index(ahead, right * side)]
        view[KIND + kinds[i]] = 1
        goal = objects[i]
        _copy_object(features, goal, view, GOAL, side)

        for colour in range(st.NUM_COLOURS):
            door = ft.OPEN_DOORS + colour * ft.OBJECT_SIZE
            distances[colour] = _distance(features, door) if features[door + ft.PRESENT] else np.inf
        for slot in range(DOORS, VIEW_SIZE, DOOR_SIZE):
            nearest = int(distances.argmin())
            if distances[nearest] == np.inf:
                break
            distances[nearest] = np.inf
            door = ft.OPEN_DOORS + nearest * ft.OBJECT_SIZE
            _copy_object(features, door, view, slot, side)
            onward = features[goal + ft.AHEAD] - features[door + ft.AHEAD]
            across = features[goal + ft.RIGHT] - features[door + ft.RIGHT]
            detour = _distance(features, door) + abs(onward) + abs(across) - _distance(features, goal)
            extra = slot + ft.OBJECT_SIZE
            view[extra], view[extra + 1], view[extra + 2] = np.sign(onward), side * np.sign(across), min(detour, FAR)
    return views
