import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.preprocessing import is_image_space

from hicore_bench import HiCoreError, SB3Env, action_masks, solve


def test_endings_are_reported_as_sb3_expects():
    env = SB3Env(gym.make_vec("HiCore/Task1-v0", num_envs=2))
    env.seed(0)
    start = env.reset()
    route = solve(start[0])
    for action in route:
        observations, rewards, ended, infos = env.step(np.array([action, 4]))
    assert ended.tolist() == [True, False]
    assert (infos[0]["TimeLimit.truncated"], infos[0]["is_success"], infos[1]) == (False, True, {})
    assert (infos[0]["episode"]["l"], infos[0]["episode"]["r"]) == (len(route), pytest.approx(rewards[0]))
    assert 8 in observations[0, ..., 0] and 8 not in infos[0]["terminal_observation"][..., 0]
    for _ in range(256 - len(route)):
        infos = env.step(np.array([4, 4]))[3]
    assert infos[1]["TimeLimit.truncated"]
    assert np.array_equal(infos[1]["terminal_observation"], start[1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("obs", ["grid", "features", "minigrid"])
def test_sb3s_tools_work_on_it(obs):
    class Spinner:
        def predict(self, observations, **_):
            return np.zeros(len(observations), int), None

    env = SB3Env(gym.make_vec("HiCore/Task1-v0", num_envs=4, obs=obs, render_mode="rgb_array"))
    observations = env.reset()
    assert observations[0] in env.observation_space
    assert not is_image_space(env.observation_space)
    assert np.array_equal(get_action_masks(env), action_masks(observations))
    assert env.render().shape == (704, 704, 3)
    assert evaluate_policy(Spinner(), env, 4, return_episode_rewards=True) == ([0] * 4, [256] * 4)


def test_sb3s_neighbouring_seeds_share_no_levels():
    env, levels = SB3Env(gym.make_vec("HiCore/Task4-v0", num_envs=50)), []
    for seed in (0, 1):
        env.seed(seed)
        levels.append({grid.tobytes() for grid in env.reset()})
    assert not levels[0] & levels[1]


def test_text_is_refused():
    with pytest.raises(HiCoreError, match="can't read text"):
        SB3Env(gym.make_vec("HiCore/Task1-v0", obs="text"))
