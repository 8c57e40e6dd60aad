import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from minigrid import wrappers
from stable_baselines3.common.env_checker import check_env as check_for_sb3

from hicore_bench import HiCoreError, solve
from tests.support import IDS, OBS_MODES


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("obs", OBS_MODES)
@pytest.mark.parametrize("env_id", IDS)
def test_gymnasium_finds_nothing_to_warn_of(env_id, obs):
    check_env(gym.make(env_id, obs=obs).unwrapped, skip_render_check=obs != "grid")


@pytest.mark.parametrize("obs", ["features", "grid", "minigrid"])
@pytest.mark.parametrize("env_id", IDS)
def test_sb3_remarks_only_on_images(env_id, obs):
    env = gym.make(env_id, obs=obs)
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always")
        check_for_sb3(wrappers.ImgObsWrapper(env) if obs == "minigrid" else env)
    assert all(obs != "features" and "image" in str(remark.message) for remark in remarks)


def test_making_and_stepping_an_env_loads_neither_torch_nor_pygame():
    code = """if True:
        import sys, gymnasium as gym
        env = gym.make("hicore_bench:HiCore/Task3-v0")
        assert env.reset()[0].shape == (11, 11, 3)
        env.step(0)
        import hicore_bench
        hicore_bench.run("solver", seeds=[10], quiet=True)
        print(sorted({"torch", "pygame"} & set(sys.modules)))
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"])
@pytest.mark.parametrize("obs", OBS_MODES)
def test_a_clone_made_mid_episode_plays_on_alike_and_apart(obs, clone):
    env = gym.make("HiCore/Task2-v0", obs=obs, reward="shaped", render_mode="rgb_array")
    env.reset(seed=3)
    route = solve(env)
    for action in route[:15]:
        env.step(action)
    env.render()
    twin = clone(env)
    first, second = ([*(one.step(action) for action in route[15:]), one.reset()] for one in (env, twin))
    assert first[-2][2]
    assert data_equivalence(tuple(first), tuple(second), exact=True)


@pytest.mark.parametrize("action", [-1, 5, 2**32, 2**70, 1.0, float("nan"), "2", None, [1], np.array([1, 2])])
def test_an_action_outside_the_space_is_refused_and_changes_nothing(action):
    env = gym.make("HiCore/Task1-v0")
    before, _ = env.reset(seed=0)
    with pytest.raises(HiCoreError, match="is not one of 0"):
        env.step(action)
    assert np.array_equal(env.grid_observation(), before)
    assert env.step_count == 0


@pytest.mark.parametrize("action", [1, np.uint8(1), np.array(1)])
def test_any_integer_type_is_an_action(action):
    env = gym.make("HiCore/Task1-v0")
    env.reset(seed=0)
    direction = env.agent_dir
    env.step(action)
    assert env.agent_dir == (direction + 1) % 4


@pytest.mark.filterwarnings("ignore:.*render_mode")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"obs": "feature"}, "Did you mean 'features'"),
        ({"reward": "dense"}, "sparse, shaped"),
        ({"render_mode": "rgb"}, "rgb_array"),
        ({"size": 3}, "unexpected keyword argument 'size'"),
    ],
)
def test_unknown_options_are_refused(options, message):
    with pytest.raises((HiCoreError, TypeError), match=message):
        gym.make("HiCore/Task1-v0", **options)


@pytest.mark.parametrize("options", [{"levle": 1}, {"level": -1}, {"level": 0.5}, {"level": 2**64}, {"level": [1, 2]}])
def test_bad_reset_options_are_refused(options):
    with pytest.raises(HiCoreError, match="'level'"):
        gym.make("HiCore/Task1-v0").reset(options=options)


def test_stepping_needs_a_reset():
    with pytest.raises(ResetNeeded):
        gym.make("HiCore/Task1-v0").step(0)


def test_an_observation_is_not_changed_by_later_steps():
    env = gym.make("HiCore/Task1-v0")
    first, _ = env.reset(seed=0)
    kept = first.copy()
    assert not np.array_equal(env.step(0)[0], kept)
    assert np.array_equal(first, kept)


@pytest.mark.parametrize(
    "wrapper",
    [
        wrappers.ImgObsWrapper,
        wrappers.FullyObsWrapper,
        wrappers.OneHotPartialObsWrapper,
        wrappers.RGBImgObsWrapper,
        wrappers.RGBImgPartialObsWrapper,
        wrappers.FlatObsWrapper,
        wrappers.DictObservationSpaceWrapper,
        wrappers.SymbolicObsWrapper,
        wrappers.DirectionObsWrapper,
        wrappers.ViewSizeWrapper,
        wrappers.ActionBonus,
        wrappers.PositionBonus,
    ],
)
def test_minigrid_wrappers_follow_an_episode(wrapper):
    env = wrapper(gym.make("HiCore/Task2-v0", obs="minigrid"))
    env.reset(seed=0)
    observations = [env.step(action)[0] for action in solve(env)]
    assert all(observation in env.observation_space for observation in observations)
    assert not data_equivalence(observations[0], observations[-1])


def test_minigrid_views_are_read_only():
    env = gym.make("HiCore/Task1-v0")
    before, _ = env.reset(seed=0)
    with pytest.raises(AttributeError, match="read-only"):
        env.agent_pos = (1, 1)
    env.grid.set(0, 0, None)
    assert np.array_equal(env.grid_observation(), before)


def test_text_and_ansi_show_the_state():
    env = gym.make("HiCore/Task1-v0", obs="text", render_mode="ansi")
    text, _ = env.reset(seed=0)
    rows = env.render().splitlines()
    for kind, words, symbol in [(5, "The blue key", "Kb"), (4, "The locked blue door", "Db"), (8, "The target", "**")]:
        ((x, y),) = np.argwhere(env.grid_observation()[..., 0] == kind)
        assert f"{words} is at ({x}, {y})." in text
        assert rows[y][2 * x : 2 * x + 2] == symbol
    assert "(5, 0) to (5, 10)" in text
    assert f"You are at {env.agent_pos}" in text


def test_human_mode_draws_in_a_window_until_closed():
    import pygame

    env = gym.make("HiCore/Task1-v0", render_mode="human")
    env.reset(seed=0)
    before = pygame.surfarray.array3d(pygame.display.get_surface())
    env.step(0)
    assert not np.array_equal(before, pygame.surfarray.array3d(pygame.display.get_surface()))
    assert pickle.loads(pickle.dumps(env)).step_count == 1
    env.close()
    assert pygame.display.get_surface() is None
