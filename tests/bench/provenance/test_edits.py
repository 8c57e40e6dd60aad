"""After any edit to the code that a run ran, its old scores are never shown for the new program."""

import importlib
import json
import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from textwrap import dedent

import pytest

from hicore_bench import HiCoreError
from hicore_bench.cli.main import main

# It solves every level, or none.
AGENT = """
from collections import deque

from hicore_bench import solve
{top}

class Agent:
    obs = "grid"

    def __init__(self, seed, {argument}):
        self.given = given

    def learn(self, task):
        {learn}

    def policy(self, task):
        {inside}
        routes = []

        def act(grids):
            routes.extend([] if routes else [deque(solve(grid)) for grid in grids])
            return [route.popleft() if route else 0 for route in routes]

        return act if {good} else None
"""


def agent(good="True", top="", inside="pass", argument="given=None", learn="pass"):
    return AGENT.format(good=good, top=top, inside=inside, argument=argument, learn=learn)


def write(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(dedent(text))


@pytest.fixture
def score(run):
    Path("one.toml").write_text('[sequences]\none = ["Task1"]')
    return lambda agent, **options: run(agent, sequence="one.toml", **options)["metrics"]["A_N"]["mean"]


@pytest.fixture
def importable(monkeypatch):
    """The working folder is on Python's path, as a script's is."""
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    for name in ("mine", "helper"):
        sys.modules.pop(name, None)


IMPORTS = {
    "its own file": ("code/mine.py", None),
    "at the top": ("code/helper.py", agent("GOOD", top="from helper import GOOD")),
    "in a method": ("code/helper.py", agent("GOOD", inside="from helper import GOOD")),
    "from a folder": ("code/parts/helper.py", agent("helper.GOOD", top="from parts import helper")),
    "by name": ("code/helper.py", agent("importlib.import_module('hel' + 'per').GOOD", top="import importlib")),
    "by path": ("far/helper.py", agent("runpy.run_path('far/helper.py')['GOOD']", top="import runpy")),
    "as text": ("far/helper.py", agent("found['GOOD']", inside="exec(open('far/helper.py').read(), found := {})")),
    "by a library": (
        "far/helper.py",
        agent(
            "gymnasium.envs.registration.load_env_creator('helper:GOOD')",
            top="import os, sys, gymnasium; sys.path.append(os.path.abspath('far'))",
        ),
    ),
    "by a late path": (
        "far/helper.py",
        agent("GOOD", inside="import os, sys; sys.path.append(os.path.abspath('far')); from helper import GOOD"),
    ),
}


@pytest.mark.parametrize(("how", "jobs"), [*((how, 1) for how in IMPORTS), ("by name", 2)])
def test_an_edit_gives_new_scores_in_a_new_folder_and_a_named_one_refuses(score, capsys, how, jobs):
    file, source = IMPORTS[how]
    write("code/mine.py", source or "")
    options = {"jobs": jobs, "seeds": [10, 11][:jobs]}

    def edit(good):  # of the same size and time, which Python's cache of bytecode would miss
        write(file, f"GOOD = {good}\n" + ("" if source else agent("GOOD")))
        os.utime(file, (1e9, 1e9))

    edit(1)
    assert score("code/mine.py:Agent", **options) == score("code/mine.py:Agent", out="out", **options) == 1
    edit(0)
    assert score("code/mine.py:Agent", **options) == 0
    with pytest.raises(HiCoreError, match="code has changed"):
        score("code/mine.py:Agent", out="out", **options)
    assert capsys.readouterr().err == ""

    edit(1)
    write("code/plots.py", "# never imported")
    assert score("code/mine.py:Agent", **options) == score("code/mine.py:Agent", out="out", **options) == 1
    assert capsys.readouterr().err.count("Nothing ran") == 2
    assert len(list(Path("runs").iterdir())) == 2


@pytest.mark.parametrize("read", ["__import__('cho' + 'sen').GOOD", "chosen.GOOD"])
def test_files_that_hold_the_same_text_are_told_apart(score, read):
    write("mine.py", agent(read, top="import on, off" + ", chosen" * read.startswith("chosen")))
    write("on.py", "GOOD = 1")
    write("off.py", "GOOD = 0")
    for good in (1, 0):
        write("chosen.py", f"GOOD = {good}")
        assert score("mine.py:Agent") == good


def test_a_package_is_followed_through_its_relative_imports(score):
    write("method/__init__.py")
    write("method/deep/agent.py", agent("GOOD", top="from ..helper import GOOD"))
    for good in (1, 0):
        write("method/helper.py", f"GOOD = {good}")
        assert score("method.deep.agent:Agent") == good


@pytest.mark.parametrize("place", ["site-packages", "checkout"])
def test_a_one_file_agent_that_an_entry_point_names(score, monkeypatch, place):
    write(f"{place}/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1")
    write(f"{place}/mine-1.dist-info/entry_points.txt", "[hicore_bench.agents]\nmine = mine:Agent\nsolver = mine:Agent")
    monkeypatch.syspath_prepend(Path(place).resolve())
    for good in (1, 0):
        write(f"{place}/mine.py", agent(good))
        assert score("mine") == good
    assert score("solver") == 1


PROMPTS = {
    "GOOD": agent("GOOD", top="GOOD = {0}"),
    "Agent.__init__": agent("self.given", argument="given={0}"),
    "Agent.good": agent("self.good") + "\nAgent.good = {0}",
    "is_good": agent("is_good()", top="def is_good(): return [{0}][0]"),
    "options.good": agent("options.good", top="import argparse; options = argparse.Namespace(good={0})"),
    "CONFIG": agent("CONFIG.good", top="class Config: pass\nCONFIG = Config(); CONFIG.good = {0}"),
    "WEIGHTS": agent("WEIGHTS[500]", top="import torch; WEIGHTS = torch.zeros(1000); WEIGHTS[500] = {0}"),
}


@pytest.mark.parametrize("name", PROMPTS)
def test_a_class_from_a_prompt_is_known_by_the_values_that_it_reads(score, capsys, name):
    def typed(good):
        exec(PROMPTS[name].format(good), namespace := {"__name__": "__main__"})
        return namespace["Agent"]

    assert score(typed(1)) == score(typed(1), out="out") == score(typed(1), out="out") == 1
    assert "Nothing ran" in capsys.readouterr().err
    assert score(typed(0)) == 0
    with pytest.raises(HiCoreError, match=f"code has changed, in {name}"):
        score(typed(0), out="out")


def test_a_script_resumes_after_an_edit_that_the_agent_does_not_read(score):
    top = "import logging, sys, threading\nLOG, LOCK, NAMES = logging.getLogger(), threading.Lock(), {'a', 'b', 'c'}"
    call = "print(hicore_bench.run(Agent, sequence='one.toml', seeds={}, out='out', jobs=1, quiet=True)['solved'])"

    def script(good, seeds):
        source = agent("LOG and LOCK and NAMES and GOOD", top=f"{top}\nGOOD = {good}")
        write("script.py", f"{source}\nimport hicore_bench\n{call.format(seeds)}")
        return subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)

    assert [script(1, seeds).stdout for seeds in ([1], [1, 2])] == ["[1]\n", "[2]\n"]
    assert "code has changed, in GOOD" in script(0, [1, 2]).stderr


