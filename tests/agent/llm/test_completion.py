import json
from pathlib import Path

import pytest

from hicore_agent.llm.client import RETRIES
from hicore_bench import HiCoreError
from tests.agent.llm.asking import DRAFT, HALF, PLAN, assert_planned_at_first_try, plan
from tests.stub_server import completion, every_goal


def stream(*deltas, end="stop"):
    choices = [*({"delta": delta, "finish_reason": None} for delta in deltas), {"delta": {}, "finish_reason": end}]
    events = "".join(f"data: {json.dumps({'choices': [choice]})}\r\n\r\n" for choice in choices)
    return 200, f": waiting\n\n{events}data: [DONE]\n\n".encode()


@pytest.mark.parametrize(
    ("answer", "account"),
    [
        ((200, {"error": {"code": 429, "message": "Slow down"}}), "status 429.*Slow down"),
        ((200, {"error": "The runner died"}), "The runner died"),
        ((200, [{"error": {"code": 503, "status": "UNAVAILABLE"}}]), "status 503"),
        ((200, {"object": "error", "message": "Engine dead", "code": 500}), "Engine dead"),
        ((200, {"choices": [{"message": {"content": HALF}, "error": {"code": 502}}]}), "status 502"),
        ((200, {"choices": []}), "no chat completion"),
        ((200, {"choices": 3, "usage": "many"}), "no chat completion"),
        ((200, {"choices": [{"finish_reason": "stop", "message": None}]}), "an empty reply"),
        ((200, b"<html>\x1b[2JSign in</html>"), r"<html> \[2JSign in"),
        ((500, b'<div role="main">Oops</div>'), "status 500"),
        ((200, b""), "an empty body"),
        ((200, b"[" * 100_000), "no chat completion"),
        ((200, json.dumps(completion(PLAN)[1]).encode()[:-30]), "no chat completion"),
        (stream({"content": HALF}, end=None), "finish_reason null"),
        ((200, stream({"content": HALF})[1] + b'data: {"error": {"message": "Lost"}}\n\n'), "Lost"),
        (completion(None), "an empty reply"),
        (completion(" \n"), "an empty reply"),
        (completion(None, reasoning_content=PLAN), "thinking with no answer"),
        (completion(HALF, None), "finish_reason null"),
        *[
            (completion(HALF, reason), f"finish_reason {reason}")
            for reason in ("abort", "error", "content_filter", "tool_calls", "insufficient_system_resource", "novel")
        ],
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_spoiled_answer_is_asked_for_again_and_never_cached_or_counted(server, answer, account):
    server.answers = [*[answer] * (RETRIES + 2), every_goal]
    with pytest.raises(HiCoreError, match=f"{account}.*the same command resumes"):
        plan()
    assert len(server.requests) == RETRIES + 1
    assert not list(Path().rglob("*.json"))
    assert_planned_at_first_try()
    assert server.requests[-1] == server.requests[0]


@pytest.mark.parametrize(("code", "message"), [(401, "refused the key"), ("402", "status 402")])
def test_a_refusal_inside_a_success_stops_at_once(server, code, message):
    server.answers = [(200, {"error": {"code": code}})]
    with pytest.raises(HiCoreError, match=message):
        plan()
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "answer",
    [
        *[completion(PLAN, reason) for reason in ("eos", "eos_token", "end_turn", "stop_sequence", "STOP")],
        (200, {"choices": [{"message": {"content": PLAN}}], "error": None}),
        (200, b"\n \n" + json.dumps(completion(PLAN)[1]).encode()),
        completion(PLAN, reasoning=DRAFT),
        completion(PLAN, reasoning_content=DRAFT, refusal=None, tool_calls=[]),
        completion(
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": DRAFT}]},
                {"type": "text", "text": PLAN[:20]},
                {"type": "text", "text": PLAN[20:]},
            ]
        ),
        stream({"reasoning": DRAFT}, {"content": PLAN[:20]}, {"content": PLAN[20:]}),
    ],
)
def test_every_shape_of_whole_reply_gives_its_answer(server, answer):
    server.answers = [answer]
    assert assert_planned_at_first_try().text == PLAN
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        (None, (0, 0)),
        ("many", (0, 0)),
        ({"prompt_tokens": 7, "completion_tokens": None}, (7, 0)),
        ({"prompt_tokens": "7", "completion_tokens": 3.0}, (7, 3)),
        ({"prompt_tokens": -1, "completion_tokens": True, "total_tokens": float("nan")}, (0, 0)),
        ({"input_tokens": 7, "output_tokens": 3}, (7, 3)),
        ({"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 50}, (7, 43)),
    ],
)
def test_tokens_are_counted_where_the_usage_makes_sense(server, usage, counts):
    server.answers = [(200, completion(PLAN)[1] | {"usage": usage})]
    reply = assert_planned_at_first_try()
    assert (reply.prompt_tokens, reply.reply_tokens) == counts
