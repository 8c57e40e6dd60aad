"""Any model behind an OpenAI-compatible server. It writes free text: the request's grammar is not sent."""

import json
import os
import re
from dataclasses import asdict
from typing import Any

import openai
from openai.types import CompletionUsage
from pydantic import AnyHttpUrl, PositiveFloat, TypeAdapter, ValidationError

from hicore_agent.llm.chat import Reply, Request
from hicore_bench.support.errors import HiCoreError

RETRIES = 3
_MAX_TOKENS = 1024
_MAX_TOKENS_WITH_REASONING = 16384
_MAX_CHARACTERS = 100_000
_SHORTEST_SECRET = 8  # a placeholder such as "none" or "x" is also ordinary text


class RemoteModel:
    def __init__(self, name: str) -> None:
        self._name = name
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        base_url = os.environ.get("OPENAI_BASE_URL")
        if not self._key and not base_url:
            raise HiCoreError(f"openai:{name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise HiCoreError("OPENAI_API_KEY holds a character that no key has. Copy it again.")
        if base_url is not None:
            _checked("OPENAI_BASE_URL", base_url, AnyHttpUrl, "an address such as http://127.0.0.1:8000/v1")
        # Not a setting: it changes no result, so a run that timed out can resume with a longer one.
        seconds = os.environ.get("HICORE_LLM_TIMEOUT", "120")
        timeout = _checked("HICORE_LLM_TIMEOUT", seconds, PositiveFloat, "a number of seconds")
        self._client = openai.OpenAI(api_key=self._key or "none", timeout=timeout, max_retries=RETRIES)
        url = self._client.base_url
        self.server = f"{url.scheme}://{url.netloc.decode()}{url.path}"  # without any password in it
        self._refused: set[str] = set()
        self._max_tokens = _MAX_TOKENS

    def reply(self, request: Request) -> Reply:
        try:
            completion = self._complete(request)
        except json.JSONDecodeError:
            return Reply("")
        except openai.APIError as error:
            # Not chained: a server may echo the key in its answer.
            raise HiCoreError(self._redact(f"{self._explain(error)} Finished work is kept.")) from None
        reply = self._read(completion)
        # A model cut off while thinking needs more room. One that is cut off in its answer is most likely looping.
        if reply.cut_off and (not reply.text.strip() or "<think>" in reply.text):
            self._max_tokens = _MAX_TOKENS_WITH_REASONING
        return reply

    def _read(self, completion: Any) -> Reply:
        # The client doesn't validate a server's answer, so any part may be missing or of another type.
        text, cut_off, tokens = "", False, (0, 0)
        match getattr(completion, "choices", None):
            case [choice, *_]:
                content = getattr(getattr(choice, "message", None), "content", None)
                text = content if isinstance(content, str) else ""
                cut_off = getattr(choice, "finish_reason", None) == "length" or len(text) > _MAX_CHARACTERS
        match getattr(completion, "usage", None):
            case CompletionUsage(prompt_tokens=int(read), completion_tokens=int(written)):
                tokens = read, written
        return Reply(self._redact(text)[:_MAX_CHARACTERS].encode(errors="replace").decode(), *tokens, cut_off)

    def _complete(self, request: Request) -> Any:
        """Ask, leaving out each optional parameter that the server refuses."""
        messages: Any = [asdict(message) for message in request.messages]
        while True:
            options: dict[str, Any] = {"temperature": request.temperature, "seed": request.seed}
            if "max_tokens" in self._refused:
                options["max_completion_tokens"] = _MAX_TOKENS_WITH_REASONING
            else:
                options["max_tokens"] = self._max_tokens
            options = {name: value for name, value in options.items() if name not in self._refused}
            try:
                return self._client.chat.completions.create(model=self._name, messages=messages, **options)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                named = re.search(rf"\b({'|'.join(options)})\b", error.param or error.message)
                if not (options and named):
                    raise
                self._refused.add(named[0])

    def _explain(self, error: openai.APIError) -> str:
        if isinstance(error, openai.APITimeoutError):
            return f"{self.server} did not answer in time. To wait longer, set HICORE_LLM_TIMEOUT (seconds)."
        if not isinstance(error, openai.APIStatusError):
            return f"Could not reach {self.server}. Check that the server is up, and OPENAI_BASE_URL."
        if error.status_code in (401, 403):
            return f"{self.server} refused the key (status {error.status_code}). Check OPENAI_API_KEY."
        answer = " ".join(self._redact(error.message).split())[:300]
        return f"{self.server} gave status {error.status_code} for the model {self._name}: {answer}"

    def _redact(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _checked(variable: str, value: str, kind: Any, expected: str) -> Any:
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError:
        raise HiCoreError(f"{variable} must be {expected}, or unset.") from None
