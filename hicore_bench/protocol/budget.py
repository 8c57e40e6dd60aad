"""Step counting. It guards against mistakes, and is no sandbox."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from hicore_bench.envs.vector import HiCoreVectorEnv
from hicore_bench.support.errors import HiCoreError
from hicore_bench.tasks.spec import TaskSpec


class BudgetSpent(BaseException):
    """Ends `learn` at the first step that doesn't fit. Like KeyboardInterrupt, `except Exception` lets it pass."""


class Budget:
    """One task's steps, shared by all of its envs."""

    def __init__(self, task_id: str, steps: int) -> None:
        self.task_id, self.steps = task_id, steps
        self.used = 0
        self.evaluating = self.exceeded = False
        self._failure: Exception | None = None
        self._after_step: Callable[[], None] | None = None

    @property
    def left(self) -> int:
        return 0 if self._failure else self.steps - self.used

    def open(self, after_step: Callable[[], None]) -> None:
        self._after_step = after_step

    def close(self) -> None:
        self._after_step = None
        if self._failure:
            raise self._failure

    def require_open(self) -> None:
        if self._after_step is None:
            raise HiCoreError(f"{self.task_id} is not the task being trained, so its envs can't be used now.")

    def require_room(self, steps: int) -> None:
        self.require_open()
        if self._failure:
            raise BudgetSpent
        if self.evaluating:
            raise HiCoreError("A policy can't step a training env while it is being evaluated.")
        if self.used + steps > self.steps:
            self.exceeded = True
            raise BudgetSpent

    def spend(self, steps: int) -> None:
        assert self._after_step
        self.used += steps
        try:
            self._after_step()
        except Exception as failure:
            # It rises through the agent's loop. If that catches it, the run must still not skip an evaluation.
            self._failure = failure
            raise

    def __deepcopy__(self, memo: dict) -> "Budget":
        return self  # a copied env still counts

    def __reduce__(self) -> NoReturn:
        raise HiCoreError("A task's envs can't be pickled: their steps would no longer be counted.")


class CountedEnv(HiCoreVectorEnv):
    """A subclass and not a wrapper, so that `unwrapped` counts too."""

    def __init__(self, task: TaskSpec, count: int, budget: Budget, stream: Sequence[int], **options: Any) -> None:
        super().__init__(task, count, **options)
        self._budget, self._stream = budget, stream
        self._simulator.locked = True

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        self._budget.require_open()
        if set(options or ()) - {"reset_mask"}:
            raise HiCoreError("Training envs take no reset options but reset_mask: the harness chooses their levels.")
        return super().reset(seed=seed, options=options)

    def _seed_all(self, seed: int | None, envs: np.ndarray) -> None:
        self._pick_stream([] if seed is None else [seed])
        super()._seed_all(None, envs)

    def _seed_each(self, seeds: list[int | None], envs: np.ndarray) -> None:
        given = {env: seed for env in envs.tolist() if (seed := seeds[env]) is not None}
        self._pick_stream(list(given.values()))
        super()._seed_all(None, np.array(list(given), int) if self._simulator.started else envs)

    def _pick_stream(self, seeds: list[int]) -> None:
        """The agent's seeds only pick among this run's own streams, so run seeds never share levels."""
        if seeds or not self._simulator.started:
            self.np_random = np.random.default_rng([*self._stream, len(seeds), *seeds])

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        # A step that only restarts an env counts too, so each call costs the same in every autoreset mode.
        self._budget.require_room(self.num_envs)
        outcome = super().step(actions)
        self._budget.spend(self.num_envs)
        return outcome
