"""A progressive network (Rusu et al., 2016): a new column for each task, which also reads the frozen earlier ones.

hicore evaluate --agent examples/progressive.py:Progressive --reward shaped --steps 500000 --seeds 0
"""

import torch
from gymnasium.spaces import Box
from torch import nn

from hicore_bench.learner.agent import PPOAgent


class Columns(nn.Module):
    def __init__(self, observation_space: Box, num_actions: int, width: int = 64) -> None:
        super().__init__()
        self.sizes, self.columns = (observation_space.shape[0], width, num_actions), nn.ModuleList()
        self.select_task(0)

    def select_task(self, index: int) -> None:
        """The learner calls this before it trains or plays a task, and takes in the new layers."""
        inputs, width, actions = self.sizes
        while len(self.columns) <= index:
            self.requires_grad_(False)
            lateral = width * (len(self.columns) + 1)
            layers = nn.Linear(inputs, width), nn.Linear(lateral, width), nn.Linear(width, actions + 1)
            self.columns.append(nn.ModuleList(layers))
        self.task = index

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        firsts = torch.cat([column[0](observations).relu() for column in self.columns[: self.task + 1]], dim=1)
        _, second, head = self.columns[self.task]
        outputs = head(second(firsts).relu())
        return outputs[:, :-1], outputs[:, -1]


class Progressive(PPOAgent):
    network_class = Columns