def test_what_a_run_itself_collects_is_no_edit(score, capsys):
    exec(agent(top="SEEN = []", learn="SEEN.append(task.id)"), namespace := {"__name__": "__main__"})
    assert score(namespace["Agent"], out="out") == score(namespace["Agent"], out="out") == 1
    assert namespace["SEEN"] == ["HiCore/Task1-v0"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_value_set_after_its_import_takes_effect_in_every_job(score, importable, jobs):
    write("helper.py", "CONFIG = dict(good=1)")
    write("mine.py", agent("helper.CONFIG['good']", top="import helper"))
    mine = importlib.import_module("mine")
    for good in (1, 0):
        mine.helper.CONFIG["good"] = good
        assert score(mine.Agent, seeds=[10, 11], jobs=jobs) == good


def test_arguments_that_a_script_puts_into_a_module_reach_its_workers(score, importable):
    write("helper.py", "args = None")
    write("mine.py", agent("helper.args.good", top="import helper"))
    mine = importlib.import_module("mine")
    mine.helper.args = Namespace(good=1)
    assert score(mine.Agent, seeds=[10, 11], jobs=2) == 1


def test_a_module_that_is_older_than_its_file_is_refused_until_it_is_reloaded(score, importable):
    write("mine.py", agent("True"))
    mine = importlib.import_module("mine")
    assert score(mine.Agent) == 1
    write("mine.py", agent("False"))
    with pytest.raises(HiCoreError, match=r"mine\.py was edited after Python imported it"):
        score(mine.Agent)
    assert score(importlib.reload(mine).Agent) == 0


def test_workers_never_run_a_newer_file_than_the_caller_has(score, importable):
    write("mine.py", agent("True"))
    mine = importlib.import_module("mine")
    write("mine.py", agent("False"))
    with pytest.raises(HiCoreError, match="policy is not what its file gives"):
        score(mine.Agent, seeds=[10, 11], jobs=2)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("how", ["at the top", "by name"])
def test_an_edit_while_seeds_run_gives_one_program_or_a_stop(score, how, jobs):
    learn = "self.policy(task); open('code/helper.py', 'w').write('GOOD = 0')"
    write("code/mine.py", IMPORTS[how][1].replace("pass", learn, 1))
    write("code/helper.py", "GOOD = 1")
    options = {"seeds": [10, 11, 12], "jobs": jobs, "out": "out"}
    if jobs == 1:  # the module stays loaded
        assert score("code/mine.py:Agent", **options) == 1
    else:
        with pytest.raises(HiCoreError, match=r"helper\.py"):
            score("code/mine.py:Agent", **options)
        assert len({json.loads(path.read_text())["scores"][1][0] for path in Path("out").glob("*/record.json")}) <= 1


def test_the_agents_own_file_edited_between_seeds_stops_the_run(score):
    write("mine.py", agent(learn="open('mine.py', 'a').write('# edited')"))
    with pytest.raises(HiCoreError, match=r"mine\.py was edited during the run"):
        score("mine.py:Agent", seeds=[10, 11], out="out")
    assert [path.parent.name for path in Path("out").glob("*/record.json")] == ["seed-10"]


@pytest.mark.parametrize("name", ["'reward.py'", "f'reward{task.eval_seed}.py'"])
def test_code_that_the_agent_generates_is_no_edit(score, name):
    learn = f"f = Path({name}); f.write_text(f'X = {{task.eval_seed}}'); runpy.run_path(str(f)); f.unlink()"
    write("mine.py", agent(top="import runpy; from pathlib import Path", learn=learn))
    for seeds in ([10], [10, 11, 12]):
        assert score("mine.py:Agent", seeds=seeds, out="out") == 1


def test_a_reference_of_other_code_is_refused(score):
    write("mine.py", agent("GOOD", top="from helper import GOOD"))
    write("helper.py", "GOOD = 0")
    score("mine.py:Agent", scratch=True, out="fresh")
    write("helper.py", "GOOD = 1")
    with pytest.raises(HiCoreError, match=r"can't be this run's reference: .*helper\.py"):
        score("mine.py:Agent", reference="fresh")


def test_a_moved_project_resumes_and_its_record_names_no_folder(score, monkeypatch):
    write("first/mine.py", agent("GOOD and HERE", top="from helper import GOOD\nHERE = __file__"))
    write("first/helper.py", "GOOD = 1")
    score("first/mine.py:Agent", out="out")
    Path("first").rename("second")
    assert score("second/mine.py:Agent", out="out", seeds=[10, 11]) == 1
    provenance = json.loads(Path("out/seed-10/record.json").read_text())["provenance"]
    assert (list(provenance["files"]), provenance["late_files"]) == (["helper.py", "mine.py"], {})


def test_a_finished_command_says_that_nothing_ran(capsys):
    for seeds, said in [("1", ""), ("1", "Nothing ran: out holds"), ("1 2", "Seed 1 had finished earlier")]:
        assert main(f"evaluate --agent random --sequence hetero-l1 --jobs 1 --out out --seeds {seeds}".split()) == 0
        printed = capsys.readouterr().out
        assert said in printed
        assert ("Nothing ran" in printed) == said.startswith("Nothing")


@pytest.mark.parametrize("regular", [True, False], ids=["package", "plain folder"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_users_own_baselines_are_the_users_and_the_built_in_ones_stay_ours(score, regular, jobs):
    assert score("solver") == 1
    write("baselines/scripted.py", agent("False") + "\nSolver = Agent")
    if regular:
        write("baselines/__init__.py")
    write("mine.py", "from baselines.scripted import Solver")
    for name in ("baselines.scripted:Solver", "mine.py:Solver")[: 3 - jobs]:
        assert score(name, jobs=jobs, seeds=[10, 11][:jobs]) == 0
    assert score("solver", out="again") == 1


def test_a_built_in_agent_that_is_shadowed_is_refused_and_the_users_class_is_not_named_for_it(score):
    write("baselines/__init__.py")
    write("baselines/scripted.py", agent("False").replace("class Agent", "class Solver"))
    command = [sys.executable, "-m", "hicore_bench.evaluate", "--agent", "solver"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert (refused.returncode, f"{Path('baselines').resolve()} shadows" in refused.stderr) == (2, True)
    script = "import hicore_bench, baselines.scripted as b\n"
    script += "print(hicore_bench.run(b.Solver, seeds=[1], quiet=True)['agent'])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "baselines.scripted:Solver\n"


def test_two_projects_in_one_process_each_get_their_own_helper(score):
    for good in (1, 0):
        write(f"project{good}/mine.py", agent("GOOD", top="from helper import GOOD"))
        write(f"project{good}/helper.py", f"GOOD = {good}")
        assert score(f"project{good}/mine.py:Agent") == good


def test_a_module_named_like_a_library_is_the_users_or_is_refused(score):
    write("code/mine.py", agent("GOOD", top="from mypy_extensions import GOOD"))
    write("code/mypy_extensions.py", "GOOD = 1")
    write("code/queue.py", "raise SystemExit('only the agent could have meant this file')")
    assert score("code/mine.py:Agent", seeds=[10, 11], jobs=2) == 1
    write("code/mine.py", agent(top="import statistics"))
    write("code/statistics.py")
    with pytest.raises(HiCoreError, match=r"`import statistics` gives a library, and not your .*statistics\.py"):
        score("code/mine.py:Agent")
    write("code/__init__.py")  # now it is code.statistics
    assert score("code/mine.py:Agent") == 1
