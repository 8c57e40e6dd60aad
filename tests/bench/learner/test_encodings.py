import numpy as np
import pytest
from minigrid.core.constants import COLOR_TO_IDX
from minigrid.core.world_object import Ball, Box, Door, Floor, Goal, Key, Lava, Wall

from hicore_bench.learner.fast.encodings import CENTRED, FAR, REACH, by_cell
from hicore_bench.learner.fast.inputs import OneHotInputs
from tests.bench.learner.networks import played

EMPTY, AGENT = (1, 0, 0), (10, 0, 0)
THINGS = [
    *(kind(colour).encode() for colour in COLOR_TO_IDX for kind in (Key, Ball, Box, Door)),
    *(Door(colour, *flags).encode() for colour in COLOR_TO_IDX for flags in ((True,), (False, True))),
    *(kind().encode() for kind in (Goal, Lava, Wall)),
]


def encoded(images, encoding):
    images = np.array(images, np.uint8)
    inputs = OneHotInputs(images.shape[1:], len(images), encoding)
    inputs.write(0, images)
    return inputs.unpack(inputs.select(slice(None)))


def test_each_kind_of_minigrids_cells_has_a_code_of_its_own():
    cells = [*THINGS, EMPTY, (0, 0, 0), *(Floor(colour).encode() for colour in COLOR_TO_IDX)]
    cells += [(10, 0, direction) for direction in range(4)]
    assert len(np.unique(encoded([[[cell]] for cell in cells], by_cell(1, 1)), axis=0)) == len(cells)
    assert len(np.unique(encoded([[[AGENT], [cell]] for cell in [*THINGS, EMPTY]], CENTRED), axis=0)) == len(THINGS) + 1


def test_the_centred_grid_is_the_same_however_the_map_is_turned_or_moved():
    grids = played("grid")
    turned = np.rot90(grids, axes=(1, 2)).copy()
    turned[..., 2] = np.where(turned[..., 0] == 10, (turned[..., 2] + 1) % 4, turned[..., 2])
    moved = np.pad(grids, ((0, 0), (5, 0), (0, 9), (0, 0)))
    expected = encoded(grids, CENTRED)
    assert len(np.unique(expected, axis=0)) == len(grids)
    assert (encoded(turned, CENTRED) == expected).all()
    assert (encoded(moved, CENTRED) == expected).all()
    assert (encoded(grids[:, ::-1], CENTRED) != expected).any(axis=1).all()


@pytest.mark.parametrize(("first", "second", "alike"), [(REACH + 1, FAR, False), (FAR, FAR + 5, True)])
def test_a_things_distance_counts_up_to_a_limit_and_the_nearest_of_two_is_seen(first, second, alike):
    def corridor(*distances):
        return [[AGENT], *([Key("red").encode() if step in distances else EMPTY] for step in range(1, 30))]

    near, far, both = encoded([corridor(first), corridor(second), corridor(first, second)], CENTRED)
    assert (near == far).all() == alike
    assert (near == both).all()


def test_any_bytes_stay_within_the_rows():
    images = np.random.default_rng(0).integers(256, size=(200, 9, 9, 3))
    images[100:] %= 12
    for encoding in (CENTRED, by_cell(9, 9)):
        counts, columns = np.zeros(200, np.int64), np.zeros((200, encoding.most_set + 50), np.uint16)
        encoding.write(images.astype(np.uint8), counts, columns)
        assert counts.max() <= encoding.most_set
        assert max(row[:count].max(initial=0) for row, count in zip(columns, counts, strict=True)) < encoding.size
