"""Rehearsal with policy and value cloning, as in CLEAR (Rolnick et al., 2019)."""

from typing import Any, ClassVar

import torch
from pydantic import Field
from torch.nn import functional

from hicore_bench.learner.agent import PPOAgent
from hicore_bench.learner.network import Network
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.protocol.task import Task


class ReplaySettings(PPOSettings):
    cloning_coef: float = Field(0.3, ge=0)
    value_cloning_share: float = Field(0.5, ge=0)
    states_per_task: int = Field(8192, ge=1)
    replay_batch_size: int = Field(128, ge=1)

    EARLIER_DEFAULTS: ClassVar = {
        "cloning_coef": 0.3,
        "value_cloning_share": 0.5,
        "states_per_task": 8192,
        "replay_batch_size": 128,
    }


class Replay(PPOAgent):
    """Fine-tuning, while cloning the policy and values that it had on stored states of earlier tasks."""

    Settings = ReplaySettings
    scratch_reference = "sg"

    def extra_loss(self, network: Network) -> torch.Tensor | None:
        if not self.memory:
            return None
        rows = self.learner.generator.integers(len(self.memory["inputs"]), size=self.settings.replay_batch_size)
        inputs, old_log_probs, old_values = (self.memory[part][rows] for part in ("inputs", "log_probs", "values"))
        logits, values = network.logits_and_values(inputs)
        policy_loss = functional.kl_div(
            logits.log_softmax(dim=-1), old_log_probs, reduction="batchmean", log_target=True
        )
        value_loss = functional.mse_loss(values, old_values)
        return self.settings.cloning_coef * (policy_loss + self.settings.value_cloning_share * value_loss)

    @torch.no_grad()
    def end_task(self, task: Task) -> None:
        inputs = self.learner.recent_inputs(self.settings.states_per_task)
        logits, values = self.network.logits_and_values(inputs)
        for part, new in {
            "inputs": inputs,
            "log_probs": logits.log_softmax(dim=-1),
            "values": values,
        }.items():
            self.memory[part] = torch.cat([self.memory.get(part, new[:0]), new])

    def stats(self) -> dict[str, Any]:
        stored = {
            "stored_parameters": self.network.weights.numel(),
            "stored_transitions": len(self.memory["inputs"]),
        }
        return super().stats() | stored
