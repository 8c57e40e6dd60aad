"""The base of every agent that learns with the shared PPO."""

import inspect
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import torch
from gymnasium import Space, spaces
from gymnasium.vector import VectorEnv
from torch import nn

from hicore_bench.learner import flat
from hicore_bench.learner.checkpoint import Checkpoint
from hicore_bench.learner.hooks import Hooks
from hicore_bench.learner.network import Network
from hicore_bench.learner.networks.catalogue import NETWORKS, network_for, num_heads, reads_any_map, with_settings
from hicore_bench.learner.networks.spaces import box_of
from hicore_bench.learner.ppo import Learner
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.learner.trial import Use, tried_network
from hicore_bench.protocol.agent import Policy, Profile
from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.task import Task
from hicore_bench.support.errors import HiCoreError


class PPOAgent(Hooks):
    """Fine-tunes one network. A method overrides `start_task`, `end_task` or the hooks of each gradient step.

    Tensors that it puts in `memory`, and torch modules that its constructor sets, are saved, loaded and counted for it.
    """

    Settings: ClassVar[type[PPOSettings]] = PPOSettings
    keeps_network: ClassVar[bool] = True  # otherwise each task starts a fresh one
    needs_fixed_size: ClassVar[bool] = False  # as a method does that carries vectors like `weights` between tasks
    network_class: ClassVar[type[nn.Module] | None] = None  # for a method that is an architecture
    obs = "features"
    # The attributes that the constructor and `load` bring back.
    _restored: ClassVar = frozenset({"seed", "settings", "memory", "_learner", "_built"})

    def __init__(self, seed: int, **settings: Any) -> None:
        self.seed = seed
        self.settings: Any = self.Settings.read(settings)
        self.memory: dict[str, torch.Tensor] = {}
        self._learner: Learner | None = None
        self._built = _Built()

    @classmethod
    def check_run(cls, config: RunConfig, seeds: Sequence[int]) -> Profile:
        boxes = list({box.shape: box for box in map(cls.input_space, config.observation_spaces)}.values())
        use = Use(cls.network_class, cls.keeps_network, cls.needs_fixed_size)
        settings, network = tried_network(cls.Settings.read(config.settings), boxes, use, config)
        is_users = settings.network and settings.network not in NETWORKS
        code = {"network": Path(inspect.getfile(network))} if is_users else {}
        return Profile(settings.model_dump(mode="json"), earlier_defaults=cls.Settings.earlier_defaults(), code=code)

    @classmethod
    def implied_settings(cls) -> dict[str, Any]:
        return cls.Settings.IMPLIED | ({"network": None} if cls.network_class else {})

    @classmethod
    def input_space(cls, observation_space: Space) -> spaces.Box:
        return box_of(observation_space)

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
        carried = self.network if self.keeps_network and self._learner else None
        self._built.is_edited |= not self._is_as_built()
        if carried:
            carried.renew()
        self._learner = self._learner_for(task, carried)
        self._built.tasks_selected = [*(self._built.tasks_selected if carried else []), self.network.task]
        self._note_build()
        self.start_task(task)
        self.network.sync()

    def train(self, task: Task, env: VectorEnv) -> None:
        self.learner.train(env, task.steps_left, self, task.log)

    def make_learner(self, task: Task, weights: torch.Tensor | None = None) -> Learner:
        """With a fresh network; or with these weights, in a copy of the latest one."""
        copy = deepcopy(self.network) if weights is not None and self._fits(task) else None
        return self._learner_for(task, copy, weights)

    def input_shape(self, task: Task) -> tuple[int, ...]:
        """Networks for tasks with the same one can take each other's weights."""
        return self._shape_of(self.input_space(task.observation_space))

    def make_env(self, task: Task) -> VectorEnv:
        return task.make_env(min(self.settings.n_envs, task.steps))

    def weights_for(self, task: Task) -> torch.Tensor | None:
        """The weights that play a task: here, the latest."""
        return self.network.weights if self._fits(task) else None

    def policy(self, task: Task) -> Policy | None:
        if self._learner:
            self.network.sync()
        weights = self.weights_for(task)
        if weights is None:
            return None
        is_latest = self._learner and weights is self.network.weights and self._is_set_for(task)
        return (self.learner if is_latest else self.make_learner(task, weights)).actor(task.eval_seed)

    def stats(self) -> dict[str, Any]:
        tensors = [self.network.weights, *self.memory.values(), *self._own_modules().state_dict().values()]
        return {"stored_parameters": sum(map(torch.numel, tensors)), "stored_transitions": 0, "precision": "float32"}

    @property
    def resumable(self) -> bool:
        """False once a subclass keeps state that `load` wouldn't bring back. Its seeds then restart whole."""
        classes = type(self).__mro__
        place = next(place for place, cls in enumerate(classes) if "load" in vars(cls))
        if "_restored" not in vars(classes[place]):  # the subclass has a `load` of its own
            return True
        members = (member for cls in classes[:place] for name, member in vars(cls).items() if name[:2] != "__")
        others = {name for name, value in vars(self).items() if not isinstance(value, nn.Module | nn.Parameter)}
        has_other_state = not others <= self._restored or any(isinstance(one, list | dict | set) for one in members)
        return not has_other_state and not self._built.is_edited and self._is_as_built()

    def save(self, folder: Path) -> None:
        network, built = self.network, self._built
        network.sync()
        own = self._own_modules().state_dict()
        Checkpoint(
            network.weights, network.space, network.num_actions, built.num_heads, built.tasks_selected, self.memory, own
        ).write(folder)

    def load(self, folder: Path) -> None:
        saved = Checkpoint.read(folder)
        self._learner = self._new_learner(
            saved.space, spaces.Discrete(saved.num_actions), saved.num_heads, (self.seed,)
        )
        for index in saved.tasks_selected:
            self.network.select_task(index)
        self.network.set_weights(saved.weights)
        self._built.tasks_selected, self.memory = saved.tasks_selected, saved.memory
        self._own_modules().load_state_dict(saved.modules, strict=False)
        self._note_build()

    def _network_class(self, box: spaces.Box) -> type[nn.Module]:
        built = self._built
        built.network_class = built.network_class or self.network_class or network_for(self.settings, box)
        return built.network_class

    def _shape_of(self, box: spaces.Box) -> tuple[int, ...]:
        return () if reads_any_map(self._network_class(box)) else box.shape

    def _fits(self, task: Task) -> bool:
        return self._learner is not None and self._shape_of(self.network.space) == self.input_shape(task)

    def _head_of(self, task: Task) -> int:
        return task.index if self.keeps_network else 0

    def _is_set_for(self, task: Task) -> bool:
        """Whether the latest learner can play it as it is."""
        network, shape = self.network, self.input_space(task.observation_space).shape
        has_its_head = network.task == self._head_of(task) or not network.has_task_parts
        return has_its_head and (network.space.shape, self.learner.device) == (shape, task.device)

    def _learner_for(self, task: Task, network: Network | None, weights: torch.Tensor | None = None) -> Learner:
        box, heads = (
            self.input_space(task.observation_space),
            num_heads(self.settings, task.num_tasks, self.keeps_network),
        )
        options = {"device": task.device, "share_left": lambda: task.steps_left / task.steps}
        learner = self._new_learner(box, task.action_space, heads, (self.seed, task.index), network, **options)
        if weights is not None:
            learner.network.set_weights(weights)  # before it grows for a task that it hasn't met
        learner.network.select_task(self._head_of(task))
        return learner

    def _new_learner(
        self,
        box: spaces.Box,
        actions: Space,
        heads: int,
        seed: Sequence[int],
        network: Network | None = None,
        **options: Any,
    ) -> Learner:
        self._built.num_heads = heads
        return Learner(
            box,
            actions,
            self.settings,
            seed,
            network or with_settings(self._network_class(box), self.settings, heads),
            **options,
        )

    def _own_modules(self) -> nn.Module:
        """The agent's attributes that are torch modules or parameters, under one module."""
        holder = nn.Module()
        for name, value in vars(self).items():
            if isinstance(value, nn.Module | nn.Parameter):
                setattr(holder, name, value)
        return holder

    def _note_build(self) -> None:
        self._built.blueprints = flat.blueprint(self.network.module), flat.blueprint(self._own_modules())

    def _is_as_built(self) -> bool:
        """Whether the constructor and `load` would give the modules their present layers."""
        built = self._built.blueprints
        return not built or built == (flat.blueprint(self.network.module), flat.blueprint(self._own_modules()))


@dataclass
class _Built:
    """How the agent's network came to be."""

    network_class: type[nn.Module] | None = None
    num_heads: int = 1
    tasks_selected: list[int] = field(default_factory=list)
    blueprints: tuple[object, object] | None = None
    is_edited: bool = False
