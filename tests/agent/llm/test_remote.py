import hashlib
import json
import socket
import time
from dataclasses import asdict
from pathlib import Path

import pytest

from hicore_agent import benchmark
from hicore_agent.llm.chat import Request
from hicore_agent.llm.client import RETRIES
from hicore_agent.llm.remote import RemoteModel
from hicore_agent.planning import prompt
from hicore_agent.planning.planner import MAX_REPAIRS
from hicore_bench import HiCoreError, describe
from tests.agent.llm.asking import CALLS, HALF, PLAN, calls, plan
from tests.stub_server import KEY, completion, error, every_goal


@pytest.mark.parametrize("status", [429, 500])
def test_a_passing_fault_is_retried_and_a_lasting_one_stops(server, status):
    server.answers = [error(status, "busy"), every_goal, error(status, "busy")]
    assert calls(plan()) == CALLS
    with pytest.raises(HiCoreError, match=f"status {status}.*busy"):
        plan("another")
    assert len(server.requests) == 2 + 1 + RETRIES


@pytest.mark.parametrize(
    ("status", "message"), [(401, "Check OPENAI_API_KEY"), (404, "status 404"), (400, "status 400")]
)
def test_a_refusal_stops_at_once_without_showing_the_key(server, status, message):
    server.answers = [error(status, f"Nothing for {KEY}")]
    with pytest.raises(HiCoreError, match=message) as stop:
        plan()
    assert KEY not in str(stop.getrepr(style="native"))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("OPENAI_BASE_URL", ""),
        ("OPENAI_BASE_URL", "127.0.0.1:8000"),
        ("OPENAI_BASE_URL", "http://127.0.0.1:80a"),
        ("HICORE_LLM_TIMEOUT", "soon"),
        ("HICORE_LLM_TIMEOUT", "inf"),
        ("OPENAI_BASE_URL", "http://localhost:1/2secret@127.0.0.1/v1"),
        ("OPENAI_API_KEY", "sk-\u2026"),
    ],
)
def test_a_mistyped_variable_is_named(server, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(HiCoreError, match=variable):
        RemoteModel("stub")


def test_a_hang_times_out(server, monkeypatch):
    monkeypatch.setenv("HICORE_LLM_TIMEOUT", "0.1")
    server.answers = [server.hang]
    with pytest.raises(HiCoreError, match="did not answer in time"):
        plan()


def test_an_unreachable_server_is_named_without_its_password(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://me:secret@{address}")
        with pytest.raises(HiCoreError, match=f"Could not reach http://{address}"):
            plan()


@pytest.mark.parametrize("names_the_param", [True, False])
@pytest.mark.parametrize("refused", [["max_tokens"], ["temperature"], ["max_tokens", "temperature", "seed"]])
def test_refused_parameters_are_left_out(server, refused, names_the_param):
    def answer(request):
        for name in set(refused) & set(request):
            return error(
                400, f"'{name}' is not supported. Try 'max_completion_tokens'.", (names_the_param and name) or None
            )
        return every_goal(request)

    server.answers = [answer]
    assert calls(plan()) == CALLS
    assert len(server.requests) == len(refused) + 1
    assert ("max_completion_tokens" in server.requests[-1]) == ("max_tokens" in refused)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (completion("I would simply walk there."), "no goal"),
        (completion("Goal: Get it; has_key(blue); 0.2", "length", (100, 16384)), "cut off"),
        (completion("Goal: Fly; levitate(blue); 0.2"), "not a verifier"),
        (completion("Goal: Get it; has_key(blue); 1000000"), "reward"),
        (completion(None, refusal="I can't help with that."), "no goal"),
        (completion("", tokens=(100, 1)), "no goal"),
        (completion(f"<think>{PLAN}"), "no goal"),
        (completion("I need the key. " * 500, "length", (100, 3000)), "cut off"),
        (completion("\ud800"), "no goal"),
    ],
)
def test_a_bad_reply_is_sent_back_with_the_reason(server, answer, problem):
    server.answers = [
        lambda request: answer if "Report:" in request["messages"][-1]["content"] else every_goal(request)
    ]
    result = plan()
    assert calls(result) == CALLS
    assert problem in result.exchanges[0].problem
    *_, bad_reply, repair = server.requests[-1]["messages"]
    assert problem in repair["content"]
    assert 0 < len(bad_reply["content"]) <= 500
    assert "<think>" not in bad_reply["content"]


def test_repair_is_bounded_and_nothing_plans_in_the_models_place(server):
    server.answers = [completion("No.")]
    result = plan()
    assert result.failed and not result.goals
    assert len(server.requests) == MAX_REPAIRS + 1


def test_usable_replies_are_cached_by_model_and_prompt(server):
    cached = [result.exchanges[0].reply.cached for result in (plan(), plan(), plan("another"), plan(report_seed=11))]
    assert cached == [False, True, False, False]
    for file in Path("cache/replies").iterdir():
        file.write_text("{")
    assert calls(plan()) == CALLS
    assert len(server.requests) == 4


def test_a_half_plan_cached_by_version_0_3_0_is_not_served(server):
    report = describe("Task1", 10)
    request = Request(prompt.conversation(report, (), None), prompt.grammar(report, None))
    digest = hashlib.sha256(json.dumps(["stub", asdict(request)]).encode()).hexdigest()
    Path("cache/replies").mkdir(parents=True)
    Path(f"cache/replies/{digest}.json").write_text(json.dumps({"text": HALF}))
    assert calls(plan()) == CALLS


@pytest.mark.parametrize("status", [200, 429])
def test_a_retry_waits_as_long_as_the_server_asks(server, status):
    times = []

    def busy_once(request):
        times.append(time.monotonic())
        return every_goal(request) if times[1:] else (status, {"error": {"code": 429}})

    server.answers, server.reply_headers = [busy_once], {"Retry-After": 1}
    assert calls(plan()) == CALLS
    assert times[1] - times[0] >= 1


def test_the_benchmark_stops_and_gives_no_figure_for_a_server_that_only_fails(server, capsys):
    server.answers = [(200, {"error": {"code": 429, "message": "Rate limit exceeded"}})]
    assert benchmark.main(["--llm", "openai:stub", "--tasks", "1", "--library-tasks", "0"]) == 2
    printed = capsys.readouterr()
    assert "Rate limit exceeded" in printed.err
    assert "%" not in printed.out
