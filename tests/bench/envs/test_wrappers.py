"""Gymnasium's and Minigrid's stock wrappers, and the attributes that they and their users reach for."""

import inspect

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import vector
from minigrid import wrappers

from hicore_bench import HiCoreError, solve

ID = "HiCore/Decoy1-v0"
VECTOR_WRAPPERS = {
    "DictInfoToList": ("grid", ()),
    "TransformObservation": ("features", (np.negative,)),
    "FilterObservation": ("minigrid", (["image"],)),
    "FlattenObservation": ("text", ()),
    "ReshapeObservation": ("grid", ((11 * 11, 3),)),
    "RescaleObservation": ("features", (np.float32(0), np.float32(1))),
    "DtypeObservation": ("grid", (np.float32,)),
    "NormalizeObservation": ("features", ()),
    "TransformAction": ("grid", (lambda actions: actions % 2,)),
    "TransformReward": ("grid", (np.exp,)),
    "ClipReward": ("grid", (0.1, 0.2)),
    "NormalizeReward": ("grid", ()),
}


@pytest.mark.parametrize("name", VECTOR_WRAPPERS)
def test_a_vector_wrapper_gives_what_it_gives_over_gymnasiums_batch(name):
    obs, arguments = VECTOR_WRAPPERS[name]
    options = {"obs": obs, "max_steps": 3}
    batches = gym.make_vec(ID, 2, autoreset_mode="next-step", **options), gym.make_vec(ID, 2, "sync", **options)
    got, expected = (
        (envs.reset(seed=[1, 2]), *(envs.step(np.array([1, action])) for action in (2, 3, 0)))
        for envs in (getattr(vector, name)(batch, *arguments) for batch in batches)
    )
    assert data_equivalence(got, expected, exact=True)


def test_minigrids_dict_can_be_flattened_and_stacked():
    env = gym.make(ID, obs="minigrid")
    first, flat = env.reset(seed=0)[0], gym.wrappers.FlattenObservation(env)
    numbers = flat.reset(seed=0)[0]
    assert numbers in flat.observation_space and numbers.shape == (4 + 7 * 7 * 3,)
    np.testing.assert_equal(gym.spaces.unflatten(env.observation_space, numbers), first)
    stacked = gym.wrappers.FrameStackObservation(env, 2, padding_type="zero")
    assert stacked.reset()[0] in stacked.observation_space


def test_time_aware_observations_find_the_limit():
    env = gym.wrappers.TimeAwareObservation(gym.make(ID, obs="features"), normalize_time=True)
    env.reset(seed=0)
    assert env.step(0)[0][-1] == pytest.approx(1 / 48)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_every_attribute_can_be_probed_before_a_reset(make):
    env = make(ID)
    assert {name for name, _ in inspect.getmembers(env)} == set(dir(env))
    assert all(hasattr(env, name) for name in dir(env))


def test_wrapper_attributes_reach_the_env():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make(ID))
    assert env.has_wrapper_attr("front_pos") and not env.has_wrapper_attr("absent")
    assert [env.get_wrapper_attr(name) for name in ("agent_pos", "step_count", "steps_remaining")] == [None, 0, 48]
    env.set_wrapper_attr("max_steps", 1)
    env.reset(seed=0)
    assert env.step(0)[3]
    for name in ("width", "agent_view_size", "see_through_walls", "step_count"):
        with pytest.raises(AttributeError, match="read-only"):
            env.set_wrapper_attr(name, 5)


def test_a_minigrid_method_answers_for_the_state_when_it_is_called():
    env = gym.make(ID, obs="minigrid")
    gen_obs = env.gen_obs
    env.reset(seed=0)
    assert data_equivalence(env.step(0)[0], gen_obs())


@pytest.mark.parametrize(("name", "value"), [("tile_size", 8), ("highlight", False), ("agent_pov", True)])
def test_minigrids_picture_settings_take_effect_as_arguments_and_as_attributes(name, value):
    given, changed = gym.make(ID, render_mode="rgb_array", **{name: value}), gym.make(ID)
    for env in (given, changed):
        env.reset(seed=0)
    changed.render_mode = "rgb_array"
    usual = changed.render()
    setattr(changed, name, value)
    assert np.array_equal(given.render(), changed.render())
    assert np.array_equal(given.render(), given.get_frame(given.highlight, given.tile_size, given.agent_pov))
    assert not np.array_equal(given.render(), usual)


@pytest.mark.parametrize(("name", "value", "message"), [("agent_view_size", 5, "ViewSize"), ("tile_size", 0, "whole")])
def test_a_setting_that_cannot_take_effect_is_refused(name, value, message):
    with pytest.raises(HiCoreError, match=message):
        gym.make(ID, **{name: value})


def test_minigrids_no_death_wrapper_lets_an_episode_be_won():
    env = wrappers.NoDeath(gym.make(ID, obs="minigrid"), ("lava",))
    env.reset(seed=0)
    assert [env.step(action)[2] for action in solve(env)][-1]


def test_the_agent_can_be_turned_as_minigrids_move_wrapper_does():
    env = gym.make(ID, obs="minigrid")
    env.reset(seed=0)
    for direction in range(4):
        env.unwrapped.agent_dir = direction
        assert env.step(4)[0]["direction"] == direction
    with pytest.raises(HiCoreError, match="from 0 to 3"):
        env.unwrapped.agent_dir = 4


def test_minigrids_toggle_is_answered_with_ours():
    env = gym.make(ID)
    env.reset()
    with pytest.raises(HiCoreError, match="Minigrid's toggle is 5, but here it is 4"):
        env.step(5)
    assert env.actions.toggle == 4
