"""Steps a second beside the peers, in one run on one core. Use a quiet machine, with Linux.

python -m venv .peers && .peers/bin/pip install -r benchmarks/peers/requirements.txt
python benchmarks/speed.py .peers/bin/python
"""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from timing import Work, pin_to_one_core, rate
from torch import Tensor, nn

import hicore_bench
from hicore_agent.planning.controls import OracleControl
from hicore_agent.planning.plan import Question
from hicore_agent.training.rewards import GoalRewards
from hicore_bench.learner.ppo import Learner
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.support.threads import one_thread

MINIGRID = "MiniGrid-DoorKey-8x8-v0"
TASK1, TASK4, LARGE = (f"HiCore/{name}-v0" for name in ("Task1", "Task4", "TaskL4"))
MODES = ("grid", "features", "minigrid")
SETTINGS = PPOSettings()
ROLLOUT = SETTINGS.n_envs * SETTINGS.n_steps


def one_env(env_id: str, steps: int, **options: str) -> Work:
    env = gym.make(env_id, **options)
    env.reset(seed=100)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()

    def work() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
            if env.render_mode:
                env.render()
        return steps

    return work


def resets(env_id: str, count: int) -> Work:
    env = gym.make(env_id)
    env.reset(seed=100)
    return lambda: sum(1 for _ in range(count) if env.reset())


def batch(env_id: str, count: int, for_sb3: bool = False, **options: str) -> Work:
    env = gym.make_vec(env_id, count, **options)
    env.reset(seed=100)
    step = hicore_bench.SB3Env(env).step if for_sb3 else env.step
    actions = np.random.default_rng(0).integers(5, size=(max(512, 2**20 // count), count))  # enough to include resets

    def work() -> int:
        for row in actions:
            step(row)
        return actions.size

    return work


def our_training(env_id: str, obs: str = "features", network: str = "mlp") -> Work:
    goals = OracleControl().plan(Question(hicore_bench.describe(env_id))).goals
    env = GoalRewards(gym.make_vec(env_id, SETTINGS.n_envs, obs=obs), goals)
    learner = Learner(env.single_observation_space, env.single_action_space, PPOSettings(network=network), [100])

    def work() -> int:
        learner.train(env, 30 * ROLLOUT)
        return 30 * ROLLOUT

    return work


class Trunk(BaseFeaturesExtractor):
    def __init__(self, space: gym.spaces.Box) -> None:
        super().__init__(space, SETTINGS.width)
        self.layers = nn.Sequential(*create_mlp(space.shape[0], -1, [SETTINGS.width] * 2))

    def forward(self, observations: Tensor) -> Tensor:
        return self.layers(observations)


def sb3_training() -> Work:
    """Stock SB3 with our settings and our shared trunk, on the flattened partial view."""
    env = make_vec_env(lambda: gym.wrappers.FlattenObservation(ImgObsWrapper(gym.make(MINIGRID))), SETTINGS.n_envs)
    shared = SETTINGS.model_dump(include=set(inspect.signature(PPO).parameters))
    network = {"net_arch": [], "features_extractor_class": Trunk}
    model = PPO("MlpPolicy", env, policy_kwargs=network, device="cpu", **shared)

    def work() -> int:
        model.learn(ROLLOUT, reset_num_timesteps=False)
        return ROLLOUT

    return work


def harness_training() -> int:
    with TemporaryDirectory() as out:
        results = hicore_bench.run("sg", reward="shaped", seeds=[100], steps=1_000_000, out=out, quiet=True)
    return sum(results["runs"][0]["env_steps"])


def peers_rates(python: str) -> dict[str, dict[str, float]]:
    command = [os.path.abspath(python), "-m", "peers", SETTINGS.model_dump_json()]
    printed = subprocess.run(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def compare(title: str, peers: dict[str, float], ours: dict[str, Work]) -> None:
    rates, fastest = peers | {name: rate(work) for name, work in ours.items()}, max(peers.values())
    print(f"\n| {title} | a second | to the fastest peer |\n|---|---|---|")
    for name, value in rates.items():
        ratio = "" if name.endswith(" envs") else f"{value / fastest:.2f}x "  # the peers have no such batch
        print(f"| {f'*{name}*' if name in peers else name} | {value:,.0f} | {ratio}|", flush=True)


def main(peers_python: str) -> None:
    peers = peers_rates(peers_python)
    batches = {f"`{obs}`": batch(TASK4, 1024, obs=obs) for obs in MODES}
    batches["`grid`, TaskL4"] = batch(LARGE, 1024)
    batches |= {f"`grid`, {count:,} envs": batch(TASK4, count) for count in (16, 16_384)}
    batches["`grid`, through `SB3Env`"] = batch(TASK4, 1024, for_sb3=True)
    compare("steps of 1,024 envs", peers["stepping"], batches)
    training = {
        "Task4": our_training(TASK4),
        "Task1": our_training(TASK1),
        "TaskL4": our_training(LARGE),
        "Task4, `minigrid`": our_training(TASK4, "minigrid"),
        "Task4, `grid`": our_training(TASK4, "grid"),
        "Task4, `grid`, `centred`": our_training(TASK4, "grid", "centred"),
        "`sg` through the harness, shaped, 1M steps a task": harness_training,
    }
    compare("steps of training", peers["training"] | {"SB3's PPO on Minigrid": rate(sb3_training())}, training)
    singles = {f"`{obs}`": one_env(TASK4, 100_000, obs=obs) for obs in (*MODES, "text")}
    compare("steps of one env", {"Minigrid": rate(one_env(MINIGRID, 10_000))}, singles)
    compare("resets", {"Minigrid": rate(resets(MINIGRID, 2000))}, {"Task4": resets(TASK4, 20_000)})
    frames = {name: one_env(f"HiCore/{name}-v0", 2000, render_mode="rgb_array") for name in ("Task4", "TaskL4")}
    compare("steps with a frame", {"Minigrid": rate(one_env(MINIGRID, 500, render_mode="rgb_array"))}, frames)


if __name__ == "__main__":
    pin_to_one_core()
    with one_thread():
        main(*sys.argv[1:])
