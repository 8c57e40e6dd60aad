"""Images in Minigrid's encoding as sparse rows: row i is 1 at `columns[i, :counts[i]]`, and 0 elsewhere."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.support.jit import inlined, kernel

_FLOOR_TYPE, _BALL_TYPE, _BOX_TYPE, _LAVA_TYPE, _CLOSED_STATUS = 3, 6, 7, 9, 1  # Minigrid's, which our tasks lack
_CODES = (16, 8, 4)  # room for every type, colour and status, so that a mask keeps any byte in bounds


class Encoding(NamedTuple):
    size: int  # of a row
    most_set: int
    write: Callable[[np.ndarray, np.ndarray, np.ndarray], None]  # from images to `counts` and `columns`


# Cell by cell. Empty floor sets no channel.
_WALL, _TARGET, _UNSEEN, _KEY = range(4)
_LOCKED, _OPEN, _CARRIED, _DIRECTION = (_KEY + n * st.NUM_COLOURS for n in (1, 2, 3, 4))
CHANNELS = _DIRECTION + 4


def _channels_of(kind: int, colour: int, status: int) -> list[int]:
    """What our tasks lack has a code of the agent's channels, which the partial view doesn't otherwise use."""
    if kind == st.AGENT_TYPE:
        return [_CARRIED + (colour - 1) % st.NUM_COLOURS] * bool(colour) + [_DIRECTION + status]
    colour %= st.NUM_COLOURS
    doors = {st.OPEN_STATUS: [_OPEN + colour], _CLOSED_STATUS: [_LOCKED + colour, _DIRECTION]}
    return {
        st.WALL_TYPE: [_WALL],
        st.TARGET_TYPE: [_TARGET],
        st.UNSEEN_TYPE: [_UNSEEN],
        st.KEY_TYPE: [_KEY + colour],
        st.DOOR_TYPE: doors.get(status, [_LOCKED + colour]),
        _BALL_TYPE: [_CARRIED + colour],
        _BOX_TYPE: [_CARRIED + colour, _WALL],
        _LAVA_TYPE: [_DIRECTION + 1, _DIRECTION + 3],
        _FLOOR_TYPE: [_CARRIED + colour, _UNSEEN],
    }.get(kind, [])


CELL_CHANNELS = np.array([[*_channels_of(*code), st.NONE, st.NONE][:2] for code in np.ndindex(_CODES)], np.int8)


@inlined
def code_of(kind: int, colour: int, status: int) -> int:
    """A cell's row in the tables here."""
    return (kind & 15) * 32 + (colour & 7) * 4 + (status & 3)


@kernel
def _write_cells(images: np.ndarray, counts: np.ndarray, columns: np.ndarray) -> None:
    cells = images.reshape(len(images), -1, 3)
    for i in range(len(cells)):
        count = 0
        for cell in range(cells.shape[1]):
            if cells[i, cell, 0] != st.EMPTY_TYPE:
                code = code_of(cells[i, cell, 0], cells[i, cell, 1], cells[i, cell, 2])
                for part in range(2):
                    if CELL_CHANNELS[code, part] != st.NONE:
                        columns[i, count] = cell * CHANNELS + CELL_CHANNELS[code, part]
                        count += 1
        counts[i] = count


def by_cell(width: int, height: int) -> Encoding:
    return Encoding(width * height * CHANNELS, 2 * width * height, _write_cells)


# As seen from the agent: what it carries, the kind of each cell round it, and where each thing lies.
REACH, FAR = 3, 12
_WINDOW, _OFFSETS = 2 * REACH + 1, 2 * FAR + 1
_DOOR_KINDS = {st.OPEN_STATUS: 1, _CLOSED_STATUS: 3}
_KINDS = {st.KEY_TYPE: 2, _BALL_TYPE: 4, _BOX_TYPE: 5, st.TARGET_TYPE: 6, st.WALL_TYPE: 7, _LAVA_TYPE: 8}
_TARGET_KIND, _WALL_KIND, _NUM_KINDS = 6, 7, 9  # the kinds before the target have colours
# A thing of each coloured kind counts in up to three groups: its colour's, any colour's, and the carried colour's.
_ANY_COLOUR, _CARRIED_COLOUR, _GROUPS = range(st.NUM_COLOURS, st.NUM_COLOURS + 3)
_NUM_THINGS = _TARGET_KIND * _GROUPS + 1
_THING_SIZE = 2 * _OFFSETS + 9
_NEAR = st.NUM_COLOURS
_THINGS = _NEAR + _NUM_KINDS * _WINDOW**2
_CELL_KINDS = np.array(
    [
        _DOOR_KINDS.get(status, 0) if kind == st.DOOR_TYPE else _KINDS.get(kind, st.NONE)
        for kind, _, status in np.ndindex(_CODES)
    ],
    np.int8,
)


