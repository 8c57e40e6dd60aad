"""Rehearsal with policy and value cloning, as in CLEAR (Rolnick et al., 2019)."""

from typing import Any, ClassVar

import torch
from pydantic import Field
from torch.nn import functional

from hicore_bench.learner.agent import PPOAgent
from hicore_bench.learner.network import Network
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.protocol.task import Task
from hicore_bench.support.errors import HiCoreError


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
        if "inputs" not in self.memory:
            return None
        # A network with a head for each task replays one earlier task at a step.
        ends = [0, *self.memory["ends"].tolist()] if network.has_task_parts else [0, len(self.memory["inputs"])]
        task = int(self.learner.generator.integers(len(ends) - 1))
        rows = self.learner.generator.integers(ends[task], ends[task + 1], size=self.settings.replay_batch_size)
        inputs, old_log_probs, old_values = (self.memory[part][rows] for part in ("inputs", "log_probs", "values"))
        with network.as_for_task(task):
            logits, values = network.logits_and_values(inputs)
        if not (logits.requires_grad or values.requires_grad):  # all that the task uses is frozen
            return None
        policy_loss = functional.kl_div(
            logits.log_softmax(dim=-1), old_log_probs, reduction="batchmean", log_target=True
        )
        value_loss = functional.mse_loss(values, old_values)
        return self.settings.cloning_coef * (policy_loss + self.settings.value_cloning_share * value_loss)

    @torch.no_grad()
    def end_task(self, task: Task) -> None:
        inputs = self.learner.recent_inputs(self.settings.states_per_task)
        logits, values = self.network.logits_and_values(inputs)
        if inputs.shape[1:] != self.memory.get("inputs", inputs).shape[1:]:
            raise HiCoreError("replay can't store observations of two shapes for this network. `centred` has one.")
        ends = torch.tensor([len(self.memory.get("inputs", ())) + len(inputs)])
        for part, new in {
            "inputs": inputs,
            "log_probs": logits.log_softmax(dim=-1),
            "values": values,
            "ends": ends,
        }.items():
            self.memory[part] = torch.cat([self.memory.get(part, new[:0]), new])

    def stats(self) -> dict[str, Any]:
        stored = {
            "stored_parameters": self.network.weights.numel(),
            "stored_transitions": len(self.memory["inputs"]),
        }
        return super().stats() | stored
