"""The markup with which models set their thinking apart from their answer."""

import re

_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning|analysis|scratchpad)"
# Each family's start and end of thinking.
_MARKS = (
    (rf"<{_TAG}>", rf"</{_TAG}>"),  # DeepSeek, Qwen, GLM, Phi, EXAONE, Seed
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|channel>", r"<channel\|>"),  # Gemma
    (r"<\|channel\|>(?:analysis|commentary)", r"<\|channel\|>final"),  # gpt-oss
    (r"\A(?-i:analysis(?=[A-Z]))", "assistantfinal"),  # gpt-oss, where the server leaves out special tokens
)
# Granite and Apriel start to think in ordinary words, with which any model may start its answer.
_ENDS_ALONE = (
    r"\A\s*Here(?: is|'s) my thought process:(?s:.*?)Here(?: is|'s) my response:",
    r"\[BEGIN FINAL RESPONSE\]",
)
_START = re.compile("|".join(start for start, _ in _MARKS), re.IGNORECASE)
_END = re.compile("|".join([*(end for _, end in _MARKS), *_ENDS_ALONE]), re.IGNORECASE)
_AROUND_ANSWER = re.compile(r"</?(?:answer|response)>|<\|\w+\|>|<\w+\|>|<end_of_turn>|</s>|\[END FINAL RESPONSE\]")


def answer_in(text: str) -> str:
    """What follows the thinking. Its start may be in the chat template, and if it never ends there is no answer."""
    answer = _START.split(_END.split(text)[-1])[0]
    return _AROUND_ANSWER.sub("\n", answer)


def shows_thinking(text: str) -> bool:
    return bool(_START.search(text) or _END.search(text))
