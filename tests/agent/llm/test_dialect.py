import pytest

from hicore_bench import HiCoreError
from tests.agent.llm.asking import DRAFT, HALF, PLAN, assert_planned_at_first_try, plan
from tests.stub_server import completion, error

THOUGHTS = " ".join(f"Step {number} might work." for number in range(200))


def limit_of(request):
    return request.get("max_tokens") or request.get("max_completion_tokens")


def thinker(needs, room=10**6, refusal=None):
    """A model whose template opens its thinking, on a server that has `room` for a reply."""

    def answer(request):
        if refusal and (limit_of(request) or 0) > room:
            return refusal
        allowed = min(limit_of(request) or room, room)
        if allowed < needs:
            return completion(THOUGHTS, "length", (100, allowed))
        return completion(f"{THOUGHTS}{DRAFT}</think>{PLAN}", "stop", (100, needs))

    return answer


@pytest.mark.parametrize(
    "cut_off",
    [
        completion(THOUGHTS, "length"),
        completion("Hmm. " * 500, "length"),
        completion(f"<think>{THOUGHTS}</think>{HALF}", "length"),
        completion(None, "length", reasoning=THOUGHTS),
        completion("", "MAX_TOKENS"),
        completion(HALF, "model_length"),
    ],
)
def test_a_reply_cut_off_at_the_short_limit_gets_the_long_one_and_is_not_counted(server, cut_off):
    server.answers = [cut_off, completion(PLAN)]
    assert_planned_at_first_try()
    assert server.requests[1] == server.requests[0] | {"max_tokens": 16384}


@pytest.mark.parametrize(
    ("refusal", "last_limit"),
    [
        (error(400, "This model's maximum context length is 9000 tokens, and you asked for 17192."), None),
        (error(400, "'max_tokens' is too large: 16384. The maximum context length is 9000.", "max_tokens"), None),
        ((422, {"error": "`inputs` tokens + `max_new_tokens` must be <= 9000"}), None),
        (error(400, "max_tokens is too large: 16384. This model supports at most 8192 completion tokens"), 8192),
        (
            error(400, "`max_tokens` must be less than or equal to `8192`, its maximum is under the context_window"),
            8192,
        ),
        (error(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"), 8192),
        (error(400, "max_tokens and max_completion_tokens can't be so high"), None),
    ],
)
def test_a_server_with_less_room_than_the_long_limit_gives_what_it_has(server, refusal, last_limit):
    server.answers = [thinker(needs=8000, room=8192, refusal=refusal)]
    assert_planned_at_first_try()
    assert limit_of(server.requests[-1]) == last_limit


@pytest.mark.parametrize(
    "answer",
    [
        thinker(needs=5000, room=3000),
        thinker(needs=5000, room=3000, refusal=error(400, "The maximum context length is 4096")),
        completion(HALF, "model_length", (100, 20000)),
        error(400, "The request exceeds the available context size"),
        error(500, "Context size has been exceeded."),
    ],
)
def test_a_context_too_small_for_the_model_is_the_servers_fault(server, answer):
    server.answers = [answer]
    with pytest.raises(HiCoreError, match="Give it a longer context"):
        plan()


def size_of(request):
    return sum(len(message["content"]) for message in request["messages"]) // 4


def test_a_prompt_that_the_server_shortened_in_silence_stops_the_run(server):
    server.answers = [lambda request: completion(PLAN, tokens=(min(size_of(request), 512), 10))]
    with pytest.raises(HiCoreError, match=r"read only 512 tokens.*OLLAMA_CONTEXT_LENGTH"):
        plan()


@pytest.mark.parametrize(
    "count",
    [size_of, lambda request: 512, lambda request: 0, lambda request: max(size_of(request) - 180, 1) // 2],
    ids=["whole", "fixed", "absent", "less what was cached"],
)
def test_other_counts_of_a_prompt_are_not_taken_for_a_loss(server, count):
    server.answers = [lambda request: completion(PLAN, tokens=(count(request), 10))]
    assert_planned_at_first_try()


@pytest.mark.parametrize(
    "refusal",
    [
        (400, {"object": "error", "message": "System role not supported", "code": 400}),
        error(400, "Conversation roles must alternate user/assistant/user/assistant/..."),
        error(500, "Jinja Exception: Only user and assistant roles are supported!"),
        error(400, "'messages[0].role' does not support 'system' with this model.", "messages[0].role"),
        (400, [{"error": {"code": 400, "message": "Developer instruction is not enabled for this model"}}]),
        (200, {"error": {"code": 400, "message": "Provider error", "metadata": {"raw": "No system message, please"}}}),
        (422, b"Template error: system prompts are not allowed"),
    ],
)
def test_without_a_system_role_the_rules_open_the_first_question(server, refusal):
    server.answers = [lambda request: refusal if request["messages"][0]["role"] == "system" else completion(PLAN)]
    assert_planned_at_first_try()
    (rules, question, *rest), taken = server.requests[0]["messages"], server.requests[-1]["messages"]
    assert taken == [{"role": "user", "content": f"{rules['content']}\n\n{question['content']}"}, *rest]


@pytest.mark.parametrize(
    "refusal",
    [
        lambda request: (422, {"detail": [{"input": request, "type": "extra_forbidden", "loc": ["body", "seed"]}]}),
        lambda request: (422, {"object": "error", "message": {"detail": [{"loc": ["body", "seed"]}]}, "param": None}),
        lambda request: (422, {"error": {"message": "Invalid request"}, "detail": [{"loc": ["body", "seed"]}]}),
        lambda request: error(400, "Unknown field `seed`, expected `temperature` or `max_tokens`", "body"),
        lambda request: error(400, "With this temperature, that is not allowed", "seed"),
        lambda request: error(500, "This provider does not support parameters: ['seed']"),
        lambda request: (400, b"seed: extra inputs are not permitted"),
    ],
)
def test_only_the_parameter_that_a_refusal_is_about_is_left_out(server, refusal):
    server.answers = [lambda request: refusal(request) if "seed" in request else completion(PLAN)]
    assert_planned_at_first_try()
    assert server.requests[-1] | {"seed": 0} == server.requests[0]
