import shutil
from pathlib import Path

import gymnasium as gym
import pytest
from PIL import Image
from torch import nn

from baselines.ft import FineTuning
from baselines.scripted import Solver
from hicore_bench import HiCoreError, load_policy, score
from hicore_bench.cli.main import main
from tests.support import QUICK, ROOT, Saving, Wanderer

STORED = ROOT / "tests" / "stored" / "0.3.0"


def test_the_solver_scores_1_and_standing_still_0():
    assert score(Solver(0).policy(None), "Task2", obs="grid") == 1
    assert score(lambda observations: [0] * len(observations), "HiCore/Task1-v0") == 0


@pytest.mark.parametrize("obs", ["features", "minigrid"])
def test_a_policy_plays_a_single_env_and_other_tasks(run, obs):
    (record,) = run("sg", obs=obs, steps=200_000, reward="shaped", settings=QUICK, out="out")["runs"]
    policy, env = load_policy("out", "Task1", seed=10), gym.make("HiCore/Task1-v0", obs=obs)
    observation, ended = env.reset(seed=0)[0], False
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        ended = terminated or truncated
    assert reward > 0.5
    assert score(policy, "Task1") == record["scores"][-1][0] > score(policy, "Task4")
    with pytest.raises(HiCoreError, match=f"reads obs='{obs}', not 'grid'"):
        score(policy, "Task1", obs="grid")


def test_a_scratch_run_gives_each_task_its_own_agent(run):
    (record,) = run(Saving, scratch=True, out="out")["runs"]
    assert [score(load_policy("out", index, 10), name) for index, name in enumerate(["Task1", "TaskL1"])] == record[
        "scores"
    ][-1]


def test_a_policy_that_comes_back_slightly_changed_is_refused(run):
    class Editing(FineTuning):
        def start_task(self, task):
            self.network.features_extractor.second_relu = nn.GELU()

    run(Editing, steps=10_000, reward="shaped", settings=QUICK, out="out")
    with pytest.raises(HiCoreError, match="doesn't give the stored scores"):
        load_policy("out", "Task1", 10, agent=Editing)


def test_play_saves_the_first_levels_whatever_their_outcome(capsys):
    assert main(["play", str(STORED / "hicore-library"), "--episodes", "2", "--out", "gifs"]) == 0
    assert sorted(path.name for path in Path("gifs").iterdir()) == [
        f"seed-10-{task}-{number}.gif" for task in ("1-Task1", "2-TaskL1") for number in (1, 2)
    ]
    with Image.open("gifs/seed-10-1-Task1-1.gif") as animation:
        assert f"Task1-1.gif: reaches the target in {animation.n_frames - 1} steps" in capsys.readouterr().out


def test_a_users_agent_is_found_only_as_the_run_recorded_it(run, capsys):
    Path("code").mkdir()
    for name in ("mine.py", "mine_helper.py"):
        shutil.copy(STORED / name, "code")
    (record,) = run("code/mine.py:Agent", out="out")["runs"]
    assert score(load_policy("out", "TaskL1", 10), "TaskL1") == record["scores"][-1][1]
    with Path("code/mine.py").open("a") as file:
        file.write("open('ran', 'w')")
    assert main(["play", "out", "--task", "Task1", "--episodes", "1"]) == 2
    assert "isn't here as the run recorded it" in capsys.readouterr().err
    assert not Path("ran").exists()
    assert main(["play", "out", "--task", "Task1", "--episodes", "1", "--agent", "code/mine.py:Agent"]) == 0
    assert "fails after 256 steps" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("agent", "arguments", "cause"),
    [
        (Wanderer, ("Task1", 10), "needs `save` and `load`"),
        (Saving, ("Task1",), "Seed 0 has not finished.*: 10"),
        (Saving, ("Task3", 10), "Unknown task of this run"),
        (Saving, (2, 10), "index must be"),
    ],
)
def test_what_cannot_be_loaded_is_named(run, agent, arguments, cause):
    run(agent, out="out")
    with pytest.raises(HiCoreError, match=cause):
        load_policy("out", *arguments)
