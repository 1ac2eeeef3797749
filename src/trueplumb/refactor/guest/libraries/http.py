"""Answer HTTP requests in place of a server. No socket is opened.

urllib, urllib3 and requests all speak through `http.client`, and so run as they would anywhere.
"""

import contextlib
import errno
import http.client
import io
import json
import re
import ssl
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from ..descriptions import Seen
from ..streams import Endless

Headers = list[tuple[str, str]]
# Each library sends these of its own accord, in its own way.
_USUAL = re.compile(
    r"(accept-encoding|connection|content-length|host|transfer-encoding): .*|accept: \*/\*"
    r"|user-agent: python[-/].*",
    re.IGNORECASE,
)
# The last reply is given so many times more. Then connections are refused, and at last it all ends.
_REPEATS, _MOST = 6, 25


class Sent(NamedTuple):
    """A request. `waits` are its timeouts, to connect and to read."""

    method: str
    url: str
    headers: Iterable[tuple[str, str]]
    body: bytes
    waits: tuple[Any, Any]
    is_checked: bool


class HttpSteps:
    """A reply is "refused", "reset", "timeout", or a dict of status, headers, and json or text."""

    def __init__(self, see: Any) -> None:
        self._see, self._replies, self._count = see, list[Any](), 0
        for module in filter(None, (http.client, sys.modules.get("urllib3.connection"))):
            for kind, scheme in (
                (module.HTTPConnection, "http"),
                (module.HTTPSConnection, "https"),
            ):
                see.replace(kind, "connect", lambda own, s=scheme: self._connected(own, s))
        # Reading the certificates would take longer than all the rest.
        for name in ("load_default_certs", "load_verify_locations"):
            see.replace(ssl.SSLContext, name, lambda *_, **__: None)
        for name in sys.modules.keys() & {"httpx", "httpx2"}:
            see.httpx.answer(sys.modules[name], self)
        if "aiohttp" in sys.modules:
            see.aiohttp.answer(sys.modules["aiohttp"], self)

    def answer(self, *replies: Any) -> Seen:
        """Give these replies in turn."""
        self._replies, self._count = [*replies, *replies[-1:] * _REPEATS], 0
        return {}

    def connect(self, host: str) -> None:
        """Raise if the next connection is refused."""
        if self._count >= _MOST:
            raise Endless(f"after {_MOST} requests")
        if self._replies[self._count : self._count + 1] in ([], ["refused"]):
            self._count += 1
            self._see.note("tries", f"connect to {host}")
            raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")

    def exchange(self, sent: Sent) -> tuple[int, Headers, bytes]:
        """Note a request, and return the status, headers and body of its reply."""
        self._see.note("tries", _in_words(sent))
        reply = self._replies[min(self._count, len(self._replies) - 1)]
        self._count += 1
        if reply == "timeout" and (seconds := _seconds(sent.waits[1])):
            self._see.clock.elapsed += seconds
            raise TimeoutError("timed out")
        if isinstance(reply, str):
            raise ConnectionResetError(errno.ECONNRESET, "Connection reset by peer")
        kind, body = "text/html; charset=utf-8", reply.get("text", "")
        if "json" in reply:
            kind, body = "application/json", json.dumps(reply["json"], default=str)
        status, content = reply.get("status", 200), body.encode(errors="replace")
        content = b"" if status in (204, 304) or sent.method == "HEAD" else content
        headers = {"content-type": kind} | as_headers(reply.get("headers", {}))
        return status, [*(headers | {"content-length": str(len(content))}).items()], content

    def on_the_wire(self, written: bytes, origin: str, waits: Any, is_checked: bool) -> bytes:
        """Return the bytes of the reply to those of a request."""
        head, _, body = written.partition(b"\r\n\r\n")
        first, *lines = head.decode("latin-1").split("\r\n")
        method, path, _ = first.split(" ")
        headers = [(name, value) for name, _, value in (own.partition(": ") for own in lines)]
        if b"transfer-encoding: chunked" in head.lower():
            body = _unchunked(io.BytesIO(body))
        url = origin + path if path.startswith("/") else path
        status, own, content = self.exchange(Sent(method, url, headers, body, waits, is_checked))
        lines = [f"HTTP/1.1 {status} {http.client.responses.get(status, '')}", "connection: close"]
        return "\r\n".join([*lines, *map(": ".join, own), "", ""]).encode() + content

    def _connected(self, connection: Any, scheme: str) -> None:
        self.connect(connection.host)
        context = getattr(connection, "_context", None) or getattr(connection, "ssl_context", None)
        mode = getattr(connection, "cert_reqs", getattr(context, "verify_mode", None))
        origin = f"{scheme}://{connection.host}:{connection.port}"
        connection.sock = _Socket(self, origin, connection.timeout, mode not in (0, "CERT_NONE"))
        connection.is_verified = True


