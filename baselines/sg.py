"""Single-task learning."""

from typing import Any

import torch
from gymnasium.vector import VectorEnv

from hicore_bench.learner.agent import PPOAgent
from hicore_bench.protocol.task import Task


class SingleTask(PPOAgent):
    """A fresh network for each task, kept to play that task."""

    scratch_reference = "sg"
    keeps_network = False

    def train(self, task: Task, env: VectorEnv) -> None:
        self.memory[f"task-{task.index}"] = self.network.weights
        super().train(task, env)
        self.memory[f"task-{task.index}"] = self.network.weights  # a new vector, if the network grew meanwhile

    def weights_for(self, task: Task) -> torch.Tensor | None:
        return self.memory.get(f"task-{task.index}")

    def stats(self) -> dict[str, Any]:
        return super().stats() | {"stored_parameters": sum(weights.numel() for weights in self.memory.values())}
