"""How many steps a route takes on a task's held-out levels."""

from math import inf

import numpy as np

from hicore_bench.sim import state as st
from hicore_bench.sim.follower import Errand, follow
from hicore_bench.sim.levels import EVALUATION_LEVELS, VALIDATION_LEVELS
from hicore_bench.sim.solver import solve
from hicore_bench.sim.world import World
from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.spec import COLOURS, TaskSpec
from hicore_bench.tasks.unlocking import Route


class HeldOutLevels:
    """The evaluation and validation levels, numbered from 0."""

    def __init__(self, task: TaskSpec) -> None:
        self.task, self._world = task, World(task)
        self._states = self._world.first_states([*EVALUATION_LEVELS, *VALIDATION_LEVELS])
        self._errands: dict[Route, list[Errand]] = {}
        self._walks: dict[tuple[Route, int], float] = {}

    def walk(self, route: Route, level: int) -> float:
        """The steps to fetch each key and open its door in turn, and arrive. Infinite if a key blocks the way."""
        if route not in self._errands:
            self._errands[route] = [Errand(act, COLOURS.index(c)) for c in route for act in (st.PICKUP, st.TOGGLE)]
        if (route, level) not in self._walks:
            done_at = follow(self._world.terrain, self._states[level], self._errands[route])
            self._walks[route, level] = done_at[-1] if len(done_at) > 2 * len(route) else inf
        return self._walks[route, level]

    def hardest_first(self, route: Route) -> list[int]:
        return sorted(range(len(self._states)), key=lambda level: self.walk(route, level), reverse=True)

    def longest_walk(self, route: Route) -> float:
        """Of those that aren't blocked, if there are any."""
        walks = (self.walk(route, level) for level in self.hardest_first(route))
        return next((steps for steps in walks if steps < inf), inf)

    def enough_steps(self, route: Route, only_its_doors: bool) -> float:
        """The task's limit if every level can be solved within it; or else one that is enough, if any is."""
        enough: float = self.task.max_steps
        # Walking the route is quick and nearly shortest, so the solver is only asked where that isn't enough.
        for level in self.hardest_first(route):
            walked = self.walk(route, level)
            if walked <= enough:
                break
            solved = self._solve(level, route if only_its_doors else None)
            enough = max(enough, min(walked, solved))
            if enough > self.task.max_steps and walked < inf:
                enough = max(enough, walked)
        return enough

    def _solve(self, level: int, doors: Route | None) -> float:
        """The length of the shortest solution. Given `doors`, it must open those and no others."""
        grid = self._world.grids(self._states[level : level + 1])[0]
        if doors is not None:
            others = np.isin(grid[..., 1], [COLOURS.index(colour) for colour in doors], invert=True)
            grid[(grid[..., 0] == st.DOOR_TYPE) & others] = st.WALL_TYPE, st.WALL_COLOUR, 0
        try:
            actions = solve(grid)
        except HiCoreError:
            return inf
        return len(actions) if doors is None or actions.count(st.TOGGLE) == len(doors) else inf
