"""Gradient clipping and Adam in one pass. At this size, torch's optimiser spends longer on calls than on arithmetic."""

from math import isfinite
from typing import Any

import numpy as np

from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.jit import inlined, vectorised

BETAS, EPSILON = (0.9, 0.999), 1e-5  # Stable-Baselines3's
_TINY = 1e-30  # a dead unit's moments decay towards subnormal numbers, which some processors are slow on
_BLOCK = 256


class Adam:
    """`state` has a column for each weight: its two moments, and how much of each its own steps have filled."""

    def __init__(self, weights: np.ndarray, gradient: np.ndarray, max_norm: float) -> None:
        self._weights, self._gradient, self._max_norm = weights, gradient, max_norm
        self._state = np.zeros((4, len(weights)), np.float32)
        self._steps: int | None = 0  # None once the weights have taken different numbers
        self._started = np.zeros(-(-len(weights) // _BLOCK), bool)

    @property
    def state(self) -> np.ndarray:
        if self._steps is not None:
            self._state[2:], self._steps = 1 - np.array(BETAS)[:, None] ** self._steps, None
        return self._state

    def step(self, learning_rate: float, moving: np.ndarray | None = None) -> None:
        """A weight that isn't `moving` keeps its value and its state."""
        if not isfinite(norm := _norm(self._gradient)):
            raise HiCoreError("Training diverged: a gradient is NaN. Check the learning rate and any extra loss.")
        scale = min(1.0, self._max_norm / (norm + 1e-6))
        if moving is None and self._steps is not None:
            self._steps += 1
            _step_all(self._weights, self._gradient, self._state, self._started, self._steps, learning_rate, scale)
        else:
            moving = np.ones(len(self._weights), bool) if moving is None else moving
            _step_each(self._weights, self._gradient, self.state, moving, learning_rate, scale)


@vectorised
def _norm(gradient: np.ndarray) -> float:
    squared_norm = np.float32(0)
    for i in range(len(gradient)):
        squared_norm += gradient[i] * gradient[i]
    return np.sqrt(squared_norm)


@inlined
def _moments(mean: Any, square: Any, gradient: Any) -> tuple[Any, Any]:
    mean += np.float32(1 - BETAS[0]) * (gradient - mean)
    square += np.float32(1 - BETAS[1]) * (gradient * gradient - square)
    tiny, zero = np.float32(_TINY), np.float32(0)
    return mean if abs(mean) > tiny else zero, square if square > tiny else zero


@vectorised
def _step_all(
    weights: np.ndarray,
    gradient: np.ndarray,
    state: np.ndarray,
    started: np.ndarray,
    steps: int,
    learning_rate: float,
    scale: float,
) -> None:
    """Most rows of a first layer over one-hot inputs never get a gradient. Their step is 0, so they are skipped."""
    f32 = np.float32
    rate, unbias = f32(learning_rate / (1 - BETAS[0] ** steps)), f32(1 / (1 - BETAS[1] ** steps))
    for block in range(len(started)):
        first, last = block * _BLOCK, (block + 1) * _BLOCK
        values, slopes, means, squares = (
            weights[first:last],
            gradient[first:last],
            state[0, first:last],
            state[1, first:last],
        )
        if not started[block]:
            nonzero = 0
            for i in range(len(slopes)):
                nonzero += slopes[i] != 0
            started[block] = nonzero > 0
        for i in range(len(values) if started[block] else 0):
            means[i], squares[i] = _moments(means[i], squares[i], slopes[i] * f32(scale))
            values[i] -= rate * means[i] / (np.sqrt(squares[i] * unbias) + f32(EPSILON))


@vectorised
def _step_each(
    weights: np.ndarray, gradient: np.ndarray, state: np.ndarray, moving: np.ndarray, learning_rate: float, scale: float
) -> None:
    f32 = np.float32
    means, squares, means_filled, squares_filled = state[0], state[1], state[2], state[3]
    for i in range(len(weights)):
        if moving[i]:
            means[i], squares[i] = _moments(means[i], squares[i], gradient[i] * f32(scale))
            means_filled[i], squares_filled[i] = _moments(means_filled[i], squares_filled[i], f32(1))
            spread = np.sqrt(squares[i] / squares_filled[i]) + f32(EPSILON)
            weights[i] -= f32(learning_rate) * means[i] / (means_filled[i] * spread)
