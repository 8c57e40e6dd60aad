"""One seed's way through a sequence: train on each task, evaluate, save."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from math import isfinite
from typing import Any

from hicore_bench.protocol.budget import Budget, BudgetSpent
from hicore_bench.protocol.config import RunConfig
from hicore_bench.protocol.evaluation import Evaluator, Outcome
from hicore_bench.protocol.logs import SeedLog, Update
from hicore_bench.protocol.provenance import Provenance
from hicore_bench.protocol.randomness import Stream, borrowed_globals, derive_seed, seed_globals
from hicore_bench.protocol.record import CURVE_POINTS, SeedRecord
from hicore_bench.protocol.task import Task
from hicore_bench.provenance.versions import joined_versions, versions
from hicore_bench.running.resuming import check_score, load_into
from hicore_bench.sim.oversight import overseen
from hicore_bench.storage import checkpoints
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import HiCoreError

_UPDATES_PER_POINT = 5


class SeedRun:
    def __init__(
        self,
        agent_class: Any,
        arguments: dict[str, Any],
        config: RunConfig,
        seed: int,
        folder: RunFolder,
        provenance: Callable[[], Provenance],
        send: Callable[[Update], None],
    ) -> None:
        self._agent_class, self._arguments = agent_class, arguments
        self._config, self._seed, self._folder = config, seed, folder
        self._log = SeedLog(seed, folder.seed_folder(seed) / "tensorboard", send)
        self._record = folder.record(seed)
        self._budgets = [Budget(spec.id, config.steps) for spec in config.tasks]
        self._tasks = [
            Task(config, seed, index, space, self._budgets[index], self._log)
            for index, space in enumerate(config.observation_spaces)
        ]
        self._evaluator = cache(lambda index: Evaluator(config.tasks[index], config.obs, config.levels))
        self._provenance, self._versions = provenance, versions(config.device)
        self._agent: Any = None

    def run(self) -> None:
        with overseen(self._folder.seed_folder(self._seed) / ".overseer") as self._overseer:
            if getattr(self._agent_class, "own_simulator", False):
                self._overseer.allow()
            if 0 < self._record.tasks_done < len(self._tasks) and not self._config.scratch:
                self._resume()
            self._run_tasks()

    def _run_tasks(self) -> None:
        for task in self._tasks[self._record.tasks_done :]:
            started = time.perf_counter()
            self._log.progress(task.index * task.steps)
            if self._agent is None or self._config.scratch:
                self._start_agent()
            if not self._record.scores:
                self._measure_row(0)
            # Each task has its own global seed, so a resumed run draws what an unbroken one would.
            seed_globals(derive_seed(Stream.AGENT, self._seed, task.index + 1))
            with self._log.for_task(task.index):
                self._train(task)
            self._record.wall_seconds += time.perf_counter() - started
            self._save(task.index + 1)
            self._log.saved()
        self._log.progress(len(self._tasks) * self._config.steps)

    def _start_agent(self) -> None:
        seed_globals(derive_seed(Stream.AGENT, self._seed, 0))
        self._agent = self._agent_class(self._seed, **self._arguments)

    def _resume(self) -> None:
        record, done = self._record, self._record.tasks_done
        self._folder.check_checkpoint(self._seed, done)
        self._start_agent()
        if not _is_resumable(self._agent):  # an earlier version thought that it was
            self._record, self._agent = SeedRecord(self._seed), None
            self._log.note("starting again, since the agent has state that it doesn't save")
            return
        for budget, used in zip(self._budgets, record.env_steps, strict=False):
            budget.used = used  # a policy may go by `steps_left`
        with self._folder.naming_the_remedy(self._seed, "Mend it and give a new --out"):
            load_into(self._agent, self._folder.checkpoint(self._seed, done))
            same_rounding = record.versions.get("rounding", "").endswith(self._versions["rounding"])
            scores: list[Any] = [record.scores[-1], record.success_rates[-1]]
            for task, *stored in zip(self._tasks[:done], *scores, strict=False):
                check_score(self._agent, task, self._evaluator(task.index), Outcome(*stored), same_rounding)
        # A new one goes on, since playing may have moved the first one's random state.
        self._start_agent()
        load_into(self._agent, self._folder.checkpoint(self._seed, done))
        self._log.note(f"resuming after task {done}")

    def _train(self, task: Task) -> None:
        budget, curve, updates = self._budgets[task.index], list[float](), 0

        def after_step() -> None:
            nonlocal updates
            due = budget.used * CURVE_POINTS * _UPDATES_PER_POINT // budget.steps
            if due > updates:
                updates = due
                self._log.progress(task.index * task.steps + budget.used)
                # The last point waits for `end_task`.
                if (missing := min(due // _UPDATES_PER_POINT, CURVE_POINTS - 1) - len(curve)) > 0:
                    curve.extend([self._evaluate(task, task).score] * missing)

        budget.open(after_step)
        if _ran_out(self._agent.learn, task) and budget.exceeded:
            task.note("learn() was ended at a step past the budget; code that must follow it belongs in end_task()")
        if hasattr(self._agent, "end_task") and _ran_out(self._agent.end_task, task) and budget.exceeded:
            task.note("end_task() was ended at a step past the budget")
        budget.close()

        final = self._measure_row(task.index + 1)[task.index]
        assert final
        self._record.curves.append(curve + [final.score] * (CURVE_POINTS - len(curve)))
        self._record.env_steps.append(budget.used)
        self._record.cut_short.append(budget.exceeded)
        task.note(f"scored {final.score:.2f}")

    def _measure_row(self, tasks_done: int) -> list[Outcome | None]:
        row: list[Outcome | None] = []
        for task in self._tasks:
            if task.index >= tasks_done and not self._config.zero_shot:
                row.append(None)
            elif task.index < tasks_done - 1 and self._config.scratch:  # its own instance hasn't changed since
                earlier: Any = self._record.scores[-1][task.index], self._record.success_rates[-1][task.index]
                row.append(Outcome(*earlier))
            else:
                row.append(self._evaluate(task, self._tasks[max(tasks_done - 1, 0)]))
        self._record.scores.append([outcome.score if outcome else None for outcome in row])
        self._record.success_rates.append([outcome.success_rate if outcome else None for outcome in row])
        self._folder.write_episodes(self._seed, tasks_done, [outcome.episodes if outcome else () for outcome in row])
        return row

    def _evaluate(self, task: Task, training: Task) -> Outcome:
        budget = self._budgets[training.index]
        budget.evaluating, started = True, time.perf_counter()
        try:
            with borrowed_globals(task.eval_seed):
                outcome = self._evaluator(task.index).evaluate(self._agent.policy(task))
        finally:
            budget.evaluating = False
        self._record.uncounted_steps |= self._overseer.check()
        self._record.evaluation_seconds += time.perf_counter() - started
        training.log(f"score/{task.index + 1}-{self._config.tasks[task.index].name}", outcome.score)
        return outcome

    def _save(self, tasks_done: int) -> None:
        agent, record, scratch = self._agent, self._record, self._config.scratch
        stats = _plain(agent.stats()) if hasattr(agent, "stats") else {}
        if not isinstance(stats, dict):
            raise HiCoreError(f"stats() must return a dict, not a {type(stats).__name__}.")
        record.stats = {"instances": [*record.stats.get("instances", []), stats]} if scratch else stats
        record.versions = joined_versions(record.versions, self._versions)
        if hasattr(agent, "save"):
            self._folder.save_checkpoint(self._seed, tasks_done, agent.save)
        # The record goes last: it is what says that the checkpoint is whole.
        if _is_resumable(agent) or scratch or tasks_done == len(self._tasks):
            self._write_record()
        if not scratch:
            recorded = self._folder.record(self._seed).tasks_done
            for earlier in set(range(tasks_done)) - {recorded}:
                checkpoints.discard(self._folder.checkpoint(self._seed, earlier))

    def _write_record(self) -> None:
        record, provenance = self._record, self._provenance()
        with self._folder.locked():
            if provenance != record.provenance:
                self._folder.require_program(provenance)
            late_files = (record.provenance or provenance).late_files | provenance.late_files
            record.provenance = replace(provenance, late_files=late_files)
            self._folder.write_record(record)


def _is_resumable(agent: Any) -> bool:
    return hasattr(agent, "save") and hasattr(agent, "load") and getattr(agent, "resumable", True)


def _ran_out(phase: Callable[[Task], None], task: Task) -> bool:
    try:
        phase(task)
    except BudgetSpent:
        return True
    return False


def _plain(value: Any) -> Any:
    """As JSON will give it back. An odd value in the stats is no reason to lose a task's training."""
    if isinstance(value, dict):
        return {key if isinstance(key, str) else json.dumps(_plain(key)): _plain(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, float):
        return value if isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
