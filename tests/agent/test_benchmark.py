import json
from contextlib import nullcontext
from pathlib import Path

import pytest

from hicore_agent import benchmark
from hicore_agent.planning.controls import OracleControl
from hicore_agent.planning.plan import Question
from hicore_agent.trials import feedback_of
from hicore_bench.tasks.catalogue import TASKS
from tests.stub_server import completion
from tests.support import plan_of


@pytest.fixture
def measure(services, monkeypatch):
    monkeypatch.setattr(benchmark, "start_services", lambda *_: nullcontext(services))

    def measure(flags):
        assert benchmark.main([*flags.split(), "--out", "out.json"]) == 0
        return json.loads(Path("out.json").read_text())

    return measure


@pytest.mark.parametrize(
    ("task", "plan", "rates"),
    [
        ("Task2", "+blue blue +yellow yellow", [1, 1, 1, 1, 1]),
        ("Task2", "+yellow yellow +blue blue", [0, 0, 0, 0, 0]),
        ("Task2", "+blue blue yellow", [1, 1, 0, 0]),
        ("Task2", "+blue blue", [1, 1, 0]),
        ("Task2", "+red", [0, 0]),
        ("Decoy2", "+green +purple green", [1, 1, 0, 0]),
    ],
)
def test_the_follower_does_what_the_plan_says_and_no_more(task, plan, rates):
    feedback = feedback_of(plan_of(plan), TASKS[task])
    assert list(feedback.rates.values()) == rates
    assert (feedback.extrinsic_return > 0.85) == all(rates)


def test_a_plan_that_runs_past_the_step_limit_does_not_solve_its_task():
    direct, detour = "+yellow yellow", "+red red +blue blue +grey"
    assert feedback_of(plan_of(direct), TASKS["Decoy1"]).rates["target"] == 1
    assert 0 < feedback_of(plan_of(f"{detour} {direct}"), TASKS["Decoy1"]).rates["target"] < 0.8


def test_the_oracle_solves_every_task(measure, capsys):
    results = measure("--llm oracle --tasks 12")
    assert [(row["decoys"], row["library"]) for row in results["summary"]] == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert [row["with no spare goal"]["solved"] for row in results["summary"]] == [12] * 4
    assert results["summary"][0]["first try"]["low"] == pytest.approx(0.7575, abs=1e-4)
    assert "(control: no language model)" in capsys.readouterr().out


def test_echo_has_the_figures_in_the_docs(measure, capsys):
    results = measure("--llm echo --library-tasks 0")
    columns = ("chains, first try", "forks, first try", "after feedback")
    assert [[row[name]["solved"] for name in columns] for row in results["summary"]] == [[32, 0, 46], [32, 0, 45]]
    assert results["control"]
    assert "echo (control: no language model)" in capsys.readouterr().out


@pytest.mark.parametrize("control", ["all-goals", "random-choices"])
def test_neither_the_reports_order_nor_the_grammar_gives_the_plan_away(measure, control):
    for row in measure(f"--llm {control} --tasks 30 --library-tasks 0 --split development")["summary"]:
        assert row["first try"]["solved"] <= 5


def test_first_tries_feedback_and_the_library_are_told_apart(measure, server):
    def right_once_told_or_shown(request):
        *_, last = (message["content"] for message in request["messages"])
        question = request["messages"][5]["content"]
        if "failed" in last or "An earlier task" in question:
            return completion(OracleControl().plan(Question(question.rpartition("Report:\n")[2])).reasoning)
        return completion("Goal: Go; door_open(red); 0.2")

    server.answers = [right_once_told_or_shown]
    results = measure("--llm openai:stub --tasks 3 --library-tasks 2")
    shares = [(row["first try"]["solved"], row["after feedback"]["solved"]) for row in results["summary"]]
    assert shares == [(0, 3), (3, 3), (0, 3), (3, 3)]
    assert not results["control"]
    trials = [trial for group in results["groups"] for trial in group["verdicts"]]
    assert not {trial["task"]["name"] for trial in trials} & {"Random0", "Random2000000"}
    assert "Report:" in trials[0]["entry"]["attempts"][0]["plan"]["exchanges"][0]["prompt"][-1]["content"]


@pytest.mark.parametrize("flags", ["--tasks 0", "--llm orcale", "--out .", "--task 3"])
def test_bad_flags_get_one_line(flags, capsys):
    assert benchmark.main(flags.split()) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
