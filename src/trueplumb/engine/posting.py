"""One HTTP request, on a connection that is kept for the next.

This is the standard library's client because it takes a third of the processor time of httpx2,
which at 600 requests a second decides whether the server or we set the pace.
"""

import base64
import http.client
import os
import selectors
import ssl
import time
import urllib.request
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from trueplumb import __version__
from trueplumb.engine.prices import is_loopback
from trueplumb.models.keys import credentials
from trueplumb.models.protocol import Endpoint

_MOST_BYTES = 16_000_000
_HEADERS = (
    *("retry-after", "retry-after-ms", "x-should-retry", "location"),
    *("x-typesafe-request-id", "x-request-id", "request-id"),
)
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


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
        url, headers, self._secrets = credentials(endpoint)
        self._url, self._timeout = urlsplit(url), endpoint.timeout
        self._target = (self._url.path or "/") + (f"?{self._url.query}" if self._url.query else "")
        usual = {"Content-Type": "application/json", "Accept": "application/json"}
        usual["User-Agent"] = f"trueplumb/{__version__}"
        self._headers = usual | {name.title(): value for name, value in headers.items()}
        self._tls = _tls() if self._url.scheme == "https" else None
        proxy = urllib.request.getproxies().get(self._url.scheme)
        if is_loopback(url) or urllib.request.proxy_bypass(self._url.netloc):
            proxy = None
        self._proxy = urlsplit(proxy if "://" in proxy else f"http://{proxy}") if proxy else None
        self._proxy_headers = {}
        if self._proxy and self._proxy.username:
            login = unquote(f"{self._proxy.username}:{self._proxy.password or ''}").encode()
            self._proxy_headers["Proxy-Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        if self._proxy and self._tls is None:
            self._target, self._headers = url, self._headers | self._proxy_headers
        self._idle: list[http.client.HTTPConnection] = []

    def post(self, body: bytes) -> Posted:
        """Send a body, and return what came of it. It raises nothing."""
        began = time.perf_counter()
        try:
            connection = self._connection()
        except (OSError, http.client.HTTPException, ValueError) as error:
            return Posted(None, self._cause(error), {}, time.perf_counter() - began, sent=False)
        try:
            connection.request("POST", self._target, body, self._headers)
            with connection.getresponse() as response:
                content = self._content(response, began + self._timeout)
        except (OSError, http.client.HTTPException, ValueError) as error:
            connection.close()
            return Posted(None, self._cause(error), {}, time.perf_counter() - began)
        seconds = time.perf_counter() - began
        self._idle.append(connection)
        found = ((name.lower(), value) for name, value in response.getheaders())
        headers = {name: self._hidden(value) for name, value in found if name in _HEADERS}
        text = self._hidden(content.decode("utf-8-sig", "replace"))
        return Posted(response.status, text, headers, seconds)

    def close(self) -> None:
        """Close the idle connections."""
        while self._idle:
            self._idle.pop().close()

    def _connection(self) -> http.client.HTTPConnection:
        with suppress(IndexError):
            while not _is_open(connection := self._idle.pop()):
                connection.close()
            return connection
        first = self._proxy or self._url
        host, port = first.hostname or "", first.port or (443 if first.scheme == "https" else 80)
        if self._tls is None:
            connection = http.client.HTTPConnection(host, port, self._timeout)
        else:
            connection = http.client.HTTPSConnection(
                host, port, timeout=self._timeout, context=self._tls
            )
            if self._proxy:
                connection.set_tunnel(
                    self._url.hostname or "", self._url.port or 443, self._proxy_headers
                )
        try:
            connection.connect()
        except BaseException:
            connection.close()
            raise
        return connection

    def _content(self, response: http.client.HTTPResponse, deadline: float) -> bytes:
        content = bytearray()
        while piece := response.read1(65_536):
            content += piece
            if time.perf_counter() > deadline:
                raise TimeoutError
            if len(content) > _MOST_BYTES:
                raise ValueError("the reply is over 16 MB")
        if response.length:
            raise http.client.IncompleteRead(b"", response.length)
        return bytes(content)

    def _cause(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"no reply in {self._timeout:g} s"
        if isinstance(error, http.client.IncompleteRead | http.client.RemoteDisconnected):
            return "the connection was dropped"
        return self._hidden(str(getattr(error, "strerror", None) or error) or type(error).__name__)

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text


def _is_open(connection: http.client.HTTPConnection) -> bool:
    """An idle connection that has something to read was closed by the server."""
    if connection.sock is None:
        return False
    with _Selector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return not selector.select(0)


def _tls() -> ssl.SSLContext:
    """Trust what the operating system trusts, or the file that SSL_CERT_FILE names."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
