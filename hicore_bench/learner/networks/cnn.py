"""`cnn`: a small convolutional network."""

from collections import OrderedDict

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from hicore_bench.envs.pixels import TILE
from hicore_bench.learner.fast import encodings
from hicore_bench.learner.networks.base import ActorCritic, relu_layers
from hicore_bench.learner.networks.spaces import kind_of, require_kind

_CHANNELS = (16, 32)
_GREY = 80  # about a frame's mean


class CNN(ActorCritic):
    """The first convolution reads one cell, or one tile of pixels; the second, 3x3 of those. A full layer follows."""

    def __init__(
        self,
        observation_space: spaces.Box,
        num_actions: int,
        width: int = 64,
        layer_norm: bool = False,
        num_heads: int = 1,
    ) -> None:
        require_kind("cnn", observation_space, "pixels", "view", "grid")
        reads_pixels = kind_of(observation_space) == "pixels"
        channels, side = (3, TILE // 2) if reads_pixels else (encodings.CHANNELS, 1)
        across, down = (length // (TILE if reads_pixels else 1) for length in observation_space.shape[:2])
        places = (across - 2) * (down - 2)
        convolutions = {"first": nn.Conv2d(channels, _CHANNELS[0], side, side), "second": nn.Conv2d(*_CHANNELS, 3)}
        layers = relu_layers(layer_norm, **convolutions) | OrderedDict(flat=nn.Flatten())
        layers |= relu_layers(layer_norm, third=nn.Linear(places * _CHANNELS[1], width))
        super().__init__(nn.Sequential(layers), width, num_actions, num_heads)
        codes = (encodings.CELL_CHANNELS[..., None] == np.arange(encodings.CHANNELS)).any(axis=1)
        self._one_hot = None if reads_pixels else torch.tensor(codes, dtype=torch.float32)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if self._one_hot is None:
            # Every second pixel tells the tiles apart, in a quarter of the time.
            images = observations[:, 1::2, 1::2].to(torch.float32, copy=True).sub_(_GREY).div_(_GREY)
        else:
            codes = encodings.code_of.py_func(*observations.long().unbind(-1))  # type: ignore[attr-defined]
            images = nn.functional.embedding(codes, self._one_hot.to(codes.device))
        return self.outputs(self.features_extractor(images.permute(0, 3, 1, 2)))
