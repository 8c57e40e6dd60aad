"""An episode on one level, as a GIF."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from PIL import Image

from hicore_bench.envs.rendering import RENDER_FPS
from hicore_bench.envs.single import HiCoreEnv
from hicore_bench.sim.solver import solve
from hicore_bench.tasks.spec import TaskSpec

MAX_PIXELS = 640
MAX_FRAMES = 150  # the GIF writer holds every frame in memory


@dataclass(frozen=True)
class Animation:
    frames: list[Image.Image]
    steps: int
    reward: float

    def save(self, path: Path) -> None:
        durations = [1000 // RENDER_FPS] * (len(self.frames) - 1) + [1000]
        first, *rest = (frame.quantize(method=Image.Quantize.FASTOCTREE) for frame in self.frames)
        first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)


def fitting_tile_size(task: TaskSpec) -> int:
    return min(32, MAX_PIXELS // max(task.width, task.height))


def solved_episode(task: TaskSpec, seed: int, tile_size: int) -> Animation:
    env = HiCoreEnv(task)
    env.reset(seed=seed)
    return played_episode(env, solve(env), tile_size)


def played_episode(env: HiCoreEnv, actions: Sequence[int], tile_size: int) -> Animation:
    """From the env's present state."""
    frames, reward = [Image.fromarray(env.frame(tile_size))], 0.0
    for taken, action in enumerate(actions, start=1):
        reward = env.step(action)[1]
        if (len(actions) - taken) % ceil(len(actions) / MAX_FRAMES) == 0:
            frames.append(Image.fromarray(env.frame(tile_size)))
    return Animation(frames, len(actions), reward)
