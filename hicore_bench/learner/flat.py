"""A module's parameters as one vector, which shares their memory. Methods and the optimiser work on that."""

from copy import deepcopy
from typing import NamedTuple

import torch
from torch import nn

from hicore_bench.support.errors import HiCoreError


class Slot(NamedTuple):
    tensor: torch.Tensor
    place: slice
    is_transposed: bool

    def view(self, vector: torch.Tensor) -> torch.Tensor:
        part, shape = vector.detach()[self.place], self.tensor.shape
        return part.view(shape[::-1]).T if self.is_transposed else part.view(shape)


def lay_out(module: nn.Module) -> dict[str, Slot]:
    """Matrices, then vectors, then buffers. Stored weights depend on this order."""
    parameters = sorted(module.named_parameters(), key=lambda named: named[1].ndim < 2)
    slots, start = {}, 0
    for name, tensor in [*parameters, *module.named_buffers()]:
        if isinstance(tensor, nn.Parameter) and tensor.dtype != torch.float32:
            raise HiCoreError(f"The network's parameters must be float32, but {name} is {tensor.dtype}.")
        is_transposed = name in getattr(module, "column_major", ()) and tensor.ndim == 2
        slots[name] = Slot(tensor, slice(start, start := start + tensor.numel()), is_transposed)
    return slots


def size_of(slots: dict[str, Slot]) -> int:
    return sum(slot.tensor.numel() for slot in slots.values())


def bind(slots: dict[str, Slot], weights: torch.Tensor, gradient: torch.Tensor) -> None:
    values = [slot.tensor.detach().clone() for slot in slots.values()]  # some may lie in `weights` already
    for slot, value in zip(slots.values(), values, strict=True):
        slot.view(weights).copy_(value)
        if isinstance(slot.tensor, nn.Parameter):
            slot.tensor.data, slot.tensor.grad = slot.view(weights), slot.view(gradient)


def release(earlier: dict[str, Slot], slots: dict[str, Slot]) -> None:
    """A parameter that has left the module gets memory of its own, since its successor may take its place."""
    staying = {id(slot.tensor) for slot in slots.values()}
    for tensor, *_ in earlier.values():
        if isinstance(tensor, nn.Parameter) and id(tensor) not in staying:
            tensor.data, tensor.grad = tensor.detach().clone(), None


def copy_of(module: nn.Module, memo: dict) -> nn.Module:
    """Torch can't copy a tensor with a history, such as an activation that a layer keeps or a pruned weight."""
    waiting = [value for part in module.modules() for value in vars(part).values()]
    seen = set()
    while waiting:
        if id(value := waiting.pop()) not in seen:
            seen.add(id(value))
            if isinstance(value, dict | list | tuple):
                waiting += value.values() if isinstance(value, dict) else value
            elif isinstance(value, torch.Tensor) and not value.is_leaf:
                memo[id(value)] = value.detach().clone()
    return deepcopy(module, memo)


def is_hooked(part: nn.Module | torch.Tensor) -> bool:
    """Whether more runs than its class says."""
    if isinstance(part, torch.Tensor):
        return bool(part._backward_hooks or part._post_accumulate_grad_hooks)
    hooks = (part._forward_hooks, part._forward_pre_hooks, part._backward_hooks, part._backward_pre_hooks)
    return any(hooks) or "forward" in vars(part)


def wiring(module: nn.Module) -> list[object]:
    """It changes with any edit to the module, other than to the values of its weights."""
    parts = [(id(part), type(part), is_hooked(part)) for part in module.modules()]
    parameters = [
        (id(one), one.data_ptr(), one.requires_grad, one.grad is not None and one.grad.data_ptr(), is_hooked(one))
        for one in module.parameters()
    ]
    return [parts, parameters, [buffer.shape for buffer in module.buffers()]]


def blueprint(module: nn.Module) -> list[object]:
    """Equal for two modules if one's weights make the other behave the same."""
    tensors = [*module.named_parameters(), *module.named_buffers()]
    hooked = [*map(is_hooked, module.modules()), *map(is_hooked, module.parameters())]
    return [repr(module), hooked, [(name, tensor.shape, tensor.requires_grad) for name, tensor in tensors]]
