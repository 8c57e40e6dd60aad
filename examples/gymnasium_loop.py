"""Tabular Q-learning in a plain Gymnasium loop. It needs only NumPy.

hicore evaluate --agent examples/gymnasium_loop.py:QLearning --reward shaped --steps 500000 --seeds 0
"""

from collections import defaultdict

import numpy as np

from hicore_bench import Task
from hicore_bench.sim import features

NUM_ENVS = 64


def states_of(observations: np.ndarray) -> list[bytes]:
    """Few enough states for a table: whether the way ahead is blocked, and which way things lie."""
    objects = observations[:, features.KEYS :].reshape(len(observations), -1, features.OBJECT_SIZE)
    bearings = objects[:, :, [features.AHEAD_SIGN, features.RIGHT_SIGN, features.FACED]].reshape(len(objects), -1)
    rows = np.column_stack([observations[:, features.BLOCKED_AHEAD], bearings]).astype(np.int8)
    return [row.tobytes() for row in rows]


class QLearning:
    def __init__(self, seed: int, rate: float = 0.1, gamma: float = 0.95, epsilon: float = 0.2) -> None:
        self.rate, self.gamma, self.epsilon = rate, gamma, epsilon
        self.generator = np.random.default_rng(seed)
        self.values: defaultdict[bytes, np.ndarray] = defaultdict(lambda: np.zeros(5))

    def choose(self, observations: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        values = np.array([self.values[state] for state in states_of(observations)])
        explores = generator.random((len(values), 1)) < self.epsilon
        return (values + generator.random(values.shape) * np.where(explores, 1e9, 1e-9)).argmax(axis=1)

    def learn(self, task: Task) -> None:
        env = task.make_env(NUM_ENVS)
        observations, _ = env.reset()
        while task.steps_left >= NUM_ENVS:
            actions, states = self.choose(observations, self.generator), states_of(observations)
            observations, rewards, terminated, truncated, info = env.step(actions)
            # An env that ended has restarted already, and `final_obs` has the state that it ended in.
            reached = observations.copy()
            for i in np.flatnonzero(terminated | truncated):
                reached[i] = info["final_obs"][i]
            for i, next_state in enumerate(states_of(reached)):
                target = rewards[i] + (0 if terminated[i] else self.gamma * self.values[next_state].max())
                self.values[states[i]][actions[i]] += self.rate * (target - self.values[states[i]][actions[i]])

    def policy(self, task: Task):
        generator = np.random.default_rng(task.eval_seed)
        return lambda observations: self.choose(observations, generator)
