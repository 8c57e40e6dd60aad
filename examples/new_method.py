"""A new continual-learning method on exactly the baselines' PPO: pull the weights towards their first values.

hicore evaluate --agent examples/new_method.py:PullToStart --reward shaped --steps 500000 --seeds 0 --set pull=1e-4
"""

import torch

from hicore_bench import Task
from hicore_bench.learner.agent import PPOAgent
from hicore_bench.learner.network import Network
from hicore_bench.learner.settings import PPOSettings


class PullToStart(PPOAgent):
    class Settings(PPOSettings):
        pull: float = 1e-4

    def start_task(self, task: Task) -> None:
        # What is in `memory` is saved with the run, so it can resume.
        self.memory.setdefault("start", self.network.weights.detach().clone())

    def extra_loss(self, network: Network) -> torch.Tensor:
        return self.settings.pull * (network.weights - self.memory["start"]).square().sum()
