"""The base of every agent that learns with the shared PPO."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from gymnasium.vector import VectorEnv
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from hicore_bench.learner.fast.inputs import observation_shape
from hicore_bench.learner.network import Network
from hicore_bench.learner.ppo import Hooks, Learner
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.protocol.agent import Policy, Profile
from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.task import Task
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import write_bytes

WEIGHTS_FILE = "weights.safetensors"
_MEMORY = "memory/"


class PPOAgent(Hooks):
    """Fine-tunes one network. A method overrides `start_task`, `end_task`, `extra_loss` or `gradient_mask`.

    Tensors that it puts in `memory` are saved, loaded and counted for it.
    """

    Settings: ClassVar[type[PPOSettings]] = PPOSettings
    keeps_network: ClassVar[bool] = True  # otherwise each task starts a fresh one
    obs = "features"
    _restored: ClassVar = frozenset({"seed", "settings", "memory", "_learner"})  # by the constructor and `load`

    def __init__(self, seed: int, **settings: Any) -> None:
        self.seed = seed
        self.settings: Any = self.Settings.read(settings)
        self.memory: dict[str, torch.Tensor] = {}
        self._learner: Learner | None = None

    @classmethod
    def check_run(cls, config: RunConfig, seeds: Sequence[int]) -> Profile:
        settings = cls.Settings.read(config.settings)
        shapes = list(dict.fromkeys(map(observation_shape, config.observation_spaces)))
        if len(shapes) > 1 and cls.keeps_network and not config.scratch:
            raise HiCoreError(
                f"{config.agent} keeps one network, so it can't cross the observation shapes of {config.sequence} "
                f"({' and '.join(map(str, shapes))}). With --obs features they are the same."
            )
        return Profile(settings.model_dump(mode="json"), earlier_defaults=cls.Settings.earlier_defaults())

    @property
    def learner(self) -> Learner:
        if self._learner is None:
            raise HiCoreError("The agent has no learner before its first task.")
        return self._learner

    @property
    def network(self) -> Network:
        return self.learner.network

    def start_task(self, task: Task) -> None:
        """Called once the task's learner exists, before its first step."""

    def end_task(self, task: Task) -> None:
        """Called after training, before the task's row of scores is measured."""

    def learn(self, task: Task) -> None:
        self.start_learner(task)
        self.train(task, self.make_env(task))

    def start_learner(self, task: Task) -> None:
        # A new optimiser for each task, as in Continual World.
        carried = self.network.weights if self.keeps_network and self._learner else None
        self._learner = self.make_learner(task, carried)
        self.start_task(task)

    def train(self, task: Task, env: VectorEnv) -> None:
        self.learner.train(env, task.steps_left, self, task.log)

    def make_learner(self, task: Task, weights: torch.Tensor | None = None) -> Learner:
        return Learner(self.input_shape(task), self.settings, (self.seed, task.index), weights, task.device)

    def input_shape(self, task: Task) -> tuple[int, ...]:
        return observation_shape(task.observation_space)

    def make_env(self, task: Task) -> VectorEnv:
        return task.make_env(min(self.settings.n_envs, task.steps))

    def weights_for(self, task: Task) -> torch.Tensor | None:
        """The weights that play a task: here, the latest."""
        fits = self._learner and self._learner.shape == self.input_shape(task)
        return self.network.weights if fits else None

    def policy(self, task: Task) -> Policy | None:
        weights = self.weights_for(task)
        if weights is None:
            return None
        is_latest = self._learner and weights is self.network.weights and self._learner.device == task.device
        return (self.learner if is_latest else self.make_learner(task, weights)).actor(task.eval_seed)

    def stats(self) -> dict[str, Any]:
        stored = self.network.weights.numel() + sum(tensor.numel() for tensor in self.memory.values())
        return {"stored_parameters": stored, "stored_transitions": 0, "precision": "float32"}

    @property
    def resumable(self) -> bool:
        """False once a subclass keeps state that `load` wouldn't bring back. Its seeds then restart whole."""
        classes = type(self).__mro__
        place = next(place for place, cls in enumerate(classes) if "load" in vars(cls))
        if "_restored" not in vars(classes[place]):  # the subclass has a `load` of its own
            return True
        members = (member for cls in classes[:place] for name, member in vars(cls).items() if name[:2] != "__")
        return vars(self).keys() <= self._restored and not any(isinstance(one, list | dict | set) for one in members)

    def save(self, folder: Path) -> None:
        tensors = {"weights": self.network.weights, "observation_shape": torch.tensor(self.learner.shape)}
        tensors |= {_MEMORY + name: tensor for name, tensor in self.memory.items()}
        copies = {name: tensor.detach().clone().contiguous() for name, tensor in tensors.items()}
        write_bytes(folder / WEIGHTS_FILE, save(copies))

    def load(self, folder: Path) -> None:
        try:
            tensors = load_file(folder / WEIGHTS_FILE)
        except (OSError, SafetensorError) as error:
            raise HiCoreError(f"{folder / WEIGHTS_FILE} is missing or damaged: {error}") from None
        shape = tuple(tensors.pop("observation_shape").tolist())
        self._learner = Learner(shape, self.settings, (self.seed,), tensors.pop("weights"))
        # Copied, since the tensors map a file that the next checkpoint replaces.
        self.memory = {name.removeprefix(_MEMORY): tensor.clone() for name, tensor in tensors.items()}
