"""A task, as an agent sees it."""

from typing import TYPE_CHECKING

from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from hicore_bench.protocol.budget import Budget, CountedEnv
from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.logs import SeedLog
from hicore_bench.protocol.randomness import Stream, derive_seed
from hicore_bench.sim.routes import find_route, route_doors
from hicore_bench.tasks.reporter import describe

if TYPE_CHECKING:
    from hicore_bench.envs.sb3 import SB3Env


class Task:
    """`index` counts from 0. Only the task being trained gives envs, and every step of them counts."""

    def __init__(
        self, config: RunConfig, seed: int, index: int, space: spaces.Space, budget: Budget, log: SeedLog
    ) -> None:
        self._config, self._seed, self._budget, self._log = config, seed, budget, log
        self._spec = config.tasks[index]
        if config.reward == "shaped":
            route_doors(self._spec)  # a task that no route fits stops the run before any training
        self._envs_made = 0
        self.id = self._spec.id
        self.index = index
        self.num_tasks = len(config.tasks)
        self.report = describe(self._spec, seed)
        self.observation_space = space
        self.action_space = config.action_space
        self.eval_seed = derive_seed(Stream.EVALUATION, seed, index)
        self.steps = config.steps
        self.device = config.device

    @property
    def steps_left(self) -> int:
        return self._budget.left

    def make_env(
        self, n: int = 1, *, autoreset_mode: AutoresetMode | str = "same-step", render_mode: str | None = None
    ) -> VectorEnv:
        """A Gymnasium vector env of n episodes. The options are those of `gym.make_vec`."""
        self._budget.require_open()
        # Envs made for an evaluation must not shift the levels of those made for training.
        self._envs_made += not self._budget.evaluating
        stream = (Stream.LEVELS, self._seed, self.index, self._envs_made)
        return CountedEnv(
            self._spec,
            n,
            self._budget,
            stream,
            obs=self._config.obs,
            reward=self._config.reward,
            autoreset_mode=autoreset_mode,
            render_mode=render_mode,
        )

    def make_sb3_env(self, n: int = 1, *, render_mode: str | None = None) -> "SB3Env":
        """The same as a Stable-Baselines3 `VecEnv`."""
        from hicore_bench.envs.sb3 import SB3Env  # it imports torch

        return SB3Env(self.make_env(n, render_mode=render_mode))

    def reveal_route(self) -> tuple[str, ...]:
        """The colours of the solution's doors, in order. An agent that asks for them is a control."""
        return find_route(self._spec)

    def log(self, name: str, value: float) -> None:
        """Write a number to the seed's TensorBoard log, at the present step."""
        self._log.scalar(name, value, self.index * self.steps + self._budget.used)

    def note(self, text: str) -> None:
        """Show a line above the progress bars."""
        self._log.note(f"{self._spec.name}: {text}")
