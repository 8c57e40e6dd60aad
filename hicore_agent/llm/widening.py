"""Float32 arithmetic on weights that stay in 16 bits.

Float32 weights would double the model's memory, and most processors multiply bfloat16 seven times more slowly.
The weights are replaced and the modules are not, since each architecture has its own ways of using them.
"""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_map_only

from hicore_agent.llm import bfloat_product

_FEW_TOKENS = 64  # for more, widening once and using torch's product is quicker
_TILE_WEIGHTS = 2**19  # a widened tile stays in the processor's cache
_PIECE_ROWS = 1024  # larger than a tile, since nothing is copied


class Widened(torch.Tensor):
    """A float32 tensor to its users. It widens only the part that an operation needs, and only while that runs."""

    stored: torch.Tensor
    pool: Executor
    # If set, a linear layer's other outputs are left at zero, and their weights are never read from the disk.
    wanted_rows: list[int] | None = None

    def __new__(cls, stored: torch.Tensor, pool: Executor) -> "Widened":
        widened = cls._make_wrapper_subclass(cls, stored.shape, dtype=torch.float32, device=stored.device)
        widened.stored, widened.pool = stored, pool
        return widened

    @classmethod
    def __torch_function__(cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        match args:
            case (inputs, Widened() as weights, *rest) if func is nn.functional.linear and inputs.is_cpu and not kwargs:
                return weights._linear(inputs, *rest)
            case (tokens, Widened() as weights, *rest) if func is nn.functional.embedding:
                return func(tokens, weights.stored, *rest, **kwargs or {}).float()
            case (Widened() as weights, index) if func is torch.Tensor.__getitem__ and weights.stored.dim() > 2:
                return cls(weights.stored[index], weights.pool)  # one expert of a mixture
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **kwargs or {})

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        if func is torch.ops.aten.detach.default:
            return cls(args[0].stored, args[0].pool)
        if func._schema.is_mutable and isinstance(args[0], cls):
            args[0].stored = args[0].stored.float()  # or the change would go to a passing copy
        args, kwargs = tree_map_only(cls, lambda weights: weights.stored.float(), (args, kwargs or {}))
        return func(*args, **kwargs)

    def _linear(self, inputs: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
        if self.wanted_rows is None:
            outputs = self._product(inputs, self.stored)
        else:
            outputs = torch.zeros(*inputs.shape[:-1], len(self.stored))
            outputs[..., self.wanted_rows] = self._product(inputs, self.stored[self.wanted_rows])
        return outputs if bias is None else outputs + bias

    def _product(self, inputs: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        rows = inputs.float().reshape(-1, weights.shape[1])
        # Unlike torch's own threads, a pool doesn't stall when a training job has one of the cores.
        if len(rows) <= _FEW_TOKENS and bfloat_product.suits(weights):
            evens, odds = (rows[:, start::2].contiguous().numpy() for start in (0, 1))
            products = self.pool.map(lambda piece: bfloat_product.times(piece, evens, odds), weights.split(_PIECE_ROWS))
        else:
            tiles = weights.split(max(1, _TILE_WEIGHTS // weights.shape[1]))
            products = self.pool.map(lambda tile: tile.float() @ rows.T, tiles)
        return torch.cat(list(products)).T.contiguous().reshape(*inputs.shape[:-1], len(weights))


def widen(model: nn.Module, pool: Executor) -> None:
    """Make a model compute in float32, in place."""
    for module in model.modules():
        for name, parameter in list(module.named_parameters(recurse=False, remove_duplicate=False)):
            if parameter.is_floating_point():
                weights = parameter.detach()
                weights = Widened(weights.contiguous(), pool) if weights.dim() > 1 else weights.float()
                setattr(module, name, nn.Parameter(weights, requires_grad=False))
        for name, buffer in list(module.named_buffers(recurse=False, remove_duplicate=False)):
            if buffer.is_floating_point():
                setattr(module, name, buffer.float())
