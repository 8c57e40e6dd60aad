"""How long a user waits for everything but stepping and training, as Markdown tables. Use a quiet machine, with Linux.

python benchmarks/waits.py [starts] [solver] [agents] [plans] [growth] [jobs]
"""

import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory

import gymnasium as gym
import numpy as np
from timing import seconds, usual_seconds

import hicore_bench
from hicore_agent.llm.download import model_folder
from hicore_agent.llm.local import LocalModel
from hicore_agent.planning.plan import Question
from hicore_agent.planning.planner import ModelPlanner
from hicore_agent.settings import DEFAULT_MODEL
from hicore_bench.envs.vector import HiCoreVectorEnv
from hicore_bench.running.agents import registered_agents
from hicore_bench.tasks.catalogue import TASKS
from hicore_bench.tasks.spec import TaskSpec

FIRST_STEP = "import gymnasium as gym; env = gym.make('hicore_bench:HiCore/Task3-v0'); env.reset(); env.step(0)"
AGENT_STEPS = 1_000_000


def python(*arguments: str, **environment: str) -> None:
    subprocess.run([sys.executable, *arguments], env=os.environ | environment, stdout=subprocess.DEVNULL, check=True)


def evaluate(*arguments: str, **environment: str) -> None:
    with TemporaryDirectory() as out:
        python("-m", "hicore_bench.evaluate", "--quiet", "--out", out, *arguments, **environment)


def run(agent: str, **options: object) -> dict:
    with TemporaryDirectory() as out:
        return hicore_bench.run(agent, **{"seeds": [100], "out": out, "quiet": True, "jobs": 1} | options)


def starts() -> None:
    print("| command | seconds | with no compiled kernels |\n|---|---|---|")
    commands = {
        "`hicore evaluate --help`": partial(python, "-m", "hicore_bench.evaluate", "--help"),
        "`import hicore_bench`": partial(python, "-c", "import hicore_bench"),
        "the first step of an env, from a new Python": partial(python, "-c", FIRST_STEP),
        "`--agent random --seeds 100`": partial(evaluate, "--agent", "random", "--seeds", "100"),
        "`--agent ft --seeds 100 --steps 1000`": partial(
            evaluate, "--agent", "ft", "--seeds", "100", "--steps", "1000"
        ),
    }
    for name, command in commands.items():
        with TemporaryDirectory() as empty:
            cold = seconds(partial(command, NUMBA_CACHE_DIR=empty))
        print(f"| {name} | {usual_seconds(command, 3):.2f} | {cold:.2f} |", flush=True)


def corridor_of_rooms(side: int) -> TaskSpec:
    """Seven rooms in a row, with all six keys in the first: the solver must weigh every swap."""
    row = "#" + "".join(room * (side // 7 - 1) + door for room, door in zip("ABCDEFG", "rgbpye#", strict=True))
    colours = ("red", "green", "blue", "purple", "yellow", "grey")
    rows = ["#" * len(row), *[row] * (side - 2), "#" * len(row)]
    return TaskSpec(f"Rooms{side}", "\n".join(rows), dict.fromkeys(colours, "A"), max_steps=10_000)


def solver() -> None:
    print("| map | milliseconds a level |\n|---|---|")
    for task, levels in (TASKS["Task4"], 100), (TASKS["TaskL4"], 100), (corridor_of_rooms(64), 3):
        grids, _ = HiCoreVectorEnv(task, levels).reset(seed=100)
        taken = usual_seconds(lambda grids=grids: list(map(hicore_bench.solve, grids)), 1)
        print(f"| {task.width}x{task.height}, {len(task.keys)} keys | {taken / levels * 1000:.2f} |", flush=True)


def agents() -> None:
    print("| agent | seconds | steps a second |\n|---|---|---|")
    run("hicore-skills", steps=1000, llm="oracle")
    for agent in sorted(registered_agents().keys() - {"random", "solver"}):
        llm = "oracle" if agent.startswith("hicore") else None
        (record,) = run(agent, sequence="large4", steps=AGENT_STEPS, llm=llm)["runs"]
        taken = record["wall_seconds"]
        print(f"| `{agent}` | {taken:.1f} | {sum(record['env_steps']) / taken:,.0f} |", flush=True)


def plans() -> None:
    print("| plan | seconds |\n|---|---|")
    planner = ModelPlanner(LocalModel(model_folder(DEFAULT_MODEL)))
    asked = {"Task1, with the instructions to read": "Task1", "Task1": "Task1", "Task4": "Task4"}
    for seed, (label, task) in enumerate(asked.items(), start=100):
        question = Question(hicore_bench.describe(task, seed))
        print(f"| {label} | {seconds(partial(planner.plan, question)):.1f} |", flush=True)


def step_envs(count: int) -> None:
    env = gym.make_vec("HiCore/Task3-v0", count, obs="features")
    env.reset(seed=100)
    generator = np.random.default_rng(0)
    for _ in range(300):
        env.step(generator.integers(5, size=count))


def growth() -> None:
    print("| work | usual size | ten times: time | ten times: peak memory |\n|---|---|---|---|")
    works: dict[str, tuple[int, Callable[[int], object]]] = {
        "envs in a batch": (16_384, step_envs),
        "steps a task (`ft`, two tasks)": (500_000, lambda steps: run("ft", sequence="hetero-l1", steps=steps)),
        "`n_envs`, with as many more steps": (
            256,
            lambda count: run("ft", sequence="hetero-l1", steps=count * 1024, settings={"n_envs": count}),
        ),
        "seeds (`random`)": (5, lambda count: run("random", seeds=range(100, 100 + count))),
    }
    for name, (size, work) in works.items():
        work(size)
        times = [seconds(partial(work, n)) for n in (size, 10 * size)]
        peaks = [peak_bytes(partial(work, n)) for n in (size, 10 * size)]
        print(f"| {name} | {size:,} | {times[1] / times[0]:.1f}x | {peaks[1] / peaks[0]:.1f}x |", flush=True)


def peak_bytes(action: Callable[[], object]) -> int:
    tracemalloc.start()
    action()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def jobs() -> None:
    print("| `--jobs` | seconds | speed-up |\n|---|---|---|")
    arguments = "--agent", "sg", "--reward", "shaped", "--seeds", "100", "101", "102", "103", "--jobs"
    one, two = (seconds(partial(evaluate, *arguments, count)) for count in "12")
    print(f"| 1 | {one:.1f} | |\n| 2 | {two:.1f} | {one / two:.2f}x |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (starts, solver, agents, plans, growth, jobs)}
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()
