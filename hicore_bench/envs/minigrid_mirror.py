"""A real Minigrid env that is set to one of our states, to render it or to answer Minigrid's wrappers."""

import warnings

import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.world_object import Key
from minigrid.minigrid_env import MiniGridEnv

from hicore_bench.envs.mission_space import mission_space
from hicore_bench.sim import state as st
from hicore_bench.sim.world import World
from hicore_bench.tasks.spec import COLOURS


class MinigridMirror(MiniGridEnv):
    """It never steps: `show` copies a state in."""

    def __init__(self, world: World) -> None:
        super().__init__(mission_space(), width=world.task.width, height=world.task.height)
        self.step_count = 0
        self._world = world

    def render(self) -> np.ndarray | None:
        with warnings.catch_warnings():
            # Minigrid looks for its caption's font among the system's; pygame warns, then uses its own copy.
            warnings.filterwarnings("ignore", module="pygame.sysfont")
            return super().render()

    def show(self, state: np.ndarray) -> "MinigridMirror":
        self.grid, _ = Grid.decode(self._world.grids(state[None], with_agent=False)[0])
        agent, direction, carried, steps = state[[st.AGENT, st.DIRECTION, st.CARRYING, st.STEPS]].tolist()
        self.agent_pos = divmod(agent, st.STRIDE)
        self.agent_dir = direction
        self.carrying = None if carried == st.NONE else Key(COLOURS[carried])
        self.step_count = steps
        return self
