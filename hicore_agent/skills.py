"""`hicore-skills`: Hi-Core's planner, feedback and library over one goal-conditioned network."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, Space
from pydantic import Field

from hicore_agent.agent import HiCoreAgent
from hicore_agent.description import frozen
from hicore_agent.memory import journal, journal_files
from hicore_agent.memory.library import StoredNetwork
from hicore_agent.settings import HiCoreSettings
from hicore_agent.training.goal_view import VIEW_SHAPE, GoalByGoal, GoalView
from hicore_bench.learner.consolidation import Consolidating, ConsolidationSettings
from hicore_bench.learner.networks.catalogue import network_for, with_settings
from hicore_bench.learner.ppo import Learner
from hicore_bench.protocol.agent import Policy, Profile
from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.task import Task
from hicore_bench.sim.state import NUM_ACTIONS
from hicore_bench.support.errors import HiCoreError

SKILLS = "skills"  # the network's name in the library, which no task's id can be
PREVIEWS = "zero-shot-plans"
VIEW_SPACE = Box(-np.inf, np.inf, VIEW_SHAPE)


class SkillsSettings(ConsolidationSettings, HiCoreSettings):
    learning_rate: float = Field(2e-3, gt=0)  # the shared rate can wreck a policy that has nothing left to learn
    top_k: int = Field(1, ge=1, le=100)  # a local model takes longer to read four plans than to write one
    ewc_coef: float = Field(1.0, ge=0)
    freeze_after: int | None = Field(None, ge=0)

    EARLIER_DEFAULTS: ClassVar = {"learning_rate": 2e-3, "top_k": 1, "ewc_coef": 1.0}


class HiCoreSkills(HiCoreAgent, Consolidating):
    """One network for all tasks, led through the plan: its input points at the active goal's object."""

    Settings = SkillsSettings
    settings: SkillsSettings
    keeps_network = True
    _restored = HiCoreAgent._restored | {"_previews"}

    def __init__(self, seed: int, **settings: Any) -> None:
        super().__init__(seed, **settings)
        # Plans for tasks that --zero-shot shows early. Training never uses them, so that the flag changes no score.
        self._previews: list[journal.Entry] = []
        if (stored := self.library.network(SKILLS, self._shape(self.settings, VIEW_SHAPE))) is not None:
            self._learner = self._new_learner(VIEW_SPACE, Discrete(NUM_ACTIONS), 1, (seed,))
            self.network.set_weights(torch.tensor(stored))
            for name in ("anchor", "fisher"):
                self.memory[name] = torch.tensor(
                    self.library.network(f"{SKILLS} {name}", self._shape(self.settings, VIEW_SHAPE))
                )

    @classmethod
    def check_run(cls, config: RunConfig, seeds: Sequence[int]) -> Profile:
        if config.obs != "features":
            raise HiCoreError(f"{config.agent} reads the goal's object from `features`, so it needs --obs features.")
        profile = super().check_run(config, seeds)
        settings = SkillsSettings.read(config.settings)
        if settings.freeze_after == 0 and not settings.library:
            raise HiCoreError("With freeze_after=0 the agent never learns, so it needs --set library=DIR.")
        if settings.freeze_after is None:
            return profile
        if config.scratch:
            raise HiCoreError("--scratch starts afresh on each task, so it leaves freeze_after nothing to freeze.")
        return replace(profile, control=", ".join(filter(None, [profile.control, frozen(profile.settings)])))

    @classmethod
    def _check_networks(cls, settings: Any, networks: dict[str, StoredNetwork]) -> None:
        if SKILLS in networks and (stored := networks[SKILLS][0]) != cls._shape(settings, VIEW_SHAPE):
            needed = f"width={stored.width} network={stored.network} layer_norm={stored.layer_norm}"
            raise HiCoreError(f"The network in {settings.library} needs --set {needed}.")
        if SKILLS in networks and settings.heads == "task":
            raise HiCoreError("A network from a library has no heads for this run's tasks, so leave out heads=task.")
        if SKILLS in networks and (size := len(networks[SKILLS][1])) != (fitting := cls._size(settings)):
            raise HiCoreError(
                f"The network in {settings.library} has {size:,} weights, and this run's has {fitting:,}. "
                "It was trained with heads=task, or its layers have changed."
            )
        if SKILLS not in networks and settings.freeze_after == 0:
            raise HiCoreError(f"{settings.library} has no network to freeze: it isn't from hicore-skills.")

    @classmethod
    def _size(cls, settings: SkillsSettings) -> int:
        make = with_settings(cls.network_class or network_for(settings, VIEW_SPACE), settings, 1)
        return len(Learner(VIEW_SPACE, Discrete(NUM_ACTIONS), settings, [0], make).network.weights)

    def learn(self, task: Task) -> None:
        if self._is_frozen(task):
            self.journal.append(self._first_plan(task))
        else:
            super().learn(task)

    def end_task(self, task: Task) -> None:
        if not self._is_frozen(task):
            super().end_task(task)
            self.consolidate()
            self.library.add_network(
                SKILLS, self._shape(self.settings, VIEW_SHAPE), self.network.weights.detach().numpy()
            )
            for name, tensor in self.memory.items():
                self.library.add_network(f"{SKILLS} {name}", self._shape(self.settings, VIEW_SHAPE), tensor.numpy())

    @classmethod
    def input_space(cls, observation_space: Space) -> Box:
        return VIEW_SPACE

    def policy(self, task: Task) -> Policy | None:
        act = super().policy(task)
        if act is None:
            return None
        entry = next((entry for entry in reversed(self._previews + self.journal) if entry.task_id == task.id), None)
        if entry is None:
            self._previews.append(entry := self._first_plan(task))
        view = GoalView(entry.plan.goals)
        return lambda observations: act(view.look(observations)[0])

    def stats(self) -> dict[str, Any]:
        previews = {"zero_shot_planning": journal.totals(self._previews)} if self._previews else {}
        return super().stats() | {"input": "points at the active goal's object"} | previews

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self._previews:
            journal_files.save(self._previews, folder, PREVIEWS)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._previews = journal_files.load_if_saved(folder, PREVIEWS)

    def _goal_env(self, task: Task, entry: journal.Entry) -> GoalByGoal:
        return GoalByGoal(self.make_env(task), entry.plan.goals)

    def _is_frozen(self, task: Task) -> bool:
        return self.settings.freeze_after is not None and task.index >= self.settings.freeze_after
