"""Post to a service. Connections, proxies, TLS and compression are left to httpx2."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import httpx2

from trueplumb import __version__
from trueplumb.engine.statuses import READ_HEADERS, Posted
from trueplumb.errors import InputError
from trueplumb.models.protocol import Endpoint
from trueplumb.models.remote.keys import credentials, hidden, is_loopback
from trueplumb.phrases import shortened

_MOST_BYTES = 16_000_000
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json",
    "Accept-Encoding": "gzip, deflate",
    "User-Agent": f"trueplumb/{__version__}",
}

# Of the request that this thread is making: its `deadline`, and whether it may have been `sent`.
_attempt = threading.local()
# These would log our addresses and the replies' headers, which may hold a key.
for _logger in ("httpx2", "httpcore2.http11"):
    logging.getLogger(_logger).addFilter(lambda _: not hasattr(_attempt, "deadline"))


class Poster:
    """Posts to one endpoint from any number of threads. It follows no redirect."""

    def __init__(self, endpoint: Endpoint) -> None:
        url, headers, secrets = credentials(endpoint)
        self._timeout, self._hidden = endpoint.timeout, partial(hidden, secrets=secrets)
        try:
            self._url = httpx2.URL(url)
            self._new_client = partial(
                httpx2.Client,
                verify=httpx2.create_ssl_context(),
                # A key may go in clear to this machine, and so never by way of a proxy.
                trust_env=not is_loopback(url),
                timeout=endpoint.timeout,
            )
            # One for each open request, since a shared pool's time grows with its connections.
            self._idle = [self._new_client()]
            self._headers = httpx2.Headers(_HEADERS)
            self._headers.update(headers)
        except (httpx2.InvalidURL, ImportError, OSError, ValueError):
            # The library's own words may quote a proxy's password.
            raise InputError(
                f"{endpoint.url} cannot be asked. Check the address, SSL_CERT_FILE, and any proxy "
                "in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY. A SOCKS one needs `pip install socksio`."
            ) from None

    def post(self, body: bytes) -> Posted:
        """Send a body, and return what came of it. It raises nothing."""
        began, content = time.perf_counter(), bytearray()
        _attempt.deadline, _attempt.sent = began + self._timeout, False
        # Built apart from the client, it takes none of the cookies that replies have set.
        request = httpx2.Request("POST", self._url, headers=self._headers, content=body)
        request.extensions["trace"] = _trace
        try:
            client = self._idle.pop()
        except IndexError:
            client = self._new_client()
        try:
            with closing(client.send(request, stream=True)) as reply:
                for piece in reply.iter_bytes():
                    content += piece
                    if len(content) > _MOST_BYTES:
                        raise ValueError("the reply is over 16 MB")
        except Exception as error:  # a request that is never reported would hold up the run
            cause = shortened(self._hidden(str(error)), 200).rstrip(".") or type(error).__name__
            if isinstance(error, httpx2.TimeoutException):
                cause = f"no reply in {self._timeout:g} s"
            return Posted(None, cause, {}, time.perf_counter() - began, _attempt.sent)
        finally:
            self._idle.append(client)
        seconds = time.perf_counter() - began
        headers = {n: self._hidden(v) for n, v in reply.headers.items() if n in READ_HEADERS}
        text = self._hidden(content.decode("utf-8-sig", "replace"))
        return Posted(reply.status_code, text, headers, seconds)

    def close(self) -> None:
        """Close the idle connections."""
        for client in self._idle:
            client.close()


def _trace(event: str, info: dict[str, Any]) -> None:
    if event == "http11.send_request_headers.started":
        _attempt.sent |= info["request"].method != b"CONNECT"
    elif event.endswith((".connect_tcp.complete", ".start_tls.complete")):
        stream = info["return_value"]
        stream.read = partial(_read_by_deadline, stream.read)


def _read_by_deadline(read: Callable[[int, float], bytes], most: int, timeout: float) -> bytes:
    """httpx2 times each read alone, so a server that trickles would never time out."""
    if (left := _attempt.deadline - time.perf_counter()) <= 0:
        raise httpx2.ReadTimeout("")
    return read(most, min(left, timeout))
