"""Send requests to an ASGI or a WSGI app, as a browser would, and give middleware an app."""

import contextlib
import inspect
import io
import json
import re
import sys
from collections.abc import Iterator
from http.client import responses
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlencode

from ..descriptions import Seen
from ..streams import Endless
from .http import Headers, as_headers

_MOST_PARTS = 200
# A server or a clock sets these, or they follow from the body.
_UNSEEN = ("content-length", "date", "etag", "last-modified")
_AS_SETS = ("allow", "vary", "access-control-allow-methods")
_DELETING = re.compile(r"(?i); *(max-age=(0|-)|expires=[^;]* 1970 )")


class Request(NamedTuple):
    """Its `path` and `query` are encoded."""

    method: str
    path: str
    query: str
    headers: dict[str, str]
    body: bytes

    def environ(self) -> dict[str, Any]:
        """Return it for a WSGI app."""
        names = ((name.upper().replace("-", "_"), own) for name, own in self.headers.items())
        return {n if n.startswith("CONTENT_") else f"HTTP_{n}": own for n, own in names} | {
            "REQUEST_METHOD": self.method,
            "SCRIPT_NAME": "",
            "PATH_INFO": unquote(self.path, "latin-1"),
            "QUERY_STRING": self.query,
            "SERVER_NAME": "localhost",
            "SERVER_PORT": "80",
            "SERVER_PROTOCOL": "HTTP/1.1",
            "REMOTE_ADDR": "127.0.0.1",
            "wsgi.version": (1, 0),
            "wsgi.url_scheme": "http",
            "wsgi.input": io.BytesIO(self.body),
            "wsgi.errors": sys.stderr,
            **dict.fromkeys(("wsgi.multithread", "wsgi.multiprocess", "wsgi.run_once"), False),
        }

    def scope(self) -> dict[str, Any]:
        """Return it for an ASGI app. The methods WEBSOCKET and LIFESPAN stand for those types."""
        if self.method == "LIFESPAN":
            return {"type": "lifespan", "asgi": {"version": "3.0"}, "state": {}}
        of_socket = {"type": "websocket", "scheme": "ws", "subprotocols": []}
        of_http = {"type": "http", "scheme": "http", "method": self.method}
        return (of_socket if self.method == "WEBSOCKET" else of_http) | {
            "asgi": {"version": "3.0"},
            "http_version": "1.1",
            "path": unquote(self.path),
            "raw_path": self.path.encode(),
            "root_path": "",
            "query_string": self.query.encode(),
            "headers": [(name.encode(), own.encode()) for name, own in self.headers.items()],
            "client": ("127.0.0.1", 50_000),
            "server": ("localhost", 80),
        }

    def messages(self) -> list[dict[str, Any]]:
        """Return what an ASGI app receives."""
        if self.method == "LIFESPAN":
            return [{"type": "lifespan.startup"}, {"type": "lifespan.shutdown"}]
        if self.method == "WEBSOCKET":
            text = {"type": "websocket.receive", "text": self.body.decode()}
            end = {"type": "websocket.disconnect", "code": 1_000}
            return [{"type": "websocket.connect"}, text, text, end]
        parts = [self.body[:3], self.body[3:]] if self.body else [b""]
        last = len(parts) - 1
        return [
            {"type": "http.request", "body": part, "more_body": at < last}
            for at, part in enumerate(parts)
        ]


