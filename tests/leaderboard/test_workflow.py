"""The check on grants, as the workflow words it, against a repository that stands for a pull request."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT

WORKFLOW = (ROOT / ".github/workflows/entries.yml").read_text()


def git(*words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *words], text=True).strip()


def commit(file):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text("{}")
    git("add", file)
    git("commit", "-qm", file)
    return git("rev-parse", "HEAD")


@pytest.mark.parametrize(("folder", "status"), [("entries", 0), ("reproduced", 1)])
def test_a_fork_may_add_an_entry_and_no_grant_though_it_is_behind(folder, status):
    assert re.findall(r"(?m)^  (pull_request\w*):", WORKFLOW) == ["pull_request_target"]
    git("init", "-q")
    start, proposed = commit("README.md"), commit(f"leaderboard/{folder}/mine.json")
    git("checkout", "-q", start)
    commit("leaderboard/reproduced/newer.json")
    (check,) = re.findall(r"run: (git diff .*)", WORKFLOW)
    assert subprocess.run(["bash", "-c", check], env=os.environ | {"PROPOSED": proposed}).returncode == status
