"""What a run will ask of its network later on, tried before any training."""

from typing import NamedTuple

import torch
from gymnasium import spaces
from torch import nn

from hicore_bench.learner.network import Network
from hicore_bench.learner.networks.catalogue import (
    default_network,
    network_for,
    num_heads,
    own_defaults,
    reads_any_map,
    with_settings,
)
from hicore_bench.learner.networks.checks import probe
from hicore_bench.learner.ppo import Learner
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.protocol.config import RunConfig
from hicore_bench.support.errors import HiCoreError


class Use(NamedTuple):
    """What an agent does with its network."""

    own_class: type[nn.Module] | None
    keeps_network: bool
    needs_fixed_size: bool


def tried_network(
    settings: PPOSettings, boxes: list[spaces.Box], use: Use, config: RunConfig
) -> tuple[PPOSettings, type[nn.Module]]:
    """The run's network, and the settings with its name and its own defaults filled in."""
    if use.own_class and settings.network:
        raise HiCoreError(f"{config.agent} has a network of its own, so it takes no --set network.")
    if not use.own_class and not settings.network:
        settings = settings.model_copy(update={"network": default_network(boxes[0])})
    network = use.own_class or network_for(settings, boxes[0])
    if len(boxes) > 1 and use.keeps_network and not config.scratch and not reads_any_map(network):
        raise HiCoreError(
            f"{config.agent} keeps one network, and {network.__name__} can't cross the observation shapes of "
            f"{config.sequence} ({' and '.join(str(box.shape) for box in boxes)}). The network `centred` can."
        )
    settings = settings.model_copy(update=own_defaults(network, settings))
    make = with_settings(network, settings, num_heads(settings, len(config.tasks), use.keeps_network))
    for box in boxes:
        trial, twin = (Learner(box, config.action_space, settings, [seed], make).network for seed in (0, 1))
        if settings.departs("sequence_length") and not trial.state_size:
            raise HiCoreError(f"sequence_length is for a recurrent network, and {network.__name__} has no state_size.")
        _check_weights_suffice(trial, twin)
        _select_each_task(trial, len(config.tasks) if use.keeps_network else 1)
        twin.select_task(0)
        if use.needs_fixed_size and not config.scratch and trial.weights.shape != twin.weights.shape:
            raise HiCoreError(
                f"{config.agent} carries a value for each weight from task to task, so its network can't grow, "
                f"as {network.__name__} does. Make all its layers in its constructor."
            )
    return settings, network


def _check_weights_suffice(network: Network, twin: Network) -> None:
    """Only `weights` are trained and stored, so with them a twin from another seed must be the same network."""
    twin.set_weights(network.weights)
    first, twins, again = (torch.column_stack(probe(one.module, one.space, 2, 1)) for one in (network, twin, network))
    if torch.equal(first, again) and not torch.allclose(first, twins, atol=1e-6):
        raise HiCoreError(
            f"The network {type(network.module).__name__} has random values that are neither parameters nor buffers, "
            "so they can't be trained or saved. Put layers in an nn.ModuleList, and tensors in register_buffer."
        )


def _select_each_task(network: Network, num_tasks: int) -> None:
    for index in range(num_tasks):
        try:
            network.select_task(index)
            probe(network.module, network.space, 2)
        except HiCoreError:
            raise
        except Exception as error:
            raise HiCoreError(
                f"The network {type(network.module).__name__} failed with select_task({index}): "
                f"{type(error).__name__}: {error}"
            ) from error