@inlined
def _write_window(image: np.ndarray, x: int, y: int, dx: int, dy: int, row: np.ndarray, written: int) -> int:
    for ahead in range(-REACH, REACH + 1):
        for right in range(-REACH, REACH + 1):
            there_x, there_y, kind = x + ahead * dx - right * dy, y + ahead * dy + right * dx, st.NONE
            if 0 <= there_x < image.shape[0] and 0 <= there_y < image.shape[1]:
                across, down = np.uintp(there_x), np.uintp(there_y)
                kind = _CELL_KINDS[code_of(image[across, down, 0], 0, image[across, down, 2])]
            # Without a branch, which would be mispredicted: an empty cell's entry is overwritten.
            row[written] = _NEAR + kind * _WINDOW**2 + (ahead + REACH) * _WINDOW + right + REACH
            written += kind != st.NONE
    return written


@inlined
def _write_thing(thing: int, ahead: int, right: int, row: np.ndarray, written: int, nearest: np.ndarray) -> int:
    """Of a group, only the nearest counts. `nearest` has that one's rank so far, and its place in the row."""
    rank = ((abs(ahead) + abs(right)) * 256 - ahead) * 256 + right  # a tie goes the same way however the map lies
    if nearest[thing, 1] == st.NONE:
        nearest[thing, 1], written = written, written + 3
    elif rank >= nearest[thing, 0]:
        return written
    nearest[thing, 0], place, first = rank, nearest[thing, 1], _THINGS + thing * _THING_SIZE
    row[place] = first + FAR + min(max(ahead, -FAR), FAR)
    row[place + 1] = first + _OFFSETS + FAR + min(max(right, -FAR), FAR)
    row[place + 2] = first + 2 * _OFFSETS + 3 * np.sign(ahead) + np.sign(right) + 4
    return written


@kernel
def _write_centred(images: np.ndarray, counts: np.ndarray, columns: np.ndarray) -> None:
    count, width, height, _ = images.shape
    cells = images.reshape(count, -1, 3)
    things, nearest = np.empty(width * height, np.int64), np.empty((_NUM_THINGS, 2), np.int64)
    for i in range(count):
        agent, found = 0, 0
        for cell in range(width * height):
            if cells[i, cell, 0] == st.AGENT_TYPE:
                agent = cell
            elif cells[i, cell, 0] > _FLOOR_TYPE:
                things[found], found = cell, found + 1
        (x, y), direction, row = divmod(agent, height), cells[i, agent, 2] & 3, columns[i]
        dx, dy, carried = st.DX[direction], st.DY[direction], cells[i, agent, 1] - 1
        row[0] = carried % st.NUM_COLOURS
        written = _write_window(images[i], x, y, dx, dy, row, int(carried != st.NONE))
        nearest[:] = st.NONE
        for cell in things[:found]:
            kind, colour = _CELL_KINDS[code_of(cells[i, cell, 0], 0, cells[i, cell, 2])], cells[i, cell, 1]
            across, down = cell // height - x, cell % height - y
            ahead, right, first = across * dx + down * dy, down * dx - across * dy, kind * _GROUPS
            if kind == _TARGET_KIND:
                written = _write_thing(first, ahead, right, row, written, nearest)
            elif 0 <= kind < _TARGET_KIND:
                written = _write_thing(first + colour % st.NUM_COLOURS, ahead, right, row, written, nearest)
                written = _write_thing(first + _ANY_COLOUR, ahead, right, row, written, nearest)
                if colour == carried:
                    written = _write_thing(first + _CARRIED_COLOUR, ahead, right, row, written, nearest)
        counts[i] = written


CENTRED = Encoding(_THINGS + _NUM_THINGS * _THING_SIZE, 2 + _WINDOW**2 + 3 * _NUM_THINGS, _write_centred)