class _Socket(io.RawIOBase):
    def __init__(self, server: HttpSteps, origin: str, wait: Any, is_checked: bool) -> None:
        self._server, self._origin, self._is_checked = server, origin, is_checked
        self._waits, self._written = [wait, wait], b""
        self._reply: io.BytesIO | None = None

    def sendall(self, data: bytes) -> None:
        self._written += bytes(data)

    def settimeout(self, seconds: Any) -> None:
        self._waits[1] = seconds

    def makefile(self, *_: Any, **__: Any) -> Any:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        if self._reply is None:
            about = self._origin, self._waits, self._is_checked
            self._reply = io.BytesIO(self._server.on_the_wire(self._written, *about))
        return self._reply.readinto(buffer)

    def close(self) -> None:
        """A reply is read after its connection is closed."""


def as_headers(values: dict[str, Any]) -> dict[str, str]:
    """Return headers as they can be sent."""
    return {name.lower(): re.sub("[^ -~]", "", str(own)).strip() for name, own in values.items()}


def _unchunked(stream: io.BytesIO) -> bytes:
    body = b""
    while size := int(stream.readline().strip() or b"0", 16):
        body += stream.read(size + 2)[:-2]
    return body


def _seconds(wait: Any) -> float | None:
    return float(wait) if isinstance(wait, (int, float)) else None


def _in_words(sent: Sent) -> str:
    """Describe a request as a server would take it, whatever its order and its spacing."""
    headers = {k.lower(): v for k, v in sent.headers if not _USUAL.fullmatch(f"{k}: {v}")}
    parts, body, kind = urlsplit(sent.url), sent.body, headers.get("content-type", "")
    host = parts.netloc.removesuffix(":443" if parts.scheme == "https" else ":80")
    path = "%2F".join(map(unquote, re.split("%2[Ff]", parts.path or "/")))
    text = f"send {sent.method} {parts.scheme}://{host}{path}"
    text += f"?{_sorted(parts.query)}" if parts.query else ""
    if boundary := kind.partition("boundary=")[2]:
        body, headers["content-type"] = body.replace(boundary.encode(), b""), kind.split(";")[0]
    shown = body.decode(errors="backslashreplace")
    with contextlib.suppress(ValueError):
        shown = json.dumps(json.loads(body), sort_keys=True)
    if "urlencoded" in kind and "=" in shown:
        shown = _sorted(shown)
    text += f" with {shown}" if body else ""
    text += f" and the headers {dict(sorted(headers.items()))}" if headers else ""
    connecting, reading = map(_seconds, sent.waits)
    text += f", waiting {reading} s" if reading else ""
    text += f", and {connecting} s to connect" if connecting != reading else ""
    is_unchecked = parts.scheme == "https" and not sent.is_checked
    return f"{text}, without checking the certificate" if is_unchecked else text


def _sorted(query: str) -> str:
    pairs = parse_qsl(query, keep_blank_values=True, errors="backslashreplace")
    return urlencode(sorted(pairs, key=lambda pair: pair[0]), safe=":/,@")
