"""What the planner and a language model say to each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


def without_system_role(messages: Sequence[Message]) -> tuple[Message, ...]:
    """For a chat template with no such role. The text joins the first question, so that the roles still alternate."""
    if messages[0].role != "system":
        return tuple(messages)
    rules, question, *rest = messages
    return (Message("user", f"{rules.content}\n\n{question.content}"), *rest)


@dataclass(frozen=True)
class Grammar:
    """The replies that a constrained model may give: one opening, then unused lines in any order, up to the last.

    Each chosen line's conclusion follows, in the order chosen. Coming after all choices, these cost the model no time.
    """

    openings: tuple[str, ...]
    lines: dict[str, str]  # each with its conclusion
    last: str

    def choices(self, written: list[str]) -> list[str]:
        if not written:
            return list(self.openings)
        if self.last in written:
            conclusions = [self.lines[line] for line in written if line in self.lines]
            return [line for line in conclusions if line not in written][:1]
        return [line for line in self.lines if line not in written] + [self.last]


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    grammar: Grammar
    temperature: float = 0.0
    seed: int = 0


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cut_off: bool = False
    cached: bool = False


class LanguageModel(Protocol):
    def reply(self, request: Request) -> Reply: ...
