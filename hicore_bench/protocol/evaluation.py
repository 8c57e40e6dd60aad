"""Scoring a policy on a task's held-out levels."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hicore_bench.envs.vector import HiCoreVectorEnv
from hicore_bench.protocol.agent import Policy
from hicore_bench.sim.levels import EVALUATION_LEVELS
from hicore_bench.sim.rules import target_reward
from hicore_bench.sim.solver import solve
from hicore_bench.sim.state import LEFT
from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.spec import TaskSpec


class Outcome(NamedTuple):
    score: float
    success_rate: float
    episodes: Sequence[str] = ()  # for each level, its actions as digits if they reached the target, else ""


class _EvaluationEnv(HiCoreVectorEnv):
    def __init__(self, task: TaskSpec, count: int, obs: str) -> None:
        super().__init__(task, count, obs)
        self._simulator.locked = True


class Evaluator:
    """Plays one episode on each level, all started together, so short episodes can't count more often."""

    def __init__(self, task: TaskSpec, obs: str, levels: range = EVALUATION_LEVELS) -> None:
        self._task, self.num_levels = task, len(levels)
        self._options = {"level": list(levels)}
        self._env = _EvaluationEnv(task, len(levels), obs)
        grids, _ = HiCoreVectorEnv(task, len(levels)).reset(options=self._options)
        self._best_returns = np.array([target_reward(len(solve(grid)), task.max_steps) for grid in grids])

    def play(self, policy: Policy, limit: int | None = None) -> tuple[np.ndarray, list[str]]:
        """Each episode's return as a share of the solver's, and `Outcome.episodes`."""
        observations, _ = self._env.reset(seed=0, options=self._options)
        count, limit = self._env.num_envs, limit or self._task.max_steps
        taken, lengths = np.empty((limit, count), np.uint8), np.zeros(count, int)
        returns, playing = np.zeros(count), np.ones(count, bool)
        for step in range(limit):
            actions = policy(observations)
            observations, rewards, terminated, _ = self._step(actions)
            taken[step] = actions
            (arrived,) = (terminated & playing).nonzero()
            if len(arrived):
                returns[arrived], lengths[arrived], playing[arrived] = rewards[arrived], step + 1, False
                if not playing.any():
                    break
        episodes = [(taken[:length, env] + ord("0")).tobytes().decode() for env, length in enumerate(lengths)]
        return returns / self._best_returns, episodes

    def evaluate(self, policy: Policy | None) -> Outcome:
        if policy is None:
            return Outcome(0.0, 0.0)
        if not callable(policy):
            raise HiCoreError(
                f"policy(task) must return a function of observations or None, not a {type(policy).__name__}."
            )
        return _outcome(*self.play(policy))

    def replay(self, episodes: Sequence[str]) -> Outcome:
        """The outcome that had these episodes. Each must reach the target with its last action."""
        if not episodes:
            return self.evaluate(None)
        longest = max(1, *map(len, episodes))
        if len(episodes) != self._env.num_envs:
            raise HiCoreError(f"there are {len(episodes)} episodes, not one for each of {self._env.num_envs} levels.")
        if longest > self._task.max_steps or not re.fullmatch("[0-4]*", "".join(episodes)):
            raise HiCoreError("an episode is longer than the step limit, or has an action other than 0 to 4.")
        padded = "".join(actions.ljust(longest, str(LEFT)) for actions in episodes)
        steps = iter(np.frombuffer(padded.encode(), np.uint8).reshape(-1, longest).T - ord("0"))
        scores, played = self.play(lambda _: next(steps), longest)
        if played != list(episodes):
            raise HiCoreError("an episode's actions don't end on the target.")
        return _outcome(scores, played)

    def _step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray]:
        try:
            return self._env.step(actions)[:4]
        except HiCoreError as error:
            raise HiCoreError(f"The agent's policy for {self._task.id} is at fault. {error}") from None


def _outcome(scores: np.ndarray, episodes: list[str]) -> Outcome:
    return Outcome(float(scores.mean()), float((scores > 0).mean()), episodes)
