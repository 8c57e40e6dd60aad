"""Usable replies, kept on disk by model, prompt and sampling settings."""

import hashlib
import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from platformdirs import user_cache_path

from hicore_agent.llm.chat import Reply, Request
from hicore_bench.support.errors import HiCoreError
from hicore_bench.support.files import read_json, write_json

# Part of every file's name. Format 1 took in replies that a server had broken off, which look like whole ones.
_FORMAT = 2


class ReplyCache:
    """A cache only saves time, so a damaged or unwritable one is a miss."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._folder = Path(os.environ.get("HICORE_CACHE") or user_cache_path("hicore")) / "replies"

    def get(self, request: Request) -> Reply | None:
        try:
            return replace(read_json(self._path(request), Reply), cached=True)
        except HiCoreError as error:
            if os.path.exists(self._path(request)):
                print(f"{error} The model is asked again.", file=sys.stderr)
            return None

    def put(self, request: Request, reply: Reply) -> None:
        if not reply.cached:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                write_json(self._path(request), reply)

    def _path(self, request: Request) -> Path:
        digest = hashlib.sha256(json.dumps([_FORMAT, self._model, asdict(request)]).encode()).hexdigest()
        return self._folder / f"{digest}.json"
