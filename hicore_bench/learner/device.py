"""The network's passes on a GPU. Weights, optimiser and hooks stay on the CPU, so a method needs no change."""

from typing import Any

import numpy as np
import torch
from torch.func import functional_call

from hicore_bench.learner.fast.inputs import Inputs
from hicore_bench.learner.network import Network
from hicore_bench.protocol.config import check_device_name
from hicore_bench.support.errors import HiCoreError


def torch_device(name: str) -> torch.device:
    check_device_name(name)
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        build = "" if torch.version.cuda else " This build of torch is for the CPU alone."
        raise HiCoreError(f"There is no device {name}: torch finds {torch.cuda.device_count()} GPU(s).{build}")
    return device


class _Passes(torch.nn.Module):
    """`functional_call` calls `forward`, which in an SB3 policy samples actions."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.network.logits_and_values(inputs)


class DevicePasses:
    """Stands in for the network's own `run` and `backpropagate`, with autograd on a copy of its weights."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self._network = network
        self._weights = torch.zeros_like(network.gradient, device=device, requires_grad=True)
        self._passes = _Passes(network)
        self._names = [name for name, _ in self._passes.named_parameters()]

    def refresh(self) -> None:
        self._weights.data.copy_(self._network.weights.data)

    def run(self, inputs: Inputs, packed: Any) -> tuple[Any, np.ndarray]:
        rows = torch.from_numpy(inputs.unpack(packed)).to(self._weights.device)
        parameters = dict(zip(self._names, self._network.as_parameters(self._weights), strict=True))
        logits, values = functional_call(self._passes, parameters, rows)
        outputs = torch.column_stack([logits, values])
        return outputs, outputs.detach().cpu().numpy()

    def backpropagate(self, inputs: Inputs, packed: Any, outputs: Any, at_outputs: np.ndarray) -> None:
        with torch.autograd.set_multithreading_enabled(False):  # its own thread would cost a hand-over each step
            (gradient,) = torch.autograd.grad(outputs, self._weights, torch.from_numpy(at_outputs).to(outputs.device))
        self._network.gradient.copy_(gradient)
