"""What version 0.3.0 stored still opens. In each of its runs, seed 10 is finished and seed 11 is halfway."""

import json
import shutil
from pathlib import Path

import pytest

from hicore_bench import load_policy, score
from hicore_bench.cli.main import main
from tests.support import measured

STORED = Path(__file__).with_name("0.3.0")
# By folder, the command that made it.
COMMANDS = {
    "ewc-features": "--agent ewc --sequence hetero-l1 --reward shaped --steps 800000",
    "ft-grid": "--agent ft --sequence two.toml --reward shaped --obs grid --steps 4000000 --set width=32",
    "hicore-library": "--agent hicore --sequence hetero-l1 --llm oracle --steps 800000",
    "own-agent": "--agent mine.py:Agent --sequence hetero-l1 --steps 2000",
}


@pytest.fixture(autouse=True)
def copies(private_files, warm_services):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def read(*path):
    return json.loads(Path(*path).read_text())


def give_again(name):
    assert main(["evaluate", *f"{COMMANDS[name]} --seeds 10 11 --jobs 1 --out {name}".split()]) == 0
    return read(name, "results.json")


@pytest.mark.parametrize("name", COMMANDS)
def test_the_same_command_keeps_the_finished_seed_and_resumes_the_other(name, capsys):
    before, halfway, results = read(name, "results.json"), read(name, "seed-11/record.json"), give_again(name)
    assert measured(results)[:1] == measured(before)
    assert results["runs"][1]["scores"][:2] == halfway["scores"]
    assert results["runs"][1]["curves"][:1] == halfway["curves"]
    assert before["config"]["settings"].items() <= results["config"]["settings"].items()
    assert "Task1: scored" not in capsys.readouterr().err


def test_a_users_agent_ends_as_it_did_in_an_unbroken_run():
    assert give_again("own-agent")["runs"][1]["scores"][2] == pytest.approx([0.09581315317244736, 0.09549450591090068])


def test_a_library_plays_its_tasks(run):
    settings = {"llm": "oracle", "library": "hicore-library"}
    (record,) = run("hicore", steps=64, settings=settings)["runs"]
    assert record["scores"][-1] == pytest.approx(read("hicore-library/results.json")["runs"][0]["scores"][-1], abs=0.03)


def test_a_report_shows_the_runs_and_their_plans():
    assert main(["report", "hicore-library"]) == 0
    assert "<td>Pick up the blue key</td><td>0.2</td><td>1.00</td>" in Path("report/report.html").read_text("utf-8")


def test_an_entry_keeps_its_tier(capsys):
    assert main(["verify", "leaderboard/entries"]) == 0
    assert capsys.readouterr().out == "hicore4-sparse-hicore-oracle: reproduced\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_stored_weights_give_their_stored_scores(name):
    results = read(name, "results.json")
    found = [score(load_policy(name, task, 10), task) for task in results["tasks"]]
    assert found == pytest.approx(results["runs"][0]["scores"][-1], abs=0.02)  # another processor may round otherwise


def test_a_resumed_run_keeps_the_learner_that_it_began_with():
    settings = give_again("ft-grid")["config"]["settings"]
    assert (settings["network"], settings["lr_decay"], settings["ent_coef"]) == ("mlp", 0, 0.04)
