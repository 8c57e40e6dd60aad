import copy
import pickle
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate

from hicore_bench import HiCoreError, action_masks, solve
from hicore_bench.envs.single import HiCoreEnv
from hicore_bench.envs.vector import HiCoreVectorEnv
from hicore_bench.tasks.catalogue import TASKS
from tests.support import CLUTTERED, OBS_MODES


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("obs", OBS_MODES)
def test_each_env_of_a_batch_is_the_single_env_with_its_seed(obs):
    batch = gym.make_vec("HiCore/Task2-v0", num_envs=3, obs=obs, reward="shaped")
    assert isinstance(batch, HiCoreVectorEnv)
    singles = [gym.make("HiCore/Task2-v0", obs=obs, reward="shaped") for _ in range(3)]
    assert batch.reset(seed=[5, 6, 7])[0] in batch.observation_space
    for seed, env in enumerate(singles, start=5):
        env.reset(seed=seed)
    terminated = [False]
    while not any(terminated):
        actions = [solve(env)[0] for env in singles]
        observations, rewards, terminated, truncated, info = batch.step(actions)
        for i, observation in enumerate(iterate(batch.observation_space, observations)):
            expected, *outcome, _ = singles[i].step(actions[i])
            assert [rewards[i], terminated[i], truncated[i]] == outcome
            np.testing.assert_equal(info["final_obs"][i] if terminated[i] else observation, expected)
    assert np.array_equal(info["_final_obs"], terminated)


def test_three_step_episodes_restart_in_the_same_step():
    env = HiCoreVectorEnv(replace(TASKS["Task1"], max_steps=3), 50)
    start, _ = env.reset(seed=0)
    for _ in range(3):
        assert "final_obs" not in env.step([3] * 50)[4]
        env.step([4] * 50)
        observations, _, terminated, truncated, info = env.step([4] * 50)
        assert truncated.all() and not terminated.any()
        final = np.stack(info["final_obs"])
        assert np.array_equal(final[..., 0] == 10, start[..., 0] == 10)
        assert (observations != final).any(axis=(1, 2, 3)).all()
        start = observations


def test_each_env_declares_its_autoreset_mode_in_its_own_metadata():
    first, second = (gym.make_vec("HiCore/Task1-v0", num_envs=2) for _ in range(2))
    first.metadata["autoreset_mode"] = None
    assert second.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert "autoreset_mode" not in HiCoreEnv.metadata


def test_neighbouring_seeds_share_no_levels():
    env = gym.make_vec("HiCore/Task4-v0", num_envs=200)
    levels = [{grid.tobytes() for grid in env.reset(seed=seed)[0]} for seed in (0, 1, 0)]
    assert len(levels[0]) == 200
    assert levels[0] == levels[2]
    assert not levels[0] & levels[1]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"])
def test_a_clone_plays_on_alike_through_resets(clone):
    env = gym.make_vec("HiCore/Task1-v0", num_envs=4)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(5, size=(300, 4))
    env.step(actions[0])
    twin = clone(env)
    assert all(data_equivalence(env.step(row)[:4], twin.step(row)[:4]) for row in actions)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([0, 5], "Action 5"),
        ([2, -1], "Action -1"),
        (np.array([0, 2**63], np.uint64), "is not one of"),
        ([0], "Expected 2 actions"),
        ([[0], [1]], "Expected 2 actions"),
        (([0, 1], None), "unlike parts"),
        ([0.0, 1.0], "must be integers"),
        ([True, False], "must be integers"),
    ],
)
def test_bad_actions_are_refused_before_any_env_moves(actions, message):
    env = gym.make_vec("HiCore/Task1-v0", num_envs=2)
    before, _ = env.reset(seed=0)
    with pytest.raises(HiCoreError, match=message):
        env.step(actions)
    assert np.array_equal(env.step([4, 4])[0], before)


@pytest.mark.parametrize("count", [0, -1, 1.5, 2**40])
def test_a_bad_number_of_envs_is_refused(count):
    with pytest.raises(HiCoreError, match="number of envs"):
        gym.make_vec("HiCore/Task1-v0", num_envs=count)


def test_gymnasium_wrappers_and_rendering_work():
    env = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("HiCore/Task1-v0", 2, render_mode="rgb_array"))
    env.reset(seed=0)
    for _ in range(512):
        info = env.step(np.array([0, 1]))[4]
    assert info["episode"]["l"].tolist() == [256, 256]
    assert [frame.shape for frame in env.render()] == [(352, 352, 3)] * 2


@pytest.mark.parametrize("obs", OBS_MODES)
def test_masks_from_observations_are_the_actions_that_change_the_state(obs):
    env, grids = HiCoreVectorEnv(CLUTTERED, 32, obs), HiCoreVectorEnv(CLUTTERED, 32)
    observations, before = env.reset(seed=0)[0], grids.reset(seed=0)[0]
    generator, allowed = np.random.default_rng(0), np.zeros(5)
    for _ in range(200):
        masks = env.action_masks()
        assert np.array_equal(action_masks(observations), masks)
        assert np.array_equal(action_masks(next(iterate(env.observation_space, observations))), masks[0])
        actions = generator.integers(5, size=32)
        observations, (after, _, _, truncated, _) = env.step(actions)[0], grids.step(actions)
        changed = (after != before).any(axis=(1, 2, 3))
        assert np.array_equal(changed[~truncated], masks[np.arange(32), actions][~truncated])
        before, allowed = after, allowed + masks.sum(axis=0)
    assert allowed.all()
