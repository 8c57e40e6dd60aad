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

    def __init__(
        self, task: TaskSpec, count: int, obs: str, reward: str, budget: Budget, stream: Sequence[int]
    ) -> None:
        super().__init__(task, count, obs, reward)
        self._budget, self._stream = budget, stream
        self._seeded = False

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        """The agent's seed only picks among this run's own streams, so run seeds never share levels."""
        self._budget.require_open()
        if options:
            raise HiCoreError("Training envs take no reset options: the harness chooses their levels.")
        if seed is not None or not self._seeded:
            given = [int(one) for one in np.ravel(np.asarray(seed, object)) if one is not None]
            self.np_random = np.random.default_rng([*self._stream, len(given), *given])
            self._seeded = True
        return super().reset()

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        self._budget.require_room(self.num_envs)
        outcome = super().step(actions)
        self._budget.spend(self.num_envs)
        return outcome
