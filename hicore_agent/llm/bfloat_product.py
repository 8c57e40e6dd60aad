"""A float32 product with bfloat16 weights, which widens each weight as it is read.

Between two choices the model reads only a few tokens. For those, this takes a third of the time of a widened copy.
"""

import numpy as np
import torch

from hicore_bench.support.jit import vectorised

ROWS_AT_ONCE = 4  # by two inputs: as many sums as stay in registers

Pair = tuple[np.float32, np.float32]


def suits(weights: torch.Tensor) -> bool:
    is_in_whole_words = weights.is_contiguous() and weights.storage_offset() % 2 == weights.shape[1] % 2 == 0
    return weights.dtype == torch.bfloat16 and is_in_whole_words and len(weights) % ROWS_AT_ONCE == 0


def times(weights: torch.Tensor, evens: np.ndarray, odds: np.ndarray) -> torch.Tensor:
    """`weights @ inputs.T`, from the inputs' even and odd columns."""
    product = np.empty((len(weights), len(evens)), np.float32)
    _times(weights.view(torch.uint32).numpy(), evens, odds, product)
    return torch.from_numpy(product)


@vectorised
def _add(sums: Pair, two_weights: np.uint32, first: Pair, second: Pair) -> Pair:
    """A bfloat16 is the upper half of a float32, and a 32-bit word holds an even and an odd column's."""
    even, odd = np.uint32(two_weights << 16).view(np.float32), np.uint32(two_weights & 0xFFFF0000).view(np.float32)
    return sums[0] + even * first[0] + odd * first[1], sums[1] + even * second[0] + odd * second[1]


@vectorised
def _times(weights: np.ndarray, evens: np.ndarray, odds: np.ndarray, product: np.ndarray) -> None:
    for row in range(0, len(weights), ROWS_AT_ONCE):
        for i in range(0, len(evens), 2):
            j = min(i + 1, len(evens) - 1)
            a = b = c = d = np.float32(0), np.float32(0)
            for k in range(weights.shape[1]):
                first, second = (evens[i, k], odds[i, k]), (evens[j, k], odds[j, k])
                a = _add(a, weights[row, k], first, second)
                b = _add(b, weights[row + 1, k], first, second)
                c = _add(c, weights[row + 2, k], first, second)
                d = _add(d, weights[row + 3, k], first, second)
            for offset, sums in enumerate((a, b, c, d)):
                product[row + offset, i], product[row + offset, j] = sums
