"""Elastic weight consolidation (Kirkpatrick et al., 2017), with the tasks' Fisher diagonals summed."""

from contextlib import ExitStack
from typing import ClassVar

import torch
from pydantic import Field

from hicore_bench.learner.agent import PPOAgent
from hicore_bench.learner.network import Network
from hicore_bench.learner.passes import plain_layers
from hicore_bench.learner.settings import PPOSettings


class ConsolidationSettings(PPOSettings):
    ewc_coef: float = Field(10.0, ge=0)
    fisher_states: int = Field(512, ge=1)

    EARLIER_DEFAULTS: ClassVar = {"ewc_coef": 1.0, "fisher_states": 512}


class Consolidating(PPOAgent):
    """After `consolidate`, each weight is held back by how much the policies so far depend on it."""

    Settings: ClassVar[type[PPOSettings]] = ConsolidationSettings
    needs_fixed_size = True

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
    network.sync()
    network.eval()
    fisher = torch.zeros_like(network.gradient)
    with torch.enable_grad():
        (_add_by_layer if plain_layers(network) else _add_by_state)(network, inputs, fisher)
    return fisher / max(len(inputs), 1)


def _add_by_state(network: Network, inputs: torch.Tensor, fisher: torch.Tensor) -> None:
    for state in inputs.split(1):
        log_probs = network.logits_and_values(state)[0].log_softmax(dim=-1)[0]
        for log_prob in log_probs if log_probs.requires_grad else ():
            network.zero_grad()
            log_prob.backward(retain_graph=True)
            fisher.addcmul_(network.gradient, network.gradient, value=log_prob.exp().item())


def _add_by_layer(network: Network, inputs: torch.Tensor, fisher: torch.Tensor) -> None:
    """The same for all states at once: for one state, a weight's gradient is its input times that at its output."""
    layers, passed = (plain_layers(network) or [])[:-1], []
    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(lambda _, given, output: passed.append((*given, output))))
        logits = network.logits_and_values(network.encoded(inputs).clone().requires_grad_())[0]
    places = {id(slot.tensor): slot.view(fisher) for slot in network.slots.values()}
    for log_probs in logits.log_softmax(dim=-1).T:
        at_layers = torch.autograd.grad(log_probs.sum(), [output for _, output in passed], retain_graph=True)
        with torch.no_grad():
            for layer, (layer_inputs, _), at_layer in zip(layers, passed, at_layers, strict=True):
                squares = log_probs.exp()[:, None] * at_layer.square()
                places[id(layer.weight)] += squares.T @ layer_inputs.square()
                places[id(layer.bias)] += squares.sum(dim=0)
