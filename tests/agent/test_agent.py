import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from hicore_bench import HiCoreError, describe
from tests.stub_server import KEY, completion, error, every_goal
from tests.support import OWN_TASKS, QUICK, SMALL_MODEL

pytestmark = pytest.mark.usefixtures("warm_services")

TASK1 = ["has_key(blue)", "door_open(blue)"]


@pytest.fixture
def train(run):
    def train(agent, llm="openai:stub", steps=200_000, settings=None, **options):
        return run(agent, llm=llm, steps=steps, settings=QUICK | (settings or {}), **{"out": "out"} | options)

    return train


def saved(name, out="out"):
    return next(Path(out).glob(f"seed-10/after-task-*/{name}"))


def test_the_main_job_runs_with_a_real_model_and_no_key():
    flags = f"--agent hicore --llm local:{SMALL_MODEL} --seeds 10 11 --jobs 2 --steps 20000 --out out".split()
    printed = subprocess.check_output([sys.executable, "-m", "hicore_bench.evaluate", *flags], text=True)
    assert all(name in printed for name in ("A_N", "AUC", "FW", "FG", "Task4"))
    results = json.loads(Path("out/results.json").read_text())
    assert results["control"] is None
    for record in results["runs"]:
        assert record["env_steps"] == [19968] * 4
        assert record["stats"]["llm_calls"] >= 4
        assert record["stats"]["llm_reply_tokens"] > 50
    for entry in json.loads(saved("plans.json").read_text()):
        exchange = entry["attempts"][0]["plan"]["exchanges"][0]
        assert describe(entry["task_id"], 10) in exchange["prompt"][-1]["content"]
        assert exchange["reply"]["text"].splitlines()[0].endswith("holds the target.")
    assert {file.suffix for file in saved("").iterdir()} == {".json", ".safetensors", ".txt"}


def test_hicore_plays_a_known_task_with_its_stored_network_and_starts_from_one_that_helps(train, server):
    (record,) = train("hicore", steps=250_000, settings={"trial_share": 0.15})["runs"]
    assert record["scores"][1][0] == record["scores"][2][0] > 0.8
    assert record["stats"]["started_from"] == [None, "HiCore/Task1-v0"]
    assert record["env_steps"] == [249_984] * 2
    assert not any(record["cut_short"])
    assert (record["stats"]["llm_calls"], record["stats"]["llm_prompt_tokens"]) == (2, 200)
    page = saved("plans.txt").read_text()
    for words in ["Retrieved: HiCore/Task1-v0", "the stored one went on", "Feedback: Success rates: has_key(blue) 1.0"]:
        assert words in page


def test_a_users_own_tasks_get_their_plans(train):
    (record,) = train("hicore", "oracle", 2000, sequence=OWN_TASKS)["runs"]
    assert record["stats"]["plans"][2] == [
        ["has_key(green)", "door_open(green)", "has_key(yellow)", "door_open(yellow)"]
    ]


def test_a_stored_network_that_does_not_help_is_passed_over(train):
    (record,) = train("hicore", "oracle", 200_000, {"trial_share": 0.25}, sequence="hetero-l3")["runs"]
    trial = json.loads(saved("plans.json").read_text())[1]["trial"]
    assert trial["stored_progress"] < trial["fresh_progress"]
    assert record["stats"]["started_from"] == [None, None]


def test_a_stored_network_that_knows_only_the_first_goals_is_passed_over(train):
    (record,) = train("hicore", "oracle", 400_000, {"trial_share": 0.1}, sequence="hetero-l4")["runs"]
    trial = json.loads(saved("plans.json").read_text())[1]["trial"]
    assert trial["stored_progress"] > trial["fresh_progress"]
    assert record["stats"]["started_from"] == [None, None]
    assert "never reached the target, so the fresh one went on" in saved("plans.txt").read_text()


@pytest.mark.parametrize(("agent", "retrieves"), [("hicore-plans", True), ("hicore-sg", False)])
def test_only_an_agent_with_a_library_is_shown_earlier_plans(train, server, agent, retrieves):
    (record,) = train(agent, settings={"max_replans": 0})["runs"]
    assert record["scores"][1][0] > 0.8
    for retrieved in (describe("Task1", 10), "has_key(blue) 1.0", "Success rates"):
        assert (retrieved in server.prompts()[1]) == retrieves
    assert not json.loads(saved("library.json").read_text())["networks"]


@pytest.mark.parametrize("agent", ["hicore", "hicore-plans", "hicore-ft", "hicore-sg", "hicore-once"])
def test_feedback_repairs_a_wrong_first_plan_except_for_hicore_once(train, server, agent):
    def wrong_until_told(request):
        question = request["messages"][-1]["content"]
        told = "has_key(red) 0.0" in question and "failed" in question
        return every_goal(request) if told else completion("Goal: Find it; has_key(red); 0.2")

    server.answers = [wrong_until_told]
    settings = {"patience": 2, "max_replans": 1, "ent_coef": 0.06}
    (record,) = train(agent, sequence="hetero-l2", steps=600_000, settings=settings)["runs"]
    if agent == "hicore-once":
        assert record["stats"]["plans"] == [[["has_key(red)"]]] * 2
    else:
        assert [len(plan) for plan in record["stats"]["plans"][1]] == [1, 4]
        assert record["scores"][2][1] > 0.8


