"""A network's passes. Autograd is the reference, and the sparse kernels take over where they fit."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from hicore_bench.learner import flat
from hicore_bench.learner.device import torch_device
from hicore_bench.learner.fast.inputs import Inputs, OneHotRows
from hicore_bench.learner.fast.passes import Layers, SparsePasses
from hicore_bench.learner.network import Network
from hicore_bench.learner.networks.gru import GRU
from hicore_bench.learner.networks.input_layer import InputLayer
from hicore_bench.learner.networks.mlp import MLP, Centred


class Sequences(NamedTuple):
    """What a recurrent network needs beside rows that are ordered by step and then sequence."""

    states: np.ndarray  # at the first step
    starts: np.ndarray  # by step and sequence: whether an episode begins there


class AutogradPasses:
    """Outputs have a row for each observation: the actions' logits, then the value."""

    def __init__(self, network: Network) -> None:
        self._network, self._module, self._device = network, network.module, network.weights.device
        self._takes_rows = self._device.type == "cpu" and _starts_with_input_layer(network)

    @torch.no_grad()
    def act(self, inputs: Inputs, packed: Any, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, and the next states."""
        self._set_mode(training=False)
        memory = [self._tensor(states)] if self._network.state_size else []
        logits, values, *after = self._module(self._batch(inputs, packed), *memory)
        return _joined(logits, values).cpu().numpy(), after[0].cpu().numpy() if after else states

    def run(self, inputs: Inputs, packed: Any, sequences: Sequences | None = None) -> tuple[Any, np.ndarray]:
        """What `backpropagate` needs, and the outputs."""
        self._set_mode(training=True)
        batch = self._batch(inputs, packed)
        logits, values, *_ = self._unroll(batch, *map(self._tensor, sequences)) if sequences else self._module(batch)
        outputs = _joined(logits, values)
        return outputs, outputs.detach().cpu().numpy()

    def backpropagate(self, inputs: Inputs, packed: Any, saved: Any, at_outputs: np.ndarray) -> None:
        """Set the network's `gradient`, from the loss's gradient at the outputs."""
        self._network.zero_grad()
        if saved.requires_grad:
            with torch.autograd.set_multithreading_enabled(False):  # a GPU's own thread would cost a hand-over
                saved.backward(self._tensor(at_outputs))

    def _unroll(self, batch: torch.Tensor, states: torch.Tensor, starts: torch.Tensor) -> Any:
        # The GRU's shortcut would pass over a subclass's `forward`, and over a hook on the whole module.
        if isinstance(self._module, GRU) and self._network.takes_encoded_inputs and not flat.is_hooked(self._module):
            return self._module.unroll(batch, states, starts)
        steps = []
        for seen, kept in zip(batch.unflatten(0, starts.shape), ~starts[..., None], strict=True):
            *outputs, states = self._module(seen, states * kept)
            steps.append(outputs)
        return map(torch.cat, zip(*steps, strict=True))

    def _batch(self, inputs: Inputs, packed: Any) -> Any:
        return packed if self._takes_rows and isinstance(packed, OneHotRows) else self._tensor(inputs.unpack(packed))

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)

    def _set_mode(self, training: bool) -> None:
        if self._module.training != training:
            self._module.train(training)


class DevicePasses(AutogradPasses):
    """They run on a copy. The weights, the optimiser and the hooks stay on the CPU, so a method needs no change."""

    def __init__(self, network: Network, device: torch.device) -> None:
        super().__init__(Network(flat.copy_of(network.module, {}).to(device), network.space, network.num_actions))
        self._original = network

    def refresh(self) -> None:
        self._network.set_weights(self._original.weights.data)

    def backpropagate(self, inputs: Inputs, packed: Any, saved: Any, at_outputs: np.ndarray) -> None:
        super().backpropagate(inputs, packed, saved, at_outputs)
        self._original.gradient.copy_(self._network.gradient)
        for ours, theirs in zip(self._module.buffers(), self._original.buffers(), strict=True):
            theirs.copy_(ours)
        self._original.sync()


Passes = AutogradPasses | SparsePasses


def passes_for(network: Network, device: str) -> Passes:
    if device != "cpu":
        return DevicePasses(network, torch_device(device))
    if not (layers := plain_layers(network)):
        return AutogradPasses(network)
    slots = {id(slot.tensor): slot for slot in network.slots.values()}
    first, second, actions, value = layers
    parts = [
        [first.weight],
        [second.weight],
        [actions.weight, value.weight],
        [first.bias],
        [second.bias],
        [actions.bias, value.bias],
    ]
    places = [slice(slots[id(part[0])].place.start, slots[id(part[-1])].place.stop) for part in parts]
    shapes = [(-1, second.in_features)] * 3 + [(-1,)] * 3
    weights, gradient = network.weights.detach().numpy(), network.gradient.numpy()
    values, gradients = (
        Layers(*(vector[place].reshape(shape) for place, shape in zip(places, shapes, strict=True)))
        for vector in (weights, gradient)
    )
    return SparsePasses(values, gradients, gradient if network.module.later_heads else None)


def plain_layers(network: Network) -> list[Any] | None:
    """The two layers and the two heads, if the module is a built-in one with nothing else in it."""
    module = network.module
    if type(module) not in (MLP, Centred) or not _starts_with_input_layer(network):
        return None
    trunk, heads = module.features_extractor, [module.action_net, module.value_net, *module.later_heads.modules()]
    heads = [head for head in heads if not isinstance(head, nn.ModuleList)]
    if [type(layer) for layer in (*trunk, *heads)] != [
        InputLayer,
        nn.ReLU,
        nn.Linear,
        nn.ReLU,
        *[nn.Linear] * len(heads),
    ]:
        return None
    linear = [trunk.first, trunk.second, *heads]
    expected = [layer.weight for layer in linear] + [layer.bias for layer in linear]
    is_whole = list(map(id, expected)) == [id(slot.tensor) for slot in network.slots.values()]
    is_hooked = any(map(flat.is_hooked, (*module.modules(), *module.parameters())))
    is_square = trunk.second.in_features == trunk.second.out_features
    return [trunk.first, trunk.second, *module.heads] if is_whole and is_square and not is_hooked else None


def _starts_with_input_layer(network: Network) -> bool:
    trunk = getattr(network.module, "features_extractor", None)
    if not network.takes_encoded_inputs or type(trunk) is not nn.Sequential:
        return False
    first = trunk[0]
    return (
        type(first) is InputLayer
        and first.bias is not None
        and not any(map(flat.is_hooked, (network.module, trunk, first)))
    )


def _joined(logits: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    return torch.column_stack([logits, values]).float()
