"""What every request must pass: its host, its origin, the token and its size."""

import hmac
import re
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trueplumb.spelling import spelled_for
from trueplumb.web.site import RefusalError

UPLOAD_ROUTE, SIGN_IN_ROUTE = "/api/files", "/api/page/token"
MOST_UPLOADED, MOST_SENT = 256 * 2**20, 2**20
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; object-src 'none'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def refused(refusal: RefusalError) -> Response:
    """Answer with a refusal's status and reason."""
    headers = {} if refusal.wait is None else {"Retry-After": str(refusal.wait)}
    reason = str(refusal).encode(errors="replace").decode()
    return JSONResponse({"error": reason}, refusal.status, headers)


class Door:
    """The token, and the ticket that a browser keeps in its place until the server stops.

    A ticket may go in an address, as a stream or a download needs. It is no cookie, since a cookie
    would be sent to every other port of this host.
    """

    def __init__(self, token: str) -> None:
        self._token, self._ticket = token, secrets.token_urlsafe()

    def ticket_for(self, given: str) -> str | None:
        """Return the ticket, if this is the token."""
        return self._ticket if _is_same(given, self._token) else None

    def admits(self, request: Request) -> bool:
        """Say whether a request carries the token or the ticket."""
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        ticket = request.query_params.get("ticket", "")
        return _is_same(bearer, self._token) or _is_same(ticket, self._ticket)


class Guard:
    """With a token, any host name is served, since a site that borrows one still lacks that."""

    def __init__(self, app: ASGIApp, *, host: str, door: Door | None, replay_only: bool) -> None:
        self._app, self._door, self._replay_only = app, door, replay_only
        self._names = {*_LOOPBACK_NAMES, host.lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse a request, or pass it on and add our headers to its answer."""
        if scope["type"] != "http":
            return
        request, received = Request(scope), 0
        most = MOST_UPLOADED if scope["path"] == UPLOAD_ROUTE else MOST_SENT

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            return message if received <= most else {"type": "http.disconnect"}

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        async def unless_too_large(message: Message) -> None:
            if received <= most:
                await marked(message)

        try:
            self._check(request, most)
            with spelled_for("page"):
                await self._app(scope, counted, unless_too_large)
            _require_size(received, most)
        except RefusalError as refusal:
            await refused(refusal)(scope, receive, marked)

    def _check(self, request: Request, most: int) -> None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        if self._door is None and re.sub(r":\d+$", "", host).strip("[]") not in self._names:
            raise RefusalError(
                403,
                "This server answers only to 127.0.0.1 and localhost. To reach it by another name, "
                "start it with --token.",
            )
        if not path.startswith("/api/"):
            return
        if _is_foreign(headers.get("origin"), host) or headers.get("sec-fetch-site") in (
            "cross-site",
            "same-site",
        ):
            raise RefusalError(403, "Another site may not use this server. Open its own page.")
        if path != SIGN_IN_ROUTE:
            if self._door is not None and not self._door.admits(request):
                raise RefusalError(401, "This server needs the token that it was started with.")
            if self._replay_only and request.method not in ("GET", "HEAD"):
                raise RefusalError(
                    403, "This server only replays saved runs. Run `trueplumb serve` for your own."
                )
        _require_size(int(headers.get("content-length", 0)), most)


def _is_foreign(origin: str | None, host: str) -> bool:
    try:
        return origin is not None and urlsplit(origin.lower()).netloc != host
    except ValueError:
        return True


def _is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _require_size(size: int, most: int) -> None:
    if size > most:
        raise RefusalError(
            413,
            f"That is over the {most / 2**20:g} MiB that the page takes. Use the command line, "
            "which takes more, or send less.",
        )
