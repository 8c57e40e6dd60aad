import json
from pathlib import Path

import pytest
from PIL import Image
from rich.console import Console

from hicore_bench import describe
from hicore_bench.cli.main import main
from hicore_bench.running import display
from hicore_bench.running.agents import registered_agents
from tests.support import IDS


def test_list_names_every_task_and_agent(capsys):
    assert main(["list"]) == 0
    words = capsys.readouterr().out.split()
    assert {*IDS, *registered_agents(), "hicore4", "hetero-l4"} <= set(words)


def test_show_gives_a_picture_the_report_and_a_solved_episode(capsys):
    assert main(["show", "Task2", "--seed", "3", "--out", "pictures"]) == 0
    printed = capsys.readouterr().out
    assert describe("Task2", seed=3) in printed
    with Image.open("pictures/Task2.png") as picture, Image.open("pictures/Task2.gif") as animation:
        assert picture.size == animation.size == (352, 352)
        assert f"takes {animation.n_frames - 1} steps" in printed


def test_evaluate_prints_progress_and_a_table(capsys):
    assert main(["evaluate", "--agent", "solver", "--seeds", "10", "11", "--jobs", "1", "--steps", "1e3"]) == 0
    printed = capsys.readouterr()
    rows = [" ".join(line.split()) for line in printed.out.splitlines()]
    assert "A_N 1.000 1.000 to 1.000 1.000 1.000" in rows
    assert "Task4 1.000 2/2 solved 1.000 1.000" in rows
    assert "not official" in printed.out
    assert "left] seed 11 Task4: scored 1.00" in printed.err


