"""SB3Env over other batches than the plain one, beside SB3's own DummyVecEnv."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.wrappers import vector
from minigrid import wrappers
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

from hicore_bench import HiCoreError, SB3Env

ID = "HiCore/Decoy1-v0"
TURN = np.array([0, 1, 0])
BATCHES = {
    **{
        mode.name: lambda mode=mode, **options: gym.make_vec(ID, 3, autoreset_mode=mode, **options)
        for mode in AutoresetMode
    },
    "sync": lambda **options: gym.make_vec(ID, 3, "sync", **options),
    "sync same-step": lambda **options: gym.make_vec(ID, 3, "sync", {"autoreset_mode": "SameStep"}, **options),
    "listed infos": lambda **options: vector.DictInfoToList(gym.make_vec(ID, 3, **options)),
}


class Turning(VectorWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.pay, self.visits = 1.0, np.arange(env.num_envs)

    def action_masks(self):
        return self.env.action_masks() & (np.arange(5) < 2)

    def raise_pay(self, by):
        self.pay += by
        return self.pay

    def step(self, actions):
        *outcome, info = self.env.step(actions)
        return *outcome, info | {"pay": self.pay, "visits": self.visits, "_visits": self.visits > 0}


def story(env):
    """All that SB3 sees of envs with different limits, but for the levels after the first."""
    for index, limit in enumerate([2, 3, 4]):
        env.set_attr("max_steps", limit, index)
    env.set_options([{"level": level} for level in (7, 8, 9)])
    events, first = [env.reset()], np.ones(3, bool)
    for _ in range(6):
        observations, rewards, ended, infos = env.step(TURN)
        last = tuple(infos[i]["terminal_observation"] for i in np.flatnonzero(ended & first))
        first &= ~ended
        timed_out = [info.get("TimeLimit.truncated", False) for info in infos]
        assert np.array_equal(observations, env.env_method("grid_observation"))
        events.append((observations[first], rewards, ended, last, str(timed_out), str(env.get_attr("step_count"))))
    return tuple(events)


@pytest.mark.parametrize("kind", BATCHES)
def test_every_kind_of_batch_steps_as_sb3s_own(kind):
    assert data_equivalence(story(SB3Env(BATCHES[kind]())), story(DummyVecEnv([lambda: gym.make(ID)] * 3)), exact=True)


def test_attributes_are_each_envs():
    ours, reference = SB3Env(gym.make_vec(ID, 3)), DummyVecEnv([lambda: gym.make(ID)] * 3)
    for env in (ours, reference):
        assert env.has_attr("agent_pos") and not env.has_attr("absent")
        env.set_options([{"level": 1}, {"level": 2}, {"level": 3}])
        env.reset()
        env.set_attr("note", [1, 2, 3], [0, 2])
        assert env.get_attr("note", 2) == [[1, 2, 3]] and not env.has_attr("note")
    for name in ("action_space", "observation_space", "agent_pos", "max_steps", "render_mode"):
        assert ours.get_attr(name, [2, 0]) == reference.get_attr(name, [2, 0])
    assert ours.env_method("hash", size=8, indices=1) == reference.env_method("hash", size=8, indices=1)
    assert ours.metadata["render_fps"] == reference.metadata["render_fps"]
    with pytest.raises(HiCoreError, match="own reset"):
        ours.env_method("reset", indices=0)


def test_the_envs_of_worker_processes_answer_too():
    env = SB3Env(gym.make_vec(ID, 2, "async"))
    try:
        env.reset()
        assert not env.has_attr("absent")
        env.set_attr("max_steps", 1)
        assert (env.get_attr("max_steps", 1), get_action_masks(env).shape) == ([1], (2, 5))
        assert env.step(np.array([0, 0]))[2].all()
        with pytest.raises(HiCoreError, match="takes no indices"):
            env.set_attr("max_steps", 2, 0)
    finally:
        env.close()


def test_an_option_for_one_env_reaches_only_that_env():
    env = SB3Env(gym.make_vec(ID, 3))
    env.seed(0)
    usual = env.reset()
    env.seed(0)
    env.set_options([{}, {"level": 7}, {}])
    assert np.array_equal(env.reset(), [usual[0], gym.make(ID).reset(options={"level": 7})[0], usual[2]])


def test_a_wrappers_masks_attributes_methods_and_infos_come_first():
    turning = Turning(gym.make_vec(ID, 3))
    env = SB3Env(vector.RecordEpisodeStatistics(turning))
    env.reset()
    assert get_action_masks(env).tolist() == [[True, True, False, False, False]] * 3
    env.set_attr("pay", 2.0)
    env.set_attr("visits", 9, indices=2)
    assert env.env_method("raise_pay", 1) == env.get_attr("pay") == [3.0] * 3
    assert env.get_attr("visits") == [0, 1, 9]
    infos = env.step(TURN)[3]
    assert [(info["pay"], info.get("visits")) for info in infos] == [(3, None), (3, 1), (3, 9)]
    assert env.env_is_wrapped(Turning) + env.env_is_wrapped(vector.ClipReward, 0) == [True, True, True, False]
    with pytest.raises(HiCoreError, match="takes no indices"):
        env.env_method("raise_pay", 1, indices=0)


@pytest.mark.parametrize(
    ("wrapper", "shapes"),
    [
        (wrappers.FullyObsWrapper, (11, 11, 3)),
        (wrappers.RGBImgPartialObsWrapper, (56, 56, 3)),
        (
            lambda env: gym.wrappers.FilterObservation(env, ["image", "direction"]),
            {"image": (7, 7, 3), "direction": ()},
        ),
        (wrappers.DictObservationSpaceWrapper, {"image": (7, 7, 3), "direction": (), "mission": (50,)}),
    ],
)
def test_the_declared_space_is_that_of_the_wrapped_observations(wrapper, shapes):
    env = SB3Env(gym.make_vec(ID, 3, "sync", wrappers=[wrapper], obs="minigrid", max_steps=1))
    space = env.observation_space
    assert (space.shape or {name: part.shape for name, part in space.items()}) == shapes
    env.reset()
    assert env.step(TURN)[3][0]["terminal_observation"] in space


def test_ppo_trains_on_a_dict():
    envs = gym.make_vec(ID, 3, obs="minigrid", max_steps=3, autoreset_mode="next-step")
    model = PPO(
        "MultiInputPolicy", SB3Env(vector.FilterObservation(envs, ["image", "direction"])), n_steps=8, batch_size=24
    )
    assert {episode["l"] for episode in model.learn(24).ep_info_buffer} == {3}


def test_restarts_leave_the_other_envs_statistics_alone():
    envs = gym.make_vec(ID, 3, obs="features", autoreset_mode="next-step")
    envs.set_attr("max_steps", [2, 3, 9])
    episodes = vector.RecordEpisodeStatistics(vector.TransformReward(envs, np.ones_like))
    rewards = vector.NormalizeReward(episodes, gamma=1)
    views = vector.NormalizeObservation(rewards)
    env = SB3Env(views)
    env.reset()
    infos = [env.step(TURN)[3] for _ in range(6)][-1]
    assert (list(episodes.length_queue), infos[1]["episode"]["r"]) == ([2, 3, 2, 2, 3], 3)
    assert rewards.accumulated_reward.tolist() == [0, 0, 6]
    assert views.obs_rms.count == pytest.approx(3 * 7, abs=0.01)


def test_a_wrapper_that_forgets_the_last_observation_is_refused():
    class Cropped(VectorWrapper):
        single_observation_space = gym.spaces.Box(0, 10, (2, 11, 3), np.uint8)

        def step(self, actions):
            observations, *rest = self.env.step(actions)
            return observations[:, :2], *rest

    env = SB3Env(Cropped(gym.make_vec(ID, 3, max_steps=1)))
    env.reset()
    with pytest.raises(HiCoreError, match="final_obs"):
        env.step(TURN)
