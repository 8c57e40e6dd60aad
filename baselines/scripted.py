"""The floor and the ceiling. Neither learns."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from hicore_bench.envs.perception import as_array
from hicore_bench.protocol.agent import Policy, Profile
from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.task import Task
from hicore_bench.sim.solver import solve
from hicore_bench.sim.state import LEFT, NUM_ACTIONS
from hicore_bench.support.errors import HiCoreError


class _Scripted:
    def __init__(self, seed: int) -> None:
        pass

    def learn(self, task: Task) -> None:
        pass


class Random(_Scripted):
    """Uniformly random actions: the floor."""

    def policy(self, task: Task) -> Policy:
        generator = np.random.default_rng(task.eval_seed)
        return lambda observations: generator.integers(NUM_ACTIONS, size=len(as_array(observations)))


class Solver(_Scripted):
    """A search of the whole grid: the ceiling."""

    obs = "grid"

    @classmethod
    def check_run(cls, config: RunConfig, seeds: Sequence[int]) -> Profile:
        if config.obs != cls.obs:
            raise HiCoreError("The solver searches the whole grid, so it needs --obs grid.")
        return Profile(config.settings)

    def policy(self, task: Task) -> Policy:
        routes: list[deque[int]] = []

        def act(grids: np.ndarray) -> list[int]:
            if not routes:
                routes.extend(deque(solve(grid)) for grid in grids)
            return [route.popleft() if route else LEFT for route in routes]

        return act
