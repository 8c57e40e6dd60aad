"""The words in observations: the present state for `text`, and the mission for `minigrid`."""

import re
import string
from functools import lru_cache

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.sim.world import World
from hicore_bench.tasks.spec import COLOURS

MISSION = "use a matching key to unlock a door and reach the goal"  # only words that Minigrid's wrappers know
CHARACTERS = string.ascii_letters + string.digits + " .,:()\n"
MAX_STATE_LENGTH = 1024
HEADINGS = ("east", "south", "west", "north")


def describe_walls(world: World) -> str:
    walls = world.background[..., 0] == st.WALL_TYPE
    columns, rows = _runs(walls), _runs(walls.T)
    parts = [f"({x}, {first}) to ({x}, {last})" for x, first, last in columns if last > first]
    parts += [f"({first}, {y}) to ({last}, {y})" for y, first, last in rows if last > first]
    parts += [f"({x}, {y})" for x, y, last in columns if last == y and (y, x, x) in rows]
    return (
        "Cells are (x, y), with x growing eastwards and y southwards.\n"
        f"Except where a door stands, there are walls at: {', '.join(parts)}."
    )


def _runs(walls: np.ndarray) -> list[tuple[int, int, int]]:
    lines = ("".join("#" if wall else " " for wall in line) for line in walls)
    return [(i, run.start(), run.end() - 1) for i, line in enumerate(lines) for run in re.finditer("#+", line)]


def describe_state(world: World, state: list[int]) -> str:
    things, places = _things(state[st.OPENED], *state[st.TARGET :])
    ahead = state[st.AGENT] + st.MOVES.item(state[st.DIRECTION])
    terrain = "empty floor" if world.terrain.item(ahead) == st.FLOOR else "a wall"
    carried = "nothing" if state[st.CARRYING] == st.NONE else f"the {COLOURS[state[st.CARRYING]]} key"
    x, y = divmod(state[st.AGENT], st.STRIDE)
    return (
        f"{places}\nYou are at ({x}, {y}), facing {HEADINGS[state[st.DIRECTION]]}.\n"
        f"You carry {carried}.\nIn front of you is {things.get(ahead, terrain)}."
    )


@lru_cache(maxsize=4096)  # most steps move nothing but the agent
def _things(opened: int, target: int, *keys_and_doors: int) -> tuple[dict[int, str], str]:
    """Each thing's name by its cell, and the lines that say where they are."""
    keys = [f"the {colour} key" for colour in COLOURS]
    doors = [f"the {'open' if opened >> i & 1 else 'locked'} {colour} door" for i, colour in enumerate(COLOURS)]
    things = dict(zip((*keys_and_doors, target), (*keys, *doors, "the target"), strict=True))
    things.pop(st.NONE, None)
    return things, "\n".join(f"{thing.capitalize()} is at {divmod(cell, st.STRIDE)}." for cell, thing in things.items())
