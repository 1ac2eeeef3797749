"""Keys, from the environment or a .env file in the working folder."""

import io
import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from trueplumb.errors import InputError, ModelUnavailableError
from trueplumb.models.protocol import Endpoint
from trueplumb.tables.decoding import decode

VARIABLE = re.compile(r"\$\{(\w+)\}")
SECRET_NAME = re.compile(r"auth|key|token|secret|password|cookie|signature", re.IGNORECASE)
# A shorter key is a stand-in such as "none", and hiding it would garble ordinary replies.
_SHORTEST_SECRET = 8


class Credentials(NamedTuple):
    """An endpoint's address and headers with the keys filled in, and the keys to hide."""

    url: str
    headers: dict[str, str]
    secrets: list[str]

    def __repr__(self) -> str:
        return "Credentials(...)"


def setting(name: str) -> str | None:
    """Return a variable from the environment or, failing that, from .env."""
    if not (value := os.environ.get(name, "").strip()) and Path(".env").is_file():
        from dotenv import dotenv_values

        try:
            text = decode(Path(".env").read_bytes(), ".env")[0]
        except OSError as error:
            raise InputError(f".env: it cannot be read ({error.strerror}).") from None
        value = (dotenv_values(stream=io.StringIO(text, newline=None)).get(name) or "").strip()
    return value or None


def variables(endpoint: Endpoint) -> list[str]:
    """Name every variable whose value would go to an endpoint."""
    names = VARIABLE.findall(" ".join([endpoint.url, *endpoint.headers.values()]))
    return list(dict.fromkeys(filter(None, [endpoint.key_env, *names])))


def plain_settings(endpoint: Endpoint) -> list[str | None]:
    """Return the values of an endpoint's variables that are no keys, such as a deployment."""
    names = VARIABLE.findall(" ".join([endpoint.url, *endpoint.headers.values()]))
    return [setting(name) for name in names if not SECRET_NAME.search(name)]


def hidden(text: str, secrets: Sequence[str]) -> str:
    """Replace each key, whichever of its characters are escaped for JSON, a URL or HTML."""
    for secret in secrets:
        text = _spellings(secret).sub("[key]", text)
    return text


@cache
def _spellings(secret: str) -> re.Pattern[str]:
    def ways(char: str) -> str:
        code, plain = ord(char), re.escape(char) if char.isalnum() else rf"\\*{re.escape(char)}"
        return rf"(?:{plain}|(?i:\\+u00{code:x}|%{code:x}|&#x{code:x};)|&#{code};)"

    return re.compile("".join(map(ways, secret)))


def credentials(endpoint: Endpoint) -> Credentials:
    """Fill in an endpoint's keys."""
    secrets = []

    def key(name: str) -> str:
        if (value := setting(name)) is None:
            raise ModelUnavailableError(
                f"{name} is not set. Put the key in the environment, or in a .env file in this "
                f"folder as {name}=..."
            )
        if not (value.isascii() and value.isprintable()):
            raise ModelUnavailableError(
                f"{name} holds a character that no key has, such as a line break or a curly "
                "quote. Copy the key again."
            )
        secrets.append(value)
        return value

    headers = {n: VARIABLE.sub(lambda m: key(m[1]), v) for n, v in endpoint.headers.items()}
    if endpoint.key_env and (endpoint.key_needed or setting(endpoint.key_env)):
        headers["Authorization"] = f"Bearer {key(endpoint.key_env)}"
    url = VARIABLE.sub(lambda m: quote(key(m[1]), safe=""), endpoint.url)
    return Credentials(url, headers, [s for s in secrets if len(s) >= _SHORTEST_SECRET])
