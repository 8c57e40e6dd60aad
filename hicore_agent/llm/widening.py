"""Float32 arithmetic on weights that stay in 16 bits.

Float32 weights would double the model's memory, and most processors multiply bfloat16 seven times more slowly.
"""

from concurrent.futures import Executor

import torch
from torch import nn

_TILE_WEIGHTS = 2**19  # a widened tile stays in the processor's cache


class WideningLinear(nn.Module):
    def __init__(self, linear: nn.Linear, pool: Executor) -> None:
        super().__init__()
        self._tiles = linear.weight.detach().split(max(1, _TILE_WEIGHTS // linear.in_features))
        self._bias = None if linear.bias is None else linear.bias.detach().float()
        self._pool = pool

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        columns = inputs.flatten(0, -2).T
        # Unlike torch's own threads, a pool doesn't stall when a training job has one of the cores.
        products = self._pool.map(lambda tile: tile.float() @ columns, self._tiles)
        outputs = torch.cat(list(products)).T.contiguous().unflatten(0, inputs.shape[:-1])
        return outputs if self._bias is None else outputs + self._bias


def widen(module: nn.Module, pool: Executor) -> None:
    """Make a module compute in float32, in place."""
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, WideningLinear(child, pool))
        elif isinstance(child, nn.Embedding):
            child.register_forward_hook(lambda _module, _inputs, output: output.float())
        else:
            widen(child, pool)
    for parameter in module.parameters(recurse=False):
        parameter.data = parameter.data.float()