class WebSteps:
    """Keeps the `cookies` that it is sent. `state` is what the start of an ASGI app left."""

    def __init__(self, see: Any) -> None:
        self._see, self.cookies, self.state = see, dict[str, str](), dict[str, Any]()
        self._status, self._headers, self._parts = 0, Headers(), list[bytes]()
        # A framework may say what a cookie holds, and keep an error that it made a page of.
        self.cookie_in_words: Any = lambda text: text
        self.unhandled: list[BaseException] = []

    def serve(self, app: Any) -> Seen:
        """Name an app `app`."""
        self._see.made["app"] = app
        return {}

    def started(self, make: Any, served: Any) -> Seen:
        """Have a framework make its app. What that does is no part of the probe."""
        self._see.made["app"] = self._see.unobserved(lambda: make(served))
        return {}

    def request(self, app: str, method: str, path: str, /, *values: Any, **parts: Any) -> Seen:
        """Send a request to the app of a name. The `values` fill each {} in the path."""
        if not callable(served := self._see.returned.named(app)):
            return {}
        is_asgi = len(inspect.signature(served).parameters) == 3

        def send() -> None:
            self._status, self._headers, self._parts = 0, [], []
            request = self.built(method, path, *values, **parts)
            try:
                if is_asgi:
                    self._see.loop.run(self._to_asgi(served, request))
                else:
                    self._to_wsgi(served, request)
            finally:
                if self._status:
                    self._see.note("answers", self._in_words())
            if self.unhandled:
                raise self.unhandled.pop()

        seen: Seen = self._see.into("response", send)
        return seen

    def built(self, method: str, path: str, /, *values: Any, **parts: Any) -> Request:
        """Make a request. Its parts are query, headers, cookies, json, text, form and files."""
        headers, body = {"host": "localhost"}, parts.get("text", "")
        if "json" in parts:
            headers["content-type"], body = "application/json", json.dumps(parts["json"])
        elif parts.get("files"):
            headers["content-type"] = "multipart/form-data; boundary=boundary"
            body = "".join(_multipart(parts.get("form", {}), parts["files"]))
        elif "form" in parts:
            headers["content-type"] = "application/x-www-form-urlencoded"
            body = urlencode(_pairs(parts["form"]))
        content = body.encode(errors="replace")
        if content:
            headers["content-length"] = str(len(content))
        if cookies := self.cookies | {k: quote(v) for k, v in _pairs(parts.get("cookies", {}))}:
            headers["cookie"] = "; ".join(map("=".join, cookies.items()))
        path, _, query = address(path, values, parts.get("query", {})).partition("?")
        return Request(method, path, query, headers | as_headers(parts.get("headers", {})), content)

    def an_asgi_app(self, status: Any, headers: dict[str, Any], *parts: str) -> Any:
        """Return an app that gives this response or, for a class of exception, raises that."""

        async def app(scope: Any, receive: Any, send: Any) -> None:
            messages = [await receive()]
            while messages[-1].get("more_body"):
                messages.append(await receive())
            body = b"".join(own.get("body", b"") for own in messages)
            self._reached(scope, Request("GET", "/", "", {}, b"").scope(), body, status)
            if scope["type"] == "http":
                pairs = [(k.encode(), v.encode()) for k, v in _of_app(headers, parts)]
                await send({"type": "http.response.start", "status": status, "headers": pairs})
                for at, part in enumerate(parts or [""], 1):
                    more = {"body": part.encode(), "more_body": at < len(parts)}
                    await send({"type": "http.response.body", **more})

        return app

    def a_wsgi_app(self, status: Any, headers: dict[str, Any], *parts: str) -> Any:
        """Return the like, for WSGI."""

        def app(environ: Any, start_response: Any) -> Any:
            usual = Request("GET", "/", "", {}, b"").environ()
            self._reached(environ, usual, environ["wsgi.input"].read(), status)
            start_response(f"{status} {responses.get(status, '')}", _of_app(headers, parts))
            return [part.encode() for part in parts]

        return app

    def _reached(self, given: Any, usual: Any, body: bytes, status: Any) -> None:
        names = sorted(n for n in given if given[n] != usual.get(n) and n != "wsgi.input")
        self._see.note(
            "runs", f"the app on {self._see.text({n: given[n] for n in names})}, {body!r}"
        )
        self._see.clock.elapsed += 0.25
        if isinstance(status, type):
            raise status("it failed")

    def _to_wsgi(self, app: Any, request: Request) -> None:
        def start_response(status: str, headers: Headers, exc_info: Any = None) -> Any:  # noqa: ARG001
            self._status, self._headers = int(status[:3]), [*headers]
            return self._add

        parts = app(request.environ(), start_response)
        with contextlib.closing(parts) if hasattr(parts, "close") else contextlib.nullcontext():
            for part in parts:
                self._add(part)

    async def _to_asgi(self, app: Any, request: Request) -> None:
        import asyncio

        waiting, ended = request.messages(), asyncio.Event()

        async def receive() -> dict[str, Any]:
            if waiting:
                return waiting.pop(0)
            # The client waits for the response, though not for ever.
            if request.method not in ("WEBSOCKET", "LIFESPAN") and self._status:
                await ended.wait()
            for _ in range(50 * (not ended.is_set())):
                await asyncio.sleep(0)
            return {"type": "http.disconnect"}

        async def send(message: Any) -> None:
            if message["type"] == "http.response.start":
                pairs = message.get("headers", ())
                self._headers = [(k.decode("latin-1"), v.decode("latin-1")) for k, v in pairs]
                self._status = int(message["status"])
            elif message["type"] == "http.response.body":
                self._add(message.get("body", b""))
                if not message.get("more_body"):
                    ended.set()
            else:
                self._see.note("answers", self._see.text(dict(sorted(message.items()))))

        await app(
            request.scope() | ({"state": {**self.state}} if self.state else {}), receive, send
        )

    def _add(self, part: bytes) -> None:
        self._parts.append(bytes(part))
        if len(self._parts) > _MOST_PARTS:
            raise Endless(f"after {_MOST_PARTS} parts of a response")

    def _in_words(self) -> str:
        body, headers = b"".join(self._parts), []
        for name, value in sorted(((k.lower(), v) for k, v in self._headers), key=lambda p: p[0]):
            shown = ", ".join(sorted(value.split(", "))) if name in _AS_SETS else value
            if name == "set-cookie":
                cookie, _, content = value.split(";")[0].partition("=")
                self.cookies[cookie], shown = content, self.cookie_in_words(value)
                if _DELETING.search(value):
                    del self.cookies[cookie]
            if name not in _UNSEEN or (name == "content-length" and value != str(len(body))):
                headers.append(f"{name}: {shown}")
        text = body.decode(errors="backslashreplace")
        if "content-type: application/json" in headers:
            with contextlib.suppress(ValueError, LookupError, TypeError):
                text = json.dumps(data := json.loads(body), ensure_ascii=False, sort_keys=True)
                # How FastAPI words a fault is a message.
                if self._status == 422:
                    text = f"faults in {sorted({str(own['loc']) for own in data['detail']})}"
        return f"{self._status} with {text!r} and the headers {headers}"


def address(path: str, values: Any, query: dict[str, Any]) -> str:
    """Return a path with its values filled in, and its query."""
    path = path.format(*(quote(_written(own), errors="replace") for own in values))
    return f"{path}?{urlencode(pairs, errors='replace')}" if (pairs := _pairs(query)) else path


def _written(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _pairs(values: dict[str, Any]) -> Headers:
    lists = ((name, own if isinstance(own, list) else [own]) for name, own in values.items())
    return [(name, _written(own)) for name, items in lists for own in items if own is not None]


def _multipart(form: dict[str, Any], files: dict[str, tuple[str, str]]) -> Iterator[str]:
    parts = [(name, "", text) for name, text in _pairs(form)]
    parts += [(name, f'; filename="{file}"', text) for name, (file, text) in files.items()]
    for name, file, text in parts:
        yield f'--boundary\r\nContent-Disposition: form-data; name="{name}"{file}\r\n\r\n{text}\r\n'
    yield "--boundary--\r\n"


def _of_app(headers: dict[str, Any], parts: tuple[str, ...]) -> Headers:
    usual = {"content-type": "text/plain", "content-length": str(len("".join(parts).encode()))}
    return [*(usual | as_headers(headers)).items()]
