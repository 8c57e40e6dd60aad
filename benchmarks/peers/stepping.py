"""Random actions in 1,024 of each peer's envs, with resets. The JAX peers run the whole loop as one compiled call."""

from collections.abc import Callable
from functools import partial
from typing import Any

import envpool
import jax
import navix
import numpy as np
import xminigrid
from timing import Work
from xminigrid.wrappers import GymAutoResetWrapper

ENVS, STEPS = 1024, 256
TASK = "MiniGrid-DoorKey-8x8"


def _actions(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(count, size=(STEPS, ENVS), dtype=np.int32)


def env_pool() -> Work:
    env = envpool.make_gymnasium(f"{TASK}-v0", num_envs=ENVS, num_threads=1, seed=100)
    env.reset()
    actions = _actions(env.action_space.n)

    def work() -> int:
        for row in actions:
            env.step(row)
        return actions.size

    return work


def _scanned(reset: Callable, step: Callable, num_actions: int) -> Work:
    timesteps = jax.jit(jax.vmap(reset))(jax.random.split(jax.random.key(100), ENVS))
    actions = jax.device_put(_actions(num_actions))

    @jax.jit
    def play(timesteps: Any, actions: jax.Array) -> Any:
        return jax.lax.scan(lambda last, row: (jax.vmap(step)(last, row), None), timesteps, actions)[0]

    def work() -> int:
        nonlocal timesteps
        timesteps = jax.block_until_ready(play(timesteps, actions))
        return actions.size

    return work


def navix_env(observation: Callable) -> Work:
    env = navix.make("Navix-DoorKey-8x8-v0", observation_fn=observation)
    return _scanned(env.reset, env.step, len(env.action_set))


def xland_env() -> tuple[Callable, Callable, int]:
    env, parameters = xminigrid.make(TASK)
    env = GymAutoResetWrapper(env)
    return partial(env.reset, parameters), partial(env.step, parameters), env.num_actions(parameters)


PEERS: dict[str, Callable[[], Work]] = {
    "EnvPool, 7x7 view": env_pool,
    "NAVIX, whole grid": lambda: navix_env(navix.observations.symbolic),
    "NAVIX, 7x7 view": lambda: navix_env(navix.observations.symbolic_first_person),
    "XLand-MiniGrid, 7x7 view": lambda: _scanned(*xland_env()),
}
