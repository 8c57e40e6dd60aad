"""The batch beside Gymnasium's own vector envs: autoreset modes, masks, seeds and per-env attributes."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from hicore_bench import HiCoreError, solve
from tests.support import OBS_MODES

ID = "HiCore/Decoy1-v0"
SOME = np.array([True, False, True])
WAIT = np.full(3, 4)


def ours_and_gymnasiums(mode=AutoresetMode.NEXT_STEP, **options):
    reference = gym.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **options)
    return gym.make_vec(ID, 3, autoreset_mode=mode, **options), reference


@pytest.mark.parametrize("mode", AutoresetMode)
def test_episodes_end_and_restart_on_the_steps_that_gymnasiums_do(mode):
    outcomes = []
    for envs in ours_and_gymnasiums(mode):
        envs.set_attr("max_steps", [2, 3, 40])
        route, steps = solve(envs.reset(seed=[5, 6, 7])[0][2]), []
        for action in [*route, 4, 4]:
            _, rewards, terminated, truncated, info = envs.step(np.array([4, 4, action]))
            steps.append((rewards, terminated, truncated, sorted(info), envs.get_attr("step_count")))
            if mode is AutoresetMode.DISABLED and (terminated | truncated).any():
                envs.reset(options={"reset_mask": terminated | truncated})
        assert steps[len(route) - 1][0][2] == 1 - 0.9 * (len(route) / 40)
        outcomes.append(tuple(steps))
    assert data_equivalence(*outcomes, exact=True)


def test_one_seed_gives_the_same_levels_in_every_mode():
    same, following, disabled = (
        gym.make_vec(ID, 3, max_steps=1, autoreset_mode=mode) for mode in ("same_step", "NextStep", "DISABLED")
    )
    start, *_ = [envs.reset(seed=0)[0] for envs in (same, following, disabled)]
    for _ in range(3):
        assert np.array_equal(following.step(WAIT)[0], start)
        assert np.array_equal(disabled.step(WAIT)[0], start)
        start = same.step(WAIT)[0]
        assert np.array_equal(following.step(WAIT)[0], start)
        assert np.array_equal(disabled.reset(options={"reset_mask": np.ones(3, bool)})[0], start)


def test_with_autoreset_disabled_an_ended_env_must_be_reset():
    envs = gym.make_vec(ID, 3, max_steps=1, autoreset_mode="disabled")
    envs.reset()
    envs.step(WAIT)
    envs.reset(options={"reset_mask": SOME})
    with pytest.raises(ResetNeeded, match="Env 1 has ended"):
        envs.step(WAIT)


def test_an_unknown_mode_is_refused():
    with pytest.raises(HiCoreError, match="Did you mean 'next-step'"):
        gym.make_vec(ID, autoreset_mode="next-stp")
    with pytest.raises(HiCoreError, match="vector_kwargs"):
        gym.make_vec(ID, 2, "sync", autoreset_mode="next-step")


@pytest.mark.parametrize("obs", OBS_MODES)
def test_masks_and_missing_seeds_give_gymnasiums_observations(obs):
    ours, reference = ours_and_gymnasiums(obs=obs)
    for seed, mask in [([1, 2, 3], None), ([None, 9, None], None), (None, SOME), ([4, 5, None], SOME), (None, ~SOME)]:
        got, expected = (
            envs.reset(seed=seed, options=None if mask is None else {"reset_mask": mask}) for envs in (ours, reference)
        )
        assert data_equivalence(got, expected, exact=True)
        assert data_equivalence(ours.step(WAIT * 0), reference.step(WAIT * 0), exact=True)
    assert ours.get_attr("np_random_seed") == reference.get_attr("np_random_seed") == (4, 9, 3)


def test_after_one_seed_a_missing_seed_goes_on_from_it():
    first, second = (gym.make_vec(ID, 3) for _ in range(2))
    start, _ = [envs.reset(seed=0)[0] for envs in (first, second)]
    after = first.reset(seed=[None, 1, None])[0]
    assert np.array_equal(after, second.reset(seed=[None, 1, None])[0])
    assert (after != start).any(axis=(1, 2, 3)).all()


def test_a_mask_goes_with_one_seed_or_with_levels():
    envs = gym.make_vec(ID, 3)
    for chosen in ({"seed": 1, "options": {}}, {"options": {"level": [7, 8, 9]}}):
        whole, before = envs.reset(**chosen)[0], envs.reset(seed=0)[0]
        after = envs.reset(**chosen | {"options": chosen["options"] | {"reset_mask": SOME}})[0]
        assert np.array_equal(after, [whole[0], before[1], whole[2]])


@pytest.mark.parametrize("mask", [None, [True] * 3, np.ones(3, int), np.ones(2, bool), np.zeros(3, bool)])
def test_a_mask_that_gymnasium_refuses_is_refused(mask):
    with pytest.raises(HiCoreError, match="array of 3 bools"):
        gym.make_vec(ID, 3).reset(options={"reset_mask": mask})


def test_the_first_reset_can_leave_no_env_out():
    with pytest.raises(ResetNeeded, match="every env"):
        gym.make_vec(ID, 3).reset(options={"reset_mask": SOME})


def test_numpy_seeds_are_their_numbers():
    envs, env = gym.make_vec(ID, 2), gym.make(ID)
    for given, plain in [(np.int64(3), 3), (np.arange(2), [0, 1]), ((np.uint8(4), 5), [4, 5])]:
        assert np.array_equal(envs.reset(seed=given)[0], envs.reset(seed=plain)[0])
    assert np.array_equal(env.reset(seed=np.int32(3))[0], env.reset(seed=3)[0])


def test_each_envs_attributes_and_methods_are_those_of_gymnasiums_batch():
    answers = []
    names = ("agent_pos", "agent_dir", "width", "max_steps", "action_masks", "render_mode", "hash", "note", "render")
    for envs in ours_and_gymnasiums(render_mode="rgb_array"):
        assert envs.get_attr("agent_pos") == (None,) * 3
        envs.reset(seed=[1, 2, 3])
        envs.set_attr("note", ["a", "b", "c"])
        envs.set_attr("tile_size", 4)
        envs.set_attr("max_steps", (5, 6, 48))
        assert envs.get_attr("action_space") == (gym.spaces.Discrete(5),) * 3
        with pytest.raises(AttributeError, match="absent"):
            envs.get_attr("absent")
        with pytest.raises(ValueError, match="2"):
            envs.set_attr("note", [1, 2])
        limits = tuple((spec.max_episode_steps, spec.kwargs.get("max_steps")) for spec in envs.get_attr("spec"))
        answers.append((*map(envs.get_attr, names), envs.call("get_frame", tile_size=2), envs.render(), limits))
    assert data_equivalence(*answers, exact=True)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"])
def test_a_clone_keeps_its_envs_settings_and_their_pending_restart(clone):
    envs = gym.make_vec(ID, 3, obs="minigrid", autoreset_mode="next-step")
    envs.set_attr("max_steps", [1, 2, 3])
    envs.reset(seed=[1, 2, 3])
    envs.step(WAIT)
    twin = clone(envs)
    assert all(data_equivalence(envs.step(WAIT), twin.step(WAIT)) for _ in range(4))
    twin.set_attr("max_steps", 9)
    assert (envs.max_steps, twin.max_steps) == ((1, 2, 3), 9)


@pytest.mark.parametrize(("obs", "options"), [*((obs, {}) for obs in OBS_MODES), ("text", {"context": "spawn"})])
def test_worker_processes_share_the_right_observations(obs, options):
    workers, reference = gym.make_vec(ID, 2, "async", options, obs=obs), gym.make_vec(ID, 2, "sync", obs=obs)
    try:
        got, expected = ((envs.reset(seed=0), envs.step([0, 1]), envs.step([0, 1])) for envs in (workers, reference))
    finally:
        workers.close()
    assert data_equivalence(got, expected, exact=True)
