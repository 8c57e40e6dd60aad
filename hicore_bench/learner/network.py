"""The network: two ReLU layers under an action head and a value head.

It is a Stable-Baselines3 policy, so hooks can use autograd on it. PPO's own passes skip autograd and all zeros,
and work on the same memory through NumPy.
"""

from math import prod
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from hicore_bench.learner.fast import sparse
from hicore_bench.learner.fast.inputs import Inputs
from hicore_bench.sim.state import NUM_ACTIONS


class Trunk(BaseFeaturesExtractor):
    def __init__(self, observation_space: spaces.Box, width: int) -> None:
        super().__init__(observation_space, width)
        self.first = nn.Linear(observation_space.shape[0], width)
        self.second = nn.Linear(width, width)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.second(self.first(inputs).relu()).relu()


class Layers(NamedTuple):
    """A flat vector, cut into the network's parts. Matrices are inputs by outputs, but for the heads."""

    first: np.ndarray
    second: np.ndarray
    heads: np.ndarray  # a row per action, then the value's
    first_bias: np.ndarray
    second_bias: np.ndarray
    heads_bias: np.ndarray


def _no_optimiser(*_: Any, **__: Any) -> None:
    """The learner has its own, and making one of torch's takes a second of imports."""


class Network(ActorCriticPolicy):
    """`weights` and `gradient` are every parameter's as one vector, and share the parameters' memory.

    `in_policy` is a vector like them that is false for the value head, which has no say in the actions.
    """

    def __init__(self, num_inputs: int, width: int, seed: int) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            super().__init__(
                spaces.Box(-np.inf, np.inf, (num_inputs,)),
                spaces.Discrete(NUM_ACTIONS),
                lambda _: 0.0,
                net_arch=[],
                features_extractor_class=Trunk,
                features_extractor_kwargs={"width": width},
                optimizer_class=_no_optimiser,  # type: ignore[arg-type]
            )
        self.width, outputs = width, NUM_ACTIONS + 1
        self._shapes = [(num_inputs, width), (width, width), (outputs, width), (width,), (width,), (outputs,)]
        self.weights = torch.zeros(sum(parameter.numel() for parameter in self.parameters()), requires_grad=True)
        self.gradient = self.weights.grad = torch.zeros_like(self.weights)
        self._layers, self._gradients = self.layers(self.weights), self.layers(self.gradient)
        self.in_policy = torch.ones_like(self.gradient, dtype=torch.bool)
        self.layers(self.in_policy).heads[-1] = self.layers(self.in_policy).heads_bias[-1] = False
        shares = self.as_parameters(self.weights.detach()), self.as_parameters(self.gradient)
        for parameter, value, gradient in zip(self.parameters(), *shares, strict=True):
            parameter.data = value.copy_(parameter.data)
            parameter.grad = gradient

    def layers(self, vector: torch.Tensor) -> Layers:
        """Views into any vector that is laid out like `weights`."""
        return Layers(*(part.numpy() for part in self.cut(vector.detach())))

    def cut(self, vector: torch.Tensor) -> list[torch.Tensor]:
        parts = vector.split([prod(shape) for shape in self._shapes])
        return [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Always in place: with new gradient tensors, an extra loss would no longer reach the optimiser."""
        self.gradient.zero_()

    def set_weights(self, weights: torch.Tensor) -> None:
        self.weights.data.copy_(weights)

    def logits_and_values(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = self.features_extractor(inputs)
        return self.action_net(hidden), self.value_net(hidden).squeeze(-1)

    def as_parameters(self, vector: torch.Tensor) -> list[torch.Tensor]:
        """Views into a vector like `weights`, shaped and ordered as `parameters()`."""
        first, second, heads, first_bias, second_bias, heads_bias = self.cut(vector)
        trunk = [first.T, first_bias, second.T, second_bias]
        return [*trunk, heads[:-1], heads_bias[:-1], heads[-1:], heads_bias[-1:]]

    def run(self, inputs: Inputs, packed: Any) -> tuple[Any, np.ndarray]:
        """What `backpropagate` needs of these rows, and the outputs: the logits, then the value."""
        layers = self._layers
        first = inputs.layer(packed, layers.first, layers.first_bias)
        second = sparse.layer(first, layers.second, layers.second_bias)
        return (first, second), sparse.heads(second, layers.heads, layers.heads_bias)

    def backpropagate(self, inputs: Inputs, packed: Any, hidden: Any, at_outputs: np.ndarray) -> None:
        """Set `gradient`, from what `run` gave and the loss's gradient at the outputs."""
        (first, second), layers, gradients, width = hidden, self._layers, self._gradients, self.width
        gradients.heads[:] = sparse.transposed_times(at_outputs, second)[:, :width]
        np.einsum("ij->j", at_outputs, out=gradients.heads_bias)
        at_second = sparse.back_to_layer(at_outputs, layers.heads, second, gradients.second_bias)
        gradients.second[:] = sparse.transposed_times(first, at_second)[:width, :width]
        at_first = sparse.back_to_layer(at_second, layers.second.T.copy(), first, gradients.first_bias)
        inputs.transposed_times(packed, at_first, gradients.first)
