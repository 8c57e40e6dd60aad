"""Any torch module, as the learner and a method's hooks see it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import torch
from gymnasium import spaces
from torch import nn

from hicore_bench.learner import flat
from hicore_bench.learner.fast.inputs import Inputs, PlainInputs
from hicore_bench.learner.networks.base import ActorCritic
from hicore_bench.learner.networks.checks import check_outputs, probe
from hicore_bench.learner.networks.mlp import MLP
from hicore_bench.support.errors import HiCoreError, unknown

NETWORKS_ALIVE: "WeakSet[Network]" = WeakSet()


class Network:
    """The module's own attributes are reached through it, as in `network.action_net`, and may be assigned."""

    module: Any
    space: spaces.Box
    num_actions: int
    task: int  # the index of the selected one
    _slots: dict[str, flat.Slot]
    _weights: Any
    _memory: Any  # where `_weights` must lie, since the parameters and the optimiser use it
    _gradient: Any
    _wiring: object
    _in_policy: torch.Tensor | None
    _frozen: torch.Tensor | None

    def __init__(self, module: nn.Module, space: spaces.Box, num_actions: int) -> None:
        own = {"module": module, "space": space, "num_actions": num_actions, "task": 0}
        bound = dict.fromkeys(["_wiring", "_weights", "_memory", "_gradient", "_in_policy", "_frozen"])
        vars(self).update(own | bound, _slots={})
        self._bind()
        NETWORKS_ALIVE.add(self)

    def __getattr__(self, name: str) -> Any:
        if "module" not in vars(self):
            raise AttributeError(name)
        return getattr(self.module, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("weights", "gradient", "in_policy"):
            object.__setattr__(self, name, value) if name in vars(self) else setattr(self.module, name, value)
        elif value is not getattr(self, name):  # as it is after `network.weights *= 0.9`
            raise HiCoreError(f"network.{name} can't be assigned. To change the weights, call network.set_weights.")

    def __call__(self, *arguments: Any) -> Any:
        return self.module(*arguments)

    def __deepcopy__(self, memo: dict) -> "Network":
        copy = Network(flat.copy_of(self.module, memo), self.space, self.num_actions)
        copy.task = self.task
        return copy

    @property
    def weights(self) -> torch.Tensor:
        """Every parameter as one vector, and then the buffers."""
        return self._weights

    @property
    def gradient(self) -> torch.Tensor:
        return self._gradient

    @property
    def slots(self) -> dict[str, flat.Slot]:
        """A new dict after each edit to the module."""
        return self._slots

    @property
    def frozen(self) -> torch.Tensor | None:
        """Like `weights`, true for buffers and for parameters that don't require a gradient, if there are any."""
        return self._frozen

    @property
    def state_size(self) -> int:
        """Of a recurrent module's memory, else 0."""
        return getattr(self.module, "state_size", 0)

    @property
    def in_policy(self) -> torch.Tensor:
        """Like `weights`, true where the actions depend on a weight that isn't in a head of one task's own."""
        if self._in_policy is None:
            logits, values = probe(self.module, self.space, 2)[:2]
            trained = [parameter for parameter in self.module.parameters() if parameter.requires_grad]
            acting, valuing = (_reached(output, trained) for output in (logits, values))
            # What neither output reached may serve other observations, unless the module picks its parts by task.
            idle = set(trained) - acting if self.has_task_parts else valuing - acting
            idle |= set(getattr(self.module, "own_parameters", list)())
            self._in_policy = self.mask_of(*(one for one in self.module.parameters() if one not in idle))
        return self._in_policy

    def views(self, vector: torch.Tensor) -> dict[str, torch.Tensor]:
        """A vector like `weights`, cut into views that have the names and shapes of the parameters and buffers."""
        self._require_size(vector)
        return {name: slot.view(vector) for name, slot in self._slots.items()}

    def mask_of(self, *tensors: torch.Tensor) -> torch.Tensor:
        """Like `weights`, true for these parameters or buffers."""
        self.sync()
        mask, slots = (
            torch.zeros_like(self.gradient, dtype=torch.bool),
            {id(one.tensor): one for one in self._slots.values()},
        )
        for tensor in tensors:
            if id(tensor) not in slots:
                raise HiCoreError("mask_of takes the network's own parameters and buffers.")
            mask[slots[id(tensor)].place] = True
        return mask

    def set_weights(self, weights: torch.Tensor) -> None:
        self.sync()
        self._require_size(weights)
        self.weights.data.copy_(weights)
        for name, buffer in self.module.named_buffers():
            buffer.copy_(self._slots[name].view(self.weights))

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Always in place: with new gradient tensors, an extra loss would no longer reach the optimiser."""
        self.gradient.zero_()

    def select_task(self, index: int) -> None:
        """A module with parts for each task is told which to use, and may grow them."""
        self.task = index
        if self.has_task_parts:
            self.module.select_task(index)
            self._in_policy = None
            self.sync()

    @property
    def has_task_parts(self) -> bool:
        select = getattr(type(self.module), "select_task", None)
        return bool(self.module.later_heads) if select is ActorCritic.select_task else select is not None

    @contextmanager
    def as_for_task(self, index: int) -> Iterator[None]:
        """Outputs in the block are those for an earlier task, as from its own head."""
        select = getattr(self.module, "select_task", lambda _: None)
        select(index)
        try:
            yield
        finally:
            select(self.task)

    def logits_and_values(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """For `learner.recent_inputs`, or for a batch of observations if the module has no memory."""
        if not self.state_size:
            return self.module(inputs)
        if inputs.ndim != 2 or inputs.shape[1] <= self.state_size:
            raise HiCoreError("A recurrent network needs its states too, as learner.recent_inputs gives them.")
        seen, states = inputs[:, : -self.state_size], inputs[:, -self.state_size :]
        if not self.takes_encoded_inputs:
            seen = seen.reshape(-1, *self.space.shape).to(getattr(torch, str(self.space.dtype)))
        return self.module(seen, states)[:2]

    # As a Stable-Baselines3 policy has them.
    def get_distribution(self, inputs: torch.Tensor) -> Any:
        from stable_baselines3.common.distributions import CategoricalDistribution  # it takes a second to import

        return CategoricalDistribution(self.num_actions).proba_distribution(self.logits_and_values(inputs)[0])

    def predict_values(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.logits_and_values(inputs)[1][:, None]

    def evaluate_actions(self, inputs: torch.Tensor, actions: torch.Tensor) -> tuple[torch.Tensor, ...]:
        distribution = self.get_distribution(inputs)
        return self.predict_values(inputs), distribution.log_prob(actions), distribution.entropy()

    def activations(self, layer: str, inputs: torch.Tensor) -> torch.Tensor:
        """The output of one of `named_modules()` for these inputs."""
        layers, outputs = dict(self.module.named_modules()), []
        if layer not in layers:
            raise unknown("layer", layer, filter(None, layers))
        with layers[layer].register_forward_hook(lambda _, __, output: outputs.append(_copy_of(output))):
            self.logits_and_values(inputs)
        if not outputs:
            raise HiCoreError(f"The layer {layer} takes no part in the network's outputs for this task.")
        return outputs[-1]

    def make_inputs(self, shape: tuple[int, ...], rows: int) -> Inputs:
        """A store for observations. The built-in layers' own inputs suit only a module whose `forward` is ours."""
        if self.takes_encoded_inputs:
            return self.module.make_inputs(shape, rows)
        return PlainInputs(shape, rows, self.space.dtype)

    @property
    def takes_encoded_inputs(self) -> bool:
        return isinstance(self.module, MLP) and type(self.module).forward.__module__.startswith(__package__)

    def sync(self) -> None:
        """Take in edits to the module: new or replaced layers, hooks, frozen parameters and the buffers' values."""
        if self._weights.data_ptr() != self._memory.data_ptr():  # after `network.weights.data = vector`
            given, self._weights.data = self._weights.data, self._memory
            self._require_size(given)
            self._memory.copy_(given)
        if flat.wiring(self.module) != self._wiring:
            check_outputs(self.module, self.space, self.num_actions)
            self._bind()
        for name, buffer in self.module.named_buffers():
            self._slots[name] = self._slots[name]._replace(tensor=buffer)
            self._slots[name].view(self.weights).copy_(buffer)

    def renew(self) -> None:
        """Move to a new vector, so that what was kept of `weights` without a copy stays as it is."""
        self.sync()
        self._weights = None
        self._bind()

    def _bind(self) -> None:
        earlier, self._slots = self._slots, flat.lay_out(self.module)
        flat.release(earlier, self._slots)
        if self._weights is None or len(self._weights) != flat.size_of(self._slots):
            device = next(self.module.parameters()).device
            self._weights = torch.zeros(flat.size_of(self._slots), requires_grad=True, device=device)
            self._gradient = self._weights.grad = torch.zeros_like(self._weights)
            self._memory = self._weights.data
        flat.bind(self._slots, self._weights, self._gradient)
        self._wiring, self._in_policy = flat.wiring(self.module), None
        frozen = torch.zeros_like(self._gradient, dtype=torch.bool)
        for slot in self._slots.values():
            frozen[slot.place] = not (isinstance(slot.tensor, nn.Parameter) and slot.tensor.requires_grad)
        self._frozen = frozen if frozen.any() else None

    def _require_size(self, vector: torch.Tensor) -> None:
        if vector.shape != self.weights.shape:
            raise HiCoreError(
                f"The network has {len(self.weights):,} weights, and this vector has shape {tuple(vector.shape)}. "
                "If its layers were edited, make that architecture a class of its own, for --set network=FILE.py:CLASS."
            )


def _reached(output: torch.Tensor, parameters: list[nn.Parameter]) -> set[nn.Parameter]:
    if not output.requires_grad:
        return set()
    gradients = torch.autograd.grad(output, parameters, torch.ones_like(output), retain_graph=True, allow_unused=True)
    return {parameter for parameter, gradient in zip(parameters, gradients, strict=True) if gradient is not None}


def _copy_of(output: Any) -> Any:
    """The next layer may work in place."""
    return output.clone() if isinstance(output, torch.Tensor) else output
