"""The passes of two ReLU layers under two heads. They skip autograd and all zeros, on the network's own memory."""

from typing import Any, NamedTuple

import numpy as np

from hicore_bench.learner.fast import sparse


class Layers(NamedTuple):
    """Views into a flat vector. Matrices are inputs by outputs, but for the heads."""

    first: np.ndarray
    second: np.ndarray
    heads: np.ndarray  # a row per action, then the value's
    first_bias: np.ndarray
    second_bias: np.ndarray
    heads_bias: np.ndarray


class SparsePasses:
    def __init__(self, layers: Layers, gradients: Layers, unused: np.ndarray | None) -> None:
        """`unused` is the whole gradient, if it has parts that these passes don't write, such as other tasks' heads."""
        self._layers, self._gradients, self._unused = layers, gradients, unused

    def act(self, inputs: Any, packed: Any, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.run(inputs, packed)[1], states

    def run(self, inputs: Any, packed: Any, sequences: Any = None) -> tuple[Any, np.ndarray]:
        layers = self._layers
        first = inputs.layer(packed, layers.first, layers.first_bias)
        second = sparse.layer(first, layers.second, layers.second_bias)
        return (first, second), sparse.heads(second, layers.heads, layers.heads_bias)

    def backpropagate(self, inputs: Any, packed: Any, saved: Any, at_outputs: np.ndarray) -> None:
        (first, second), layers, gradients, width = saved, self._layers, self._gradients, len(self._layers.second)
        if self._unused is not None:
            self._unused.fill(0)
        gradients.heads[:] = sparse.transposed_times(at_outputs, second)[:, :width]
        np.einsum("ij->j", at_outputs, out=gradients.heads_bias)
        at_second = sparse.back_to_layer(at_outputs, layers.heads, second, gradients.second_bias)
        gradients.second[:] = sparse.transposed_times(first, at_second)[:width, :width]
        at_first = sparse.back_to_layer(at_second, layers.second.T.copy(), first, gradients.first_bias)
        inputs.transposed_times(packed, at_first, gradients.first)
