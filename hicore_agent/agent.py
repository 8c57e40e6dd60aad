"""The Hi-Core agent: plan, learn the goals, replan on feedback, and store what worked."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar
from weakref import finalize

import torch

from hicore_agent.description import FROM_LIBRARY
from hicore_agent.memory import journal, journal_files
from hicore_agent.memory.library import NetworkShape, StoredNetwork, find_library, read_library
from hicore_agent.planning.controls import CONTROLS, ORACLE
from hicore_agent.planning.feedback import TARGET, Feedback
from hicore_agent.services import NoServices, Services, memory_needed, start_services
from hicore_agent.settings import HiCoreSettings
from hicore_agent.sources import sources_of
from hicore_agent.training.rewards import GoalRewards
from hicore_bench.learner.agent import PPOAgent
from hicore_bench.learner.device import torch_device
from hicore_bench.learner.networks.catalogue import NETWORKS
from hicore_bench.learner.settings import PPOSettings
from hicore_bench.protocol.agent import Profile
from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.task import Task
from hicore_bench.sim.routes import route_doors
from hicore_bench.support.errors import HiCoreError, missing_extra

FEEDBACK_ROUNDS = 20
LEAST_GAIN = 0.1  # in goals an episode: any less is no progress


class HiCoreAgent(PPOAgent):
    """The class's switches choose the variant."""

    Settings: ClassVar[type[PPOSettings]] = HiCoreSettings
    settings: HiCoreSettings
    keeps_network = False
    uses_library: ClassVar[bool] = True
    uses_feedback: ClassVar[bool] = True
    stores_networks: ClassVar[bool] = False
    _restored = PPOAgent._restored | {"planner", "library", "journal", "_training"}

    def __init__(self, seed: int, services: Services | NoServices | None = None, **settings: Any) -> None:
        super().__init__(seed, **settings)
        if services is None:
            stack = ExitStack()
            services = stack.enter_context(start_services(self.settings))
            finalize(self, stack.close)
        self.planner = services.planner(self.settings)
        self.library = services.library()
        self.journal: list[journal.Entry] = []
        self._training: str | None = None
        if self.settings.library:
            self.library.load(find_library(Path(self.settings.library), seed))

    @classmethod
    def check_run(cls, config: RunConfig, seeds: Sequence[int]) -> Profile:
        config = replace(config, settings=cls._network_of_library(config, seeds[0]) | config.settings)
        profile = super().check_run(config, seeds)
        settings: Any = cls.Settings.read(profile.settings)
        # These load later, in other processes.
        for package in ("faiss", "transformers", *["openai"] * settings.llm.startswith("openai:")):
            if not find_spec(package):
                raise missing_extra(f"The agent {config.agent}", package, "agents")
        if settings.llm in CONTROLS:
            profile = replace(profile, control=f"{settings.llm} plans, no language model")
        for task in config.tasks if settings.llm == ORACLE else ():
            route_doors(task)  # a task that no route fits stops the run before any training
        if settings.library and not cls.uses_library:
            raise HiCoreError(f"{config.agent} has no library to start from.")
        for seed in seeds if settings.library else ():
            cls._check_networks(settings, read_library(find_library(Path(settings.library), seed))[2])
        inputs = {"library": Path(settings.library).expanduser()} if settings.library else {}
        unofficial = FROM_LIBRARY if settings.library else None
        return replace(profile, inputs=inputs, unofficial_because=unofficial, sources=sources_of(settings, seeds))

    @classmethod
    def _network_of_library(cls, config: RunConfig, seed: int) -> dict[str, str]:
        """By default, the network is the built-in one that the library has for these observations."""
        library = config.settings.get("library")
        if not (isinstance(library, str) and library and cls.uses_library) or cls.network_class:
            return {}
        shapes = {cls.input_space(space).shape for space in config.observation_spaces}
        stored = [shape for shape, _ in read_library(find_library(Path(library), seed))[2].values()]
        names = [shape.network for shape in stored if shape.observation in shapes and shape.network in NETWORKS]
        return {"network": names[0]} if names else {}

    @classmethod
    def to_play(cls, seed: int, **settings: Any) -> "HiCoreAgent":
        """A finished agent has all its plans and networks, so it needs no model and no earlier library."""
        return cls(seed, services=NoServices(), **settings | {"library": None})

    @classmethod
    def _check_networks(cls, settings: Any, networks: dict[str, StoredNetwork]) -> None:
        """Those of the library that a seed starts from. Any will do: one that doesn't fit a task is passed over."""

    @classmethod
    def memory_needed(cls, config: RunConfig) -> int:
        settings: Any = cls.Settings.read(config.settings)
        return memory_needed(settings)

    @classmethod
    @contextmanager
    def share(cls, config: RunConfig) -> Iterator[dict[str, Any]]:
        settings: Any = cls.Settings.read(config.settings)
        with start_services(settings, str(torch_device(config.device))) as services:
            yield {"services": services}

    def learn(self, task: Task) -> None:
        self._training = task.id
        entry = self._first_plan(task)
        self.journal.append(entry)
        self.start_learner(task)
        env = self._goal_env(task, entry)
        if self.stores_networks:
            env = self._try_stored_network(task, entry, env)
        while self._train_until_stuck(task, entry, env):
            if not self._return_to_better_plan(task, entry):
                self._plan(task, entry)
            if entry.plan.goals != env.goals:
                env = self._goal_env(task, entry)

    def end_task(self, task: Task) -> None:
        self.network.sync()
        entry, self._training = self.journal[-1], None
        feedback = entry.attempts[-1].feedback
        if entry.plan.goals and feedback and feedback.succeeded(self.settings.threshold):
            entry.succeeded = True
            if self.uses_library:
                self.library.add(entry.experience())
        self._return_to_better_plan(task, entry)
        # A failed return to a task must not replace a network that solved it.
        solved_before = task.id in self.library.experiences and self._stored_weights(task.id, task) is not None
        if self.stores_networks and (entry.succeeded or not solved_before):
            self.library.add_network(
                task.id, self._shape(self.settings, self.input_shape(task)), self.network.weights.detach().numpy()
            )

    def weights_for(self, task: Task) -> torch.Tensor | None:
        """A known task's stored network, if there is one; otherwise the latest."""
        stored = self._stored_weights(task.id, task) if self.stores_networks and task.id != self._training else None
        return super().weights_for(task) if stored is None else stored

    def stats(self) -> dict[str, Any]:
        stats = super().stats() | {"llm": self.settings.llm} | journal.totals(self.journal)
        return stats | {"stored_parameters": self.library.stored_parameters} if self.stores_networks else stats

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.library.save(folder)
        journal_files.save(self.journal, folder)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.library.load(folder)
        self.journal = journal_files.load(folder)

    def _first_plan(self, task: Task) -> journal.Entry:
        entry = journal.Entry.start(task.id, task.report, self.library, self.settings)
        self._plan(task, entry)
        return entry

    def _plan(self, task: Task, entry: journal.Entry) -> None:
        attempt = entry.ask(self.planner, self.library, self.seed, task.reveal_route, task.steps - task.steps_left)
        task.note(f"{'replanned' if len(entry.attempts) > 1 else 'plan'}: {attempt}")

    def _return_to_better_plan(self, task: Task, entry: journal.Entry) -> bool:
        if plan := entry.better_plan():
            entry.attempts.append(journal.Attempt(plan, task.steps - task.steps_left, recalled=True))
            task.note(f"an earlier plan did better: {entry.attempts[-1]}")
        return plan is not None

    def _goal_env(self, task: Task, entry: journal.Entry) -> GoalRewards:
        return GoalRewards(self.make_env(task), entry.plan.goals)

    def _train_until_stuck(self, task: Task, entry: journal.Entry, env: GoalRewards) -> bool:
        """Train to the end of the budget, or stop (True) once the target is missed and the goals make no progress."""
        best, stalled = 0.0, 0
        for feedback in self._feedback_rounds(task, env):
            entry.attempts[-1].feedback = feedback
            if feedback.succeeded(self.settings.threshold) or feedback.progress >= best + LEAST_GAIN:
                best, stalled = max(best, feedback.progress), 0
            else:
                stalled += 1
            may_stop = (self.uses_feedback and entry.may_replan(self.settings)) or entry.better_plan()
            if may_stop and stalled >= self.settings.patience and task.steps_left >= self._round_steps(task, env):
                return True
        return False

    def _feedback_rounds(self, task: Task, env: GoalRewards) -> Iterator[Feedback]:
        env.forget_episodes()
        while task.steps_left >= env.num_envs:
            self.learner.train(env, min(self._round_steps(task, env), task.steps_left), self, task.log)
            feedback = env.feedback()
            # With fewer, the episodes that ended would be mostly the quick, successful ones.
            if feedback.episodes >= env.num_envs:
                for name, rate in feedback.rates.items():
                    task.log(f"goals/{task.index + 1}/{name}", rate)
                yield feedback
                env.forget_episodes()

    def _round_steps(self, task: Task, env: GoalRewards) -> int:
        rollout = env.num_envs * self.settings.n_steps
        return max(1, task.steps // FEEDBACK_ROUNDS // rollout) * rollout

    def _try_stored_network(self, task: Task, entry: journal.Entry, env: GoalRewards) -> GoalRewards:
        """Train the fresh network and the nearest stored one briefly, and go on with the better."""
        if task.id in self.library.experiences and (own := self._stored_weights(task.id, task)) is not None:
            self._learner = self.make_learner(task, own)  # it has solved this task, so it needs no trial
            return env
        source = next((other for other in entry.retrieved if self._stored_weights(other, task) is not None), None)
        if source is None:
            return env
        stored_env = self._goal_env(task, entry)
        fresh, stored = self.learner, self.make_learner(task, self._stored_weights(source, task))
        for learner, its_env in ((fresh, env), (stored, stored_env)):
            self._learner = learner
            learner.train(its_env, int(task.steps * self.settings.trial_share), self, task.log)
        outcome = stored_env.feedback()
        entry.trial = journal.Trial(source, outcome.progress, env.feedback().progress, outcome.rates[TARGET] > 0)
        self._learner = stored if entry.trial.helped else fresh
        return stored_env if entry.trial.helped else env

    @classmethod
    def _shape(cls, settings: HiCoreSettings, inputs: tuple[int, ...]) -> NetworkShape:
        name = cls.network_class.__name__ if cls.network_class else Path(settings.network or "mlp").name
        return NetworkShape(inputs, settings.width, name, settings.layer_norm)

    def _stored_weights(self, task_id: str, playing: Task) -> torch.Tensor | None:
        weights = self.library.network(task_id, self._shape(self.settings, self.input_shape(playing)))
        return None if weights is None else torch.tensor(weights)
