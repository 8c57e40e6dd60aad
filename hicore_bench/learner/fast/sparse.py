"""Matrix products that skip the zeros of their left factor.

Three inputs in four are zero, and so are four hidden units in five. Results are padded with zeros to whole lanes.
"""

from typing import Any

import numpy as np

from hicore_bench.learner.fast.lanes import (
    LANES,
    add_scaled,
    dot,
    load,
    lowest_bit,
    nonzero_bits,
    store,
    where_positive,
    zeros,
)
from hicore_bench.support.jit import inlined, vectorised


@inlined
def padded(columns: int) -> int:
    return -(-columns // LANES) * LANES


@inlined
def panel(matrix: np.ndarray, first: int) -> np.ndarray:
    """The columns from `first` that fill one set of lanes, side by side and aligned."""
    if matrix.shape[1] == LANES and matrix.ctypes.data % 32 == 0:
        return matrix
    columns = np.zeros((len(matrix), LANES), np.float32)
    for row in range(len(matrix)):
        source = matrix[row, first : first + LANES]
        for lane in range(len(source)):
            columns[row, lane] = source[lane]
    return columns


@inlined
def _nonzero(rows: np.ndarray, i: int, start: int) -> int:
    if start + LANES <= rows.shape[1]:
        return nonzero_bits(load(rows, i, start))
    return (1 << rows.shape[1] - start) - 1  # too few to fill the lanes: take them all


@inlined
def _add_row_times(total: Any, rows: np.ndarray, i: int, columns: np.ndarray) -> Any:
    for start in range(0, rows.shape[1], LANES):
        bits = _nonzero(rows, i, start)
        while bits:
            k, bits = start + lowest_bit(bits), bits & bits - 1
            total = add_scaled(total, rows[i, np.uintp(k)], load(columns, k, 0))
    return total


@vectorised
def layer(rows: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`relu(rows @ matrix + bias)`"""
    result = np.empty((len(rows), padded(len(bias))), np.float32)
    for first in range(0, len(bias), LANES):
        columns, biases = panel(matrix, first), panel(bias.reshape(1, -1), first)
        for i in range(len(rows)):
            total = _add_row_times(load(biases, 0, 0), rows, i, columns)
            store(result, i, first, where_positive(total, total))
    return result


@vectorised
def heads(hidden: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`hidden @ matrix.T + bias`. With so few outputs, skipping zeros would cost more than it saves."""
    result = np.empty((len(hidden), len(bias)), np.float32)
    for first in range(0, matrix.shape[1], LANES):
        columns = panel(matrix, first)
        for i in range(len(hidden)):
            lanes = load(hidden, i, first)
            for output in range(len(bias)):
                so_far = result[i, output] if first else bias[output]
                result[i, output] = so_far + dot(lanes, load(columns, output, 0))
    return result


@vectorised
def back_to_layer(rows: np.ndarray, matrix: np.ndarray, hidden: np.ndarray, at_bias: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, where the ReLU that gave `hidden` let it through. `at_bias` gets its sum over the rows."""
    result, sums = np.empty_like(hidden), np.zeros((1, hidden.shape[1]), np.float32)
    for first in range(0, len(at_bias), LANES):
        columns = panel(matrix, first)
        for i in range(len(rows)):
            passed = where_positive(load(hidden, i, first), _add_row_times(zeros(), rows, i, columns))
            store(result, i, first, passed)
            store(sums, 0, first, add_scaled(load(sums, 0, first), 1, passed))
    for unit in range(len(at_bias)):  # a slice would take two more seconds to compile
        at_bias[unit] = sums[0, unit]
    return result


@vectorised
def transposed_times(rows: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`rows.T @ other`, where `other` fills whole lanes."""
    result = np.empty((rows.shape[1], other.shape[1]), np.float32)
    for first in range(0, other.shape[1], LANES):
        sums = np.zeros((len(result), LANES), np.float32)
        for i in range(len(rows)):
            lanes = load(other, i, first)
            for start in range(0, rows.shape[1], LANES):
                bits = _nonzero(rows, i, start)
                while bits:
                    k, bits = start + lowest_bit(bits), bits & bits - 1
                    store(sums, k, 0, add_scaled(load(sums, k, 0), rows[i, np.uintp(k)], lanes))
        for k in range(len(result)):
            store(result, k, first, load(sums, k, 0))
    return result
