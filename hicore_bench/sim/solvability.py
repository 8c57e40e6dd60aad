"""Whether every held-out level of a task can be solved within its limit."""

from math import inf

from hicore_bench.sim.held_out import HeldOutLevels
from hicore_bench.sim.routes import enough_for_a_route
from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.spec import TaskSpec


def check_levels(task: TaskSpec) -> None:
    """A score is a share of the solver's return, so each held-out level must be solvable within the limit."""
    levels = HeldOutLevels(task)
    enough = levels.enough_steps(task.needed_colours, only_its_doors=False)
    if enough == inf:
        raise HiCoreError("in some levels, keys block the way for good. Widen the rooms that hold them.")
    if enough > task.max_steps:
        # A limit that a single route fits serves the shaped reward too.
        by_one_route = enough_for_a_route(levels)
        enough = by_one_route if by_one_route < inf else enough
        raise HiCoreError(f"max_steps is {task.max_steps}, too few for some levels. {enough} is enough.")
