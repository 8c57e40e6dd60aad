import pytest

from hicore_agent.llm.chat import Message
from hicore_agent.llm.local import LocalModel
from hicore_agent.llm.template import ChatTemplate
from hicore_bench import HiCoreError
from tests.agent.llm import tiny

MESSAGES = (Message("system", "Rules."), Message("user", "Plan <think>."))
CONVERSATION = "<system>\nRules.<end><user>\nPlan <think>.<end>"


def prompt(template):
    return ChatTemplate(tiny.tokenizer(template)).prompt(MESSAGES)


def template(asking, answering=""):
    return (
        "{% for m in messages %}<{{ m.role }}>{{ '" + answering + "' if m.role == 'assistant' else '\n' }}"
        "{{ m.content }}<end>{% endfor %}{% if add_generation_prompt %}<assistant>{{ " + asking + " }}{% endif %}"
    )


@pytest.mark.parametrize(
    ("asking", "answering", "opening"),
    [
        ("''", "", ""),
        ("''", " ", " "),
        ("'<think></think>' if enable_thinking is false else '<think>'", "", "<think></think>"),
        ("'</think>' if thinking is false else '<think>'", "", "</think>"),
        ("'<think>\n'", "", "<think>\n\n</think>\n\n"),
        ("'<think>'", "<think></think>", "<think></think>"),
        ("'<seed:think>'", "", "<seed:think>\n</seed:think>\n\n"),
        ("'<thought>Well,'", "", "<thought>Well,\n</thought>\n\n"),
        ("'[THINK]'", "", "[THINK][/THINK]"),
        ("''", "<|channel|>final<|message|>", "<|channel|>final<|message|>"),
        (
            "'<|channel|>analysis<|message|>'",
            "<|channel|>final<|message|>",
            "<|channel|>analysis<|message|><|end|><|start|>assistant<|channel|>final<|message|>",
        ),
        ("'<|channel>thought\n<channel|>'", "", "<|channel>thought\n<channel|>"),
        ("'Here is my reasoning:'", "Answer:", "Answer:"),
        ("'<think>' if messages[0].role == 'system' else '!'", "", "<think>\n</think>\n\n"),
        ("'<think>' if messages[0].role == 'system' else ''", "", "<think>\n</think>\n\n"),
    ],
)
def test_the_plan_starts_where_an_answer_does_and_never_in_a_thinking_block(asking, answering, opening):
    assert prompt(template(asking, answering)) == f"{CONVERSATION}<assistant>{opening}"


@pytest.mark.parametrize(
    "without_system",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}" + tiny.TEMPLATE,
        tiny.TEMPLATE.replace("in messages", "in messages if m.role != 'system'"),
    ],
)
def test_with_no_system_role_the_first_message_has_the_instructions(without_system):
    assert prompt(without_system) == "<user>\nRules.\n\nPlan <think>.<end><assistant>\n"


def test_a_multimodal_template_gets_its_text_in_parts():
    assert prompt(tiny.TEMPLATE.replace("m.content", "m.content[0].text")) == f"{CONVERSATION}<assistant>\n"


def test_the_prompt_is_the_same_on_any_day():
    dated = "  {% if strftime_now is defined %}{{ 'On ' + strftime_now('%d %b %Y') }}{% endif %}"
    assert prompt(dated + tiny.TEMPLATE).startswith("On 01 Jan 2025<system>")


@pytest.mark.parametrize(
    ("broken", "message"),
    [("{% for %}", "chat template fails"), ("{{ messages[-1].content }}", "leaves messages out")],
)
def test_a_template_that_cannot_hold_the_conversation_says_so(broken, message):
    (folder := tiny.save()).joinpath("chat_template.jinja").write_text(broken)
    with pytest.raises(HiCoreError, match=message):
        LocalModel(folder)
