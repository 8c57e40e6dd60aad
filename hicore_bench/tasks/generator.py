"""Random tasks: rectangular rooms on a grid, joined into a tree by locked doors."""

import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate, product
from string import ascii_uppercase

from hicore_bench.support.errors import HiCoreError, whole_number
from hicore_bench.tasks.file import MAX_TASKS, TaskSequence
from hicore_bench.tasks.spec import COLOURS, DOOR_LETTERS, TaskSpec

ROOM_SIDES = (3, 4, 5, 6)
GRID_SIDE = 3  # in rooms
MOST_KEYS_IN_A_ROOM = 3  # more could wall a door off for good
DEEPEST = 5  # in a sequence
RETURN_EVERY = 5
SEQUENCE_STEPS = 1_000_000
_SPARE_STEPS_A_ROOM = 8  # for turns, the doorway and a way round a key

Plot = tuple[int, ...]  # a column and a row


@dataclass
class _Layout:
    """Rooms are numbered as they are added: 0 is the start, and room i is behind the i-th door."""

    plots: list[Plot]
    parents: dict[int, int] = field(default_factory=dict)
    doors: dict[int, str] = field(default_factory=dict)
    keys: dict[str, int] = field(default_factory=dict)

    def add_room(self, colour: str, sources: list[int], draw: random.Random) -> bool:
        sites = [
            (source, plot)
            for source in sources
            for plot in product(range(GRID_SIDE), repeat=2)
            if plot not in self.plots and sum(abs(a - b) for a, b in zip(plot, self.plots[source], strict=True)) == 1
        ]
        if sites:
            source, plot = draw.choice(sites)
            self.parents[len(self.plots)], self.doors[len(self.plots)] = source, colour
            self.plots.append(plot)
        return bool(sites)

    def route(self, start: int, end: int) -> list[int]:
        """The rooms that a walk crosses."""
        if start == end:
            return [start]
        return [max(start, end), *self.route(min(start, end), self.parents[max(start, end)])]


def generate_task(seed: int, depth: int, decoys: int = 0, forked: bool = False, name: str | None = None) -> TaskSpec:
    """A task whose solution opens `depth` doors, with `decoys` more colours that it doesn't need.

    Each key of the solution lies behind the door before it. With `forked`, at least one lies elsewhere.
    """
    whole_number("The seed", seed, 0, 2**64 - 1)
    whole_number("depth", depth, 1, len(COLOURS))
    whole_number(f"With a depth of {depth}, decoys", decoys, 0, len(COLOURS) - depth)
    if forked and depth < 2:
        raise HiCoreError("A forked task needs a depth of at least 2.")
    draw = random.Random(f"{seed} {depth} {decoys} {forked}")
    layout = None
    while layout is None:
        layout = _draw_layout(draw, depth, decoys, forked)
    return _build(layout, depth, bool(decoys), draw, name or f"Random{seed}")


def generate_sequence(name: str, length: int, seed: int, decoys: int = 0, forks: bool = False) -> TaskSequence:
    """Tasks of mixed depths, where every fifth is an earlier one again. With `forks`, about half are forked."""
    whole_number("The number of tasks", length, 1, MAX_TASKS)
    whole_number("decoys", decoys, 0, len(COLOURS) - 1)
    draw = random.Random(whole_number("The seed", seed, 0, 2**64 - 1))
    tasks: list[TaskSpec] = []
    depths: list[int] = []
    for number in range(1, length + 1):
        if number % RETURN_EVERY == 0:
            tasks.append(draw.choice([task for task in tasks[:-1] if tasks.count(task) == 1]))
            continue
        deepest = min(DEEPEST, len(COLOURS) - decoys)
        depths = depths or draw.sample(range(1, deepest + 1), deepest)  # each once, before any comes again
        depth = depths.pop()
        forked = forks and depth > 1 and draw.random() < 0.5
        task_name = f"{name[:1].upper()}{name[1:]}-{number}"
        tasks.append(generate_task(draw.getrandbits(64), depth, decoys, forked, task_name))
    return TaskSequence(name, tuple(tasks), SEQUENCE_STEPS)


def _draw_layout(draw: random.Random, depth: int, decoys: int, forked: bool) -> _Layout | None:
    colours = draw.sample(COLOURS, depth + decoys)
    layout = _Layout([(draw.randrange(GRID_SIDE), draw.randrange(GRID_SIDE))])
    for latest, colour in enumerate(colours[:depth]):
        opened = list(range(latest + 1))
        if not layout.add_room(colour, draw.choice([[latest], opened]), draw):
            return None
        layout.keys[colour] = draw.choice(opened) if forked else latest
    every_room_needed = {*layout.keys.values(), *layout.parents.values()} == set(range(depth))
    if not every_room_needed or forked == (len(set(layout.keys.values())) == depth):
        return None

    for number, colour in enumerate(colours[depth:]):
        rooms = [room for room in range(len(layout.plots)) if room != depth]
        # The first decoy is always a door that can be opened.
        parts = draw.choice(["key and door", "key and door", "key", "door"]) if number else "key and door"
        if "door" in parts and not layout.add_room(colour, rooms, draw):
            return None
        if "key" in parts:
            layout.keys[colour] = draw.choice(rooms)
    return layout if max(Counter(layout.keys.values()).values()) <= MOST_KEYS_IN_A_ROOM else None


def _build(layout: _Layout, depth: int, tight: bool, draw: random.Random, name: str) -> TaskSpec:
    columns, rows = (_spans({plot[axis] for plot in layout.plots}, draw) for axis in (0, 1))
    areas = [(columns[column], rows[row]) for column, row in layout.plots]
    target_last = sorted(range(len(areas)), key=lambda room: room == depth)
    letters = dict(zip(target_last, ascii_uppercase, strict=False))
    door_letters = {colour: letter for letter, colour in DOOR_LETTERS.items()}

    cells: dict[tuple[int, ...], str] = {
        cell: letters[room] for room, area in enumerate(areas) for cell in product(*area)
    }
    for room, parent in layout.parents.items():
        wall = (a if a == b else [min(a.stop, b.stop)] for a, b in zip(areas[room], areas[parent], strict=True))
        cells |= dict.fromkeys(product(*wall), door_letters[layout.doors[room]])
    width, height = (max(span.stop for span in spans.values()) + 1 for spans in (columns, rows))
    drawing = "".join("".join(cells.get((x, y), "#") for x in range(width)) + "\n" for y in range(height))

    crossed = [depth]
    for room in range(1, depth + 1):
        key_room = layout.keys[layout.doors[room]]
        crossed += layout.route(room - 1, key_room) + layout.route(key_room, layout.parents[room])
    enough = sum(len(areas[room][0]) + len(areas[room][1]) + _SPARE_STEPS_A_ROOM for room in crossed)
    keys = {colour: letters[room] for colour, room in layout.keys.items()}
    return TaskSpec(name, drawing, keys, enough if tight else max(256, 2 * enough))


def _spans(used: set[int], draw: random.Random) -> dict[int, range]:
    """The cells of each used column or row of rooms, with a wall before each."""
    sides = [draw.choice(ROOM_SIDES) for _ in used]
    walls_after = accumulate(side + 1 for side in sides)
    return {index: range(wall - side, wall) for index, side, wall in zip(sorted(used), sides, walls_after, strict=True)}
