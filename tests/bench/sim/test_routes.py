import json
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import gymnasium as gym
import pytest

from hicore_bench import HiCoreError, register, solve
from hicore_bench.sim import routes
from hicore_bench.sim.routes import find_route, route_doors
from hicore_bench.sim.solvability import check_levels
from hicore_bench.tasks.catalogue import TASKS
from hicore_bench.tasks.file import TaskSequence, as_toml
from hicore_bench.tasks.generator import generate_task
from tests.route_tasks import EITHER_END, MORE_DOORS, ORDER, TIE
from tests.support import Saving


def saved(*tasks):
    Path("mine.toml").write_text(as_toml(TaskSequence("mine", tasks)))
    return "mine.toml"


@pytest.mark.parametrize(
    ("task", "fitting", "fewest"),
    [
        (MORE_DOORS, "green blue purple", "red yellow"),
        (TIE, "blue yellow", "red green"),
        (ORDER, "green red blue purple", "red green blue purple"),
        (replace(EITHER_END, max_steps=60), "red blue", "red"),
    ],
    ids=["more doors", "a tie", "the order", "a shortcut"],
)
def test_the_route_is_the_fewest_doors_only_if_they_fit(task, fitting, fewest):
    assert find_route(task) == tuple(fitting.split())
    assert set(route_doors(task)) == set(fitting.split())
    assert find_route(replace(task, max_steps=300)) == tuple(fewest.split())


def test_a_route_that_is_late_on_a_few_levels_is_left():
    assert find_route(replace(TIE, max_steps=70)) == ("red", "green")
    assert find_route(replace(TIE, max_steps=66)) == ("blue", "yellow")


def test_built_in_and_generated_tasks_keep_their_routes():
    forks = [generate_task(seed, 4, decoys=2, forked=True) for seed in range(40)]
    for task in [*TASKS.values(), *forks]:
        assert find_route(task) == route_doors(task) == task.needed_colours


def test_a_shaped_env_with_one_way_walks_no_levels(monkeypatch):
    monkeypatch.delattr(routes, "HeldOutLevels")
    for task in TASKS.values():
        assert route_doors(replace(task, max_steps=7)) == task.needed_colours


def test_the_shaped_reward_pays_along_the_route_that_fits():
    env = gym.make(register(saved(TIE))[0], reward="shaped")
    env.reset(seed=0)
    assert [env.step(action)[1] for action in solve(env)].count(0.2) == 4


def test_a_process_that_has_only_the_fields_pays_the_same():
    code = """
import json, sys
from hicore_bench import solve
from hicore_bench.envs.single import HiCoreEnv
env = HiCoreEnv(task=json.loads(sys.argv[1]), reward="shaped")
env.reset(seed=0)
print([env.step(action)[1] for action in solve(env)].count(0.2))
"""
    assert int(subprocess.check_output([sys.executable, "-c", code, json.dumps(asdict(TIE))])) == 4


def test_a_task_that_no_single_route_fits_is_refused_only_where_one_is_needed(run):
    file = saved(TIE, EITHER_END)
    assert run("solver", sequence=file)["metrics"]["A_N"]["mean"] == 1
    with pytest.raises(HiCoreError, match=r"Task EitherEnd: .*no single route.*max_steps = 58 is enough"):
        run(Saving, sequence=file, reward="shaped")
    assert not Path("trained").exists()
    assert find_route(replace(EITHER_END, max_steps=58)) == ("red", "blue")


def test_the_limit_offered_for_a_tight_task_is_that_of_its_quickest_route():
    with pytest.raises(HiCoreError, match=" 31 is enough"):
        check_levels(replace(MORE_DOORS, max_steps=20))
    assert find_route(replace(MORE_DOORS, max_steps=31)) == ("green", "blue", "purple")
