import shutil
from pathlib import Path

import pytest

import hicore_bench
from hicore_bench.cli.main import main
from tests.support import Forgetful


@pytest.fixture(scope="session")
def official_runs(tmp_path_factory):
    home = tmp_path_factory.mktemp("official")
    for name, agent in {"learner": Forgetful, "solver": "solver"}.items():
        hicore_bench.run(agent, sequence="hetero-l1", out=home / name, jobs=1, quiet=True)
    assert main(["submit", str(home / "learner"), "--name", "mine", "--entries", str(home / "entries")]) == 0
    return home


@pytest.fixture
def entry(official_runs):
    return Path(shutil.copytree(official_runs / "entries" / "mine", "leaderboard/entries/mine"))
