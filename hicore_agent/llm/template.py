"""A conversation as a model's chat template writes it, up to the first word of an answer that skips thinking."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import product
from typing import Any

from hicore_agent.llm.chat import Message
from hicore_bench.support.errors import HiCoreError

# Templates ignore the switches that they don't know.
_NO_THINKING = {"enable_thinking": False, "thinking": False, "thinking_budget": 0}
# Today's date would give the same run other plans tomorrow. A template can't be passed a function, so this macro
# stands in for transformers' clock.
_DAY = {f"%{code}": datetime(2025, 1, 1).strftime(f"%{code}") for code in "aAbBcdeFHIjmMpSTxXyYzZ"}
_DAY |= {"%-d": "1", "%-m": "1"}
_CLOCK = "{% macro strftime_now(form) %}{{ form" + "".join(f".replace{pair}" for pair in _DAY.items())
_CLOCK += " }}{% endmacro %}\n"
_THINKING = r"(?i:think|thought|reason|analysis)"
# Each opening of a thinking block, with what ends it.
_BLOCKS = {
    rf"<((?:\w+:)?{_THINKING}\w*)>": "\n</\\1>\n\n",
    rf"\[({_THINKING}\w*)\]": r"[/\1]",
    r"<\|channel\|>analysis<\|message\|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
    r"<\|channel>thought": "<channel|>",
    r"<\|START_THINKING\|>": "<|END_THINKING|>",
}
_RULES, _QUESTION, _ANSWER = Message("system", "Rules7"), Message("user", "Question7"), Message("assistant", "Answer7")


class ChatTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._source = _CLOCK + tokenizer.get_chat_template()
        self._find_form()

    def prompt(self, messages: Sequence[Message]) -> str:
        # A mark finds the end of the last message, whatever the template does to that message's own text.
        marked = [*messages[:-1], _QUESTION]
        asking = answering = self._after_question(marked)
        with suppress(Exception):  # a template need not accept a conversation that ends in an answer
            before, answer, _ = self._after_question([*marked, _ANSWER]).partition(_ANSWER.content)
            answering = before if answer else asking
        text = self._render(messages)
        return text.removesuffix(asking) + _without_thinking(asking, answering) if text.endswith(asking) else text

    def _find_form(self) -> None:
        """Some templates refuse a system message or plain strings, and others drop them without a word."""
        trial = [_RULES, Message("user", "Example7"), _ANSWER, _QUESTION]
        errors = []
        for self._takes_strings, self._takes_system in product((True, False), repeat=2):
            try:
                text = self._render(trial)
            except Exception as error:  # a template is a program, and may raise anything
                errors.append(error)
            else:
                if all(message.content in text for message in trial):
                    return
        if errors:
            raise errors[0]
        raise HiCoreError("Its chat template leaves messages out. Choose a model that holds a conversation.")

    def _after_question(self, messages: Sequence[Message]) -> str:
        return self._render(messages).rpartition(_QUESTION.content)[2]

    def _render(self, messages: Sequence[Message]) -> str:
        if messages[0].role == "system" and not self._takes_system:
            rules, first, *rest = messages
            messages = [Message("user", f"{rules.content}\n\n{first.content}"), *rest]
        chat = [{"role": message.role, "content": self._content(message.content)} for message in messages]
        is_asking = messages[-1].role != "assistant"
        return self._tokenizer.apply_chat_template(
            chat, chat_template=self._source, add_generation_prompt=is_asking, tokenize=False, **_NO_THINKING
        )

    def _content(self, text: str) -> object:
        return text if self._takes_strings else [{"type": "text", "text": text}]


def _without_thinking(asking: str, answering: str) -> str:
    """What to put after the last message, from what the template puts there to ask, and before a finished answer."""
    # A finished answer may show more of the way to its first word: a space, or the name of the final channel.
    opening = answering if answering.startswith(asking) else asking
    for start, end in _BLOCKS.items():
        if blocks := list(re.finditer(start, opening)):
            ending = blocks[-1].expand(end)
            return opening if ending.strip() in opening[blocks[-1].end() :] else opening + ending
    is_thinking_unmarked = len(re.findall(_THINKING, opening)) > len(re.findall(_THINKING, answering))
    return answering if is_thinking_unmarked and "</" not in opening.removeprefix(answering) else opening
