"""The plain install, from a wheel in a new virtual environment, as a user outside the clone has it."""

import os
import shutil
import subprocess
import sys
import venv

import pytest

from tests.support import ROOT


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    home = tmp_path_factory.mktemp("install")
    unwanted = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__", "tests")
    source = shutil.copytree(ROOT, home / "source", ignore=unwanted)
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", home, source], check=True)
    venv.create(home / "venv")
    install = ["install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt", *home.glob("*.whl")]
    subprocess.run([*pip, "--python", home / "venv", *install], check=True)
    yield home / "venv" / ("Scripts" if os.name == "nt" else "bin")
    shutil.rmtree(home)


def call(scripts, program, *arguments):
    # As on a Windows console: text must not depend on UTF-8 being the default.
    environment = os.environ | {
        "PYTHONIOENCODING": "cp1252",
        "LC_ALL": "C",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONUTF8": "0",
    }
    return subprocess.run([scripts / program, *arguments], env=environment, capture_output=True, encoding="cp1252")


def test_it_evaluates_a_numpy_agent_without_torch(scripts):
    assert "No module named 'torch'" in call(scripts, "python", "-c", "import torch").stderr
    shutil.copy(ROOT / "examples" / "gymnasium_loop.py", "mine.py")
    flags = [
        "--agent",
        "mine.py:QLearning",
        "--sequence",
        "hetero-l1",
        "--steps",
        "2000",
        "--seeds",
        "10",
        "11",
        "--jobs",
        "2",
    ]
    command = call(scripts, "hicore", "evaluate", *flags)
    assert (command.returncode, "A_N" in command.stdout) == (0, True), command.stderr


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [("--agent hicore", "agents"), ("--agent ft", "agents"), ("--agent random --ray auto", "ray")],
)
def test_what_needs_an_extra_names_it(scripts, arguments, extra):
    command = call(scripts, "hicore", "evaluate", *arguments.split())
    (line,) = command.stderr.splitlines()
    assert (command.returncode, f'pip install "hicore-bench[{extra}]"' in line) == (2, True)


def test_the_other_commands_work_without_a_clone(scripts):
    for line in [
        "list",
        "show Task1",
        "evaluate --agent solver --sequence hetero-l1 --jobs 1 --out run",
        "report run",
        "submit run --name mine",
        "verify leaderboard/entries/mine",
        "site --out site",
    ]:
        command = call(scripts, "hicore", *line.split())
        assert command.returncode == 0, command.stderr
