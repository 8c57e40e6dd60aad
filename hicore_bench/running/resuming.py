"""A loaded agent must be the one that was saved: it has to give its stored scores before it goes on."""

import hashlib
from collections.abc import Callable
from functools import partial
from math import sqrt
from pathlib import Path
from typing import Any

import numpy as np

from hicore_bench.protocol.evaluation import Evaluator, Outcome
from hicore_bench.protocol.randomness import borrowed_globals
from hicore_bench.protocol.task import Task
from hicore_bench.support.errors import HiCoreError

_STANDARD_ERRORS = 4
_LEAST_SPREAD = 0.05  # of an episode's score, where all reach the target


def load_into(agent: Any, checkpoint: Path) -> None:
    returned = agent.load(checkpoint)
    if isinstance(returned, type(agent)) and returned is not agent:
        raise HiCoreError(
            f"{type(agent).__name__}.load returned a new object, so the loaded agent doesn't give the stored scores. "
            "It must be a plain method that fills in `self`."
        )


def check_score(agent: Any, task: Task, evaluator: Evaluator, stored: Outcome, same_rounding: bool) -> None:
    """Exactly, if the policy repeats itself and the arithmetic is the same. Otherwise within the noise of sampling."""
    outcome, actions = _play(agent, task, evaluator)
    gap = abs(outcome.score - stored.score)
    if gap < 1e-9:
        return
    exact = same_rounding and actions == _play(agent, task, evaluator)[1]
    variance = sum(_variance(one) for one in (outcome, stored))
    if exact or gap > _STANDARD_ERRORS * sqrt(variance / evaluator.num_levels):
        raise HiCoreError(
            f"The loaded agent doesn't give the stored scores: {outcome.score:.3f} on {task.id}, not "
            f"{stored.score:.3f}. Its load() must bring back all that policy() uses."
        )


def _variance(outcome: Outcome) -> float:
    """That of episodes which fail, or score the mean of the successful ones."""
    rate = outcome.success_rate
    return (outcome.score**2 * (1 - rate) / rate if rate else 0) + _LEAST_SPREAD**2


def _play(agent: Any, task: Task, evaluator: Evaluator) -> tuple[Outcome, bytes]:
    taken = hashlib.sha256()

    def noting(policy: Callable[[Any], Any], observations: Any) -> Any:
        actions = policy(observations)
        taken.update(np.asarray(actions).tobytes())
        return actions

    with borrowed_globals(task.eval_seed):
        policy = agent.policy(task)
        return evaluator.evaluate(partial(noting, policy) if callable(policy) else policy), taken.digest()
