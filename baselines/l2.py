"""Fine-tuning with L2 regularisation."""

from typing import ClassVar

import torch
from pydantic import Field

from hicore_bench.learner.agent import PPOAgent
from hicore_bench.learner.network import Network
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.protocol.task import Task


class L2Settings(PPOSettings):
    l2_coef: float = Field(1e-4, ge=0)

    EARLIER_DEFAULTS: ClassVar = {"l2_coef": 1e-3}


class L2(PPOAgent):
    """Fine-tuning, with the policy's weights pulled towards those at the previous task's end."""

    Settings = L2Settings
    scratch_reference = "sg"
    needs_fixed_size = True

    def extra_loss(self, network: Network) -> torch.Tensor | None:
        if "anchor" not in self.memory:
            return None
        drift = (network.weights - self.memory["anchor"]) * network.in_policy
        return self.settings.l2_coef * drift.dot(drift)

    def end_task(self, task: Task) -> None:
        self.memory["anchor"] = self.network.weights.detach().clone()