def test_replanning_is_bounded_and_a_failed_plan_stays_out_of_the_library(train, server):
    server.answers = [completion("Goal: Find it; has_key(grey); 0.2")]
    (record,) = train("hicore", sequence="hetero-l4", steps=300_000, settings={"patience": 1})["runs"]
    assert len(record["stats"]["plans"][1]) == 3
    library = json.loads(saved("library.json").read_text())
    assert "HiCore/TaskL4-v0" in library["networks"]
    assert "HiCore/TaskL4-v0" not in [experience["task_id"] for experience in library["experiences"]]


def test_only_hicore_ft_carries_its_network_over(train):
    for agent in ("hicore-plans", "hicore-ft"):
        train(agent, "oracle", steps=64, out=agent)
    train("ft", None, steps=64, out="ft")
    plans, tuned, baseline = (
        load_file(saved("weights.safetensors", out))["weights"] for out in ("hicore-plans", "hicore-ft", "ft")
    )
    assert (tuned - baseline).abs().max() < 0.05 < (plans - baseline).abs().max()


def test_a_failed_planner_is_recorded_and_gets_no_stand_in(train, server, capsys):
    server.answers = [completion(f"\x1b[2JI only know {KEY}.")]
    stats = train("hicore", steps=2000, quiet=False)["runs"][0]["stats"]
    assert (stats["plans"], stats["failed_plans"], stats["llm_bad_replies"]) == ([[[]], [[]]], 2, 6)
    printed = capsys.readouterr()
    assert "no usable plan 2 time(s)" in printed.out
    assert "\x1b" not in saved("plans.txt").read_text()
    assert KEY not in printed.out + printed.err
    assert not [file for file in Path().rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_a_bad_key_stops_the_run_and_it_resumes_to_an_unbroken_runs_result(train, server):
    train = partial(train, settings={"max_replans": 0})
    server.answers = [every_goal, error(401, "No"), every_goal]
    with pytest.raises(HiCoreError, match="refused the key"):
        train("hicore", zero_shot=True)
    resumed = train("hicore", zero_shot=True)["runs"][0]
    assert len(server.requests) == 3
    unbroken = train("hicore", out="unbroken")["runs"][0]
    assert (resumed["curves"], resumed["scores"][-1]) == (unbroken["curves"], unbroken["scores"][-1])
    assert saved("plans.txt").read_text() == saved("plans.txt", "unbroken").read_text()
    torch.testing.assert_close(
        *(load_file(saved("library.safetensors", out)) for out in ("out", "unbroken")), rtol=0, atol=0
    )


def test_a_bad_key_stops_parallel_seeds_with_one_message(train, server):
    server.answers = [server.hang, error(401, "No")]
    with pytest.raises(HiCoreError, match="refused the key"):
        train("hicore", seeds=[10, 11, 12], jobs=2)
    assert len(server.requests) == 2


@pytest.mark.parametrize("llm", ["oracle", "all-goals", "echo"])
def test_controls_are_labelled_and_call_no_server(train, server, capsys, llm):
    results = train("hicore", llm, steps=2000, quiet=False)
    assert llm in results["control"]
    assert f"(control: {llm}" in capsys.readouterr().out
    assert sorted(results["runs"][0]["stats"]["plans"][0][0], reverse=True) == TASK1
    assert not server.requests


def test_a_run_can_start_from_an_earlier_library(train, server):
    train("hicore", out="earlier")
    results = train("hicore", steps=2000, settings={"library": "earlier"})
    assert results["runs"][0]["curves"][0][0] > 0.8
    assert len(server.requests) == 2  # both tasks return, and start with their own plans
    assert "as before, has_key(blue)" in saved("plans.txt").read_text()
    assert (
        train("hicore", "openai:other", 64, {"library": "earlier"}, out="other")["runs"][0]["stats"]["llm_calls"] == 2
    )
    assert "started from an earlier library" in results["unofficial_because"]
    assert results["config"]["settings"]["library"] == "earlier"


def test_hicore_crosses_observation_shapes_without_padding(train):
    (record,) = train("hicore", "oracle", steps=5000, obs="grid", settings={"network": "mlp"})["runs"]
    networks = json.loads(saved("library.json").read_text())["networks"]
    assert [shape["observation"] for shape in networks.values()] == [[11, 11, 3], [17, 17, 3]]
    assert record["scores"][1][0] == record["scores"][2][0]


def test_hicore_sg_is_hicore_from_scratch(train, server):
    fresh, single = train("hicore", scratch=True, obs="grid"), train("hicore-sg", obs="grid", out="sg")
    assert fresh["runs"][0]["curves"] == single["runs"][0]["curves"]
    assert fresh["runs"][0]["scores"][-1][0] > 0.8
