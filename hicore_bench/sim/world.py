"""A task as the arrays that the kernels read."""

from collections.abc import Sequence

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.sim.images import VIEW, draw_grids, draw_views
from hicore_bench.sim.levels import place
from hicore_bench.tasks.spec import COLOURS, START_ROOM, Cell, TaskSpec


def _numbered(cells: list[Cell]) -> list[int]:
    return [x * st.STRIDE + y for x, y in cells]


class World:
    """What all levels of a task share. It never changes."""

    def __init__(self, task: TaskSpec) -> None:
        self.task = task
        doors = {COLOURS.index(colour): _numbered(cells) for colour, cells in task.door_slots.items()}
        rooms = {room: _numbered(cells) for room, cells in task.rooms.items()}

        self.terrain = np.full(st.NUM_CELLS, st.WALL, np.int8)
        for cells in rooms.values():
            self.terrain[cells] = st.FLOOR
        for colour, cells in doors.items():
            self.terrain[cells] = st.DOOR_SLOT + colour

        floor = self.terrain.reshape(st.STRIDE, st.STRIDE)[: task.width, : task.height, None] == st.FLOOR
        self.background = np.where(floor, (st.EMPTY_TYPE, 0, 0), (st.WALL_TYPE, st.WALL_COLOUR, 0)).astype(np.uint8)

        # Doors come first, since nothing may be placed beside one.
        choices = {st.DOORS + colour: cells for colour, cells in doors.items()}
        choices |= {st.KEYS + i: rooms[task.keys[colour]] for i, colour in enumerate(COLOURS) if colour in task.keys}
        choices |= {st.TARGET: rooms[task.target_room], st.AGENT: rooms[START_ROOM]}
        counts = np.array([len(cells) for cells in choices.values()])
        self._placements = np.column_stack([list(choices), counts.cumsum() - counts, counts])
        self._cells = np.concatenate(list(choices.values()))

    def start(self, states: np.ndarray, envs: np.ndarray, levels: np.ndarray) -> None:
        """Put these rows of `states` at the start of these levels."""
        place(self._placements, self._cells, states, envs, levels)

    def first_states(self, levels: Sequence[int]) -> np.ndarray:
        states = np.empty((len(levels), st.STATE_SIZE), np.int32)
        self.start(states, np.arange(len(levels)), np.array(levels, np.uint64))
        return states

    def grids(self, states: np.ndarray, with_agent: bool = True) -> np.ndarray:
        grids = np.empty((len(states), *self.background.shape), np.uint8)
        draw_grids(self.background, states, grids, with_agent)
        return grids

    def views(self, states: np.ndarray) -> np.ndarray:
        views = np.empty((len(states), VIEW, VIEW, 3), np.uint8)
        draw_views(self.terrain, states, views)
        return views
