"""Tasks and agents that several test files use."""

from pathlib import Path

import numpy as np
import pytest

from hicore_agent.planning.goals import Goal
from hicore_bench.tasks.catalogue import TASKS
from hicore_bench.tasks.spec import TaskSpec

ROOT = Path(__file__).parent.parent
OWN_TASKS = ROOT / "examples" / "my_tasks.toml"
PAPER_TASKS = [name for name in TASKS if name.startswith("Task")]
IDS = [task.id for task in TASKS.values()]
OBS_MODES = ["grid", "features", "minigrid", "pixels", "text"]
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# A condition in quotes is evaluated only for the tests that carry it, so jobs that import this file need no torch.
needs_gpu = pytest.mark.skipif("not __import__('torch').cuda.is_available()", reason="needs a CUDA GPU")

# PPO settings that learn Task1 in 200,000 steps.
QUICK = {"n_envs": 64, "n_steps": 16, "batch_size": 256, "n_epochs": 3, "learning_rate": 3e-3, "ent_coef": 0.02}

# Three keys in one room, of which one has no door and one a door that leads nowhere.
CLUTTERED = TaskSpec(
    "Cluttered",
    """
    #########
    #AAAAeCC#
    #AAAAeCC#
    #AAAA####
    #AAAArBB#
    #AAAArBB#
    #########
    """,
    {"grey": "A", "red": "A", "blue": "A"},
    max_steps=120,
)


class Wanderer:
    """Spends its budget on random steps. Its policy depends on all that it has drawn, so any drift shows."""

    def __init__(self, seed, envs=10):
        self.envs, self.total = envs, 0

    def learn(self, task):
        env = task.make_env(self.envs)
        env.reset()
        while task.steps_left >= self.envs:
            observations = env.step(np.random.randint(5, size=self.envs))[0]
            self.total += int(np.count_nonzero(observations))

    def policy(self, task):
        from hicore_bench import action_masks

        generator = np.random.default_rng(self.total)
        return lambda observations: (action_masks(observations) * generator.random((100, 5)) * PREFERENCES).argmax(1)


class Saving(Wanderer):
    def learn(self, task):
        with Path("trained").open("a") as diary:
            diary.write(str(task.index))
        super().learn(task)
        if Path(f"interrupt-at-{task.index}").exists():
            Path(f"interrupt-at-{task.index}").unlink()
            raise KeyboardInterrupt

    def save(self, folder):
        (folder / "total").write_text(str(self.total))

    def load(self, folder):
        self.total = int((folder / "total").read_text())


PREFERENCES = np.array([1, 1, 3, 9, 9])


def plan_of(words):
    """In "+red red", the first word is the key and the second the door."""
    return tuple(Goal.plain("has_key" if word[0] == "+" else "door_open", word.lstrip("+")) for word in words.split())


def measured(results):
    """What must not depend on how a run was carried out."""
    return [(run["seed"], run["scores"], run["curves"], run["env_steps"]) for run in results["runs"]]


class Forgetful:
    """A quick stand-in for a learner: it solves most levels of the present task, and fewer of the earlier ones."""

    obs = "grid"

    def __init__(self, seed, skill=0.9):
        self.skill, self.latest = skill, 0

    def learn(self, task):
        self.latest, self.skill = task.index, self.skill + 0.02
        env = task.make_env(1)
        env.reset()
        env.step([0])

    def policy(self, task):
        from baselines.scripted import Solver

        plays = np.random.default_rng(task.eval_seed).random(100) < self.skill / (1 + abs(self.latest - task.index))
        solver = Solver(0).policy(task)
        return lambda grids: np.where(plays, solver(grids), 0)

    def stats(self):
        return {"stored_parameters": 1234, "plans": [[["has_key(<b>blue</b>)"]]]}
