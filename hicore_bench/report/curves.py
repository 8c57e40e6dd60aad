"""Figures of scores during training: the paper's Figures 4, 5b and 6."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hicore_bench.protocol.metrics import task_areas
from hicore_bench.protocol.record import CURVE_POINTS
from hicore_bench.report.canvas import WIDTH, line_style, panels
from hicore_bench.report.runs import DIRECT, Run

_PROGRESS = np.arange(1, CURVE_POINTS + 1) / CURVE_POINTS
_GAIN, _LOSS = "#0077BB", "#EE7733"


def learning_curves(runs: Sequence[Run], width: float = WIDTH) -> Figure:
    """Means over seeds, with a standard deviation either side. Of a single run, each seed is drawn too."""
    figure, (axes,) = panels(1, 1, 3 + 0.06 * len(runs), width)
    _lay_out(axes, runs[0].task_names)
    # Runs with the very same scores would hide each other, so they share a line.
    alike: dict[bytes, list[Run]] = {}
    for run in runs:
        alike.setdefault(run.curves.tobytes(), []).append(run)
    lines = [_draw(axes, group[0].curves, 0, line_style(number)) for number, group in enumerate(alike.values())]
    if len(runs) > 1:
        labels = ["\n= ".join(run.label for run in group) for group in alike.values()]
        figure.legend(lines, labels, loc="outside lower center", ncols=min(len(labels), 4))
    else:
        for seed in runs[0].curves:
            _draw(axes, seed[None], 0, {"color": "0.45", "linewidth": 0.5})
    return figure


def heterogeneous(runs: Sequence[Run]) -> Figure:
    """Each large task, learnt after Task1 and learnt directly."""
    direct, after = (
        [run for run in runs if (run.results.sequence == DIRECT) == is_direct] for is_direct in (True, False)
    )
    large = sorted({run.task_names[1] for run in after})
    figure, all_axes = panels(len(large), max(len(large), 2), 3, sharey=True)
    lines: dict[str, Any] = {}
    for axes, task in zip(all_axes, large, strict=True):
        _lay_out(axes, ["Task1", task])
        drawn = [(f"{run.label}, {how_learnt(run)}", run.curves, 0) for run in after if task in run.task_names]
        drawn += [(f"{run.label}, {how_learnt(run)}", run.curves[:, [run.task_names.index(task)]], 1) for run in direct]
        for label, curves, first in drawn:
            lines[label] = _draw(axes, curves, first, line_style([*lines, label].index(label)))
        axes.label_outer()
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=min(len(lines), 4))
    return figure


def how_learnt(run: Run) -> str:
    """Its large tasks. Only a run that is its own reference starts each of them afresh."""
    if run.results.sequence != DIRECT:
        return "after Task1"
    return "direct" if _is_reference(run, run) else "one after another"


def transfer_areas(runs: Sequence[Run]) -> Figure:
    """For each run that has an FW, the area between its curves and its reference's. `runs` may hold the references."""
    shown = with_transfer(runs)
    figure, all_axes = panels(len(shown), min(len(shown), 2), 2.1 if len(shown) > 2 else 2.8, sharey=True)
    for axes, run in zip(all_axes, shown, strict=True):
        _lay_out(axes, run.task_names)
        for task, (own, reference) in enumerate(zip(run.curves.mean(0), _reference(run, runs).mean(0), strict=True)):
            axes.plot(task + _PROGRESS, own, color="black", linewidth=1)
            axes.plot(task + _PROGRESS, reference, color="0.4", linewidth=1, linestyle="--")
            for colour, where in ((_GAIN, own >= reference), (_LOSS, own <= reference)):
                axes.fill_between(task + _PROGRESS, own, reference, where, True, color=colour, alpha=0.5, linewidth=0)
        mean = (run.results.metrics["FW"] or {})["mean"]
        axes.set_title(f"{run.label} against {run.results.reference} (dashed): FW {mean:z.3f}")
    key = [Patch(color=colour, alpha=0.5) for colour in (_GAIN, _LOSS)]
    figure.legend(key, ["ahead of the reference", "behind it"], loc="outside lower center", ncols=2)
    return figure


def with_transfer(runs: Sequence[Run]) -> list[Run]:
    """A run that is its own reference has nothing to show."""
    measured = [run for run in runs if run.results.metrics["FW"]]
    return [run for run in measured if not _is_reference(run, run)]


def _is_reference(candidate: Run, run: Run) -> bool:
    areas = {seed.seed: task_areas(seed.curves) for seed in candidate.results.runs}
    same_agent = candidate.results.agent == run.results.reference
    return same_agent and all(areas.get(seed.seed) == seed.reference_areas for seed in run.results.runs)


def _reference(run: Run, runs: Sequence[Run]) -> np.ndarray:
    """Its curves if it is among the runs, or else flat lines with its areas."""
    own_seeds = [seed.seed for seed in run.results.runs]
    for other in runs:
        if _is_reference(other, run):
            return other.curves[[seed.seed in own_seeds for seed in other.results.runs]]
    return np.array([seed.reference_areas for seed in run.results.runs])[..., None].repeat(CURVE_POINTS, axis=2)


def _lay_out(axes: Axes, tasks: Sequence[str]) -> None:
    axes.set(xlim=(0, len(tasks) + 0.01), ylim=(-0.02, 1.02), ylabel="score")
    axes.set_xticks(np.arange(len(tasks)) + 0.5, tasks, rotation=90 if len(tasks) > 8 else 0)
    axes.tick_params(axis="x", length=0)
    axes.vlines(range(1, len(tasks)), 0, 1, colors="0.8", linewidths=0.8)


def _draw(axes: Axes, curves: np.ndarray, first_task: int, style: dict[str, Any]) -> Any:
    # A gap after each task, since the next one's score is on other levels.
    means, spreads = (
        np.pad(part, ((0, 0), (0, 1)), constant_values=np.nan).ravel() for part in (curves.mean(0), curves.std(0))
    )
    steps = np.add.outer(first_task + np.arange(curves.shape[1]), [*_PROGRESS, 1]).ravel()
    low, high = (means - spreads).clip(0, 1), (means + spreads).clip(0, 1)
    axes.fill_between(steps, low, high, color=style["color"], alpha=0.12, linewidth=0)
    return axes.plot(steps, means, **style)[0]
