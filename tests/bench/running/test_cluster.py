"""On a real Ray cluster on loopback. Its worker starts in another folder, so it finds none of a test's files."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
from huggingface_hub.constants import HF_HOME

from hicore_bench import HiCoreError
from hicore_bench.support.errors import SeedCrashed
from tests.support import OWN_TASKS, ROOT, measured

AGENT = """
import os, signal
from pathlib import Path

import numpy as np

from beside import ENVS


class Agent:
    def __init__(self, seed, diary=None, fault=None):
        self.total, self.seed, self.diary, self.fault = 0, seed, diary and Path(diary), fault

    def learn(self, task):
        if self.diary:
            with self.diary.open("a") as diary:
                print(task.index, os.getcwd(), file=diary)
            if self.fault == "die" and len(self.diary.read_text().splitlines()) == 2:
                os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "raise" and task.index == 1:
            raise KeyError("my own bug")
        env = task.make_env(ENVS)
        env.reset()
        while task.steps_left >= ENVS:
            self.total += int(np.count_nonzero(env.step(np.random.randint(5, size=ENVS))[0]))

    def policy(self, task):
        from hicore_bench import action_masks

        generator = np.random.default_rng(self.total)
        return lambda seen: (action_masks(seen) * generator.random((100, 5)) * [1, 1, 3, 9, 9]).argmax(1)

    def save(self, folder):
        (folder / "total").write_text(str(self.total))

    def load(self, folder):
        self.total = int((folder / "total").read_text())
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def address():
    port = free_port()
    with TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # or Ray swaps loopback for the machine's address
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_worker_niceness", "0")  # or a busy machine starves the workers
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        flags = f"--head --block --node-ip-address 127.0.0.1 --port {port} --num-cpus 2 --include-dashboard false"
        flags += f" --disable-usage-stats --object-store-memory {10**8} --temp-dir {home}"
        flags += f" --ray-client-server-port {free_port()}"
        command = [Path(sys.executable).with_name("ray"), "start", *flags.split()]
        # Without this file, the head asks cloud metadata servers where it runs, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {"HOME": home, "USERPROFILE": home, "HF_HOME": HF_HOME}
        head = psutil.Popen(command, cwd=home, env=environment, stdout=subprocess.DEVNULL)
        try:
            while not Path(home, "ray_current_cluster").exists():
                assert head.poll() is None, "Ray did not start"
                time.sleep(0.2)
            yield f"127.0.0.1:{port}"
        finally:
            for process in [*head.children(recursive=True), head] if head.poll() is None else []:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            head.wait()


@pytest.fixture
def agent():
    Path("mine").mkdir()
    Path("mine/agent.py").write_text(AGENT)
    Path("mine/beside.py").write_text("ENVS = 10")
    return "mine/agent.py:Agent"


def test_a_users_agent_and_tasks_give_the_local_scores_and_files(run, address, agent):
    options = {"sequence": OWN_TASKS, "seeds": [10, 11, 12]}
    remote, local = run(agent, ray=address, jobs=None, out="remote", **options), run(agent, out="local", **options)
    assert measured(remote) == measured(local)
    assert local["metrics"]["A_N"]["mean"] > 0
    assert [path.name for path in Path("remote/seed-11").glob("after-task-*")] == ["after-task-3"]
    assert len(list(Path("remote/seed-11/tensorboard").iterdir())) == 3


def test_a_killed_worker_costs_one_task(run, address, agent):
    diary = Path("diary").resolve()
    remote = run(agent, ray=address, settings={"diary": str(diary), "fault": "die"})
    tasks, places = zip(*map(str.split, diary.read_text().splitlines()), strict=True)
    assert tasks == ("0", "1", "1")
    assert len({*places, os.getcwd()}) == 3
    assert measured(remote) == measured(run(agent))


def test_an_agents_exception_comes_back_with_its_traceback_and_finished_work(run, address, agent):
    with pytest.raises(SeedCrashed, match=r"(?s)agent\.py.*KeyError: 'my own bug'"):
        run(agent, ray=address, settings={"fault": "raise"}, out="out")
    assert len(json.loads(Path("out/seed-10/record.json").read_text())["curves"]) == 1


def test_hicore_takes_its_library_along(run, address):
    options = {"llm": "oracle", "steps": 20_000}
    run("hicore-skills", out="earlier", settings={"fisher_states": 4}, **options)
    options["settings"] = {"library": "earlier", "freeze_after": 1, "fisher_states": 4}
    assert measured(run("hicore-skills", ray=address, **options)) == measured(
        run("hicore-skills", out="local", **options)
    )


def test_a_worker_with_other_code_is_refused(run, address, monkeypatch):
    monkeypatch.setattr("hicore_bench.running.workers.cluster.own_source", lambda: "edited")
    with pytest.raises(HiCoreError, match="has other HiCore code"):
        run("random", ray=address)


@pytest.mark.parametrize("wrong", ["127.0.0.1:{}", "127.0.0.1", "127.0.0.1:port"])
def test_a_cluster_that_is_not_there_is_named_at_once(run, wrong):
    with pytest.raises(HiCoreError, match="Can't reach a Ray cluster"):
        run("random", ray=wrong.format(free_port()))


def test_a_seed_reserves_its_memory(run, address):
    class Large:
        def __init__(self, seed, envs):
            pass

        def policy(self, task):
            return None

        @classmethod
        def memory_needed(cls, config):
            return int(float(config.settings["envs"]) * 1e8)

        def learn(self, task):
            import ray

            self.total = int(ray.get_runtime_context().get_assigned_resources()["memory"])

        def stats(self):
            return {"reserved": self.total}

    assert run(Large, ray=address, settings={"envs": 1})["runs"][0]["stats"] == {"reserved": 10**8}
    with pytest.raises(HiCoreError, match=r"needs 100000\.0 GB, and Ray's largest node"):
        run(Large, ray=address, settings={"envs": 10**6})


def test_a_users_network_is_sent_along(run, address):
    Path("nets").mkdir()
    Path("nets/beside.py").write_text((ROOT / "examples/my_network.py").read_text())
    Path("nets/mine.py").write_text("from beside import Residual\nclass Net(Residual): pass")
    options = {"steps": 20_000, "settings": {"network": f"{Path('nets/mine.py').resolve()}:Net"}}
    remote = run("ft", ray=address, **options)
    assert measured(remote) == measured(run("ft", out="local", **options))
    assert remote == run("ft", **options)
