import json
from pathlib import Path

import gymnasium as gym
import pytest
from gymnasium.envs.registration import EnvSpec
from PIL import Image

from hicore_bench import HiCoreError, describe, register, solve
from hicore_bench.cli.main import main
from hicore_bench.running.agents import registered_agents
from tests.support import OWN_TASKS, Wanderer, measured

CLEAN = OWN_TASKS.read_text()


@pytest.fixture
def file():
    Path("mine.toml").write_text(CLEAN)
    return Path("mine.toml")


def test_registered_tasks_work_like_built_in_ones(file):
    assert register(file) == register(file) == ["HiCore/Cellar-v0", "HiCore/Crossroads-v0"]
    env = gym.make(EnvSpec.from_json(gym.spec("HiCore/Crossroads-v0").to_json()), reward="shaped")
    env.reset(seed=0)
    rewards = [env.step(action)[1] for action in solve(env)]
    assert rewards.count(0.2) == 4
    assert rewards[-1] == 1 - 0.9 * (len(rewards) / 96)
    assert describe("Crossroads") == describe(env)
    assert "blue door" in describe(env)
    assert gym.make_vec("HiCore/Cellar-v0", num_envs=3).reset()[0].shape == (3, 9, 8, 3)


def test_a_run_holds_its_tasks_and_is_not_official(run, file):
    results = run("solver", sequence=file, steps=None, seeds=range(5), out="out")
    assert (results["sequence"], results["steps_per_task"]) == ("mine.toml:mine", 1_000_000)
    assert results["tasks"] == ["HiCore/Task1-v0", "HiCore/Cellar-v0", "HiCore/Crossroads-v0"]
    assert results["metrics"]["A_N"]["mean"] == 1
    assert results["unofficial_because"] == ["not a built-in sequence"]
    assert "#####eee#" in json.loads(Path("out/results.json").read_text())["config"]["own_tasks"][1]["map"]


@pytest.mark.parametrize("agent", [name for name in registered_agents() if not name.startswith("hicore")])
def test_baselines_run_on_it(run, file, agent):
    settings = {"fisher_states": 4} if agent == "ewc" else {}
    (record,) = run(agent, sequence="mine.toml", steps=1024, settings=settings)["runs"]
    assert record["env_steps"] == [0 if agent in ("random", "solver") else 1024] * 3


def test_a_run_resumes_from_a_windows_copy_but_not_from_other_tasks(run, file):
    first = run(Wanderer, sequence=file, seeds=[10, 11], jobs=2, out="out")
    file.write_bytes(CLEAN.replace("\n", "\r\n").encode("utf-8-sig"))
    assert measured(run(Wanderer, sequence=file, seeds=[10, 11], out="out")) == measured(first)
    file.write_text(CLEAN.replace("max_steps = 128", "max_steps = 129"))
    with pytest.raises(HiCoreError, match="the tasks have changed"):
        run(Wanderer, sequence=file, out="out")


def test_one_of_several_sequences_must_be_named(run, file):
    file.write_text(CLEAN.replace("[sequences]", '[sequences]\nshort = ["Cellar"]'))
    with pytest.raises(HiCoreError, match=r"Name one of its sequences \(short, mine\), as in mine.toml:mine"):
        run("random", sequence=file)
    assert run("random", sequence="mine.toml:short")["tasks"] == ["HiCore/Cellar-v0"]


def test_show(file, capsys):
    assert main(["show", "mine.toml:Cellar"]) == 0
    assert [path.name for path in Path().glob("*.gif")] == ["Cellar.gif"]
    assert main(["show", "mine.toml"]) == 0
    assert len(list(Path().glob("*.gif"))) == 3
    assert main(["show", "mine.toml:Celar"]) == main(["show", "absent.toml"]) == 2
    mistyped, absent = capsys.readouterr().err.splitlines()
    assert "mine.toml: Unknown task 'Celar'. Did you mean 'Cellar'?" in mistyped
    assert "absent.toml: Can't read the file" in absent


def test_the_picture_of_a_large_map_stays_small(file):
    rows = "\n".join(["#" * 64, *["#" + "A" * 30 + "r" + "B" * 31 + "#"] * 62, "#" * 64])
    file.write_text(f'[tasks.Big]\nmax_steps = 999\nkeys.red = "A"\nmap = """\n{rows}"""')
    assert main(["show", "mine.toml"]) == 0
    assert Image.open("Big.gif").size == (640, 640)


def test_a_step_limit_that_is_too_tight_is_refused_with_one_that_works(file):
    file.write_text(CLEAN.replace("max_steps = 96", "max_steps = 30"))
    with pytest.raises(HiCoreError, match=r"mine\.toml: Task Crossroads: max_steps is 30.*\d+ is enough") as refusal:
        register(file)
    file.write_text(CLEAN.replace("max_steps = 96", f"max_steps = {str(refusal.value).split()[-3]}"))
    assert main(["show", "mine.toml:Crossroads"]) == 0


def test_keys_that_can_block_a_corridor_are_refused(file):
    keys = 'keys = { red = "A", blue = "A", grey = "A" }'
    file.write_text(f'[tasks.Tube]\nmax_steps = 99\n{keys}\nmap = """\n###########\n#AAAAAArBB#\n###########"""')
    with pytest.raises(HiCoreError, match="Task Tube: in some levels, keys block the way"):
        register(file)
