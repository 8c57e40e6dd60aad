"""Whether every held-out level of a task can be solved within its limit."""

from hicore_bench.sim import state as st
from hicore_bench.sim.follower import Errand, follow
from hicore_bench.sim.levels import EVALUATION_LEVELS, VALIDATION_LEVELS
from hicore_bench.sim.solver import solve
from hicore_bench.sim.world import World
from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.spec import COLOURS, TaskSpec


def check_levels(task: TaskSpec) -> None:
    """A score is a share of the solver's return, so each held-out level must be solvable within the limit."""
    world = World(task)
    errands = [Errand(action, COLOURS.index(c)) for c in task.needed_colours for action in (st.PICKUP, st.TOGGLE)]
    states = world.first_states([*EVALUATION_LEVELS, *VALIDATION_LEVELS])
    lengths = []
    for state, grid in zip(states, world.grids(states), strict=True):
        done_at = follow(world.terrain, state, errands)
        lengths.append((done_at[-1] if len(done_at) > len(errands) else float("inf"), grid))
    # Following the plan is quick and nearly shortest, so the solver is only asked where that isn't enough.
    lengths.sort(key=lambda level: level[0], reverse=True)
    longest = task.max_steps
    for followed, grid in lengths:
        if followed <= longest:
            break
        try:
            longest = max(longest, len(solve(grid)))
        except HiCoreError:
            raise HiCoreError("in some levels, keys block the way for good. Widen the rooms that hold them.") from None
        if longest > task.max_steps and followed < float("inf"):
            longest = max(longest, int(followed))
    if longest > task.max_steps:
        raise HiCoreError(f"max_steps is {task.max_steps}, too few for some levels. {longest} is enough.")
