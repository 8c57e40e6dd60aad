"""`hicore play`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hicore_bench.envs.animation import fitting_tile_size, played_episode
from hicore_bench.envs.single import HiCoreEnv
from hicore_bench.running.trained import NoPolicy, load_policy, play_levels, task_index
from hicore_bench.sim.levels import EVALUATION_LEVELS
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import whole_number
from hicore_bench.support.files import writing_to


def play(
    run: Path,
    episodes: int,
    task: str | None = None,
    seed: int | None = None,
    out: Path | None = None,
    agent: str | None = None,
    settings: Sequence[tuple[str, Any]] = (),
) -> None:
    """The first evaluation levels, whether the agent solves them or not."""
    whole_number("--episodes", episodes, 1, len(EVALUATION_LEVELS))
    folder, out = RunFolder(run), out or run / "play"
    config = folder.config()
    if seed is None:
        seed = next((record.seed for record in folder.finished_records()), 0)
    for index in range(len(config.tasks)) if task is None else [task_index(config, task)]:
        spec = config.tasks[index]
        try:
            policy = load_policy(run, index, seed, agent=agent, settings=dict(settings))
        except NoPolicy as absence:
            print(absence)
            continue
        outcome, actions = play_levels(policy, spec)
        print(f"{spec.name}, seed {seed}: scores {outcome.score:.3f}")
        env = HiCoreEnv(spec)
        for number, level in enumerate(EVALUATION_LEVELS[:episodes]):
            env.reset(options={"level": level})
            steps = len(outcome.episodes[number]) or spec.max_steps
            file = out / f"seed-{seed}-{index + 1}-{spec.name}-{number + 1}.gif"
            with writing_to(out):
                out.mkdir(parents=True, exist_ok=True)
                played_episode(env, actions[:steps, number].tolist(), fitting_tile_size(spec)).save(file)
            print(f"  {file}: {'reaches the target in' if outcome.episodes[number] else 'fails after'} {steps} steps")
