"""Any model behind an OpenAI-compatible server. It writes free text: the request's grammar is not sent."""

import json
import os
import re
from dataclasses import asdict
from typing import Any

import openai
from openai.types import CompletionUsage

from hicore_agent.llm.chat import Reply, Request
from hicore_bench.errors import HiCoreError

_MAX_TOKENS = 1024
_MAX_TOKENS_WITH_REASONING = 16384
_MAX_CHARACTERS = 100_000
_SHORTEST_SECRET = 8  # a placeholder such as "none" or "x" is also ordinary text


class RemoteModel:
    def __init__(self, name: str, timeout: float, retries: int) -> None:
        self._name = name
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        base_url = os.environ.get("OPENAI_BASE_URL") or None
        if not self._key and not base_url:
            raise HiCoreError(f"openai:{name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise HiCoreError("OPENAI_API_KEY holds a character that no key has. Copy it again.")
        if base_url and not re.match("https?://", base_url):
            raise HiCoreError("OPENAI_BASE_URL must start with http:// or https://, as in http://127.0.0.1:8000/v1.")
        self._client = openai.OpenAI(
            api_key=self._key or "none", base_url=base_url, timeout=timeout, max_retries=retries
        )
        url = self._client.base_url
        self.server = f"{url.scheme}://{url.netloc.decode()}{url.path}"  # without any password in it
        self._refused: set[str] = set()

    def reply(self, request: Request) -> Reply:
        try:
            completion = self._complete(request)
        except json.JSONDecodeError:
            return Reply("")
        except openai.APIError as error:
            # Not chained: a server may echo the key in its answer.
            raise HiCoreError(self._redact(f"{self._explain(error)} Finished work is kept.")) from None
        return self._read(completion)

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
                options["max_tokens"] = _MAX_TOKENS
            options = {name: value for name, value in options.items() if name not in self._refused}
            try:
                return self._client.chat.completions.create(model=self._name, messages=messages, **options)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                named = [name for name in options if re.search(rf"\b{name}\b", error.param or error.message)]
                if not named:
                    raise
                self._refused.update(named)

    def _explain(self, error: openai.APIError) -> str:
        if isinstance(error, openai.APITimeoutError):
            return f"{self.server} did not answer in time. To wait longer, use --set llm_timeout=SECONDS."
        if not isinstance(error, openai.APIStatusError):
            return f"Could not reach {self.server}. Check that the server is up, and OPENAI_BASE_URL."
        if error.status_code in (401, 403):
            return f"{self.server} refused the key (status {error.status_code}). Check OPENAI_API_KEY."
        answer = " ".join(self._redact(error.message).split())[:300]
        return f"{self.server} gave status {error.status_code} for the model {self._name}: {answer}"

    def _redact(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text
