"""A network of your own, under any built-in agent. Any torch module with these two methods will do.

hicore evaluate --agent ewc --reward shaped --steps 500000 --seeds 0 --set network=examples/my_network.py:Residual
"""

import torch
from gymnasium.spaces import Box
from torch import nn


class Residual(nn.Module):
    def __init__(self, observation_space: Box, num_actions: int, width: int = 64) -> None:  # `--set width` reaches it
        super().__init__()
        self.embed = nn.Linear(observation_space.shape[0], width)
        self.block = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU())
        self.actor, self.critic = nn.Linear(width, num_actions), nn.Linear(width, 1)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = self.embed(observations).relu()
        hidden = hidden + self.block(hidden)
        return self.actor(hidden), self.critic(hidden).squeeze(-1)
