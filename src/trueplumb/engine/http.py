"""Post to a service, by httpx2's bare transport, which follows no redirect and keeps no cookie."""

import logging
import socket
import threading
import time
import urllib.request
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import httpx2

from trueplumb import __version__
from trueplumb.engine.workers import READ_HEADERS, Posted
from trueplumb.errors import InputError
from trueplumb.models.protocol import Endpoint
from trueplumb.models.remote.addresses import is_loopback
from trueplumb.models.remote.keys import credentials, hidden
from trueplumb.phrases import shortened

_MOST_BYTES = 16_000_000
# A body is written in pieces, so that the deadline is looked at between them.
_PIECE = 16_384
_CONNECT_SECONDS = 20.0
# A model may think for minutes, and a router between would drop a connection that is silent.
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), 60)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE")
    if hasattr(socket, name)
]
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json",
    "Accept-Encoding": "gzip, deflate",
    "User-Agent": f"trueplumb/{__version__}",
}

# Of the request that this thread is making: its `deadline`, and whether it may have been `sent`.
_attempt = threading.local()
# These would log the replies' headers, which may hold a key, and a proxy's password.
for _logger in ("httpcore2.http11", "httpcore2.socks"):
    logging.getLogger(_logger).addFilter(lambda _: not hasattr(_attempt, "deadline"))


class Poster:
    """Posts to one endpoint from any number of threads."""

    def __init__(self, endpoint: Endpoint) -> None:
        url, headers, secrets = credentials(endpoint)
        self._timeout, self._hidden = endpoint.timeout, partial(hidden, secrets=secrets)
        self._timeouts = httpx2.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_SECONDS))
        route: dict[str, Any] = {"proxy": _proxy_for(url), "socket_options": _KEEP_ALIVE}
        try:
            self._url, self._headers = httpx2.URL(url), httpx2.Headers(_HEADERS)
            self._headers.update(headers)
            self._connect = partial(httpx2.HTTPTransport, httpx2.create_ssl_context(), **route)
            # One for each open request, since a shared pool's time grows with its connections.
            self._idle = [self._connect()]
        except (httpx2.InvalidURL, ImportError, OSError, ValueError):
            # The library's own words may quote a proxy's password.
            raise InputError(
                f"{endpoint.url} cannot be asked. Check the address, SSL_CERT_FILE, and any proxy "
                "in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY."
            ) from None

    def post(self, body: bytes) -> Posted:
        """Send a body, and return what came of it. It raises nothing."""
        began, content = time.perf_counter(), bytearray()
        _attempt.deadline, _attempt.sent = began + self._timeout, False
        request = httpx2.Request("POST", self._url, headers=self._headers, content=body)
        request.extensions = {"trace": _trace, "timeout": self._timeouts.as_dict()}
        try:
            transport = self._idle.pop()
        except IndexError:
            transport = self._connect()
        try:
            with closing(transport.handle_request(request)) as reply:
                # Layers of compression could take hours to unpack, and yield nothing to count.
                if "," in reply.headers.get("content-encoding", ""):
                    raise ValueError("the reply is compressed more than once")
                for piece in reply.iter_bytes():
                    content += piece
                    if len(content) > _MOST_BYTES:
                        raise ValueError("the reply is over 16 MB")
        except Exception as error:  # a request that is never reported would hold up the run
            cause = shortened(self._hidden(str(error)), 200).rstrip(".") or type(error).__name__
            if isinstance(error, httpx2.ConnectTimeout):
                cause = f"no connection in {self._timeouts.connect:g} s"
            elif isinstance(error, httpx2.TimeoutException):
                cause = f"no reply in {self._timeout:g} s"
            return Posted(None, cause, {}, time.perf_counter() - began, _attempt.sent)
        finally:
            self._idle.append(transport)
        seconds = time.perf_counter() - began
        headers = {n: self._hidden(v) for n, v in reply.headers.items() if n in READ_HEADERS}
        text = self._hidden(content.decode("utf-8-sig", "replace"))
        return Posted(reply.status_code, text, headers, seconds)

    def close(self) -> None:
        """Close the idle connections."""
        for transport in self._idle:
            transport.close()


def _proxy_for(url: str) -> str | None:
    """A key may go in clear to this machine, so that is never reached by way of a proxy."""
    proxies, address = urllib.request.getproxies(), urlsplit(url)
    kind = address.scheme if address.scheme in proxies else "all"
    if kind not in proxies or is_loopback(url) or urllib.request.proxy_bypass(address.netloc):
        return None
    proxy = proxies[kind] if "://" in proxies[kind] else f"http://{proxies[kind]}"
    if proxy.lower().startswith("socks") and not proxy.lower().startswith("socks5"):
        raise InputError(
            f"{kind.upper()}_PROXY names a SOCKS proxy, which must be socks5://. Or name an "
            f"http:// proxy in {address.scheme.upper()}_PROXY, or put the model's host in NO_PROXY."
        )
    return proxy


def _trace(event: str, info: dict[str, Any]) -> None:
    if event == "http11.send_request_headers.started":
        _attempt.sent |= info["request"].method != b"CONNECT"
    elif event.endswith((".connect_tcp.complete", ".start_tls.complete")):
        stream = info["return_value"]
        stream.read, stream.write = partial(_read, stream.read), partial(_write, stream.write)


def _read(read: Callable[[int, float], bytes], max_bytes: int, timeout: float) -> bytes:
    return read(max_bytes, min(timeout, _time_left()))


def _write(write: Callable[[bytes, float], None], data: bytes, timeout: float) -> None:
    for at in range(0, len(data), _PIECE):
        write(data[at : at + _PIECE], min(timeout, _time_left()))


def _time_left() -> float:
    """httpx2 times each read and write alone, so a server that trickles would never time out."""
    if (left := float(_attempt.deadline) - time.perf_counter()) <= 0:
        raise httpx2.TimeoutException("")
    return left
