import json
from functools import partial
from pathlib import Path

import pytest

from hicore_agent.planning.feedback import Feedback
from hicore_bench import HiCoreError
from tests.stub_server import completion, error, written
from tests.support import OWN_TASKS, QUICK

pytestmark = pytest.mark.usefixtures("warm_services")

BLUE = completion(written("+blue blue"))


@pytest.fixture
def train(run):
    def train(llm="oracle", steps=100_000, settings=None, **options):
        settings = QUICK | {"fisher_states": 32} | (settings or {})
        return run("hicore-skills", llm=llm, steps=steps, settings=settings, **{"out": "out"} | options)

    return train


def test_one_network_plays_tasks_that_it_never_trained_on(train):
    first = train(sequence=OWN_TASKS, settings={"freeze_after": 1})
    (record,) = first["runs"]
    assert record["env_steps"] == [99_968, 0, 0]
    assert record["scores"][1][0] == record["scores"][3][0] > 0.9
    assert record["scores"][3][1] > 0.5
    assert first["control"] == "oracle plans, no language model, frozen after task 1"

    (later,) = train(settings={"library": "out", "freeze_after": 0}, out="later")["runs"]
    assert later["env_steps"] == [0, 0]
    assert later["scores"][2][0] == record["scores"][1][0]
    assert later["scores"][2][1] > 0.8


def test_it_keeps_old_tasks_with_no_more_parameters_than_after_one(run):
    options = {"llm": "oracle", "sequence": OWN_TASKS, "steps": 1_500_000}
    (record,), (after_one,) = (run("hicore-skills", settings={"freeze_after": n}, **options)["runs"] for n in (None, 1))
    assert min(record["scores"][-1][:2]) > 0.9
    assert record["scores"][-1][2] > max(0.8, after_one["scores"][-1][2])
    assert record["stats"]["stored_parameters"] == after_one["stats"]["stored_parameters"] == 3 * 8774
    assert record["stats"]["stored_transitions"] == 0


def test_a_wrong_plan_is_fatal_until_feedback_mends_it(train, server):
    mended = completion("Reflection: The key.\nI keep my last plan.\nPrior goal: Take it; has_key(blue); 0.2")
    server.answers = [BLUE, completion(written("blue")), mended]
    (record,) = train("openai:stub", 200_000, {"patience": 1})["runs"]
    assert record["stats"]["plans"][1] == [["door_open(blue)"], ["has_key(blue)", "door_open(blue)"]]
    assert record["curves"][1][0] < 0.5 < 0.9 < record["curves"][1][-1]


def test_a_replan_that_does_worse_gives_way_to_the_better_plan(train, server, monkeypatch):
    monkeypatch.setattr(Feedback, "succeeded", lambda *_: False)  # so that even the right plan is questioned
    server.answers = [BLUE, completion(written("+red"))]
    (record,) = train("openai:stub", 200_000, {"patience": 2, "max_replans": 1, "freeze_after": 1})["runs"]
    assert [len(plan) for plan in record["stats"]["plans"][0]] == [2, 1, 2]
    assert min(record["curves"][0][4:]) < 0.1 < 0.9 < record["curves"][0][-1]


def test_zero_shot_costs_one_plan_a_task_and_changes_no_other_score_even_across_a_resume(train, server, monkeypatch):
    train = partial(train, "openai:stub", 30_000, {"max_replans": 0}, sequence="hicore4")
    (plain,) = train(out="plain")["runs"]
    monkeypatch.setenv("HICORE_CACHE", "plain/results.json")  # a file, so nothing is cached
    server.requests.clear()
    server.answers = [*server.answers * 4, error(401, "No"), *server.answers]
    with pytest.raises(HiCoreError, match="refused the key"):
        train(zero_shot=True)
    (early,) = train(zero_shot=True)["runs"]
    assert (early["curves"], early["scores"][-1]) == (plain["curves"], plain["scores"][-1])
    assert early["scores"][0] == [0] * 4
    assert None not in early["scores"][1]
    assert (early["stats"]["llm_calls"], early["stats"]["zero_shot_planning"]["llm_calls"]) == (4, 3)
    assert len(server.requests) == 4 + 3 + 1
    assert len(json.loads(Path("out/seed-10/after-task-4/zero-shot-plans.json").read_text())) == 3


def test_a_task_with_no_door_needs_no_plan(train, server):
    Path("empty.toml").write_text('[tasks.Empty]\nmax_steps = 40\nmap = """\n#####\n#AAA#\n#AAA#\n#####"""')
    (record,) = train("openai:stub", 30_000, sequence="empty.toml")["runs"]
    assert record["scores"][1][0] > 0.9
    assert (server.requests, record["stats"]["failed_plans"]) == ([], 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"obs": "grid"}, "needs --obs features"),
        ({"settings": {"freeze_after": 0}}, "needs --set library"),
        ({"settings": {"freeze_after": 1}, "scratch": True}, "nothing to freeze"),
    ],
)
def test_what_it_cannot_do_is_refused(train, options, cause):
    with pytest.raises(HiCoreError, match=cause):
        train(**options)


def test_a_library_without_its_network_is_refused(train, run):
    run("hicore", llm="oracle", out="other")
    with pytest.raises(HiCoreError, match="no network to freeze"):
        train(settings={"library": "other", "freeze_after": 0})
    train(steps=64, settings={"width": 8}, out="narrow")
    with pytest.raises(HiCoreError, match="needs --set width=8"):
        train(settings={"library": "narrow"})