def test_settings_keep_their_types_and_are_recorded():
    Path("[red]mine.PY").write_text(
        "class Agent:\n def __init__(self, seed, **settings): pass\n def learn(self, task): pass\n policy = learn"
    )
    settings = ["a=1", "b=.5", "c=1e-3", "d=False", "e=x=y", "f=[1, 2]", "g=FALSE", "h=1_000", "i=none"]
    assert main(["evaluate", "--agent", "[red]mine.PY:Agent", "--seeds", "9", "--out", "out", "--set", *settings]) == 0
    recorded = json.loads(Path("out/results.json").read_text())["config"]["settings"]
    assert recorded == {
        "a": 1,
        "b": 0.5,
        "c": 0.001,
        "d": False,
        "e": "x=y",
        "f": [1, 2],
        "g": False,
        "h": 1000,
        "i": "none",
    }
    assert type(recorded["h"]) is int


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--agent hicor", "Did you mean 'hicore'"),
        ("--agnet sg", "Did you mean '--agent'"),
        ("--agent sg --sequence hicore5", "Did you mean 'hicore"),
        ("--agent sg --reward shapd", "Did you mean 'shaped'"),
        ("--agent sg --set learning_rat=1", "Did you mean 'learning_rate'"),
        ("--agent sg --set gamma=2", "Bad setting gamma=2"),
        ("--agent sg --set gamma", "not KEY=VALUE"),
        ("--agent sg --set gamma=nan", "plain JSON"),
        ("--agent sg --llm oracle", "uses no language model"),
        ("--agent sg --obs text", "can't read text"),
        ("--agent sg --set n_envs=65536 n_steps=65536", "n_envs times n_steps must be"),
        ("--agent sg --steps -5", "steps must be"),
        ("--agent sg --steps 0", "steps must be"),
        ("--agent sg --steps 1.5", "not a whole number"),
        ("--agent sg --steps 1,5", "could mean two numbers"),
        ("--agent sg --steps 5.000", "could mean two numbers"),
        ("--agent sg --set width=True", "width=True: it takes a number"),
        ("--agent sg --set learning_rate=0,001", "Bad setting learning_rate='0,001'"),
        ("--agent tests.support:Wanderer --set envs=1,5", "takes a number"),
        ("--agent tests.support:Wanderer --set envs=true", "takes a number"),
        ("--agent hicore --llm oracle --set llm=echo", "Give one of them"),
        ("--agent sg --out=", "--out is empty"),
        ("--agent sg --seeds 1 1", "only once"),
        ("--agent sg --seeds -1", "A seed must be"),
        ("--agent sg --jobs 0", "jobs must be"),
        ("--agent sg --reference nowhere", "Can't read"),
        ("--agent random --set speed=1", "Unknown setting 'speed'"),
        ("--agent solver --obs features", "needs --obs grid"),
        ("--agent hicore --llm oracel", "Did you mean 'oracle'"),
        ("--agent hicore --llm openai:some-model", "needs OPENAI_API_KEY"),
        ("--agent hicore --set library=nowhere", "has no library"),
        ("--agent hicore-sg --set library=nowhere", "no library to start from"),
        ("--agent ft --obs grid --sequence hetero-l1 --set network=mlp", "can't cross the observation shapes"),
        ("--agent hicore-ft --obs grid --sequence hetero-l2 --set network=cnn", "(11, 11, 3) and (17, 17, 3)"),
        ("--agent missing.py:Agent", "no agent file"),
        ("--agent missing:Agent", "no module 'missing'"),
        ("--agent json:JSONDecodr", "Did you mean 'JSONDecoder'"),
        ("--agent json:JSONDecoder", "no learn(task) method"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(capsys, flags, message):
    assert main(["evaluate", *flags.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not Path("runs").exists()


def test_a_mistyped_command_gets_the_nearest(capsys):
    assert main(["evalute", "--agent", "sg"]) == 2
    assert capsys.readouterr().err == "hicore: Unknown command 'evalute'. Did you mean 'evaluate'?\n"


BAD_AGENT = """
import numpy as np

class Agent:
    def __init__(self, seed, where): self.where = where
    def act(self, observations): return {actions}
    def learn(self, task):
        env = task.make_env(100)
        observations, _ = env.reset()
        if self.where == "learn": env.step(self.act(observations))
    def policy(self, task): return self.act
"""


@pytest.mark.parametrize("where", ["learn", "policy"])
@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ("np.zeros((100, 1), int)", "shape (100, 1)"),
        ("0", "shape ()"),
        ("None", "shape ()"),
        ("np.ones(100)", "float64"),
        ("np.full(100, np.nan)", "float64"),
        ("np.full(100, 5)", "Action 5 is not"),
        ("[-1] * 100", "Action -1 is not"),
        ("np.full(100, 2**64 - 1, np.uint64)", "is not one of"),
        ("np.zeros(100, int), None", "unlike parts"),
    ],
)
def test_bad_actions_get_one_line(capsys, where, actions, message):
    Path("bad.py").write_text(BAD_AGENT.format(actions=actions))
    assert main(["evaluate", "--agent", "bad.py:Agent", "--seeds", "9", "--quiet", "--set", f"where={where}"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("parameter", "value", "expected"),
    [
        ("=True", "no", "true or false"),
        (": bool | None = None", "no", "true or false"),
        (": 'bool|None' = None", "off", "true or false"),
        (": typing.Optional[float] = None", "-1,5", "a number"),
        (": list[int] | None = None", "64,64", "a list"),
    ],
)
def test_text_is_not_taken_for_another_type(capsys, parameter, value, expected):
    source = f"import typing\nclass Agent:\n def __init__(self, seed, x{parameter}): pass\n learn = policy = print"
    Path("mine.py").write_text(source)
    assert main(["evaluate", "--agent", "mine.py:Agent", "--set", f"x={value}"]) == 2
    assert f"takes {expected}" in capsys.readouterr().err


@pytest.mark.parametrize("columns", [20, 80])
def test_no_number_is_cut_on_a_narrow_terminal(capsys, monkeypatch, columns):
    monkeypatch.setattr(display, "plain_console", lambda stderr=False: Console(width=columns, stderr=stderr))
    seeds = map(str, range(10, 20))
    assert main(["evaluate", "--agent", "solver", "--sequence", "hetero-l1", "--jobs", "1", "--seeds", *seeds]) == 0
    rows = [line for line in capsys.readouterr().out.splitlines() if "A_N" in line]
    assert " ".join(rows).split().count("1.000") == 3 + 10
    assert max(map(len, rows)) <= max(columns, 30)
