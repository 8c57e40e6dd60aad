"""The `pixels` observation: the partial view in Minigrid's own tiles, as its RGBImgPartialObsWrapper draws it."""

from functools import cache

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.sim.images import VIEW, VIEW_AGENT
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.jit import inlined, kernel

TILE = 8
SHAPE = (VIEW * TILE, VIEW * TILE, 3)
_WORDS = TILE * 3 // 8  # a tile's line of pixels is copied as this many 8-byte words
_UP = 3
# The cells that a view can hold; and then what can lie under the agent.
_CELLS = [
    *[
        (st.UNSEEN_TYPE, 0, 0),
        (st.EMPTY_TYPE, 0, 0),
        (st.WALL_TYPE, st.WALL_COLOUR, 0),
        (st.TARGET_TYPE, st.TARGET_COLOUR, 0),
    ],
    *[(st.KEY_TYPE, colour, 0) for colour in range(st.NUM_COLOURS)],
    *[
        (st.DOOR_TYPE, colour, status)
        for colour in range(st.NUM_COLOURS)
        for status in (st.OPEN_STATUS, st.LOCKED_STATUS)
    ],
]
_UNDER_AGENT = [cell for cell in _CELLS if cell[0] in (st.EMPTY_TYPE, st.KEY_TYPE)]
_CODES = np.array(_CELLS + _UNDER_AGENT, np.uint8)
_NUMBERS = np.zeros((2, *_CODES.max(axis=0) + 1), np.int8)  # by whether the agent is there, and by the cell
_NUMBERS[(np.arange(len(_CODES)) >= len(_CELLS)).astype(int), *_CODES.T] = np.arange(len(_CODES))


def draw_pixels(views: np.ndarray) -> np.ndarray:
    pixels = np.empty((len(views), *SHAPE), np.uint8)
    _lay_tiles(views, _tiles(), _as_words(pixels))
    return pixels


def read_pixels(pixels: np.ndarray) -> np.ndarray:
    """The partial views that they were drawn from."""
    views = np.empty((len(pixels), VIEW, VIEW, 3), np.uint8)
    if not _match_tiles(_as_words(np.ascontiguousarray(pixels, np.uint8)), _tiles(), views):
        raise HiCoreError('These frames are not as obs="pixels" draws them, so their cells can\'t be read.')
    return views


def _as_words(pixels: np.ndarray) -> np.ndarray:
    return pixels.reshape(len(pixels), VIEW, TILE, VIEW, TILE * 3).view(np.uint64)


@cache
def _tiles() -> np.ndarray:
    from minigrid.core.grid import Grid  # importing Minigrid loads pygame
    from minigrid.core.world_object import WorldObj

    tiles = [
        Grid.render_tile(
            WorldObj.decode(*code), _UP if number >= len(_CELLS) else None, code[0] != st.UNSEEN_TYPE, TILE
        )
        for number, code in enumerate(_CODES.tolist())
    ]
    return np.array(tiles).astype(np.uint8).reshape(len(tiles), TILE, -1).view(np.uint64)


@kernel
def _lay_tiles(views: np.ndarray, tiles: np.ndarray, words: np.ndarray) -> None:
    for i in range(len(views)):
        for y in range(VIEW):
            for x in range(VIEW):
                number = _NUMBERS[int((x, y) == VIEW_AGENT), views[i, x, y, 0], views[i, x, y, 1], views[i, x, y, 2]]
                for line in range(TILE):
                    for word in range(_WORDS):
                        words[i, y, line, x, word] = tiles[np.uintp(number), line, word]


@inlined
def _is_tile(words: np.ndarray, i: int, x: int, y: int, tiles: np.ndarray, number: int) -> bool:
    for line in range(TILE - 1, -1, -1):  # the first line, which is the grid's, tells least
        for word in range(_WORDS):
            if words[i, y, line, x, word] != tiles[number, line, word]:
                return False
    return True


@kernel
def _match_tiles(words: np.ndarray, tiles: np.ndarray, views: np.ndarray) -> bool:
    for i in range(len(words)):
        for y in range(VIEW):
            for x in range(VIEW):
                number = 0
                while number < len(tiles) and not _is_tile(words, i, x, y, tiles, number):
                    number += 1
                if number == len(tiles):
                    return False
                for part in range(3):
                    views[i, x, y, part] = _CODES[number, part]
    return True
