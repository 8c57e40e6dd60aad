"""What the single env and the batch have in common: their arguments, their step limit and their spec."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from hicore_bench.envs.observations import make_observer
from hicore_bench.envs.rendering import Renderer
from hicore_bench.sim.images import VIEW
from hicore_bench.sim.rules import LAST_STEP, MAX_STEPS
from hicore_bench.sim.simulator import Simulator
from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.catalogue import get_task
from hicore_bench.tasks.spec import TaskSpec


def plain_seed(seed: Any) -> Any:
    """NumPy's integers and arrays as Python's, which alone Gymnasium takes."""
    return seed.tolist() if isinstance(seed, np.generic | np.ndarray) else seed


def with_limits(spec: EnvSpec, task: TaskSpec, limits: np.ndarray) -> EnvSpec:
    """The spec that makes an env with these limits again."""
    kwargs, max_steps, last_step = dict(spec.kwargs), limits.item(MAX_STEPS), limits.item(LAST_STEP)
    if max_steps != task.max_steps or "max_steps" in kwargs:
        kwargs["max_steps"] = max_steps
    if "max_episode_steps" in kwargs:
        kwargs["max_episode_steps"] = last_step
    if isinstance(mode := kwargs.get("autoreset_mode"), AutoresetMode):
        kwargs["autoreset_mode"] = mode.value  # `to_json` can't write an enum
    return replace(spec, max_episode_steps=last_step, kwargs=kwargs)


class SimulatedEnv:
    """The arguments after `render_mode` are those of Minigrid's envs."""

    metadata: dict[str, Any]
    _spec: EnvSpec | None = None

    def __init__(
        self,
        task: str | TaskSpec,
        count: int,
        obs: str,
        reward: str,
        render_mode: str | None,
        *,
        max_steps: int | None = None,
        tile_size: int = 32,
        highlight: bool = True,
        agent_pov: bool = False,
        screen_size: int = 640,
        agent_view_size: int = VIEW,
    ) -> None:
        if agent_view_size != VIEW:
            raise HiCoreError(f"agent_view_size is always {VIEW}. Minigrid's ViewSizeWrapper gives other sizes.")
        self.task = get_task(task)
        self.render_mode = render_mode
        self.tile_size, self.highlight, self.agent_pov, self.screen_size = tile_size, highlight, agent_pov, screen_size
        self._simulator = Simulator(self.task, count, reward)
        self._observer = make_observer(obs, self._simulator.world)
        self._renderer = Renderer(self._simulator.world, self.metadata["render_modes"])
        self._renderer.check(self)
        if max_steps is not None:
            self._simulator.set_max_steps(slice(None), max_steps)

    @property
    def spec(self) -> EnvSpec | None:
        """Gymnasium's, with the present step limit. Of a batch whose envs differ, it has the longest."""
        return self._spec and with_limits(self._spec, self.task, self._simulator.limits.max(axis=0))

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec
