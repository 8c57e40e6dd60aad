"""The metrics, as plain functions over one seed's arrays, and their intervals over seeds.

`scores[i][j]` is the score on task j (from 0) after training i tasks; `curves[j]` is task j's while it trained.
"""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from scipy.special import stdtrit

METRICS = ("A_N", "AUC", "FW", "FG")
SOLVED_SCORE = 0.8
_LEAST_HEADROOM = 0.05


class Interval(TypedDict):
    mean: float
    low: float | None
    high: float | None


def average_performance(scores: Any) -> float:
    """A_N: the mean score over all tasks, after the last one."""
    return float(np.mean(scores[-1]))


def task_areas(curves: Any) -> list[float]:
    return np.mean(curves, axis=1).tolist()


def area_under_curves(curves: Any) -> float:
    """AUC: the mean score during training."""
    return float(np.mean(task_areas(curves)))


def forward_transfer(curves: Any, reference_areas: Sequence[float]) -> float:
    """FW: AUC, less that of the same method started afresh on each task."""
    return area_under_curves(curves) - float(np.mean(reference_areas))


def normalised_transfer(curves: Any, reference_areas: Sequence[float]) -> list[float | None]:
    """Continual World's transfer for each task: the share of the reference's headroom that was gained."""
    return [
        (area - reference) / (1 - reference) if 1 - reference >= _LEAST_HEADROOM else None
        for area, reference in zip(task_areas(curves), reference_areas, strict=True)
    ]


def forgetting(scores: Any) -> float | None:
    """FG: the mean fall from a task's score just after its training to its score at the end. None for one task."""
    falls = [scores[task + 1][task] - scores[-1][task] for task in range(len(scores[-1]) - 1)]
    return float(np.mean(falls)) if falls else None


def interval(values: Sequence[float]) -> Interval:
    """The mean with its 95% Student-t interval, which is not clipped to the metric's range."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return {"mean": mean, "low": None, "high": None}
    half = float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values)))
    return {"mean": mean, "low": mean - half, "high": mean + half}


def interval_of_difference(first: Sequence[float], second: Sequence[float]) -> Interval:
    """The difference of two unpaired samples' means, with Welch's 95% interval."""
    mean = float(np.mean(first) - np.mean(second))
    if min(len(first), len(second)) < 2:
        return {"mean": mean, "low": None, "high": None}
    sizes = np.array([len(first), len(second)])
    variances = np.array([np.var(first, ddof=1), np.var(second, ddof=1)]) / sizes
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum() if variances.sum() > 1e-30 else 1
    half = float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))
    return {"mean": mean, "low": mean - half, "high": mean + half}
