import pytest

from hicore_agent.llm.thinking import answer_in
from tests.agent.llm.asking import DRAFT, PLAN, assert_planned_at_first_try
from tests.stub_server import completion

FAMILIES = [
    ("<think>", "</think>", ""),
    ("<think>", "</think><answer>", "</answer>"),
    ("<thought>", "</thought>", "<|im_end|>"),
    ("<seed:think>", "</seed:think>", ""),
    ("[THINK]", "[/THINK]", "</s>"),
    ("◁think▷", "◁/think▷", ""),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|channel>thought\n", "<channel|>", "<turn|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>", "<|return|>"),
    ("analysis", "assistantfinal", ""),
]


@pytest.mark.parametrize(("start", "end", "after"), FAMILIES)
def test_only_what_follows_the_thinking_is_the_answer(start, end, after):
    assert answer_in(f"{start}{DRAFT}{end}{PLAN}{after}").strip() == PLAN
    assert answer_in(f"{DRAFT}{end}{PLAN}{after}").strip() == PLAN
    assert answer_in(f"{start}{DRAFT}") == ""


@pytest.mark.parametrize(
    "text",
    [
        f"[THINK]{DRAFT}[/THINK]{PLAN}",
        f"<think>{DRAFT}</think>{DRAFT}<think>No.</think>{PLAN}",
        f"{PLAN}\n<think>{DRAFT}",
        f"<think>{DRAFT * 3000}</think>{PLAN}",
        f"Here is my thought process:\n{DRAFT}Here is my response:\n{PLAN}",
        f"{DRAFT}[BEGIN FINAL RESPONSE]{PLAN}[END FINAL RESPONSE]",
        f"Here is my thought process:\n{PLAN}",
        f"Analysis: I think that this will do.\n{PLAN}",
    ],
    ids=lambda text: text[:30],
)
def test_the_plan_has_the_answers_goals_and_no_drafts(server, text):
    server.answers = [completion(text)]
    assert_planned_at_first_try()
