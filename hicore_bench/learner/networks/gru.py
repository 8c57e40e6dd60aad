"""`gru`: the two layers of `mlp`, with a memory between them."""

from typing import Any

import torch
from gymnasium import spaces
from torch import nn

from hicore_bench.learner.networks.mlp import MLP


class GRU(MLP):
    """The second layer gets the first one's output plus the memory's state, so it can act before it remembers."""

    def __init__(
        self,
        observation_space: spaces.Box,
        num_actions: int,
        width: int = 64,
        layer_norm: bool = False,
        num_heads: int = 1,
    ) -> None:
        super().__init__(observation_space, num_actions, width, layer_norm, num_heads)
        self.state_size = width
        self.memory = nn.GRUCell(width, width)

    def forward(self, observations: torch.Tensor, states: torch.Tensor) -> Any:  # type: ignore[override]
        return self.unroll(observations, states, torch.zeros(1, len(states), dtype=torch.bool, device=states.device))

    def unroll(self, observations: torch.Tensor, states: torch.Tensor, starts: torch.Tensor) -> Any:
        """Only the memory goes step by step. The layers round it take all steps at once."""
        layers = list(self.features_extractor.named_children())
        middle = [name for name, _ in layers].index("second")
        hidden = self.encoded(observations)
        for _, layer in layers[:middle]:
            hidden = layer(hidden)
        remembered = []
        for seen, kept in zip(hidden.unflatten(0, starts.shape), ~starts[..., None], strict=True):
            remembered.append(states := self.memory(seen, states * kept))
        hidden = hidden + torch.cat(remembered)
        for _, layer in layers[middle:]:
            hidden = layer(hidden)
        return *self.outputs(hidden), states
