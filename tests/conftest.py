import os

import pytest
from hypothesis import settings

import hicore_bench

os.environ["SDL_VIDEODRIVER"] = "dummy"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_files(tmp_path, monkeypatch):
    """No test reads or writes the user's reply cache, key or working folder."""
    monkeypatch.setenv("HICORE_CACHE", str(tmp_path / "cache"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    """A small, quiet run in this process."""

    def run(agent, **options):
        defaults = {"sequence": "hetero-l1", "seeds": [10], "steps": 2000, "jobs": 1, "quiet": True}
        return hicore_bench.run(agent, **defaults | options)

    return run
