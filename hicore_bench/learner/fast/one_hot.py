"""Products with rows of ones and zeros. Each kernel takes the `rows` that it reads of `counts` and `columns`."""

import numpy as np

from hicore_bench.learner.fast.lanes import LANES, add_scaled, load, store, where_positive
from hicore_bench.learner.fast.sparse import padded, panel
from hicore_bench.support.jit import kernel, vectorised


@vectorised
def layer(
    counts: np.ndarray, columns: np.ndarray, rows: np.ndarray, matrix: np.ndarray, bias: np.ndarray, relu: bool
) -> np.ndarray:
    result = np.empty((len(rows), padded(len(bias))), np.float32)
    for first in range(0, len(bias), LANES):
        # Few of the matrix's rows are read, so it is copied only where its columns don't fill the lanes.
        weights, start = (matrix, first) if first + LANES <= len(bias) else (panel(matrix, first), 0)
        biases = panel(bias.reshape(1, -1), first)
        for i in range(len(rows)):
            total, row = load(biases, 0, 0), np.uintp(rows[i])
            for k in range(counts[row]):
                total = add_scaled(total, 1, load(weights, columns[row, k], start))
            store(result, i, first, where_positive(total, total) if relu else total)
    return result


@vectorised
def _add_transposed_times(
    counts: np.ndarray, columns: np.ndarray, rows: np.ndarray, other: np.ndarray, sums: np.ndarray
) -> None:
    for first in range(0, other.shape[1], LANES):
        for i in range(len(rows)):
            lanes, row = load(other, i, first), np.uintp(rows[i])
            for k in range(counts[row]):
                store(sums, columns[row, k], first, add_scaled(load(sums, columns[row, k], first), 1, lanes))


def transposed_times(
    counts: np.ndarray, columns: np.ndarray, rows: np.ndarray, other: np.ndarray, out: np.ndarray
) -> None:
    """`other` fills whole lanes."""
    sums = out if out.shape[1] == other.shape[1] else np.empty((len(out), other.shape[1]), np.float32)
    sums.fill(0)
    _add_transposed_times(counts, columns, rows, other, sums)
    if sums is not out:
        out[:] = sums[:, : out.shape[1]]


@kernel
def dense(counts: np.ndarray, columns: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    result = np.zeros((len(rows), size), np.float32)
    for i in range(len(rows)):
        for k in range(counts[rows[i]]):
            result[i, columns[rows[i], k]] = 1
    return result
