"""The env behind `gym.make`."""

from operator import index
from typing import Any

import gymnasium as gym
import numpy as np

from hicore_bench.envs.observations import make_observer
from hicore_bench.envs.rendering import RENDER_FPS, Renderer
from hicore_bench.sim.simulator import Simulator, bad_action
from hicore_bench.sim.state import NUM_ACTIONS
from hicore_bench.tasks.catalogue import get_task
from hicore_bench.tasks.spec import TaskSpec


class _MinigridView:
    """A read-only attribute with the value that Minigrid's env would have in this state."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, env: "HiCoreEnv | None", owner: type) -> Any:
        return self if env is None else getattr(env._mirror(), self._name)

    def __set__(self, env: "HiCoreEnv", value: object) -> None:
        raise AttributeError(f"{self._name} is a read-only view of the state.")


class HiCoreEnv(gym.Env):
    """Find the keys, unlock the doors and reach the target.

    Actions are 0 left, 1 right, 2 forward, 3 pickup and 4 toggle. The target pays `1 - 0.9 * steps / max_steps`
    and terminates the episode; the step limit truncates it.
    """

    metadata = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": RENDER_FPS}  # noqa: RUF012

    # What Minigrid's wrappers read.
    agent_view_size = 7
    highlight = True
    tile_size = 32
    grid = _MinigridView()
    agent_pos = _MinigridView()
    agent_dir = _MinigridView()
    front_pos = _MinigridView()
    carrying = _MinigridView()
    step_count = _MinigridView()
    mission = _MinigridView()
    get_frame = _MinigridView()
    get_pov_render = _MinigridView()
    gen_obs_grid = _MinigridView()

    def __init__(
        self, task: str | TaskSpec, obs: str = "grid", reward: str = "sparse", render_mode: str | None = None
    ) -> None:
        self.task = get_task(task)
        self.width, self.height, self.max_steps = self.task.width, self.task.height, self.task.max_steps
        self.render_mode = render_mode
        self._simulator = Simulator(self.task, 1, reward)
        self._observer = make_observer(obs, self._simulator.world)
        self._renderer = Renderer(self._simulator.world, render_mode, self.metadata["render_modes"])
        self.observation_space = self._observer.space()
        self.action_space = gym.spaces.Discrete(NUM_ACTIONS)
        self._action, self._reward = np.zeros(1, np.int64), np.zeros(1)
        self._terminated, self._truncated = np.zeros(1, bool), np.zeros(1, bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        """Start a new level; `options={"level": n}` starts that one."""
        super().reset(seed=seed)
        self._simulator.reset([self.np_random], options)
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        try:
            self._action[0] = index(action)
        except (TypeError, OverflowError):
            raise bad_action(action) from None
        self._simulator.step(self._action, self._reward, self._terminated, self._truncated)
        return self._observe(), self._reward.item(), self._terminated.item(), self._truncated.item(), {}

    def action_masks(self) -> np.ndarray:
        """Which of the five actions would change the state."""
        return self._simulator.action_masks()[0]

    def grid_observation(self) -> np.ndarray:
        """The present state as `obs="grid"` shows it, whatever this env's mode."""
        return self._simulator.world.grids(self._simulator.states)[0]

    def frame(self, tile_size: int) -> np.ndarray:
        """What `rgb_array` renders, at another size."""
        from hicore_bench.envs.frames import draw_frame  # importing Minigrid loads pygame

        return draw_frame(self._simulator.world, self._simulator.states[0], tile_size)

    def render(self) -> Any:
        return self._renderer.render(self._simulator.states[0])

    def close(self) -> None:
        self._renderer.close()

    def _observe(self) -> Any:
        if self.render_mode == "human":
            self.render()
        return self._observer.each(self._simulator.states)[0]

    def _mirror(self) -> Any:
        return self._renderer.mirror(self._simulator.states[0])
