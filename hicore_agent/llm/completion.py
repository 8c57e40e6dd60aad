"""Reads the body of a server's answer, and tells what the model wrote from what the server spoiled."""

import json
import re
from dataclasses import dataclass
from typing import Any

from hicore_agent.llm.thinking import shows_thinking

_SERVER_ERROR, _BAD_GATEWAY = 500, 502
_NORMAL_ENDS = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed"}
_LIMIT_ENDS = {"length", "max_tokens", "max_output_tokens"}
_CONTEXT_ENDS = {"model_length", "model_context_window_exceeded", "context_length_exceeded"}


class ServerFault(Exception):
    """An answer that holds no reply. `status` is the HTTP status that it has, or should have had."""

    def __init__(self, account: str, status: int = _BAD_GATEWAY, parameter: str = "") -> None:
        super().__init__(account)
        self.status, self.parameter = status, parameter


@dataclass(frozen=True)
class Completion:
    text: str
    thought: bool
    cut_off: bool
    context_full: bool
    prompt_tokens: int  # 0 where the server doesn't count
    reply_tokens: int


def read_completion(body: str) -> Completion:
    parts = _parts(body)
    choices = [choice for part in parts for choice in _listed(part.get("choices"))[:1] if isinstance(choice, dict)]
    for part in [*parts, *choices]:
        if part.get("error") or part.get("object") == "error":
            raise _reported(part)
    if not choices:
        raise ServerFault(f"no chat completion, but: {body or 'an empty body'}")
    end = _finish_reason(choices)
    messages = [_mapping(choice.get("message") or choice.get("delta")) for choice in choices]
    text = "".join(_text(message.get("content") or message.get("refusal")) for message in messages)
    thought = shows_thinking(text) or any(map(_holds_thinking, messages))
    read, written = _token_counts(next((_mapping(part["usage"]) for part in parts[::-1] if part.get("usage")), {}))
    # A model that chooses to say nothing writes one token: the end of its turn.
    if end in _NORMAL_ENDS and not text.strip() and (thought or written != 1):
        raise ServerFault("thinking with no answer. Check its reasoning parser" if thought else "an empty reply")
    return Completion(text, thought, end not in _NORMAL_ENDS, end in _CONTEXT_ENDS, read, written)


def read_error(body: str, status: int) -> ServerFault:
    parts = _parts(body)
    return _reported(parts[0], status) if parts else ServerFault(f"status {status}: {body or 'no reason'}", status)


def _parts(body: str) -> list[dict[str, Any]]:
    """The body's JSON object, or each one of an event stream, which some servers send unasked."""
    events = re.findall(r"^data:(?! ?\[DONE\])(.*\S)", body, re.MULTILINE)
    try:
        values = [json.loads(text.removeprefix("\ufeff")) for text in events or [body]]
    except (ValueError, RecursionError):
        return []
    return [part for value in values for part in _listed(value) if isinstance(part, dict)]


def _reported(part: dict[str, Any], status: int | None = None) -> ServerFault:
    details = _mapping(part.get("error")) or part
    codes = [str(details.get(name)) for name in ("code", "status", "status_code")]
    status = status or next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), None)
    said = {name: part[name] for name in ("error", "message", "detail") if part.get(name)}
    account = json.dumps(_without_echo(said or part), ensure_ascii=False)
    what = f"status {status}" if status else "an error"
    return ServerFault(f"{what}: {account}", status or _SERVER_ERROR, str(details.get("param") or ""))


def _without_echo(value: Any) -> Any:
    """A validation error may quote the whole request, which names every parameter and role."""
    if isinstance(value, dict):
        return {name: _without_echo(item) for name, item in value.items() if name != "input" and item is not None}
    return list(map(_without_echo, value)) if isinstance(value, list) else value


def _finish_reason(choices: list[dict[str, Any]]) -> str:
    # A minimal server has no such field. One that has it leaves it null until the reply is whole.
    if "message" in choices[-1] and "finish_reason" not in choices[-1]:
        return "stop"
    given = [str(choice["finish_reason"]).lower() for choice in choices if choice.get("finish_reason")]
    reason = given[-1] if given else "null"
    if reason not in _NORMAL_ENDS | _LIMIT_ENDS | _CONTEXT_ENDS:
        raise ServerFault(f"a reply that the model did not finish (finish_reason {reason})")
    return reason


def _text(content: Any) -> str:
    """Content is a string or a list of chunks, of which only some are the answer."""
    match content:
        case str():
            return content
        case list():
            return "".join(map(_text, content))
        case {"type": "text" | "output_text", "text": str(text)} | {"type": "refusal", "refusal": str(text)}:
            return text
    return ""


def _holds_thinking(message: dict[str, Any]) -> bool:
    kinds = [_mapping(chunk).get("type") for chunk in _listed(message.get("content"))]
    return bool("thinking" in kinds or message.get("reasoning") or message.get("reasoning_content"))


def _token_counts(usage: dict[str, Any]) -> tuple[int, int]:
    def count(*names: str) -> int:
        numbers = (re.fullmatch(r"(\d{1,9})(?:\.0)?", str(usage.get(name))) for name in names)
        return next((int(number[1]) for number in numbers if number), 0)

    read, written = count("prompt_tokens", "input_tokens"), count("completion_tokens", "output_tokens")
    # Some servers count thinking only in the total.
    return read, max(written, count("total_tokens") - read) if read else written


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
