"""Which doors a task needs, from its rooms, doors and keys alone."""

from collections.abc import Iterator, Mapping
from itertools import combinations

Doors = Mapping[str, tuple[str, str]]  # by colour, the two rooms
Keys = Mapping[str, str]  # by colour, the room
Route = tuple[str, ...]  # doors' colours, in an order in which they can be unlocked


def fewest_doors(doors: Doors, keys: Keys, start: str, target: str) -> Route | None:
    """The fewest doors that lead to the target, in an order in which they can be unlocked."""
    return next(ways_to_target(doors, keys, start, target), None)


def ways_to_target(doors: Doors, keys: Keys, start: str, target: str) -> Iterator[Route]:
    """Each set of doors that leads to the target and into no empty dead end, the smallest first."""
    for count in range(len(doors) + 1):
        for allowed in combinations(doors, count):
            sides = [room for colour in allowed for room in doors[colour]]
            worth_entering = {start, target, *map(keys.get, allowed)}
            if all(room in worth_entering or sides.count(room) > 1 for room in sides):
                opened, reached = unlock({colour: doors[colour] for colour in allowed}, keys, start)
                if target in reached and len(opened) == count:
                    yield opened


def door_orders(doors: Doors, keys: Keys, reached: list[str]) -> Iterator[Route]:
    """Every order in which all of these doors can be unlocked, from the rooms reached so far."""
    if not doors:
        yield ()
    for colour, rooms in doors.items():
        if _can_open(rooms, keys.get(colour), reached):
            others = {other: its_rooms for other, its_rooms in doors.items() if other != colour}
            yield from ((colour, *rest) for rest in door_orders(others, keys, [*reached, *rooms]))


def unlock(doors: Doors, keys: Keys, start: str) -> tuple[tuple[str, ...], list[str]]:
    """The doors that can be opened and the rooms that can be reached, both in order."""
    opened: list[str] = []
    reached = [start]
    for _ in doors:
        for colour, rooms in doors.items():
            if colour not in opened and _can_open(rooms, keys.get(colour), reached):
                opened.append(colour)
                reached += [room for room in rooms if room not in reached]
    return tuple(opened), reached


def _can_open(rooms: tuple[str, str], key_room: str | None, reached: list[str]) -> bool:
    return key_room in reached and not set(rooms).isdisjoint(reached)
