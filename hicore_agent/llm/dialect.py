"""The form of request that one server takes, learnt from its refusals."""

import re
from dataclasses import asdict
from typing import Any

from hicore_agent.llm.chat import Request, without_system_role
from hicore_agent.llm.completion import ServerFault

SHORT_LIMIT = 1024
LONG_LIMIT = 16384
_LEAST_LIMIT = 256  # a smaller number in a refusal is not a limit on a reply
_LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
_CONTEXT = re.compile(
    r"context[ _](?:length|size|window|limit)|max_(?:model_len|total_tokens|new_tokens)|prompt is too long",
    re.IGNORECASE,
)
_SHARED_WITH_PROMPT = re.compile(r"context length|max_model_len|input\W+tokens|prompt", re.IGNORECASE)
_ROLES = re.compile(
    r"\broles?\b(?!=)|system[ _](?:message|prompt|instruction)|'system'|developer instruction|must alternate",
    re.IGNORECASE,
)


def is_about_context(fault: ServerFault) -> bool:
    return bool(_CONTEXT.search(str(fault)))


class Dialect:
    def __init__(self) -> None:
        self._limit = SHORT_LIMIT
        self._ceiling = LONG_LIMIT
        self._refused: set[str] = set()

    def body(self, request: Request, limit: int | None = None) -> dict[str, Any]:
        messages = without_system_role(request.messages) if "system" in self._refused else request.messages
        options: dict[str, Any] = {"temperature": request.temperature, "seed": request.seed}
        if name := self._limit_name():
            options[name] = limit or self._limit
        return {"messages": list(map(asdict, messages))} | {
            name: value for name, value in options.items() if name not in self._refused
        }

    def lengthen(self) -> bool:
        """Give replies all the room that the server allows. False if they have it already."""
        had, self._limit = self._limit, self._ceiling
        return bool(self._limit_name()) and had < self._limit

    def give_way(self, fault: ServerFault, sent: dict[str, Any]) -> bool:
        """Change the one thing that the server objects to. False if there is nothing left to change."""
        account = str(fault)
        # llama.cpp and gateways give status 500 when a chat template or a provider refuses the request.
        if fault.status not in (400, 413, 422, 500):
            return False
        limit_name = self._limit_name()
        ceiling = _ceiling_in(account, below=sent[limit_name]) if limit_name else None
        if ceiling and re.search(rf"\b{limit_name}\b", account) and not _SHARED_WITH_PROMPT.search(account):
            self._limit = self._ceiling = ceiling
            return True
        if limit_name and is_about_context(fault):
            self._refused.update(_LIMIT_NAMES)  # with no limit, a server allows what fits
            return True
        if "system" not in self._refused and _ROLES.search(account):
            self._refused.add("system")
            return True
        named = [
            word for word in re.findall(r"\w+", f"{fault.parameter} {account}") if word in sent.keys() - {"messages"}
        ]
        if not named or (fault.status == 500 and "support" not in account.lower()):
            return False
        self._refused.add(named[0])
        if named[0] == "max_tokens":
            self.lengthen()  # the models that refuse this name think first
        return True

    def _limit_name(self) -> str | None:
        return next((name for name in _LIMIT_NAMES if name not in self._refused), None)


def _ceiling_in(account: str, below: int) -> int | None:
    """The most tokens that a refusal says a reply may have."""
    bound = r"(?:at most|up to|less than(?: or equal to)?|<=?|maximum(?: \w+){0,5}|exceed|\[\d+,|between \d+ and)"
    numbers = map(int, re.findall(rf"{bound}[ :`]*(\d{{1,9}})\b", account, re.IGNORECASE))
    return max((number for number in numbers if _LEAST_LIMIT <= number < below), default=None)
