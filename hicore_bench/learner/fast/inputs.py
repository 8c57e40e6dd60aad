"""Stored observations. Most inputs of the built-in networks are zero, and their first layer skips those."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from hicore_bench.envs.perception import as_array
from hicore_bench.learner.fast import one_hot, sparse
from hicore_bench.learner.fast.encodings import Encoding
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.jit import kernel


class Inputs(ABC):
    """A row for each observation."""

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
        """These rows, packed for the other methods."""

    @abstractmethod
    def unpack(self, packed: Any) -> np.ndarray:
        """As the network's module takes them."""


class PlainInputs(Inputs):
    def __init__(self, shape: tuple[int, ...], rows: int, dtype: Any) -> None:
        super().__init__(shape, rows)
        self._values = np.empty((rows, *shape), dtype)

    def _write(self, rows: slice, batch: np.ndarray) -> None:
        self._values[rows] = batch

    def select(self, rows: np.ndarray | slice) -> np.ndarray:
        """A copy, since a module may scale its input in place."""
        return self._values[rows].copy() if isinstance(rows, slice) else self._values.take(rows, axis=0)

    def unpack(self, packed: np.ndarray) -> np.ndarray:
        return packed


class SparseInputs(Inputs):
    """A matrix with a column for each input of the first layer."""

    @abstractmethod
    def layer(self, packed: Any, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """`relu(rows @ matrix + bias)`, padded to whole lanes."""

    @abstractmethod
    def transposed_times(self, packed: Any, matrix: np.ndarray, out: np.ndarray) -> None:
        """`out[:] = rows.T @ matrix`, less the padding of `matrix`."""


class VectorInputs(SparseInputs):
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


class OneHotRows(NamedTuple):
    counts: np.ndarray
    columns: np.ndarray
    rows: np.ndarray


class OneHotInputs(SparseInputs):
    """Encoded images, kept as the columns that are 1."""

    def __init__(self, shape: tuple[int, ...], rows: int, encoding: Encoding) -> None:
        super().__init__(shape, rows)
        self._encoding, self._numbers = encoding, np.arange(rows)
        self._counts = np.zeros(rows, np.int64)
        self._columns = np.zeros((rows, encoding.most_set), np.uint16 if encoding.size < 2**16 else np.uint32)

    def _write(self, rows: slice, batch: np.ndarray) -> None:
        self._encoding.write(np.ascontiguousarray(batch, np.uint8), self._counts[rows], self._columns[rows])

    def select(self, rows: np.ndarray | slice) -> OneHotRows:
        return OneHotRows(self._counts, self._columns, self._numbers[rows])

    def layer(self, packed: OneHotRows, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return one_hot.layer(*packed, matrix, bias, True)

    def transposed_times(self, packed: OneHotRows, matrix: np.ndarray, out: np.ndarray) -> None:
        one_hot.transposed_times(*packed, matrix, out)

    def unpack(self, packed: OneHotRows) -> np.ndarray:
        return one_hot.dense(*packed, self._encoding.size)
