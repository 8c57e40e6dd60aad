"""How the simulator stores things.

A cell is the number `x * STRIDE + y`. The terrain, shared by all levels of a task, gives each cell's kind.
Everything that differs between levels or changes in an episode is one row of integers: a state.
"""

import numpy as np

from hicore_bench.tasks.spec import COLOURS, MAX_SIDE

NUM_COLOURS = len(COLOURS)
STRIDE = MAX_SIDE
NUM_CELLS = STRIDE * STRIDE
NONE = -1  # no cell, or no colour

# Kinds of terrain. DOOR_SLOT + colour is a wall, except in the cell that the level drew for that door.
FLOOR, WALL, DOOR_SLOT = 0, 1, 2

# Columns of a state. OPENED and EVER_HELD have a bit per colour; KEYS and DOORS begin a cell per colour.
AGENT, DIRECTION, CARRYING, STEPS, OPENED, EVER_HELD, TARGET, KEYS = range(8)
DOORS = KEYS + NUM_COLOURS
STATE_SIZE = DOORS + NUM_COLOURS

LEFT, RIGHT, FORWARD, PICKUP, TOGGLE = range(5)
NUM_ACTIONS = 5

# Minigrid's directions are east, south, west, north. Arrays, since a kernel branches to index a tuple.
DX = np.array([1, 0, -1, 0])
DY = np.array([0, 1, 0, -1])
MOVES = DX * STRIDE + DY

# Minigrid's encoding of a cell is (type, colour, status).
UNSEEN_TYPE, EMPTY_TYPE, WALL_TYPE, DOOR_TYPE, KEY_TYPE, TARGET_TYPE, AGENT_TYPE = 0, 1, 2, 4, 5, 8, 10
WALL_COLOUR, TARGET_COLOUR = COLOURS.index("grey"), COLOURS.index("green")
OPEN_STATUS, LOCKED_STATUS = 0, 2
