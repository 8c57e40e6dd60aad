from itertools import count

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from hicore_bench import HiCoreError, solve

ID = "HiCore/Decoy1-v0"
MAKERS = {
    "single": lambda spec=ID, **options: gym.make(spec, **options),
    "batch": lambda spec=ID, **options: gym.make_vec(spec, **options),
    "sync": lambda spec=ID, **options: gym.make_vec(spec, vectorization_mode="sync", **options),
}


def step(env, action):
    return env.step([action] if isinstance(env, gym.vector.VectorEnv) else action)


def length(env):
    env.reset(seed=0)
    return next(steps for steps in count(1) if step(env, 0)[3])


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize(
    ("options", "limit", "reckoned_by"),
    [
        ({}, 48, 48),
        ({"max_steps": 100}, 100, 100),
        ({"max_steps": 30}, 30, 30),
        ({"max_episode_steps": 30}, 30, 48),
        ({"max_episode_steps": 100}, 100, 100),
        ({"max_episode_steps": -1}, 48, 48),
        ({"max_steps": 100, "max_episode_steps": 60}, 60, 100),
    ],
)
def test_the_limit_ends_episodes_sets_the_reward_and_survives_the_spec(kind, options, limit, reckoned_by):
    made = MAKERS[kind](**options)
    assert kind == "sync" or made.spec.max_episode_steps == limit
    for env in (made, MAKERS[kind](EnvSpec.from_json(made.spec.to_json()))):
        assert length(env) == limit
        route = solve(env.reset(options={"level": 0})[0].squeeze())
        assert [step(env, action)[1] for action in route][-1] == 1 - 0.9 * (len(route) / reckoned_by)


@pytest.mark.parametrize("kind", ["single", "batch"])
def test_setting_max_steps_takes_effect(kind):
    env = MAKERS[kind]()
    env.unwrapped.max_steps = np.int64(100)
    assert length(env) == env.spec.max_episode_steps == length(MAKERS[kind](env.spec)) == 100
    assert length(MAKERS[kind]()) == 48


@pytest.mark.parametrize("limit", [0, -3, 2.5, "9", True, 2**31])
def test_a_bad_limit_is_refused(limit):
    with pytest.raises(HiCoreError, match="max_steps must be a whole number"):
        gym.make(ID, max_steps=limit)


@pytest.mark.parametrize(("mode", "steps"), [("same-step", 12), ("next-step", 14), ("disabled", 12)])
def test_episode_statistics_have_the_true_lengths(mode, steps):
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(ID, 1, max_episode_steps=4, autoreset_mode=mode))
    envs.reset(seed=0)
    for _ in range(steps):
        truncated = envs.step([0])[3]
        if mode == "disabled" and truncated.any():
            envs.reset(options={"reset_mask": truncated})
    assert list(envs.length_queue) == [4, 4, 4]


def test_a_batchs_spec_keeps_its_autoreset_mode_as_json():
    spec = gym.make_vec(ID, 2, autoreset_mode=gym.vector.AutoresetMode.NEXT_STEP).spec
    again = gym.make_vec(EnvSpec.from_json(spec.to_json()))
    assert (again.num_envs, again.metadata["autoreset_mode"]) == (2, gym.vector.AutoresetMode.NEXT_STEP)
