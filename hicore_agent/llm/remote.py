"""Any model behind an OpenAI-compatible server. It writes free text: the request's grammar is not sent.

Each reply that it returns is the model's own. A server's fault is retried or worked around, or it stops the run.
"""

import os
import re
from dataclasses import replace

from hicore_agent.llm.address import ServerAddress
from hicore_agent.llm.chat import Message, Reply, Request
from hicore_agent.llm.client import ChatClient
from hicore_agent.llm.completion import Completion, ServerFault
from hicore_agent.llm.dialect import LONG_LIMIT, Dialect, is_about_context
from hicore_agent.llm.thinking import answer_in
from hicore_bench.support.errors import HiCoreError

_MAX_CHARACTERS = 100_000
_PROBE_LIMIT = 16  # the least that every server takes
_MORE_CONTEXT = "Give it a longer context (Ollama: OLLAMA_CONTEXT_LENGTH; llama.cpp: -c; vLLM: --max-model-len)."


class RemoteModel:
    def __init__(self, name: str) -> None:
        self._name = name
        self._address = ServerAddress()
        if not self._address.key and "OPENAI_BASE_URL" not in os.environ:
            raise HiCoreError(f"openai:{name} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.")
        self.server = self._address.public
        self._client = ChatClient(self._address)
        self._dialect = Dialect()
        self._counts_tokens = True  # until its counts prove to mean something else

    def reply(self, request: Request) -> Reply:
        completion = self._complete(request)
        # Any reply may be thinking: where the chat template opens it, nothing in the text says so.
        if completion.cut_off and self._dialect.lengthen():
            completion = self._complete(request)
        if self._lost_part_of(request, completion.prompt_tokens):
            raise self._client.stop(f"read only {completion.prompt_tokens} tokens of the prompt. {_MORE_CONTEXT}")
        if _lacked_room(completion):
            raise self._client.stop(
                f"cut the reply off before the {LONG_LIMIT:,} tokens that a model may use. {_MORE_CONTEXT} "
                "Lift any limit of its own on replies."
            )
        text = self._address.redact(completion.text).encode(errors="replace").decode()
        if len(text) > _MAX_CHARACTERS:
            text = answer_in(text)
        cut_off = completion.cut_off or len(text) > _MAX_CHARACTERS
        return Reply(text[:_MAX_CHARACTERS], completion.prompt_tokens, completion.reply_tokens, cut_off)

    def _complete(self, request: Request, limit: int | None = None) -> Completion:
        while True:
            body = self._dialect.body(request, limit)
            try:
                return self._client.complete(self._name, body)
            except ServerFault as fault:
                if not self._dialect.give_way(fault, body):
                    raise self._client.stop(self._explain(fault)) from None

    def _lost_part_of(self, request: Request, tokens_read: int) -> bool:
        """Ollama drops the messages that don't fit its context, and only its count of tokens shows it."""
        short = replace(request, messages=(request.messages[0], Message("user", "Ready?")))
        if not (self._counts_tokens and _fewest_tokens(short) < tokens_read < _fewest_tokens(request)):
            return False
        # Other servers give a fixed count, or leave out what they had cached. A short prompt tells them apart.
        self._counts_tokens = _fewest_tokens(short) <= self._complete(short, _PROBE_LIMIT).prompt_tokens < tokens_read
        return self._counts_tokens

    def _explain(self, fault: ServerFault) -> str:
        account = " ".join(self._address.redact(str(fault)).split())[:400].rstrip(".")
        if fault.status == 401:
            return "refused the key (status 401). Check OPENAI_API_KEY."
        advice = {
            403: " Check OPENAI_API_KEY, and that it may use this model.",
            404: " Check the model's name, and OPENAI_BASE_URL, which usually ends in /v1.",
        }.get(fault.status, f" {_MORE_CONTEXT}" if is_about_context(fault) else "")
        return f"was asked for the model {self._name}, and gave {account}.{advice}"


def _fewest_tokens(request: Request) -> int:
    """Tokenizers give each word, and each run of punctuation, a token or more, but for a few that they join."""
    return int(0.9 * sum(len(re.findall(r"\w+|[^\w\s]+", message.content)) for message in request.messages))


def _lacked_room(completion: Completion) -> bool:
    """Whether the server's own limit ended a reply. No room would be enough for an answer that repeats itself."""
    text = completion.text
    is_looping = not completion.thought and len(text) > 1000 and text.count(text[-100:]) > 3
    written = completion.reply_tokens or len(text)
    return completion.cut_off and not is_looping and (completion.context_full or written < 0.95 * LONG_LIMIT)
