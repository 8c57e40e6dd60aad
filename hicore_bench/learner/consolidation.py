"""Elastic weight consolidation (Kirkpatrick et al., 2017), with the tasks' Fisher diagonals summed."""

from typing import Any, ClassVar

import torch
from pydantic import Field

from hicore_bench.learner.agent import PPOAgent
from hicore_bench.learner.network import Network
from hicore_bench.learner.settings import PPOSettings


class ConsolidationSettings(PPOSettings):
    ewc_coef: float = Field(1.0, ge=0)
    fisher_states: int = Field(512, ge=1)

    EARLIER_DEFAULTS: ClassVar = {"ewc_coef": 1.0, "fisher_states": 512}


class Consolidating(PPOAgent):
    """After `consolidate`, each weight is held back by how much the policies so far depend on it."""

    Settings: ClassVar[type[PPOSettings]] = ConsolidationSettings

    def extra_loss(self, network: Network) -> torch.Tensor | None:
        if "anchor" not in self.memory:
            return None
        return self.settings.ewc_coef * self.memory["fisher"].dot((network.weights - self.memory["anchor"]).square())

    def consolidate(self) -> None:
        fisher = fisher_diagonal(self.network, self.learner.recent_inputs(self.settings.fisher_states))
        self.memory["fisher"] = self.memory.get("fisher", 0) + fisher
        self.memory["anchor"] = self.network.weights.detach().clone()


def fisher_diagonal(network: Network, inputs: torch.Tensor) -> torch.Tensor:
    """The squared gradient of log-probability: its exact mean over the policy's actions, averaged over states."""
    network.zero_grad()
    trunk: Any = network.features_extractor
    first = trunk.first(inputs)
    second = trunk.second(first.relu())
    logits = network.action_net(second.relu())
    layers = {trunk.first: inputs, trunk.second: first.relu(), network.action_net: second.relu()}
    for log_probs in logits.log_softmax(dim=-1).T:
        at_layers = torch.autograd.grad(log_probs.sum(), (first, second, logits), retain_graph=True)
        with torch.no_grad():
            # For one state, a weight's gradient is its input times the gradient at its output.
            for (layer, layer_inputs), at_layer in zip(layers.items(), at_layers, strict=True):
                squares = log_probs.exp()[:, None] * at_layer.square() / len(inputs)
                layer.weight.grad += squares.T @ layer_inputs.square()
                layer.bias.grad += squares.sum(dim=0)
    return network.gradient.clone()
