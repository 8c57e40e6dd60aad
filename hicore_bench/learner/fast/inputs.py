"""Stored observations, and their product with the network's first layer. Most inputs are zero, and are skipped."""

from abc import ABC, abstractmethod
from math import prod
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from hicore_bench.envs.perception import as_array
from hicore_bench.learner.fast import one_hot, sparse
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.jit import kernel


def observation_shape(space: Space) -> tuple[int, ...]:
    box = space["image"] if isinstance(space, spaces.Dict) else space
    if not isinstance(box, spaces.Box):
        raise HiCoreError("The PPO learner can't read text. Use --obs features, grid or minigrid.")
    return box.shape


def input_size(shape: tuple[int, ...]) -> int:
    return shape[0] if len(shape) == 1 else prod(shape[:2]) * one_hot.CHANNELS


def make_inputs(shape: tuple[int, ...], rows: int) -> "Inputs":
    return (_VectorInputs if len(shape) == 1 else _ImageInputs)(shape, rows)


class Inputs(ABC):
    """A matrix with a row per observation and a column per input of the network."""

    def __init__(self, shape: tuple[int, ...], rows: int) -> None:
        self._shape, self._rows = shape, rows

    def write(self, first_row: int, observations: Any) -> None:
        batch = as_array(observations)
        if batch.shape[1:] != self._shape or first_row + len(batch) > self._rows:
            raise HiCoreError(f"The network reads a batch of {self._shape} observations, not shape {batch.shape}.")
        self._write(slice(first_row, first_row + len(batch)), batch)

    @abstractmethod
    def _write(self, rows: slice, batch: np.ndarray) -> None: ...

    @abstractmethod
    def select(self, rows: np.ndarray | slice) -> Any:
        """These rows, packed for the methods below."""

    @abstractmethod
    def layer(self, packed: Any, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """`relu(rows @ matrix + bias)`, padded to whole lanes."""

    @abstractmethod
    def transposed_times(self, packed: Any, matrix: np.ndarray, out: np.ndarray) -> None:
        """`out[:] = rows.T @ matrix`, less the padding of `matrix`."""

    @abstractmethod
    def unpack(self, packed: Any) -> np.ndarray: ...


class _VectorInputs(Inputs):
    """A task uses few of the colours, so only columns that have ever been non-zero are kept."""

    def __init__(self, shape: tuple[int, ...], rows: int) -> None:
        super().__init__(shape, rows)
        self._values = np.zeros((rows, 0), np.float32)
        self._is_live = np.zeros(shape, bool)
        self._live = np.zeros(0, np.intp)

    def _write(self, rows: slice, batch: np.ndarray) -> None:
        batch = np.ascontiguousarray(batch, np.float32)
        while not _copy_live_columns(batch, self._is_live, self._live, self._values[rows]):
            new = np.flatnonzero(batch.any(axis=0) > self._is_live)
            self._is_live[new] = True
            self._live = np.append(self._live, new)
            if lacking := sparse.padded(len(self._live)) - self._values.shape[1]:
                self._values = np.pad(self._values, ((0, 0), (0, lacking)))

    def select(self, rows: np.ndarray | slice) -> np.ndarray:
        return self._values[rows] if isinstance(rows, slice) else self._values.take(rows, axis=0)

    def layer(self, packed: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return sparse.layer(packed, matrix.take(self._live, axis=0), bias)

    def transposed_times(self, packed: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
        out[:] = 0
        # The gradient is the sparser factor, so it goes on the left.
        out[self._live] = sparse.transposed_times(matrix, packed)[: out.shape[1], : len(self._live)].T

    def unpack(self, packed: np.ndarray) -> np.ndarray:
        dense = np.zeros((len(packed), *self._shape), np.float32)
        dense[:, self._live] = packed[:, : len(self._live)]
        return dense


@kernel
def _copy_live_columns(batch: np.ndarray, is_live: np.ndarray, live: np.ndarray, out: np.ndarray) -> bool:
    """Returns whether those were all the non-zero columns."""
    used = np.zeros(len(is_live), np.int32)
    for i in range(len(batch)):
        for column in range(len(used)):
            used[column] |= np.int32(batch[i, column] != 0)
        for k in range(len(live)):
            out[i, k] = batch[i, np.uintp(live[k])]
    return not (used > is_live).any()


class _ImageInputs(Inputs):
    """One-hot cells, kept as the columns that are 1."""

    def __init__(self, shape: tuple[int, ...], rows: int) -> None:
        super().__init__(shape, rows)
        self._counts = np.zeros(rows, np.int64)
        self._columns = np.zeros((rows, prod(shape[:2]) + 1), np.uint32)

    def _write(self, rows: slice, batch: np.ndarray) -> None:
        cells = np.ascontiguousarray(batch, np.uint8).reshape(len(batch), -1, 3)
        one_hot.encode(cells, self._counts[rows], self._columns[rows])

    def select(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        return self._counts[rows], self._columns[rows]

    def layer(self, packed: tuple[np.ndarray, np.ndarray], matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return one_hot.layer(*packed, matrix, bias)

    def transposed_times(self, packed: tuple[np.ndarray, np.ndarray], matrix: np.ndarray, out: np.ndarray) -> None:
        out[:] = one_hot.transposed_times(*packed, matrix, len(out))[:, : out.shape[1]]

    def unpack(self, packed: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        counts, columns = packed
        row, entry = np.nonzero(np.arange(columns.shape[1]) < counts[:, None])
        dense = np.zeros((len(counts), input_size(self._shape)), np.float32)
        dense[row, columns[row, entry]] = 1
        return dense
