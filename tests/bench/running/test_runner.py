import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import hicore_bench
from hicore_bench import HiCoreError
from hicore_bench.running.workers.schedule import jobs_for
from hicore_bench.storage.folder import RunFolder
from hicore_bench.support.errors import SeedCrashed
from tests.support import Saving, Wanderer, measured

AGENT_FILE = """
import os, time
from pathlib import Path

class Agent:
    def __init__(self, seed, fate="fine"):
        self.seed, self.fate = seed, fate
    def learn(self, task):
        if self.fate == "hang":
            Path(f"started-{self.seed}").touch()
            time.sleep(60)
        if self.seed == 11 and self.fate == "raise":
            raise KeyError("my own bug")
        if self.seed == 11 and self.fate == "die":
            os._exit(7)
    def policy(self, task):
        return None
"""


@pytest.fixture
def agent_file():
    Path("mine.py").write_text(AGENT_FILE)
    return "mine.py:Agent"


def test_the_solver_scores_1_and_the_results_file_has_the_documented_keys():
    results = hicore_bench.run("solver", out="out", jobs=1, quiet=True)
    assert results == json.loads(Path("out/results.json").read_text())
    expected = {"format": 1, "agent": "solver", "sequence": "hicore4", "steps_per_task": 5_000_000, "official": True}
    assert expected.items() <= results.items()
    assert results["tasks"] == [f"HiCore/Task{n}-v0" for n in (1, 2, 3, 4)]
    one, zero = ({"mean": value, "low": value, "high": value} for value in (1, 0))
    assert results["metrics"] == {"A_N": one, "AUC": one, "FW": None, "FG": zero}
    assert results["solved"] == [5, 5, 5, 5]
    assert [run["seed"] for run in results["runs"]] == [0, 1, 2, 3, 4]
    assert results["runs"][0]["scores"] == [[1] * done + [None] * (4 - done) for done in range(5)]
    assert results["runs"][0]["curves"] == [[1] * 20] * 4


def test_a_task_tells_the_agent_what_it_is(run):
    seen = []

    class Curious(Wanderer):
        def learn(self, task):
            seen.append((task.id, task.index, task.num_tasks, task.steps, task.observation_space.shape, task.report))

    run(Curious, obs="grid")
    assert seen[1] == ("HiCore/TaskL1-v0", 1, 2, 2000, (17, 17, 3), hicore_bench.describe("TaskL1", seed=10))


@pytest.mark.parametrize("agent", [Wanderer, "ft"])
def test_the_number_of_jobs_changes_no_score(run, agent):
    steps = 2000 if agent is Wanderer else 60_000
    alone, together = (run(agent, seeds=[10, 11, 12], steps=steps, jobs=jobs, out=f"out{jobs}") for jobs in (1, 2))
    assert measured(alone) == measured(together)
    assert alone["runs"][0]["curves"] != alone["runs"][1]["curves"]


def test_an_interrupted_run_repeats_one_task_and_ends_as_an_unbroken_one(run):
    unbroken = run(Saving, sequence="hicore4", out="unbroken")
    Path("trained").unlink()
    Path("interrupt-at-2").touch()
    with pytest.raises(KeyboardInterrupt):
        run(Saving, sequence="hicore4", out="broken")
    for _ in range(2):
        assert measured(run(Saving, sequence="hicore4", out="broken")) == measured(unbroken)
    assert Path("trained").read_text() == "01223"
    assert [path.name for path in Path("broken/seed-10").glob("after-task-*")] == ["after-task-4"]

    logged = EventAccumulator("broken/seed-10/tensorboard").Reload().Scalars("score/3-Task3")
    assert [event.step for event in logged] == [*range(4100, 6001, 100), 8000]
    assert [event.value for event in logged[:20]] == pytest.approx(unbroken["runs"][0]["curves"][2])


def test_other_settings_are_refused_and_nothing_is_overwritten(run):
    run(Wanderer, out="out")
    before = Path("out/results.json").read_bytes()
    for change, named in [({"steps": 3000}, "steps 2000, not 3000"), ({"settings": {"envs": 5}}, "--set envs")]:
        with pytest.raises(HiCoreError, match=named):
            run(Wanderer, out="out", **change)
    Path("out/config.json").unlink()
    with pytest.raises(HiCoreError, match=r"no config\.json"):
        run(Wanderer, out="out")
    assert Path("out/results.json").read_bytes() == before


def test_more_seeds_join_the_same_folder(run):
    run(Wanderer, out="out", seeds=[11])
    assert measured(run(Wanderer, out="out", seeds=[10])) == measured(run(Wanderer, seeds=[10, 11]))


def test_commands_that_run_at_once_merge_their_seeds(run):
    flags = ["--agent", "random", "--sequence", "hetero-l1", "--steps", "2000", "--out", "out", "--quiet", "--seeds"]
    commands = [subprocess.Popen([sys.executable, "-m", "hicore_bench.evaluate", *flags, seed]) for seed in "567"]
    assert [command.wait() for command in commands] == [0, 0, 0]
    assert measured(json.loads(Path("out/results.json").read_text())) == measured(run("random", seeds=[5, 6, 7]))


