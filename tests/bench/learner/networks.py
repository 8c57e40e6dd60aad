"""Users' networks and small helpers, for the tests of the learner."""

import numpy as np
import torch
from torch import nn

from hicore_bench.envs.perception import as_array
from hicore_bench.envs.vector import HiCoreVectorEnv
from hicore_bench.learner.networks.mlp import MLP
from hicore_bench.learner.ppo import Learner
from hicore_bench.learner.settings import PPOSettings


class Towers(nn.Module):
    """Nothing like ours: an actor and a critic apart, with BatchNorm, dropout, a lazy layer and a fixed shuffle."""

    def __init__(self, observation_space, num_actions):
        super().__init__()
        self.register_buffer("order", torch.randperm(int(np.prod(observation_space.shape))))
        self.actor = nn.Sequential(nn.LazyLinear(12), nn.BatchNorm1d(12), nn.Tanh(), nn.Linear(12, num_actions))
        self.critic = nn.Sequential(nn.LazyLinear(8), nn.Dropout(0.1), nn.Tanh(), nn.Linear(8, 1))

    def forward(self, observations):
        inputs = observations.flatten(1).float()[:, self.order]
        return self.actor(inputs), self.critic(inputs)[:, 0]


class LSTM(nn.Module):
    state_size = 32

    def __init__(self, observation_space, num_actions):
        super().__init__()
        self.cell, self.head = nn.LSTMCell(int(np.prod(observation_space.shape)), 16), nn.Linear(16, num_actions + 1)

    def forward(self, observations, states):
        hidden, cell = self.cell(observations.flatten(1).float(), states.chunk(2, dim=1))
        outputs = self.head(hidden)
        return outputs[:, :-1], outputs[:, -1], torch.cat([hidden, cell], dim=1)


class Transformer(nn.Module):
    """Its `num_heads` are for attention, its mask has infinities, and it keeps its last activations."""

    def __init__(self, observation_space, num_actions, width=8, num_heads=2):
        super().__init__()
        self.embed, self.head = nn.Linear(41, width), nn.Linear(width, num_actions + 1)
        self.block = nn.TransformerEncoderLayer(width, num_heads, width, batch_first=True)
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(4))
        self.kept = {}

    def forward(self, observations):
        self.kept["tokens"] = self.block(self.embed(observations.view(-1, 4, 41)), self.mask)
        outputs = self.head(self.kept["tokens"][:, -1])
        return outputs[:, :-1], outputs[:, -1]


class WithDropout(MLP):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.features_extractor.append(nn.Dropout(0.1))


class Headed(nn.Module):
    def __init__(self, observation_space, num_actions, num_heads=1):
        super().__init__()
        self.trunk = nn.Linear(164, 8)
        self.heads = nn.ModuleList(nn.Linear(8, num_actions + 1) for _ in range(num_heads))
        self.select_task(0)

    def select_task(self, index):
        self.task = index

    def own_parameters(self):
        return self.heads[self.task].parameters()

    def forward(self, observations):
        outputs = self.heads[self.task](self.trunk(observations))
        return outputs[:, :-1], outputs[:, -1]


class Unregistered(Headed):
    def __init__(self, observation_space, num_actions):
        super().__init__(observation_space, num_actions)
        del self.heads
        self.heads = [nn.Linear(8, num_actions + 1)]


def learner_and_env(obs="features", task="Task1", envs=16, make=None, **settings):
    env = HiCoreVectorEnv(task, envs, obs, "shaped")
    return Learner(env.single_observation_space, env.single_action_space, PPOSettings(**settings), [0], make), env


def played(obs):
    env, generator = HiCoreVectorEnv("Decoy3", 50, obs), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(60):
        observations = env.step(generator.integers(5, size=50))[0]
    return as_array(observations)
