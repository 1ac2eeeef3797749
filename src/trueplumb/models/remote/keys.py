"""Keys, from the environment or a .env file in the working folder."""

import io
import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlsplit

from trueplumb.errors import InputError, ModelUnavailableError
from trueplumb.files.file import read_file
from trueplumb.models.protocol import Endpoint
from trueplumb.models.remote.addresses import is_in_clear
from trueplumb.phrases import listed

VARIABLE = re.compile(r"\$\{(\w+)\}")
SECRET_NAME = re.compile(r"auth|key|token|secret|password|cookie|signature", re.IGNORECASE)
# A shorter key is a stand-in such as "none", and hiding it would garble ordinary replies.
_SHORTEST_SECRET = 8


def setting(name: str) -> str | None:
    """Return a variable from the environment or, failing that, from .env."""
    return exported(name) or _from_dotenv(name)


def exported(name: str) -> str | None:
    """Return a variable from the environment alone."""
    return os.environ.get(name, "").strip() or None


def _from_dotenv(name: str) -> str | None:
    """A .env can come with someone else's folder, so it cannot draw on the environment."""
    if not Path(".env").is_file():
        return None
    from dotenv import dotenv_values
    from dotenv.variables import Variable, parse_variables

    stream = io.StringIO(read_file(".env").text, newline=None)
    values, outside = dict[str, str](), dict[str, str]()
    for own, raw in dotenv_values(stream=stream, interpolate=False).items():
        atoms = list(parse_variables(raw or ""))
        for used in (atom.name for atom in atoms if isinstance(atom, Variable)):
            if used in outside or (used not in values and exported(used)):
                outside[own] = outside.get(used, used)
        values[own] = "".join(atom.resolve(values) for atom in atoms)
    if name in outside:
        raise InputError(
            f".env: {name} is made from {outside[name]}, which is not in that file. Write the "
            f"value there, or set {name} in the environment."
        )
    return values.get(name, "").strip() or None


def variables(endpoint: Endpoint) -> list[str]:
    """Name every variable whose value would go to an endpoint."""
    names = VARIABLE.findall(" ".join([endpoint.url, *endpoint.headers.values()]))
    return list(dict.fromkeys(filter(None, [endpoint.key_env, *names])))


def key_names(endpoint: Endpoint) -> list[str]:
    """Name those that may be keys: all but the plain parts of the host and the path."""
    before_query = VARIABLE.findall(endpoint.url.partition("?")[0])
    plain = {name for name in before_query if not SECRET_NAME.search(name)} - {endpoint.key_env}
    return [name for name in variables(endpoint) if name not in plain]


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


def credentials(endpoint: Endpoint) -> tuple[str, dict[str, str], list[str]]:
    """Return an endpoint's address and headers with the keys filled in, and the keys to hide.

    None is given for an address that others could read it at.
    """
    in_host = VARIABLE.findall(urlsplit(endpoint.url).netloc)
    dotenv_only = endpoint.dotenv_keys or not all(map(exported, in_host))
    values: dict[str, str] = {}

    def read(name: str) -> str | None:
        return _from_dotenv(name) if dotenv_only and name not in in_host else setting(name)

    def key(name: str) -> str:
        if (value := read(name)) is None and exported(name):
            raise ModelUnavailableError(
                f"{name} is in the environment, and the address that it would go to is from .env. "
                "Set both in the same place."
            )
        if value is None:
            raise ModelUnavailableError(
                f"{name} is not set. Put the key in the environment, or in a .env file in this "
                f"folder as {name}=..."
            )
        if not (value.isascii() and value.isprintable()):
            raise ModelUnavailableError(
                f"{name} holds a character that no key has, such as a line break or a curly "
                "quote. Copy the key again."
            )
        values[name] = value
        return value

    headers = {n: VARIABLE.sub(lambda m: key(m[1]), v) for n, v in endpoint.headers.items()}
    if endpoint.key_env and (endpoint.key_needed or read(endpoint.key_env)):
        scheme = "" if endpoint.key_header else "Bearer "
        headers[endpoint.key_header or "Authorization"] = scheme + key(endpoint.key_env)
    url = VARIABLE.sub(lambda m: quote(key(m[1]), safe=""), endpoint.url)
    if is_in_clear(url) and (keys := [name for name in key_names(endpoint) if name in values]):
        raise ModelUnavailableError(
            f"{listed(keys)} would cross the network in clear, to {endpoint.url}. Nothing was "
            "sent. Use an https:// address, or a tunnel to 127.0.0.1, as with `ssh -L`. For a "
            "server that needs no key, add ,key_env= to the model's name."
        )
    return url, headers, [value for value in values.values() if len(value) >= _SHORTEST_SECRET]
