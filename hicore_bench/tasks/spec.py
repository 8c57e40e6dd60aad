"""What a task is: a map of rooms and doors, the room of each key, and a step limit."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase

from hicore_bench.support.errors import HiCoreError, unknown, whole_number
from hicore_bench.tasks.unlocking import fewest_doors, unlock

COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")  # in Minigrid's order
DOOR_LETTERS = dict(zip("rgbpye", COLOURS, strict=True))
START_ROOM = "A"
MAX_SIDE = 64
MAX_STEP_LIMIT = 100_000

Cell = tuple[int, int]


@dataclass(frozen=True)
class TaskSpec:
    """A task. It is checked when made, since the kernel trusts it."""

    name: str
    map: str
    keys: dict[str, str]
    max_steps: int
    version: int = 0

    def __post_init__(self) -> None:
        # One spelling, so that indentation and line ends make no other task.
        rows = filter(None, map(str.strip, self.map.splitlines()))
        object.__setattr__(self, "map", "".join(f"{row}\n" for row in rows))
        try:
            self._check_name()
            self._check_map()
            self._check_rooms()
            self._check_contents()
        except HiCoreError as error:
            raise HiCoreError(f"Task {self.name:.60}: {error}") from None

    @property
    def id(self) -> str:
        return f"HiCore/{self.name}-v{self.version}"

    @cached_property
    def rows(self) -> list[str]:
        return self.map.splitlines()

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @property
    def height(self) -> int:
        return len(self.rows)

    @cached_property
    def _cells(self) -> dict[str, list[Cell]]:
        cells = defaultdict(list)
        for y, row in enumerate(self.rows):
            for x, letter in enumerate(row):
                cells[letter].append((x, y))
        return dict(sorted(cells.items()))

    @cached_property
    def rooms(self) -> dict[str, list[Cell]]:
        return {letter: cells for letter, cells in self._cells.items() if letter in ascii_uppercase}

    @cached_property
    def door_slots(self) -> dict[str, list[Cell]]:
        """For each door's colour, the wall cells where it may stand."""
        return {colour: self._cells[letter] for letter, colour in DOOR_LETTERS.items() if letter in self._cells}

    @property
    def target_room(self) -> str:
        return max(self.rooms)

    @cached_property
    def doors(self) -> dict[str, tuple[str, str]]:
        """For each door's colour, the two rooms that it joins, the one that can be reached sooner first."""
        joined = {colour: self._rooms_beside(colour) for colour in self.door_slots}
        order = unlock(joined, self.keys, START_ROOM)[1]
        for room in order:
            order += sorted({other for pair in joined.values() if room in pair for other in pair} - set(order))
        order += [room for room in self.rooms if room not in order]
        return {colour: (min(pair, key=order.index), max(pair, key=order.index)) for colour, pair in joined.items()}

    @cached_property
    def needed_colours(self) -> tuple[str, ...]:
        """The fewest doors that lead to the target, in an order in which they can be unlocked.

        It knows no distances, so it may not fit the limit: `sim.routes` finds the route that does.
        """
        colours = fewest_doors(self.doors, self.keys, START_ROOM, self.target_room)
        if colours is None:
            raise HiCoreError(f"the target in room {self.target_room} can't be reached: {self._obstacle()}.")
        return colours

    def _obstacle(self) -> str:
        if fewest_doors(self.doors, dict.fromkeys(self.doors, START_ROOM), START_ROOM, self.target_room) is None:
            return f"no doors lead there from room {START_ROOM}"
        reached = unlock(self.doors, self.keys, START_ROOM)[1]
        causes = []
        for colour in (colour for colour, rooms in self.doors.items() if len(set(rooms).intersection(reached)) == 1):
            if colour not in self.keys:
                causes.append(f"the {colour} door has no key")
            elif self.keys[colour] in unlock(self.doors, self.keys | {colour: START_ROOM}, START_ROOM)[1]:
                causes.append(f"the {colour} key, in room {self.keys[colour]}, lies behind its own door")
            else:
                causes.append(f"the {colour} key, in room {self.keys[colour]}, is out of reach")
        return "; ".join(causes)

    def _rooms_beside(self, colour: str) -> tuple[str, str]:
        pairs = {
            cell: frozenset(self.rooms).intersection(self.rows[y][x] for x, y in _beside(cell))
            for cell in self.door_slots[colour]
        }
        first = next(iter(pairs.values()))
        for cell, pair in pairs.items():
            if pair != first or len(pair) != 2:
                raise HiCoreError(
                    f"every cell of the {colour} door must touch the same two rooms, in a wall one cell thick; "
                    f"see {_place(cell)}."
                )
        return min(first), max(first)

    def _check_name(self) -> None:
        # It becomes a Gymnasium id and a file's name.
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", self.name) or re.search(r"-v\d+$", self.name):
            raise HiCoreError("a name is up to 60 letters, digits, '-' and '_', and doesn't end like '-v0'.")
        whole_number("version", self.version, 0, 1000)

    def _check_rooms(self) -> None:
        """The report speaks of rooms and doors, so they must be what they seem."""
        for room, cells in self.rooms.items():
            unseen, connected = set(cells[1:]), cells[:1]
            for cell in connected:
                for x, y in _beside(cell):
                    if (x, y) in unseen:
                        unseen.remove((x, y))
                        connected.append((x, y))
                    elif self.rows[y][x] in self.rooms and self.rows[y][x] != room:
                        raise HiCoreError(
                            f"rooms {room} and {self.rows[y][x]} touch at {_place(cell)}. "
                            "Put a wall between them, or give both one letter."
                        )
            if unseen:
                raise HiCoreError(f"room {room} is in pieces: {_place(min(unseen))} is cut off from the rest.")

    def _check_map(self) -> None:
        if not self.rows:
            raise HiCoreError("the map is empty.")
        if max(self.width, self.height) > MAX_SIDE:
            raise HiCoreError(f"the map is {self.width}x{self.height}, past the limit of {MAX_SIDE}x{MAX_SIDE}.")
        for number, row in enumerate(self.rows, start=1):
            if stray := re.search(f"[^#A-Z{''.join(DOOR_LETTERS)}]", row):
                raise HiCoreError(
                    f"{stray[0]!r} in map row {number} is not '#', a room (A-Z) or a door (r g b p y, or e for grey)."
                )
            if len(row) != self.width:
                raise HiCoreError(f"map row {number} has {len(row)} cells, but row 1 has {self.width}.")
            border = row if number in (1, self.height) else row[0] + row[-1]
            if set(border) != {"#"}:
                raise HiCoreError(f"map row {number} leaves a gap in the outer wall.")
        if START_ROOM not in self.rooms:
            raise HiCoreError(f"the map has no room {START_ROOM} to start in.")

    def _check_contents(self) -> None:
        for colour, room in self.keys.items():
            if colour not in COLOURS:
                raise unknown("key colour", colour, COLOURS)
            if room not in self.rooms:
                raise unknown("room", room, self.rooms)
        taken = [START_ROOM, self.target_room, *self.keys.values()]
        for colour, rooms in self.doors.items():  # each door keeps the cells beside it clear
            beside = [[self.rows[y][x] for x, y in _beside(cell)] for cell in self.door_slots[colour]]
            taken += [room for room in rooms for _ in range(max(letters.count(room) for letters in beside))]
        for room, cells in self.rooms.items():
            if len(cells) < taken.count(room):
                raise HiCoreError(f"room {room} is too small for what it holds.")
        whole_number("max_steps", self.max_steps, 1, MAX_STEP_LIMIT)
        _ = self.needed_colours


def _beside(cell: Cell) -> list[Cell]:
    x, y = cell
    return [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]


def _place(cell: Cell) -> str:
    return f"map row {cell[1] + 1}, column {cell[0] + 1}"
