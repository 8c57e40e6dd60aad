"""A network's first trial, so that one of the wrong shape is named before any training."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from hicore_bench.learner.networks.catalogue import MakeModule
from hicore_bench.support.errors import HiCoreError


def checked_module(make: MakeModule, box: spaces.Box, num_actions: int) -> nn.Module:
    name = getattr(make, "func", make).__name__
    try:
        module = make(box, num_actions)
    except HiCoreError:
        raise
    except Exception as error:
        raise HiCoreError(f"{name}(observation_space, num_actions) failed: {type(error).__name__}: {error}") from error
    check_outputs(module, box, num_actions)  # first, since lazy layers take their shapes from it
    if not any(parameter.requires_grad for parameter in module.parameters()):
        raise HiCoreError(f"The network {name} has no parameter to train.")
    return module


def probe(module: Any, box: spaces.Box, count: int, fill: int = 0) -> Any:
    """The module's outputs for blank observations."""
    blank = torch.from_numpy(np.full((count, *box.shape), fill, box.dtype))
    states = [torch.zeros(count, module.state_size)] if getattr(module, "state_size", 0) else []
    module.eval()
    with torch.enable_grad(), torch.random.fork_rng(devices=[], enabled=not _is_lazy(module)):
        return module(blank, *states)


def check_outputs(module: nn.Module, box: spaces.Box, num_actions: int) -> None:
    name, state_size = type(module).__name__, getattr(module, "state_size", 0)
    for count in (num_actions + 1, 1):  # no other size is like the first, and a bare squeeze() fails on the second
        expected = {"logits": (count, num_actions), "values": (count,)} | (
            {"states": (count, state_size)} if state_size else {}
        )
        try:
            outputs = probe(module, box, count)
        except Exception as error:
            raise HiCoreError(
                f"The network {name} failed on a batch of {box.dtype} observations of shape {(count, *box.shape)}: "
                f"{type(error).__name__}: {error}"
            ) from error
        parts = outputs if isinstance(outputs, tuple | list) else [outputs]
        found = [tuple(part.shape) if isinstance(part, torch.Tensor) else type(part).__name__ for part in parts]
        if found != list(expected.values()):
            wanted = " and ".join(f"{part} of shape {shape}" for part, shape in expected.items())
            raise HiCoreError(
                f"For {count} observation(s), the network {name} must return {wanted}, "
                f"but gave {', '.join(map(str, found))}."
            )
        if not parts[0].requires_grad and any(parameter.requires_grad for parameter in module.parameters()):
            raise HiCoreError(f"No gradient can reach the network {name} from its logits. Are they detached?")


def _is_lazy(module: nn.Module) -> bool:
    return any(map(nn.parameter.is_lazy, module.parameters()))
