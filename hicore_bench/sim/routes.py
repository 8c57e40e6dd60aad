"""A task's route: the doors that the shaped reward pays for and a perfect plan opens, chosen to fit the limit."""

from collections.abc import Callable
from functools import wraps
from math import inf

from hicore_bench.sim.held_out import HeldOutLevels
from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.spec import START_ROOM, TaskSpec
from hicore_bench.tasks.unlocking import Route, door_orders, ways_to_target


def _once_a_task(find: Callable[[TaskSpec], Route]) -> Callable[[TaskSpec], Route]:
    """Every env asks again, each with a spec of its own, and a spec can't be hashed."""
    found: dict[str, Route] = {}

    @wraps(find)
    def recall(task: TaskSpec) -> Route:
        if (fields := repr(task)) not in found:
            found[fields] = find(task)
        return found[fields]

    return recall


@_once_a_task
def route_doors(task: TaskSpec) -> Route:
    """The route's doors, whatever their order. Most tasks have only one way, so no level need be walked."""
    return task.needed_colours if len(_ways(task)) == 1 else find_route(task)


@_once_a_task
def find_route(task: TaskSpec) -> Route:
    """The fewest doors that fit the limit on every held-out level, in an order that does."""
    levels, ways = HeldOutLevels(task), _ways(task)
    if len(ways) == 1:
        return _best_order(levels, ways[0])
    limits: dict[Route, float] = {}
    for way in ways:
        route = _best_order(levels, way)
        limits[route] = levels.enough_steps(route, only_its_doors=True)
        # Some routes fit only if keys are carried ahead, which no plan can say. Unless such a route has the fewest
        # doors, a plainer one is worth looking for.
        if limits[route] <= task.max_steps and (way == ways[0] or levels.longest_walk(route) <= task.max_steps):
            return route
    route = min(limits, key=limits.__getitem__)
    if limits[route] <= task.max_steps:
        return route
    remedy = f"max_steps = {limits[route]} is enough" if limits[route] < inf else "Widen the rooms that hold keys"
    raise HiCoreError(
        f"Task {task.name}: no single route reaches the target within {task.max_steps} steps on every level, so there "
        f"is none to shape the reward along or to reveal as the plan. {remedy}."
    )


def enough_for_a_route(levels: HeldOutLevels) -> float:
    """A step limit that one of the task's routes fits."""
    return min(levels.enough_steps(_best_order(levels, way), only_its_doors=True) for way in _ways(levels.task))


def _ways(task: TaskSpec) -> list[Route]:
    return list(ways_to_target(task.doors, task.keys, START_ROOM, task.target_room))


def _best_order(levels: HeldOutLevels, way: Route) -> Route:
    """The given order, unless its walk is too long. Then the one that is least late, and next least often blocked."""
    task = levels.task
    orders = list(door_orders({colour: task.doors[colour] for colour in way}, task.keys, [START_ROOM]))
    if len(orders) == 1 or levels.longest_walk(way) <= task.max_steps:
        return way
    # With the hardest levels first, a poor order is dropped after a walk or two.
    hardest_first = levels.hardest_first(way)
    best, least = way, (inf, 0)
    for order in orders:
        longest, blocked = float(task.max_steps), 0
        for level in hardest_first:
            steps = levels.walk(order, level)
            longest, blocked = (longest, blocked + 1) if steps == inf else (max(longest, steps), blocked)
            if (longest, blocked) >= least:
                break
        else:
            best, least = order, (longest, blocked)
    return best
