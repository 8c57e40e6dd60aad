"""Gradient clipping and Adam in one pass. At this size, torch's optimiser spends longer on calls than on arithmetic."""

import numpy as np

from hicore_bench.support.jit import vectorised

BETAS, EPSILON = (0.9, 0.999), 1e-5  # Stable-Baselines3's
_TINY = 1e-30  # a dead unit's moments decay towards subnormal numbers, which some processors are slow on


class Adam:
    def __init__(self, weights: np.ndarray, gradient: np.ndarray, learning_rate: float, max_norm: float) -> None:
        self._vectors = weights, gradient, np.zeros_like(weights), np.zeros_like(weights)
        self._learning_rate, self._max_norm = learning_rate, max_norm
        self._steps = 0

    def step(self) -> None:
        self._steps += 1
        _step(*self._vectors, self._steps, self._learning_rate, self._max_norm)


@vectorised
def _step(
    weights: np.ndarray,
    gradient: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    steps: int,
    learning_rate: float,
    max_norm: float,
) -> None:
    f32 = np.float32
    squared_norm = f32(0)
    for i in range(len(gradient)):
        squared_norm += gradient[i] * gradient[i]
    scale = f32(min(1.0, max_norm / (np.sqrt(squared_norm) + 1e-6)))
    rate, unbias = f32(learning_rate / (1 - BETAS[0] ** steps)), f32(1 / (1 - BETAS[1] ** steps))
    for i in range(len(weights)):
        clipped = gradient[i] * scale
        mean = means[i] + f32(1 - BETAS[0]) * (clipped - means[i])
        square = squares[i] + f32(1 - BETAS[1]) * (clipped * clipped - squares[i])
        weights[i] -= rate * mean / (np.sqrt(square * unbias) + f32(EPSILON))
        means[i], squares[i] = mean if abs(mean) > f32(_TINY) else f32(0), square if square > f32(_TINY) else f32(0)
