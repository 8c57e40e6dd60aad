"""Figures of the metrics and of the score matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from hicore_bench.protocol.metrics import METRICS
from hicore_bench.report.canvas import WIDTH, line_style, panels
from hicore_bench.report.runs import Run
from hicore_bench.report.tables import estimates

_MOST_NUMBERED = 8  # tasks; with more, a cell has no room for its number


def metric_intervals(runs: Sequence[Run]) -> Figure:
    """Each mean with its 95% interval, over a dot for each seed."""
    figure, all_axes = panels(len(METRICS), len(METRICS), 0.9 + 0.3 * len(runs), sharey=True)
    for axes, name in zip(all_axes, METRICS, strict=True):
        axes.set_title(f"{name} ({'lower' if name == 'FG' else 'higher'} is better)")
        axes.axvline(0, color="0.8", linewidth=0.8)
        for row, run in enumerate(runs):
            estimate, colour = estimates(run.results)[name], line_style(row)["color"]
            if estimate.mean is not None:
                seeds = [seed.metrics[name] or 0 for seed in run.results.runs]
                axes.plot(seeds, [row + 0.25] * len(seeds), ".", color="0.45", markersize=3)
                half = None if estimate.high is None else estimate.high - estimate.mean
                axes.errorbar(estimate.mean, row, xerr=half, fmt="o", color=colour, markersize=4)
    all_axes[0].set_yticks(range(len(runs)), [run.label for run in runs])
    all_axes[0].set_ylim(len(runs) - 0.4, -0.6)
    return figure


def score_matrices(runs: Sequence[Run], width: float = WIDTH) -> Figure:
    """S, as a mean over seeds. Cells that weren't measured are blank."""
    tasks = runs[0].task_names
    numbered = len(tasks) <= _MOST_NUMBERED
    columns = min(len(runs), 4 if len(tasks) <= 4 else 2)
    side = min(width / columns, 3.5 if len(tasks) <= 4 else 5.5)
    figure, all_axes = panels(len(runs), columns, side * 0.95, side * columns + 0.6)
    for axes, run in zip(all_axes, runs, strict=True):
        scores = np.array([seed.scores for seed in run.results.runs], float).mean(axis=0)
        first = int(np.isnan(scores[0]).all())
        image = axes.imshow(scores[first:], vmin=0, vmax=1, cmap="viridis")
        axes.set_xticks(range(len(tasks)), tasks, rotation=90 * (len(tasks) > 4 or len(tasks[0]) > 6), fontsize=7)
        axes.set_yticks(range(len(scores) - first), ["none", *tasks][first:], fontsize=7)
        axes.set_title(run.label.replace(" (", "\n("))
        for (row, column), score in np.ndenumerate(scores[first:]):
            if numbered and not np.isnan(score):
                colour = "black" if score > 0.6 else "white"
                axes.text(column, row, f"{score:.2f}", ha="center", va="center", color=colour, fontsize=7)
    figure.supxlabel("score on", fontsize=9)
    figure.supylabel("after training on", fontsize=9)
    figure.colorbar(image, ax=all_axes, shrink=min(0.8, 2.5 / figure.get_figheight()), aspect=25)
    return figure
