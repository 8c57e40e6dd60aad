"""A first layer that also takes one-hot rows as they are stored, and then adds up the weights of their ones."""

from typing import Any

import numpy as np
import torch
from torch import nn

from hicore_bench.learner.fast import one_hot
from hicore_bench.learner.fast.inputs import OneHotRows
from hicore_bench.learner.fast.lanes import LANES


class InputLayer(nn.Linear):
    def forward(self, inputs: torch.Tensor | OneHotRows) -> torch.Tensor:
        if isinstance(inputs, OneHotRows):
            return _OneHotProduct.apply(self.weight.T.contiguous(), self.bias, inputs)
        return super().forward(inputs)


class _OneHotProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: torch.Tensor, bias: torch.Tensor, rows: OneHotRows) -> torch.Tensor:
        context.rows, context.shape = rows, matrix.shape
        product = one_hot.layer(*rows, matrix.detach().numpy(), bias.detach().numpy(), False)
        return torch.from_numpy(product[:, : len(bias)])

    @staticmethod
    def backward(context: Any, *at_outputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        (gradient,), at_matrix = at_outputs, np.empty(context.shape, np.float32)
        padded = nn.functional.pad(gradient, (0, -gradient.shape[1] % LANES)).contiguous()
        rows: OneHotRows = context.rows
        one_hot.transposed_times(*rows, padded.numpy(), at_matrix)
        return torch.from_numpy(at_matrix), gradient.sum(dim=0), None
