"""What the built-in networks share: hidden layers under an action head and a value head, or a pair for each task."""

from collections import OrderedDict
from typing import Any

import torch
from torch import nn

from hicore_bench.support.errors import HiCoreError


def relu_layers(layer_norm: bool, **layers: nn.Module) -> "OrderedDict[str, nn.Module]":
    """Each layer is followed by `NAME_norm`, if that is asked for, and by `NAME_relu`."""
    named: OrderedDict[str, nn.Module] = OrderedDict()
    for name, layer in layers.items():
        named[name] = layer
        if layer_norm:
            is_convolution = isinstance(layer, nn.Conv2d)
            units = len(layer.get_parameter("weight"))
            named[f"{name}_norm"] = nn.GroupNorm(1, units) if is_convolution else nn.LayerNorm(units)
        named[f"{name}_relu"] = nn.ReLU()
    return named


class ActorCritic(nn.Module):
    """Its parts have the names and the first weights that they have in Stable-Baselines3."""

    def __init__(self, features_extractor: nn.Module, width: int, num_actions: int, num_heads: int) -> None:
        super().__init__()
        self.features_extractor = features_extractor
        self.action_net, self.value_net = nn.Linear(width, num_actions), nn.Linear(width, 1)
        for layer in features_extractor.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                _initialise(layer, 2**0.5)
        _initialise(self.action_net, 0.01)
        _initialise(self.value_net, 1)
        # After all else, so that the first task starts as it does with one head.
        self.later_heads = nn.ModuleList(
            nn.ModuleList([_initialise(nn.Linear(width, num_actions), 0.01), _initialise(nn.Linear(width, 1), 1)])
            for _ in range(num_heads - 1)
        )
        self._task = 0

    def select_task(self, index: int) -> None:
        if index > len(self.later_heads) > 0:
            raise HiCoreError(
                f"The network has heads for {len(self.later_heads) + 1} tasks, and none for task {index + 1}."
            )
        self._task = index if self.later_heads else 0

    @property
    def heads(self) -> Any:
        """The selected task's, for the actions and for the value."""
        return self.later_heads[self._task - 1] if self._task else (self.action_net, self.value_net)

    def own_parameters(self) -> list[nn.Parameter]:
        """Those that only the selected task uses."""
        return [parameter for head in self.heads for parameter in head.parameters()] if self.later_heads else []

    def outputs(self, features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        actions, value = self.heads
        return actions(features), value(features).squeeze(-1)


def _initialise(layer: Any, gain: float) -> Any:
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
