"""PPO's steps a second on one core, with and without a GPU, for networks of three widths.

python benchmarks/device.py
"""

import time
from statistics import median

import gymnasium as gym

from hicore_bench.learner.ppo import Learner
from hicore_bench.learner.settings import PPOSettings

STEPS = 4 * 16_384


def steps_a_second(width: int, device: str) -> float:
    settings = PPOSettings(width=width)
    env = gym.make_vec("HiCore/Task4-v0", settings.n_envs, obs="features", reward="shaped")
    learner = Learner(env.single_observation_space, env.single_action_space, settings, [100], device=device)
    seconds = []
    for _ in range(4):
        started = time.perf_counter()
        learner.train(env, STEPS)
        seconds.append(time.perf_counter() - started)
    return STEPS / median(seconds[1:])


if __name__ == "__main__":
    print("| `width` | `cpu` | `cuda` |\n|---|---|---|")
    for width in (64, 256, 1024):
        print(f"| {width} | {steps_a_second(width, 'cpu'):,.0f} | {steps_a_second(width, 'cuda'):,.0f} |", flush=True)
