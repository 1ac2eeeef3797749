"""One HTTP request, on a connection that is kept for the next.

The standard library connects and httptools parses. A whole client, such as httpx2, takes several
times the processor time, and at 600 requests a second would set the pace in place of the server.
"""

import base64
import http.client
import os
import select
import socket
import ssl
import time
import urllib.request
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import httptools

from trueplumb import __version__
from trueplumb.errors import InputError
from trueplumb.models.protocol import Endpoint
from trueplumb.models.remote.addresses import is_loopback
from trueplumb.models.remote.keys import credentials, hidden

_MOST_BYTES = 16_000_000
_WAITS = (b"retry-after", b"retry-after-ms", b"x-should-retry", b"location")
_KEPT_HEADERS = frozenset((*_WAITS, b"x-typesafe-request-id", b"x-request-id", b"request-id"))
_FAULTS = (
    OSError,
    ValueError,
    http.client.HTTPException,
    httptools.HttpParserError,
    httptools.HttpParserUpgrade,
)


class Posted(NamedTuple):
    """A reply with any key hidden or, with no `status`, why none came and whether it was `sent`."""

    status: int | None
    text: str
    headers: dict[str, str]
    seconds: float
    sent: bool = True


class Poster:
    """Posts to one endpoint from any number of threads. It follows no redirect."""

    def __init__(self, endpoint: Endpoint) -> None:
        url, given, self._secrets = credentials(endpoint)
        self._url, self._timeout = urlsplit(url), endpoint.timeout
        self._tls = _tls() if self._url.scheme == "https" else None
        proxy = urllib.request.getproxies().get(self._url.scheme)
        if is_loopback(url) or urllib.request.proxy_bypass(self._url.netloc):
            proxy = None
        self._proxy = urlsplit(proxy if "://" in proxy else f"http://{proxy}") if proxy else None
        if self._proxy and self._proxy.scheme != "http":
            raise InputError(
                f"{self._url.scheme.upper()}_PROXY names a proxy of the kind "
                f"{self._proxy.scheme}://, and only http:// ones can be used. Name one of those, "
                "or put the model's host in NO_PROXY."
            )
        self._proxy_login = {}
        if self._proxy and self._proxy.username:
            login = unquote(f"{self._proxy.username}:{self._proxy.password or ''}").encode()
            self._proxy_login["Proxy-Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        headers = {
            "Host": self._url.netloc,
            "Content-Type": "application/json",
            "Accept": "application/json",
            "User-Agent": f"trueplumb/{__version__}",
            **{name.title(): value for name, value in given.items()},
            "Accept-Encoding": "identity",
        }
        target = (self._url.path or "/") + (f"?{self._url.query}" if self._url.query else "")
        if self._proxy and self._tls is None:
            target, headers = url, headers | self._proxy_login
        lines = [f"POST {target} HTTP/1.1", *(f"{n}: {value}" for n, value in headers.items())]
        if not all(line.isascii() and line.isprintable() for line in lines):
            raise InputError(
                f"{endpoint.url}: the address or a header is not one line of ASCII. Correct it."
            )
        self._head = "\r\n".join([*lines, "Content-Length: "]).encode()
        self._idle: list[socket.socket] = []

    def post(self, body: bytes) -> Posted:
        """Send a body, and return what came of it. It raises nothing."""
        began = time.perf_counter()
        try:
            connection = self._connection()
        except _FAULTS as error:
            return Posted(None, self._cause(error), {}, time.perf_counter() - began, sent=False)
        try:
            # A server may refuse a large body, and say why, before it has read it all.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.sendall(b"%s%d\r\n\r\n%s" % (self._head, len(body), body))
            reply = _Reply(connection, began + self._timeout)
        except _FAULTS as error:
            connection.close()
            return Posted(None, self._cause(error), {}, time.perf_counter() - began)
        seconds = time.perf_counter() - began
        if reply.keep_alive:
            self._idle.append(connection)
        else:
            connection.close()
        headers = {name: self._hidden(value) for name, value in reply.headers.items()}
        text = self._hidden(reply.content.decode(errors="replace").removeprefix("\ufeff"))
        return Posted(reply.status, text, headers, seconds)

    def close(self) -> None:
        """Close the idle connections."""
        while self._idle:
            self._idle.pop().close()

    def _connection(self) -> socket.socket:
        with suppress(IndexError):
            while _is_closed(idle := self._idle.pop()):
                idle.close()
            return idle
        first = self._proxy or self._url
        host, port = first.hostname or "", first.port or (443 if first.scheme == "https" else 80)
        if self._tls is None:
            opener = http.client.HTTPConnection(host, port, self._timeout)
        else:
            opener = http.client.HTTPSConnection(
                host, port, timeout=self._timeout, context=self._tls
            )
            if self._proxy:
                opener.set_tunnel(
                    self._url.hostname or "", self._url.port or 443, self._proxy_login
                )
        try:
            opener.connect()
        except BaseException:
            opener.close()
            raise
        connection: socket.socket = opener.sock
        return connection

    def _cause(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"no reply in {self._timeout:g} s"
        if isinstance(error, httptools.HttpParserError):
            return "the reply is not HTTP"
        return self._hidden(str(getattr(error, "strerror", None) or error) or type(error).__name__)

    def _hidden(self, text: str) -> str:
        return hidden(text, self._secrets)


class _Reply:
    """Reads one reply from a connection. The `on_` methods are called by the parser."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self.status, self.keep_alive = 0, False
        self.headers: dict[str, str] = {}
        self.content = bytearray()
        self._framed = self._whole = False
        self._parser, size = httptools.HttpResponseParser(self), 0
        try:
            while not self._whole and (piece := connection.recv(65_536)):
                if (size := size + len(piece)) > _MOST_BYTES:
                    raise ValueError("the reply is over 16 MB")
                self._parser.feed_data(piece)
                if not self._whole and time.perf_counter() > deadline:
                    raise TimeoutError
        finally:
            del self._parser
        # A reply that states no length ends with its connection.
        if not self._whole and (self._framed or self.status < 200):
            raise ConnectionError("the connection was dropped")

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name in _KEPT_HEADERS:
            self.headers[name.decode()] = value.decode("latin-1")
        elif name in (b"content-length", b"transfer-encoding"):
            self._framed = True

    def on_headers_complete(self) -> None:
        self.status = self._parser.get_status_code()
        self.keep_alive = self._parser.should_keep_alive()

    def on_body(self, piece: bytes) -> None:
        self.content += piece

    def on_message_complete(self) -> None:
        self._whole = self.status >= 200


def _is_closed(idle: socket.socket) -> bool:
    """An idle connection that has something to read was closed by the server."""
    if not hasattr(select, "poll"):
        return bool(select.select([idle], [], [], 0)[0])
    poll = select.poll()
    poll.register(idle, select.POLLIN)
    return bool(poll.poll(0))


def _tls() -> ssl.SSLContext:
    """Trust what the operating system trusts, or the file that SSL_CERT_FILE names."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
