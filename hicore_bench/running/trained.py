"""Using what a run has trained: its policies, and their scores."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import finalize

import numpy as np

from hicore_bench.envs.own_tasks import find_tasks
from hicore_bench.envs.perception import is_single
from hicore_bench.protocol.agent import Policy, implied_settings
from hicore_bench.protocol.budget import Budget
from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.evaluation import Evaluator, Outcome
from hicore_bench.protocol.logs import SeedLog
from hicore_bench.protocol.randomness import Stream, borrowed_globals, derive_seed
from hicore_bench.protocol.record import SeedRecord
from hicore_bench.protocol.task import Task
from hicore_bench.provenance.importing import Imports
from hicore_bench.provenance.project import digest_of
from hicore_bench.provenance.sources import module_files
from hicore_bench.provenance.versions import versions
from hicore_bench.running.agents import load_agent, names_code, project_of, registered_agents
from hicore_bench.running.resuming import check_score, load_into
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError, unknown, whole_number
from hicore_bench.support.threads import one_thread
from hicore_bench.tasks.catalogue import get_task
from hicore_bench.tasks.spec import TaskSpec


class NoPolicy(HiCoreError):
    pass


class TrainedPolicy:
    """From a batch of observations to actions, or from one observation to one. `obs` is the mode that it reads."""

    def __init__(self, agent: Any, task: Task, spec: TaskSpec, obs: str) -> None:
        self.task, self.obs = spec, obs
        self.eval_seed, self._start = task.eval_seed, partial(agent.policy, task)
        self.reset()

    def reset(self) -> None:
        """Call this as new episodes begin. It clears the policy's memory, and starts its random choices again."""
        self._act = self._start()
        if self._act is None:
            raise NoPolicy(f"At the end of its run, the agent has no policy for {self.task.id}, which scores 0.")

    def __call__(self, observations: Any) -> Any:
        if not is_single(observations):
            return self._act(observations)
        if isinstance(observations, Mapping):
            batch: Any = {
                name: [part] if isinstance(part, str) else np.array([part]) for name, part in observations.items()
            }
        else:
            batch = (observations,) if isinstance(observations, str) else np.asarray(observations)[None]
        return int(np.asarray(self._act(batch))[0])


def load_policy(
    run_folder: str | os.PathLike[str],
    task: str | int,
    seed: int = 0,
    *,
    agent: str | type | None = None,
    settings: Mapping[str, Any] | None = None,
) -> TrainedPolicy:
    """A finished seed's policy for a task, which is given by its name, its id or its index from 0.

    Your own agent and network are found where the run had them. If they have moved or changed, name them again with
    `agent`, or with `settings={"network": ...}`.
    """
    folder = RunFolder(Path(run_folder).expanduser())
    config = replace(folder.config(), device="cpu")
    index, record = task_index(config, task), folder.record(whole_number("The seed", seed, 0))
    if record.tasks_done < len(config.tasks):
        finished = ", ".join(str(one.seed) for one in folder.finished_records()) or "none"
        raise HiCoreError(f"Seed {seed} has not finished in {folder.path}. Those that have: {finished}.")
    spec = agent or folder.agent_as_given() or config.agent
    named = [
        value for name, value in config.settings.items() if name not in (settings or {}) and names_code(name, value)
    ]
    for code in [*named, *([] if agent or spec in registered_agents() else [str(spec)])]:
        _require_recorded(code, config, record, folder)
    saved = index + 1 if config.scratch else record.tasks_done
    log = SeedLog(seed, folder.seed_folder(seed), lambda _: None)
    budget = Budget(config.tasks[index].id, config.steps)
    budget.used = record.env_steps[index]  # a policy may go by `steps_left`
    playing = Task(config, seed, index, config.observation_spaces[index], budget, log)
    with (
        Imports(project_of(spec)).watched(keeping=True),
        one_thread(),
        borrowed_globals(derive_seed(Stream.AGENT, seed, 0)),
    ):
        agent_class: Any = load_agent(spec)
        if not hasattr(agent_class, "load") or not folder.checkpoint(seed, saved).is_dir():
            raise HiCoreError(f"{config.agent} left nothing to load: an agent needs `save` and `load` for that.")
        folder.check_checkpoint(seed, saved)
        config = replace(config, settings=implied_settings(agent_class) | config.settings | dict(settings or {}))
        loaded = _made(agent_class, seed, config)
        load_into(loaded, folder.checkpoint(seed, saved))
        stored: Any = record.scores[-1][index], record.success_rates[-1][index]
        evaluator = Evaluator(config.tasks[index], config.obs, config.levels)
        same_rounding = record.versions.get("rounding") == versions()["rounding"]
        check_score(loaded, playing, evaluator, Outcome(*stored), same_rounding)
        return TrainedPolicy(loaded, playing, config.tasks[index], config.obs)


