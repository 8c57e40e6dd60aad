"""Where the user's server is, and which parts of its address and key must stay secret."""

import json
import os
import re
from base64 import b64encode
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlencode, urlsplit

from pydantic import AnyHttpUrl, ValidationError

from hicore_bench.support.errors import HiCoreError

_OPENAI = "https://api.openai.com/v1"
_SHORTEST_SECRET = 8  # a placeholder such as "none" or "x" is also ordinary text
_SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|auth|sig|cred|jwt|bearer|session|^code$", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"^(?:sk-|hf_)|[A-Za-z0-9]{20}")


class ServerAddress:
    """OPENAI_BASE_URL and OPENAI_API_KEY, taken apart. `public` names the server in messages and results."""

    def __init__(self) -> None:
        self.key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise HiCoreError("OPENAI_API_KEY holds a character that no key has. Copy it again.")
        try:
            url = urlsplit(str(AnyHttpUrl(os.environ.get("OPENAI_BASE_URL", _OPENAI).strip())))
        except ValidationError:
            raise HiCoreError(
                "OPENAI_BASE_URL must be an address such as http://127.0.0.1:8000/v1, or unset."
            ) from None
        if "@" in url.fragment or re.search(r"[^/]@", url.path):  # what stands as the host is a user name
            raise HiCoreError("In OPENAI_BASE_URL, write a password's / and # as %2F and %23, and a path's @ as %40.")
        login, _, host = url.netloc.rpartition("@")
        # Providers often show the whole endpoint, whose end the client adds itself.
        self.base_url = f"{url.scheme}://{host}{url.path.rstrip('/').removesuffix('/chat/completions').rstrip('/')}"
        self.query = dict(parse_qsl(url.query, keep_blank_values=True))
        self.login = (unquote(url.username or ""), unquote(url.password or "")) if login else None

        hidden = {name: value for name, value in self.query.items() if self._is_secret(name, value)}
        secrets = [self.key, *hidden.values(), *(f"{name}={value}" for name, value in hidden.items())]
        if self.login:
            pair = ":".join(self.login)
            secrets += [self.login[1] or self.login[0], pair, b64encode(pair.encode()).decode()]
        spellings = {spelling for secret in secrets if len(secret) >= _SHORTEST_SECRET for spelling in _spelt(secret)}
        self._secrets = sorted(spellings, key=len, reverse=True)
        shown = urlencode(sorted(pair for pair in self.query.items() if pair[0] not in hidden))
        self.public = self.redact(f"{self.base_url}?{shown}" if shown else self.base_url)

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text

    def _is_secret(self, name: str, value: str) -> bool:
        return bool(_SECRET_NAME.search(name) or _SECRET_VALUE.search(value or name) or (value and value == self.key))


def _spelt(secret: str) -> set[str]:
    """As it is, in an address, and in JSON."""
    return {secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1]}
