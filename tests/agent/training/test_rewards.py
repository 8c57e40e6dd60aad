from dataclasses import replace

import numpy as np
import pytest

from hicore_agent.planning.goals import VERIFIERS, Goal
from hicore_agent.training.rewards import GoalRewards
from hicore_bench import solve
from hicore_bench.envs.vector import HiCoreVectorEnv
from tests.support import CLUTTERED, OBS_MODES


@pytest.mark.parametrize("obs", OBS_MODES)
def test_the_right_plan_pays_exactly_what_the_shaped_track_does(obs):
    """Through key swaps, resets and goals met on an episode's last step."""
    task = replace(CLUTTERED, max_steps=40)
    ours = GoalRewards(HiCoreVectorEnv(task, 64, obs), [Goal.plain(verifier, "grey") for verifier in VERIFIERS])
    shaped, generator = HiCoreVectorEnv(task, 64, reward="shaped"), np.random.default_rng(0)
    ours.reset(seed=0)
    shaped.reset(seed=0)
    paid_at_the_limit = 0
    for _ in range(800):
        actions = (shaped.action_masks() * generator.random((64, 5)) * [1, 1, 2, 3, 9]).argmax(axis=1)
        _, expected, _, truncated, _ = shaped.step(actions)
        assert np.array_equal(ours.step(actions)[1], expected)
        paid_at_the_limit += np.sum(truncated & (expected == 0.2))
    assert paid_at_the_limit


def test_feedback_has_each_goals_rate_and_only_the_extrinsic_return():
    goals = [Goal.plain("has_key", "blue"), Goal.plain("has_key", "red")]
    env = GoalRewards(HiCoreVectorEnv("Task1", 2), goals)
    route = solve(env.reset(seed=0)[0][0])
    for action in route:
        env.step([action, 0])
    for _ in range(256 - len(route)):
        env.step([0, 0])
    feedback = env.feedback()
    assert feedback.extrinsic_return == pytest.approx((1 - 0.9 * len(route) / 256) / 2)
    assert str(feedback) == "Success rates: has_key(blue) 0.5, has_key(red) 0.0, target 0.5. Return: 0.5."
