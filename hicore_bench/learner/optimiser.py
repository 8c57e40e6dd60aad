"""A gradient step: PPO's gradient, with a method's loss and mask, through Adam."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from hicore_bench.learner.fast.adam import Adam
from hicore_bench.learner.hooks import Hooks
from hicore_bench.learner.network import NETWORKS_ALIVE, Network
from hicore_bench.support.errors import HiCoreError


class _Other:
    """A parameter outside the network. Its gradient is clipped by itself."""

    def __init__(self, parameter: nn.Parameter, max_norm: float) -> None:
        self._parameter, (self._change, self._gradient) = parameter, torch.zeros(2, parameter.numel())
        self._adam, parameter.grad = Adam(self._change.numpy(), self._gradient.numpy(), max_norm), None

    def step(self, learning_rate: float) -> None:
        parameter = self._parameter
        if parameter.grad is not None:
            self._gradient.copy_(parameter.grad.flatten())
            self._change.zero_()
            self._adam.step(learning_rate)
            parameter.data += self._change.view(parameter.shape).to(parameter)
            parameter.grad = None


class Optimiser:
    def __init__(self, network: Network, max_norm: float) -> None:
        self._network, self._max_norm = network, max_norm
        self._slots, self._adam = network.slots, self._new_adam()
        self._others: dict[nn.Parameter, _Other | None] = {}  # those met in an extra loss; None if they aren't ours

    def reset(self, chosen: torch.Tensor) -> None:
        self._follow_edits()
        self._adam.state[:, _as_mask(chosen, self._network, "reset_optimiser")] = 0

    def step(self, hooks: Hooks, learning_rate: float) -> None:
        """The network's `gradient` holds PPO's."""
        network, others = self._network, []
        if (extra := hooks.extra_loss(network)) is not None:
            if not (isinstance(extra, torch.Tensor) and extra.numel() == 1 and extra.requires_grad):
                raise HiCoreError(
                    "extra_loss must return None, or one number as a tensor that a gradient can flow from."
                )
            others = [other for leaf in _parameters_behind(extra) if (other := self._other(leaf, hooks))]
            extra.backward()
        moving = None if network.frozen is None else ~network.frozen.numpy()
        if (mask := hooks.gradient_mask()) is not None:
            allowed = _as_mask(mask, network, "gradient_mask")
            moving = allowed if moving is None else moving & allowed
            network.gradient.numpy()[:] *= mask.detach().numpy()  # a mask of numbers scales the gradient
        if network.frozen is not None:
            network.gradient.masked_fill_(network.frozen, 0)
        self._follow_edits()
        self._adam.step(learning_rate, moving)
        for other in others:
            other.step(learning_rate)

    def _new_adam(self) -> Adam:
        return Adam(self._network.weights.detach().numpy(), self._network.gradient.numpy(), self._max_norm)

    def _follow_edits(self) -> None:
        """Parameters that an edit has left keep their state."""
        if self._slots is not self._network.slots:
            earlier, state = {id(slot.tensor): slot for slot in self._slots.values()}, self._adam.state
            self._slots, self._adam = self._network.slots, self._new_adam()
            for slot in self._slots.values():
                if (was := earlier.get(id(slot.tensor))) and state[0, was.place].size == slot.tensor.numel():
                    slot_state = torch.from_numpy(self._adam.state)
                    for new, old in zip(slot_state, torch.from_numpy(state), strict=True):
                        slot.view(new).copy_(was.view(old))

    def _other(self, parameter: nn.Parameter, hooks: Hooks) -> _Other | None:
        """A copy of the network is a teacher, and what the method gave an optimiser of its own is that one's."""
        if parameter not in self._others:
            optimisers = [one for one in vars(hooks).values() if hasattr(one, "param_groups")]
            taken = [one for optimiser in optimisers for group in optimiser.param_groups for one in group["params"]]
            taken += [one for network in NETWORKS_ALIVE for one in network.module.parameters()]
            is_taken = any(one is parameter for one in taken)
            self._others[parameter] = None if is_taken else _Other(parameter, self._max_norm)
        return self._others[parameter]


def _as_mask(vector: Any, network: Network, source: str) -> np.ndarray:
    if not isinstance(vector, torch.Tensor) or vector.shape != network.weights.shape:
        found = tuple(vector.shape) if isinstance(vector, torch.Tensor) else type(vector).__name__
        raise HiCoreError(
            f"{source} needs a tensor like network.weights, of shape ({len(network.weights)},), not {found}."
        )
    return vector.detach().numpy().astype(bool, copy=False)


def _parameters_behind(loss: torch.Tensor) -> Iterator[nn.Parameter]:
    waiting, seen = [loss.grad_fn], set()
    while waiting:
        if (node := waiting.pop()) and node not in seen:
            seen.add(node)
            waiting += [following for following, _ in node.next_functions]
            if isinstance(leaf := getattr(node, "variable", None), nn.Parameter):
                yield leaf
