"""Answer the requests of aiohttp."""

import asyncio
import contextlib
import re
from collections.abc import Callable
from typing import Any

from .http import HttpSteps


class AiohttpSteps:
    """Gives its connector a transport with no socket."""

    def __init__(self, see: Any) -> None:
        self._see = see

    def answer(self, aiohttp: Any, server: HttpSteps) -> None:
        """Have `server` answer, for the rest of the probe."""

        async def connected(connector: Any, request: Any, _: Any, timeout: Any) -> Any:
            try:
                server.connect(request.url.host)
            except OSError as error:
                raise aiohttp.ClientConnectorError(request.connection_key, error) from error
            waits = timeout.connect or timeout.total, timeout.sock_read or timeout.total
            about = str(request.url.origin()), waits, False not in (request.ssl, connector._ssl)
            protocol = connector._factory()
            protocol.connection_made(
                _Transport(protocol, lambda sent: server.on_the_wire(sent, *about))
            )
            return protocol

        self._see.replace(aiohttp.TCPConnector, "_create_connection", connected)


class _Transport(asyncio.Transport):
    def __init__(self, protocol: Any, reply: Callable[[bytes], bytes]) -> None:
        super().__init__()
        self._protocol, self._reply, self._written, self._closed = protocol, reply, b"", False

    def write(self, data: Any) -> None:
        self._written += bytes(data)
        head, whole, body = self._written.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: (\d+)", head)
        if b"chunked" in head.lower() and not body.endswith(b"0\r\n\r\n"):
            return
        if whole and len(body) >= (int(length[1]) if length else 0):
            asyncio.get_running_loop().call_soon(self._answer)

    def is_closing(self) -> bool:
        return self._closed

    def close(self) -> None:
        self._lost(None)

    abort = close

    def _answer(self) -> None:
        try:
            self._protocol.data_received(self._reply(self._written))
        except TimeoutError:
            self._protocol._on_read_timeout()
        except OSError as error:
            self._lost(error)

    def _lost(self, error: OSError | None) -> None:
        if not self._closed:
            self._closed = True
            with contextlib.suppress(RuntimeError):
                asyncio.get_running_loop().call_soon(self._protocol.connection_lost, error)
