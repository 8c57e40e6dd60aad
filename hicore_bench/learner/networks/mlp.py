"""`mlp` and `centred`: two ReLU layers. They differ in how an image becomes their inputs."""

from typing import Any

import torch
from gymnasium import spaces
from torch import nn

from hicore_bench.learner.fast import encodings
from hicore_bench.learner.fast.inputs import Inputs, OneHotInputs, VectorInputs
from hicore_bench.learner.networks.base import ActorCritic, relu_layers
from hicore_bench.learner.networks.input_layer import InputLayer
from hicore_bench.learner.networks.spaces import require_kind


class MLP(ActorCritic):
    """Over a vector, or over an image's cells, each of them one-hot."""

    # The sparse kernels read a row of these for each input.
    column_major = ("features_extractor.first.weight", "features_extractor.second.weight")

    def __init__(
        self,
        observation_space: spaces.Box,
        num_actions: int,
        width: int = 64,
        layer_norm: bool = False,
        num_heads: int = 1,
    ) -> None:
        encoding = self._encoding_of(observation_space)
        first = InputLayer(encoding.size if encoding else observation_space.shape[0], width)
        layers = relu_layers(layer_norm, first=first, second=nn.Linear(width, width))
        super().__init__(nn.Sequential(layers), width, num_actions, num_heads)
        self._encoding = encoding

    def forward(self, observations: torch.Tensor) -> Any:
        return self.outputs(self.features_extractor(self.encoded(observations)))

    def make_inputs(self, shape: tuple[int, ...], rows: int) -> Inputs:
        return OneHotInputs(shape, rows, self._encoding) if self._encoding else VectorInputs(shape, rows)

    def encoded(self, observations: Any) -> Any:
        """The first layer's inputs. The learner's stored ones are that already."""
        if not isinstance(observations, torch.Tensor):
            return observations
        if observations.ndim <= 2:
            return observations.float()
        inputs = self.make_inputs(observations.shape[1:], len(observations))
        inputs.write(0, observations.cpu().numpy())
        return torch.from_numpy(inputs.unpack(inputs.select(slice(None)))).to(observations.device)

    def _encoding_of(self, space: spaces.Box) -> encodings.Encoding | None:
        require_kind(type(self).__name__.lower(), space, "vector", "view", "grid")
        return encodings.by_cell(*space.shape[:2]) if len(space.shape) > 1 else None


class Centred(MLP):
    """Over the grid as it is seen from the agent."""

    reads_any_map = True

    def _encoding_of(self, space: spaces.Box) -> encodings.Encoding:
        require_kind("centred", space, "grid")
        return encodings.CENTRED
