"""Sends one request to the server, with retries, and words what went wrong without any secret."""

import logging
import os
from typing import Annotated, Any

import openai
from pydantic import Field, TypeAdapter, ValidationError

from hicore_agent.llm.address import ServerAddress
from hicore_agent.llm.completion import Completion, ServerFault, read_completion, read_error
from hicore_bench.support.errors import HiCoreError, one_line

RETRIES = 3
_RESUMES = "Finished work is kept, and the same command resumes."
_LOGGERS_OF_ADDRESSES = ("httpx", "httpx2", "openai._base_client")


class ChatClient:
    def __init__(self, address: ServerAddress) -> None:
        self._address = address
        self._client = openai.OpenAI(
            api_key=address.key or "none",
            base_url=address.base_url,
            default_query=address.query,
            timeout=_timeout(),
            max_retries=RETRIES,
            http_client=openai.DefaultHttpxClient(auth=address.login, event_hooks={"response": [_correct_status]}),
        )

    def complete(self, model: str, body: dict[str, Any]) -> Completion:
        """Raises ServerFault if the server answers with no reply, and HiCoreError if it doesn't answer."""
        loggers = list(map(logging.getLogger, _LOGGERS_OF_ADDRESSES))
        for logger in loggers:
            logger.addFilter(self._redact_record)
        try:
            return read_completion(self._client.chat.completions.with_raw_response.create(model=model, **body).text)
        except openai.APIStatusError as error:
            fault = error.response.extensions.get("fault") or read_error(error.response.text, error.status_code)
            # Not chained: a server may echo the key in its answer.
            raise fault from None
        except openai.APITimeoutError:
            raise self.stop("did not answer in time. To wait longer, set HICORE_LLM_TIMEOUT (seconds).") from None
        except openai.APIError:
            raise HiCoreError(
                f"Could not reach {self._address.public}. Check that the server is up, and OPENAI_BASE_URL. {_RESUMES}"
            ) from None
        finally:
            for logger in loggers:
                logger.removeFilter(self._redact_record)

    def stop(self, what_happened: str) -> HiCoreError:
        return HiCoreError(one_line(f"{self._address.public} {what_happened} {_RESUMES}"))

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._address.redact(record.getMessage()), ()
        return True


def _correct_status(response: Any) -> None:
    """Give a spoiled answer the status that it should have had, so that the client retries it and heeds Retry-After."""
    if response.is_success:
        response.read()
        try:
            read_completion(response.text)
        except ServerFault as fault:
            response.status_code, response.extensions["fault"] = fault.status, fault


def _timeout() -> float:
    # Not a setting: it changes no result, so a run that timed out can resume with a longer one.
    seconds = os.environ.get("HICORE_LLM_TIMEOUT", "120")
    try:
        return TypeAdapter[float](Annotated[float, Field(gt=0, le=1e6)]).validate_python(seconds)
    except ValidationError:
        raise HiCoreError("HICORE_LLM_TIMEOUT must be a number of seconds up to a million, or unset.") from None
