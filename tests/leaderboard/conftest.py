import shutil
from functools import partial
from pathlib import Path

import pytest

import hicore_bench
from hicore_bench.cli.main import main
from tests.support import Forgetful


@pytest.fixture(scope="session")
def official_runs(tmp_path_factory):
    home = tmp_path_factory.mktemp("official")
    run = partial(hicore_bench.run, sequence="hetero-l1", jobs=1, quiet=True)
    run("solver", out=home / "solver")
    run(Forgetful, scratch=True, out=home / "afresh")
    run(Forgetful, reference=home / "afresh", out=home / "learner")
    assert main(["submit", str(home / "learner"), "--name", "mine", "--entries", str(home / "entries")]) == 0
    return home


@pytest.fixture
def entry(official_runs):
    return Path(shutil.copytree(official_runs / "entries" / "mine", "leaderboard/entries/mine"))
