"""What a run will ask of its network later on, tried before any training."""

import torch

from hicore_bench.learner.network import Network
from hicore_bench.learner.networks.checks import probe
from hicore_bench.support.errors import HiCoreError


def check_weights_suffice(network: Network, twin: Network) -> None:
    """Only `weights` are trained and stored, so with them a twin from another seed must be the same network."""
    twin.set_weights(network.weights)
    first, twins, again = (torch.column_stack(probe(one.module, one.space, 2, 1)) for one in (network, twin, network))
    if torch.equal(first, again) and not torch.allclose(first, twins, atol=1e-6):
        raise HiCoreError(
            f"The network {type(network.module).__name__} has random values that are neither parameters nor buffers, "
            "so they can't be trained or saved. Put layers in an nn.ModuleList, and tensors in register_buffer."
        )


def select_each_task(network: Network, num_tasks: int) -> None:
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
