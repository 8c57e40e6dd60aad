"""PackNet (Mallya and Lazebnik, 2018), as Continual World applies it."""

from typing import ClassVar

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from pydantic import Field

from hicore_bench.learner.agent import PPOAgent
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.protocol.task import Task

FREE = -1


class PackNetSettings(PPOSettings):
    retrain_share: float = Field(0.2, ge=0, lt=1)

    EARLIER_DEFAULTS: ClassVar = {"retrain_share": 0.4}


class PackNet(PPOAgent):
    """One network, of which each task prunes, retrains and freezes a share for itself."""

    # `owners` has the task that each weight belongs to. What isn't `in_policy`, such as the value head, stays free.
    Settings = PackNetSettings
    scratch_reference = "sg"
    needs_fixed_size = True

    def start_task(self, task: Task) -> None:
        owners = self.memory.setdefault("owners", torch.full(self.network.weights.shape, FREE, dtype=torch.int32))
        self.memory["trainable"] = owners == FREE
        self.memory["training"] = torch.tensor(task.index)

    def gradient_mask(self) -> torch.Tensor:
        return self.memory["trainable"]

    def train(self, task: Task, env: VectorEnv) -> None:
        tasks_left = task.num_tasks - task.index - 1
        if tasks_left:
            retraining_steps = int(task.steps * self.settings.retrain_share)
            self.learner.train(env, task.steps_left - retraining_steps, self, task.log)
            self._prune(tasks_left / (tasks_left + 1))
            self.learner.reset_optimiser()
        super().train(task, env)

    def end_task(self, task: Task) -> None:
        self.memory["owners"][self.memory.pop("trainable") & self.network.in_policy] = task.index
        del self.memory["training"]
        if (buffers := self.network.mask_of(*self.network.buffers())).any():  # such as BatchNorm's, which no mask holds
            self.memory[f"buffers-{task.index}"] = self.network.weights.detach()[buffers]

    def weights_for(self, task: Task) -> torch.Tensor | None:
        weights = super().weights_for(task)
        if weights is None or self.memory.get("training") == task.index:
            return weights
        weights = weights.detach() * (self.memory["owners"] <= task.index)
        if (buffers := self.memory.get(f"buffers-{task.index}")) is not None:
            weights[-len(buffers) :] = buffers
        return weights

    def _prune(self, share: float) -> None:
        """In each layer, zero the smallest of this task's weights, which frees them. Biases are never pruned."""
        vectors = self.network.weights, self.memory["trainable"], self.network.in_policy
        for slot in self.network.slots.values():
            weights, trainable, in_policy = (vector.detach()[slot.place].numpy() for vector in vectors)
            if slot.tensor.ndim >= 2 and slot.tensor.requires_grad:
                own = np.flatnonzero(trainable & in_policy)
                smallest = own[np.argsort(np.abs(weights[own]), kind="stable")[: int(share * len(own))]]
                weights[smallest], trainable[smallest] = 0, False
