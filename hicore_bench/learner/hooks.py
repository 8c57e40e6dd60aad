"""Where a continual-learning method joins PPO."""

import torch

from hicore_bench.learner.network import Network


class Hooks:
    """Each is called at every gradient step, in this order."""

    def extra_loss(self, network: Network) -> torch.Tensor | None:
        """A term to add to PPO's loss. Parameters outside the network that it depends on are trained too."""
        return None

    def gradient_mask(self) -> torch.Tensor | None:
        """A vector like `network.weights` that is false where a weight must not move."""
        return None

    def after_update(self, network: Network) -> None:
        """The weights have just moved. Autograd is off, so they can be changed in place."""
