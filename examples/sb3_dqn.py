"""Stock Stable-Baselines3 DQN, fine-tuned from task to task. It saves its weights, so `hicore play` works on it.

hicore evaluate --agent examples/sb3_dqn.py:DQNAgent --reward shaped --steps 300000 --seeds 0
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from stable_baselines3 import DQN
from stable_baselines3.dqn import MlpPolicy

from hicore_bench import Task


class DQNAgent:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.weights: dict[str, torch.Tensor] = {}

    def learn(self, task: Task) -> None:
        # A new buffer and a new round of exploration for each task; only the weights go on.
        options = {"learning_rate": 2e-3, "gamma": 0.95, "batch_size": 128, "train_freq": 1, "n_steps": 3}
        options |= {"buffer_size": 100_000, "target_update_interval": 1000, "exploration_fraction": 0.4}
        model = DQN(MlpPolicy, task.make_sb3_env(16), seed=self.seed + task.index, device=task.device, **options)
        if self.weights:
            model.policy.load_state_dict(self.weights)
        self.weights = model.policy.state_dict()  # it shares the model's memory, so it is always up to date
        model.learn(task.steps_left // 16 * 16)

    def policy(self, task: Task) -> Callable[[np.ndarray], np.ndarray] | None:
        if not self.weights:
            return None
        policy, generator = (
            MlpPolicy(task.observation_space, task.action_space, lambda _: 0),
            np.random.default_rng(task.eval_seed),
        )
        policy.load_state_dict(self.weights)

        def act(observations: np.ndarray) -> np.ndarray:
            # A purely greedy policy can turn on the spot for ever.
            explores = generator.random(len(observations)) < 0.05
            return np.where(explores, generator.integers(5, size=len(explores)), policy.predict(observations)[0])

        return act

    def save(self, folder: Path) -> None:
        save_file(self.weights, folder / "weights.safetensors")

    def load(self, folder: Path) -> None:
        self.weights = load_file(folder / "weights.safetensors")
