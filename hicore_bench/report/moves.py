"""A policy's moves, drawn on the grid: the paper's Figure 7."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hicore_bench.envs.frames import draw_frame
from hicore_bench.report.canvas import WIDTH, panels
from hicore_bench.report.runs import Run
from hicore_bench.sim import state as st
from hicore_bench.sim.rules import act
from hicore_bench.sim.world import World
from hicore_bench.storage.folder import RunFolder

_COLUMNS = 4


def policy_moves(run: Run) -> Figure | None:
    """For the first seed, just after each task's training, the first episode that reached the target.

    A run that didn't keep its episodes has no figure.
    """
    folder, config, seed = RunFolder(run.folder), run.results.config, run.results.runs[0].seed
    if not all(folder.episodes_file(seed, row + 1).exists() for row in range(len(config.tasks))):
        return None
    figure, all_axes = panels(len(config.tasks), _COLUMNS, WIDTH / _COLUMNS + 0.3)
    for index, (axes, task) in enumerate(zip(all_axes, config.tasks, strict=True)):
        episodes = folder.episodes(seed, index + 1)[index]
        number = next((number for number, actions in enumerate(episodes) if actions), 0)
        _draw(axes, World(task), config.levels[number], episodes[number] if episodes else "")
        axes.set_title(f"{task.name}: {sum(map(bool, episodes))} of {len(config.levels)} reach the target", fontsize=8)
    return figure


def _draw(axes: Axes, world: World, level: int, actions: str) -> None:
    (state,) = world.first_states([level])
    axes.imshow(draw_frame(world, state), extent=(-0.5, world.task.width - 0.5, world.task.height - 0.5, -0.5))
    axes.set_axis_off()
    arrows, dots = [], []
    for action in map(int, actions):
        cell, direction = state[st.AGENT], state[st.DIRECTION]
        (x, y), dx, dy, carried = divmod(cell, st.STRIDE), st.DX[direction], st.DY[direction], state[st.CARRYING]
        act(world.terrain, state, action)
        if state[st.AGENT] != cell:  # off centre, so that a way back doesn't hide the way there
            arrows.append((x - 0.15 * dy, y + 0.15 * dx, 0.85 * dx, 0.85 * dy))
        elif state[st.CARRYING] != carried:
            dots.append((x + 0.5 * dx, y + 0.5 * dy))
    if arrows:
        axes.quiver(*np.transpose(arrows), color="white", angles="xy", scale_units="xy", scale=1, width=0.008)
    if dots:
        axes.plot(*np.transpose(dots), "o", color="gold", markersize=4.5, markeredgecolor="black", markeredgewidth=0.5)
