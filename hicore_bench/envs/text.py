"""The `text` observation: the present state in words."""

import re
import string

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.sim.world import World
from hicore_bench.tasks.spec import COLOURS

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
    things = {state[st.KEYS + i]: f"the {colour} key" for i, colour in enumerate(COLOURS)}
    for i, colour in enumerate(COLOURS):
        things[state[st.DOORS + i]] = f"the {'open' if state[st.OPENED] >> i & 1 else 'locked'} {colour} door"
    things[state[st.TARGET]] = "the target"
    things.pop(st.NONE, None)

    ahead = state[st.AGENT] + st.MOVES[state[st.DIRECTION]]
    terrain = "empty floor" if world.terrain[ahead] == st.FLOOR else "a wall"
    carried = "nothing" if state[st.CARRYING] == st.NONE else f"the {COLOURS[state[st.CARRYING]]} key"
    lines = [f"{thing.capitalize()} is at {divmod(cell, st.STRIDE)}." for cell, thing in things.items()]
    lines += [
        f"You are at {divmod(state[st.AGENT], st.STRIDE)}, facing {HEADINGS[state[st.DIRECTION]]}.",
        f"You carry {carried}.",
        f"In front of you is {things.get(ahead, terrain)}.",
    ]
    return "\n".join(lines)
