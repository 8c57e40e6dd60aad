"""`hicore show`."""

from pathlib import Path

from hicore_bench.envs.animation import fitting_tile_size, solved_episode
from hicore_bench.envs.own_tasks import find_tasks
from hicore_bench.envs.single import HiCoreEnv
from hicore_bench.support.errors import whole_number
from hicore_bench.support.files import writing_to
from hicore_bench.tasks.reporter import describe
from hicore_bench.tasks.spec import TaskSpec


def show_tasks(given: str, seed: int, out: Path, play: bool) -> None:
    for number, task in enumerate(find_tasks(given)):
        print("\n" * bool(number), end="")
        _show(task, seed, out)
        if play:
            from hicore_bench.envs.keyboard import play_by_keyboard  # it loads pygame

            play_by_keyboard(task, seed)


def _show(task: TaskSpec, seed: int, out: Path) -> None:
    env = HiCoreEnv(task, render_mode="ansi")
    env.reset(seed=whole_number("The seed", seed, 0))
    print(f"{env.task.id}, seed {seed}\n\n{env.render()}")
    print("(>v<^ agent, K key, D locked door, ** target; e is grey)")
    print(f"\n{describe(env, seed)}\n")

    episode = solved_episode(task, seed, fitting_tile_size(task))
    picture, animation = (out / f"{env.task.name}.{kind}" for kind in ("png", "gif"))
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        episode.frames[0].save(picture)
        episode.save(animation)
    outcome = (
        f"for a return of {episode.reward:.3f}"
        if episode.steps <= env.max_steps
        else "so this level can't be done in time"
    )
    print(f"The solver takes {episode.steps} steps of {env.max_steps}, {outcome}.")
    print(f"Picture: {picture}\nSolved episode: {animation}")
