"""Answer the requests of httpx."""

from typing import Any

from .http import HttpSteps, Sent


class HttpxSteps:
    """Stands in for its transports, and raises the errors that they would."""

    def __init__(self, see: Any) -> None:
        self._see = see

    def answer(self, httpx: Any, server: HttpSteps) -> None:
        """Have `server` answer, for the rest of the probe."""

        def handle(transport: Any, request: Any) -> Any:
            context = getattr(getattr(transport, "_pool", None), "_ssl_context", None)
            timeouts = request.extensions.get("timeout", {})
            about = (timeouts.get("connect"), timeouts.get("read")), _is_checked(context)
            sent = Sent(request.method, str(request.url), request.headers.items(), b"", *about)
            try:
                server.connect(request.url.host)
                status, headers, body = server.exchange(sent._replace(body=request.read()))
            except ConnectionRefusedError as error:
                raise httpx.ConnectError(str(error)) from error
            except TimeoutError as error:
                raise httpx.ReadTimeout(str(error)) from error
            except ConnectionResetError as error:
                raise httpx.ReadError(str(error)) from error
            return httpx.Response(status, headers=headers, stream=httpx.ByteStream(body))

        async def handle_async(transport: Any, request: Any) -> Any:
            await request.aread()
            return handle(transport, request)

        self._see.replace(httpx.HTTPTransport, "handle_request", handle)
        self._see.replace(httpx.AsyncHTTPTransport, "handle_async_request", handle_async)


def _is_checked(context: Any) -> bool:
    return bool(getattr(context, "verify_mode", True))