def score(policy: Policy, task: str | TaskSpec, obs: str | None = None) -> float:
    """A policy's mean score on a task's evaluation levels. `obs` is a loaded policy's own mode, or else `features`."""
    return play_levels(policy, task, obs)[0].score


def play_levels(policy: Policy, task: str | TaskSpec, obs: str | None = None) -> tuple[Outcome, np.ndarray]:
    """The outcome, and the actions by step and level."""
    taken = []

    def noting(observations: Any) -> Any:
        taken.append(deepcopy(actions := policy(observations)))  # it may write into the same array again
        return actions

    eval_seed = 0
    if isinstance(policy, TrainedPolicy):
        if obs not in (None, policy.obs):
            raise HiCoreError(f"This policy reads obs={policy.obs!r}, not {obs!r}.")
        obs, eval_seed = policy.obs, policy.eval_seed
        task = policy.task if task in (policy.task.name, policy.task.id) else task
    if not callable(policy):
        raise HiCoreError(
            f"A policy is a function from a batch of observations to actions, not a {type(policy).__name__}."
        )
    evaluator = Evaluator(_one_task(task), obs or "features")
    with one_thread(), borrowed_globals(eval_seed):
        if isinstance(policy, TrainedPolicy):
            policy.reset()
        return evaluator.evaluate(noting), np.array(taken)


def task_index(config: RunConfig, task: str | int) -> int:
    """Of a task that comes twice, a name means the later."""
    if not isinstance(task, str):
        return whole_number("A task's index", task, 0, len(config.tasks) - 1)
    places = {name: index for index, spec in enumerate(config.tasks) for name in (spec.name, spec.id)}
    if task not in places:
        raise unknown("task of this run", task, dict.fromkeys(spec.name for spec in config.tasks))
    return places[task]


def _one_task(task: str | TaskSpec) -> TaskSpec:
    first, *others = find_tasks(task) if isinstance(task, str) else [get_task(task)]
    if others:
        raise HiCoreError(f"Name one task of the file, as in {task}:{first.name}.")
    return first


def _made(agent_class: Any, seed: int, config: RunConfig) -> Any:
    if hasattr(agent_class, "to_play"):
        return agent_class.to_play(seed, **config.settings)
    with ExitStack() as stack:
        shared = stack.enter_context(agent_class.share(config)) if hasattr(agent_class, "share") else {}
        agent = agent_class(seed, **config.settings | shared)
        finalize(agent, stack.pop_all().close)
    return agent


def _require_recorded(spec: str, config: RunConfig, record: SeedRecord, folder: RunFolder) -> None:
    """A folder may come from a stranger, so it can name only code of yours, as the run recorded it."""
    where, project = spec.rpartition(":")[0], project_of(spec)
    is_file = where.lower().endswith(".py")
    files = [Path(where).expanduser()] if is_file else module_files(project, where) if where != "__main__" else []
    files = [file for file in files if file.is_file()]
    recorded = {config.agent_code, *(record.provenance.files.values() if record.provenance else ())}
    if not files or digest_of(files[-1]) not in recorded or folder.path.resolve() in files[-1].resolve().parents:
        raise HiCoreError(
            f"The run's code, {spec}, isn't here as the run recorded it. Name it yourself: an agent with --agent or "
            "agent=..., and a network with --set or settings=..."
        )
