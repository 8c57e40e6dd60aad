import os
import threading
from contextlib import nullcontext

import pytest
from hypothesis import settings

import hicore_bench
from hicore_agent import agent
from hicore_agent.services import start_services
from hicore_agent.settings import HiCoreSettings
from tests.stub_server import KEY, StubServer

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


@pytest.fixture(scope="session")
def services():
    """The real embedder and FAISS."""
    with start_services(HiCoreSettings(llm="oracle")) as services:
        yield services


@pytest.fixture
def warm_services(services, monkeypatch):
    """Runs use the session's services, which saves loading the embedder for each."""
    monkeypatch.setattr(agent, "start_services", lambda *_: nullcontext(services))


@pytest.fixture
def server(monkeypatch):
    with StubServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
