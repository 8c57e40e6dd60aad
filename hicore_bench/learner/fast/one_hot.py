"""Images in Minigrid's encoding as sparse one-hot rows: row i is 1 at `columns[i, :counts[i]]`."""

import numpy as np

from hicore_bench.learner.fast.lanes import LANES, add_scaled, load, store, where_positive
from hicore_bench.learner.fast.sparse import padded, panel
from hicore_bench.sim import state as st
from hicore_bench.support.jit import kernel, vectorised

# A cell's channels. Empty floor has none set, and the agent's cell has two when it carries a key.
_WALL, _TARGET, _UNSEEN, _KEY = range(4)
_LOCKED, _OPEN, _CARRIED, _DIRECTION = (_KEY + n * st.NUM_COLOURS for n in (1, 2, 3, 4))
CHANNELS = _DIRECTION + 4


@kernel
def encode(cells: np.ndarray, counts: np.ndarray, columns: np.ndarray) -> None:
    for i in range(len(cells)):
        count, has_agent = 0, False
        for cell in range(cells.shape[1]):
            kind, colour, status = cells[i, cell, 0], cells[i, cell, 1], cells[i, cell, 2]
            if kind == st.WALL_TYPE:
                channel = _WALL
            elif kind == st.TARGET_TYPE:
                channel = _TARGET
            elif kind == st.UNSEEN_TYPE:
                channel = _UNSEEN
            elif kind == st.KEY_TYPE:
                channel = _KEY + colour % st.NUM_COLOURS
            elif kind == st.DOOR_TYPE:
                channel = (_OPEN if status == st.OPEN_STATUS else _LOCKED) + colour % st.NUM_COLOURS
            elif kind == st.AGENT_TYPE and not has_agent:
                channel, has_agent = _DIRECTION + status % 4, True
                if colour:
                    columns[i, count] = cell * CHANNELS + _CARRIED + (colour - 1) % st.NUM_COLOURS
                    count += 1
            else:
                continue
            columns[i, count] = cell * CHANNELS + channel
            count += 1
        counts[i] = count


@vectorised
def layer(counts: np.ndarray, columns: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    result = np.empty((len(counts), padded(len(bias))), np.float32)
    for first in range(0, len(bias), LANES):
        # Few of the matrix's rows are read, so it is copied only where its columns don't fill the lanes.
        weights, start = (matrix, first) if first + LANES <= len(bias) else (panel(matrix, first), 0)
        biases = panel(bias.reshape(1, -1), first)
        for i in range(len(counts)):
            total = load(biases, 0, 0)
            for k in range(counts[i]):
                total = add_scaled(total, 1, load(weights, columns[i, k], start))
            store(result, i, first, where_positive(total, total))
    return result


@vectorised
def transposed_times(counts: np.ndarray, columns: np.ndarray, other: np.ndarray, num_columns: int) -> np.ndarray:
    sums = np.zeros((num_columns, other.shape[1]), np.float32)
    for first in range(0, other.shape[1], LANES):
        for i in range(len(counts)):
            lanes = load(other, i, first)
            for k in range(counts[i]):
                store(sums, columns[i, k], first, add_scaled(load(sums, columns[i, k], first), 1, lanes))
    return sums