def test_a_trial_seed_does_not_leak_into_the_default_folder_of_another_run(run):
    run("solver", seeds=[99])
    assert [record["seed"] for record in run("solver", seeds=[10])["runs"]] == [10]


def test_a_first_try_that_saved_nothing_does_not_hold_the_folder(run, agent_file):
    with pytest.raises(KeyError, match="my own bug"):
        run(agent_file, out="out", seeds=[11], settings={"fate": "raise"})
    assert run(agent_file, out="out", seeds=[11])["config"]["settings"] == {}


@pytest.mark.parametrize(("fate", "message"), [("raise", r'(?s)mine\.py", line \d+.*my own bug'), ("die", "code 7")])
def test_a_crashed_seed_is_reported_and_the_others_are_kept(run, agent_file, fate, message):
    with pytest.raises(SeedCrashed, match=message):
        run(agent_file, out="out", seeds=[10, 11], jobs=2, settings={"fate": fate})
    assert [run["seed"] for run in json.loads(Path("out/results.json").read_text())["runs"]] == [10]


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(("signal_name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_command_leaves_no_worker(run, agent_file, signal_name, status):
    flags = f"--agent {agent_file} --seeds 10 11 --jobs 2 --out out --set fate=hang".split()
    command = subprocess.Popen(
        [sys.executable, "-m", "hicore_bench.evaluate", *flags],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs inherit "ignore"
    )
    try:
        while len(list(Path().glob("started-*"))) < 2:
            assert command.poll() is None
            time.sleep(0.1)
        with pytest.raises(HiCoreError, match="Another command is running seed 10"):
            run(agent_file, out="out", sequence="hicore4", steps=5_000_000, settings={"fate": "hang"})
        children = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(getattr(signal, signal_name))
        assert command.wait(20) == status
    finally:
        command.kill()
    _, alive = psutil.wait_procs(children, timeout=5)
    assert len(children) >= 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_a_script_needs_no_main_guard():
    script = (
        AGENT_FILE + "import hicore_bench\nprint(hicore_bench.run(Agent, seeds=[1, 2], jobs=2, quiet=True)['agent'])"
    )
    Path("script.py").write_text(script)
    assert subprocess.check_output([sys.executable, "script.py"], text=True) == "__main__:Agent\n"


def test_zero_shot_fills_the_future_cells(run):
    assert run("solver", zero_shot=True)["runs"][0]["scores"] == [[1, 1]] * 3


def test_odd_stats_are_recorded_as_plain_data(run):
    class Reporting(Wanderer):
        def stats(self):
            import numpy as np

            return {"loss": np.float32("nan"), "counts": np.arange(2), "by action": {np.int64(3): Path("a")}}

    assert run(Reporting)["runs"][0]["stats"] == {"loss": None, "counts": [0, 1], "by action": {"3": "a"}}


@pytest.mark.parametrize(("seeds", "cores", "jobs"), [(5, 1, 1), (5, 2, 3), (4, 2, 2), (5, 4, 5), (5, 8, 8), (7, 2, 2)])
def test_default_jobs_keep_the_cores_busy_to_the_end(seeds, cores, jobs):
    assert jobs_for(seeds, cores) == jobs


@pytest.mark.parametrize(("jobs", "error"), [(1, RuntimeError), (2, SeedCrashed)])
def test_an_agent_that_exits_does_not_pass_for_finished(run, jobs, error):
    class Leaving(Wanderer):
        def learn(self, task):
            sys.exit(0)

    with pytest.raises(error, match=r"exit\(\)|SystemExit"):
        run(Leaving, seeds=[10, 11], jobs=jobs)


def test_a_seed_that_another_command_has_is_passed_over(run):
    run(Wanderer, out="out", seeds=[12])
    with RunFolder(Path("out")).running(10), pytest.raises(HiCoreError, match="Another command is running seed 10"):
        run(Wanderer, out="out", seeds=[10, 11])
    assert [record["seed"] for record in json.loads(Path("out/results.json").read_text())["runs"]] == [11, 12]


def test_a_command_whose_folder_was_claimed_before_its_first_seed_stops(run):
    class Overtaken(Wanderer):
        @classmethod
        @contextmanager
        def share(cls, config):
            run(Wanderer, out="out", seeds=[11])
            yield {}

    with pytest.raises(HiCoreError, match="holds a run with other settings"):
        run(Overtaken, out="out")
    results = json.loads(Path("out/results.json").read_text())
    assert (results["agent"], len(results["runs"])) == ("tests.support:Wanderer", 1)


def test_each_seed_of_a_users_agent_has_a_process_of_its_own(run):
    class Located(Wanderer):
        def stats(self):
            return {"process": os.getpid()}

    assert len({record["stats"]["process"] for record in run(Located, seeds=[10, 11, 12], jobs=2)["runs"]}) == 3


def test_a_users_file_named_like_the_leaderboard_is_not_imported():
    Path("leaderboard.py").write_text("raise SystemExit(9)")
    subprocess.run([sys.executable, "-m", "hicore_bench.evaluate", "--help"], check=True, capture_output=True)
