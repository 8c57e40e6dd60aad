"""Intrinsic rewards: each goal pays once an episode, on top of the task's own reward."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from hicore_agent.planning.feedback import TARGET, Feedback
from hicore_agent.planning.goals import Goal, verify
from hicore_bench.support.jit import kernel

# The totals over finished episodes. The last begins one for each goal.
_EPISODES, _SUCCESSES, _RETURN, _GOALS = range(4)


class GoalRewards(VectorWrapper):
    """It also keeps count of how finished episodes went."""

    def __init__(self, env: VectorEnv, goals: Sequence[Goal]) -> None:
        super().__init__(env)
        self.goals = tuple(goals)
        self._pay = np.array([goal.reward for goal in goals])
        self._paid = np.zeros((len(goals), env.num_envs), bool)
        self._returns = np.zeros(env.num_envs)
        self.forget_episodes()

    def forget_episodes(self) -> None:
        self._totals = np.zeros(_GOALS + len(self.goals))

    def feedback(self) -> Feedback:
        """On the episodes that have ended since `forget_episodes`."""
        episodes = int(self._totals[_EPISODES])
        means = (self._totals / max(episodes, 1)).tolist()
        rates = {goal.call: rate for goal, rate in zip(self.goals, means[_GOALS:], strict=True)}
        return Feedback(episodes, rates | {TARGET: means[_SUCCESSES]}, means[_RETURN])

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        self._paid[:] = False
        self._returns[:] = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        met = self._holding = verify(self.goals, observations)
        (timed_out,) = truncated.nonzero()
        if len(timed_out):  # their observations are the next episode's
            met = met.copy()
            met[:, timed_out] = verify(self.goals, info["final_obs"][timed_out].tolist())
        paid = _settle(met, self._pay, rewards, terminated, truncated, self._paid, self._returns, self._totals)
        return observations, paid, terminated, truncated, info


@kernel
def _settle(
    met: np.ndarray,
    pay: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    paid: np.ndarray,
    returns: np.ndarray,
    totals: np.ndarray,
) -> np.ndarray:
    """The rewards with the goals' pay. Episodes that end move from `paid` and `returns` into `totals`."""
    with_pay = rewards.astype(np.float64)
    for goal in range(len(pay)):
        for env in range(len(rewards)):
            # The step onto the target meets no goal, but a last step of another kind may.
            is_new = met[goal, env] & ~paid[goal, env] & (truncated[env] | ~terminated[env])
            with_pay[env] += pay[goal] * is_new
            paid[goal, env] |= is_new
    for env in range(len(rewards)):
        returns[env] += rewards[env]
        if terminated[env] or truncated[env]:
            totals[_EPISODES] += 1
            totals[_SUCCESSES] += terminated[env]
            totals[_RETURN] += returns[env]
            returns[env] = 0
            for goal in range(len(pay)):
                totals[_GOALS + goal] += paid[goal, env]
                paid[goal, env] = False
    return with_pay
