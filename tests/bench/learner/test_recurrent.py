from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

from hicore_bench.learner.hooks import Hooks
from hicore_bench.learner.ppo import Learner
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.tasks.catalogue import TASKS
from tests.bench.learner.networks import LSTM, learner_and_env


class Recall(gym.Env):
    """A cue is shown once. Some steps later, a bell asks for it."""

    observation_space, action_space = gym.spaces.Box(0, 1, (3,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.left = self.np_random.integers(2), self.np_random.integers(3, 6)
        return np.eye(3, dtype=np.float32)[self.cue], {}

    def step(self, action):
        self.left -= 1
        seen = np.array([0, 0, self.left == 1], np.float32)
        return seen, float(self.left == 0 and action == self.cue), self.left == 0, False, {}


def share_recalled(make=None, **settings):
    env = gym.vector.SyncVectorEnv([Recall] * 32, autoreset_mode="SameStep")
    settings = PPOSettings(n_steps=16, batch_size=128, width=16, learning_rate=0.01, ent_coef=0.01, **settings)
    learner = Learner(env.single_observation_space, env.single_action_space, settings, [0], make)
    learner.train(env, 20_000)
    returns = []
    for seed in range(0, 320, 32):
        act, seen, total, over = learner.actor(seed), env.reset(seed=seed)[0], np.zeros(32), np.zeros(32, bool)
        while not over.all():
            seen, rewards, ended, _, _ = env.step(act(seen))
            total, over = total + rewards * ~over, over | ended
        returns.append(total)
    return np.mean(returns)


def test_only_a_network_with_memory_recalls_a_cue():
    assert share_recalled(network="mlp") < 0.6
    assert share_recalled(network="gru") > 0.95
    assert share_recalled(LSTM) > 0.95


@pytest.mark.parametrize("options", [{"network": "gru"}, {"make": LSTM}], ids=["gru", "a user's"])
def test_memory_is_cleared_between_episodes_and_training_replays_what_was_played(options):
    learner, env = learner_and_env(
        "minigrid", replace(TASKS["Task1"], max_steps=7), n_steps=20, sequence_length=8, **options
    )
    learner.network.set_weights(
        torch.randn(len(learner.network.weights), generator=torch.Generator().manual_seed(0)) / 8
    )
    learner.collect(env, 20)
    rollout = learner.collect(env, 20)
    is_blank = ~rollout.states.reshape(20, 16, -1).any(axis=2)
    assert (is_blank == (np.arange(20, 40) % 7 == 0)[:, None]).all()
    # With the weights held still, each replayed step must have the probability that it was played with.
    assert learner.update(rollout, Hooks(), 0)["approx_kl"] < 1e-7
    assert learner.update(rollout._replace(ended=rollout.ended & False), Hooks(), 0)["approx_kl"] > 1e-5
