"""A learning agent's file of weights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from gymnasium import spaces
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from hicore_bench.envs.observations import encoded_cells_space
from hicore_bench.sim.state import NUM_ACTIONS
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import write_bytes

WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class Checkpoint:
    weights: torch.Tensor
    space: spaces.Box
    num_actions: int
    num_heads: int
    tasks_selected: list[int]  # in order, so that a module that grows can grow again
    memory: dict[str, torch.Tensor]
    modules: dict[str, torch.Tensor]  # the agent's own, by attribute and name

    def write(self, folder: Path) -> None:
        tensors = {
            "weights": self.weights,
            "observation_shape": torch.tensor(self.space.shape),
            "observation_bounds": torch.from_numpy(np.stack([self.space.low, self.space.high])),
            "outputs": torch.tensor([self.num_actions, self.num_heads]),
            "tasks_selected": torch.tensor(self.tasks_selected, dtype=torch.int64),
        }
        tensors |= {f"memory/{name}": tensor for name, tensor in self.memory.items()}
        tensors |= {f"module/{name}": tensor for name, tensor in self.modules.items()}
        copies = {name: tensor.detach().cpu().clone().contiguous() for name, tensor in tensors.items()}
        write_bytes(folder / WEIGHTS_FILE, save(copies))

    @classmethod
    def read(cls, folder: Path) -> "Checkpoint":
        try:
            # Copied, since the tensors map a file that the next checkpoint replaces.
            tensors = {name: tensor.clone() for name, tensor in load_file(folder / WEIGHTS_FILE).items()}
        except (OSError, SafetensorError) as error:
            raise HiCoreError(f"{folder / WEIGHTS_FILE} is missing or damaged: {error}") from None
        memory, modules = (
            {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
            for prefix in ("memory/", "module/")
        )
        if "observation_bounds" not in tensors:  # from version 0.3 or before
            shape = tensors["observation_shape"].tolist()
            space = spaces.Box(-np.inf, np.inf, shape) if len(shape) == 1 else encoded_cells_space(*shape[:2])
            return cls(tensors["weights"], space, NUM_ACTIONS, 1, [], memory, modules)
        low, high = tensors["observation_bounds"].numpy()
        (num_actions, num_heads), selected = tensors["outputs"].tolist(), tensors["tasks_selected"].tolist()
        return cls(
            tensors["weights"],
            spaces.Box(low, high, dtype=low.dtype),
            num_actions,
            num_heads,
            selected,
            memory,
            modules,
        )
