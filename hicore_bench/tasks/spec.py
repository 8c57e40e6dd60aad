"""What a task is: a map of rooms and doors, the room of each key, and a step limit."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from string import ascii_uppercase

from hicore_bench.errors import HiCoreError, unknown

COLOURS = ("red", "green", "blue", "purple", "yellow", "grey")  # in Minigrid's order
DOOR_LETTERS = dict(zip("rgbpye", COLOURS, strict=True))
START_ROOM = "A"
MAX_SIDE = 64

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
        try:
            self._check_map()
            self._check_contents()
        except HiCoreError as error:
            raise HiCoreError(f"Task {self.name}: {error}") from None

    @property
    def id(self) -> str:
        return f"HiCore/{self.name}-v{self.version}"

    @cached_property
    def rows(self) -> list[str]:
        return self.map.split()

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
        """For each door's colour, the two rooms that it joins, the one nearer to the start first."""
        joined = {colour: self._rooms_beside(colour) for colour in self.door_slots}
        order = [START_ROOM]
        for room in order:
            order += sorted({other for pair in joined.values() if room in pair for other in pair} - set(order))
        order += [room for room in self.rooms if room not in order]
        return {colour: (min(pair, key=order.index), max(pair, key=order.index)) for colour, pair in joined.items()}

    @cached_property
    def needed_colours(self) -> tuple[str, ...]:
        """The fewest doors that lead to the target, in an order in which they can be unlocked."""
        for count in range(len(self.doors) + 1):
            for allowed in combinations(self.doors, count):
                opened, reached = self._unlock(allowed)
                if self.target_room in reached:
                    return opened
        raise HiCoreError("the target can't be reached: a key is missing or lies behind its own door.")

    def _unlock(self, allowed: tuple[str, ...]) -> tuple[tuple[str, ...], set[str]]:
        opened: list[str] = []
        reached = {START_ROOM}
        for _ in allowed:
            for colour in allowed:
                rooms = self.doors[colour]
                if colour not in opened and self.keys.get(colour) in reached and reached.intersection(rooms):
                    opened.append(colour)
                    reached.update(rooms)
        return tuple(opened), reached

    def _rooms_beside(self, colour: str) -> frozenset[str]:
        sides = {
            frozenset(self.rooms).intersection(
                (self.rows[y][x - 1], self.rows[y][x + 1], self.rows[y - 1][x], self.rows[y + 1][x])
            )
            for x, y in self.door_slots[colour]
        }
        pair = sides.pop()
        if sides or len(pair) != 2:
            raise HiCoreError(f"every cell of the {colour} door must lie between the same two rooms.")
        return pair

    def _check_map(self) -> None:
        if not self.rows or max(self.width, self.height) > MAX_SIDE:
            raise HiCoreError(f"the map must have 1 to {MAX_SIDE} rows and columns.")
        for number, row in enumerate(self.rows, start=1):
            if len(row) != self.width:
                raise HiCoreError(f"map row {number} has {len(row)} cells, but row 1 has {self.width}.")
            border = row if number in (1, self.height) else row[0] + row[-1]
            if set(border) != {"#"}:
                raise HiCoreError(f"map row {number} leaves a gap in the outer wall.")
        for letter in self._cells:
            if letter not in ("#", *DOOR_LETTERS, *self.rooms):
                raise HiCoreError(f"{letter!r} in the map is not '#', a room (A-Z) or a door (r g b p y e).")
        if START_ROOM not in self.rooms:
            raise HiCoreError(f"the map has no room {START_ROOM} to start in.")

    def _check_contents(self) -> None:
        for colour, room in self.keys.items():
            if colour not in COLOURS:
                raise unknown("key colour", colour, COLOURS)
            if room not in self.rooms:
                raise unknown("room", room, self.rooms)
        # Each door keeps the cell before it clear.
        taken = [START_ROOM, self.target_room, *self.keys.values(), *sum(self.doors.values(), ())]
        for room, cells in self.rooms.items():
            if len(cells) < taken.count(room):
                raise HiCoreError(f"room {room} is too small for what it holds.")
        if self.max_steps < 1:
            raise HiCoreError("max_steps must be at least 1.")
        _ = self.needed_colours
