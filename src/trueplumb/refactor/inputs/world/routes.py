"""Requests for an app's routes, from what they declare and what they read."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from trueplumb.refactor.inputs.compounds import ABSENT, Either, Fixed, Many, OneOf, Slot, Slots
from trueplumb.refactor.inputs.guesser import Guesser, Shape, UnbuildableError
from trueplumb.refactor.inputs.texts import Text
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Kind
from trueplumb.refactor.inputs.world.chains import Listed, Some
from trueplumb.refactor.inputs.world.facts import Outline, Site, World
from trueplumb.refactor.inputs.world.reads import json_of, word_of
from trueplumb.refactor.inputs.world.schemas import of_schema
from trueplumb.refactor.source.syntax import Function

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_HEADER = re.compile(r"[a-z]+(-[a-z]+)+|origin|host|authorization|accept|referer|range|vary")
# The server sets these, from the body.
_OF_BODIES = ("content-length", "transfer-encoding")
_OF_TEXTS = {"body", "get_data", "receive_text"}
_ANY: Outline = {"function": ":", "key": "/", "values": [], "methods": ["GET"]}


class Routes:
    """The steps that send requests to a site."""

    def __init__(self, world: World, guesser: Guesser) -> None:
        self._world, self._guesser, self._reads = world, guesser, world.reads

    def opening(self, site: Site, parameters: Sequence[Shape], function: str) -> Iterator[Kind]:
        """Yield the steps that serve the app, and give it a session or its dependencies."""
        yield OneOf([f"see.{site.library}.serve({site.root})"])
        names = {
            name: Use().called(name) for own in site.entries for name in own.get("session", ())
        }
        if site.library == "flask" and (keys := names | self._reads.keys("session")):
            slots = [Slot(n, f"{n!r}: ", self._stored(n, use), True) for n, use in keys.items()]
            session = Slots("see.flask.session({", slots, "})")
            yield Either([session, session, session, ABSENT])
        for own in (own for own in parameters if own["name"] in self._world.overrides):
            with suppress(UnbuildableError):
                kind = self._guesser.kind(
                    own["shape"], self._reads.parameter(function, own["name"])
                )
                source = self._world.overrides[own["name"]]
                yield Fixed(f"see.starlette.override({source}, {{}})", [kind])

    def request(self, entry: Outline, head: str = "see.web.request('app', ") -> Kind:
        """Return a request for a route, by one of its methods or at times by one that it names."""
        function, paths = entry["function"].partition(":")[2], OneOf([repr(entry["key"])])
        values = [self._declared(function, name, schema) for name, schema in entry["values"]]
        methods = [*entry["methods"] * 6, *self._named_methods(function)]
        kinds = {m: self._request(head, m, [paths, *values], entry) for m in dict.fromkeys(methods)}
        return Either([kinds[method] for method in methods])

    def within(self) -> Kind:
        """Return the step after which calls are made within a request."""
        head, path = "see.flask.within(", [OneOf(["'/'"])]
        return Either([self._request(head, method, path, _ANY) for method in ("GET", "POST")])

    def anywhere(self, app: str, *, is_asgi: bool) -> Kind:
        """Return a request for an app that declares nothing."""
        texts = self._world.texts
        paths = ["/", "/a/b", *(own for own in texts if re.fullmatch(r"/[\w/.-]+", own))]
        path = OneOf([*map(repr, [*paths, *(f"{own}/x" for own in paths[2:])])])
        methods = ["GET", "GET", "GET", "POST", *(own for own in texts if own in _METHODS)]
        if is_asgi and {"http", "websocket", "lifespan"} & {*self._world.own.texts}:
            methods += ["WEBSOCKET", "LIFESPAN"]
        entry = {**_ANY, "header": {name: {} for name in _header_names(self._world)}}
        head = f"see.web.request({app!r}, "
        return Either([self._request(head, method, [path], entry) for method in methods])

    def _request(self, head: str, method: str, path: Sequence[Kind], entry: Outline) -> Kind:
        function = entry["function"].partition(":")[2]
        # Each part but the path writes its own label, so that an empty one is left out.
        parts = [*path]
        for part, declared in (("query", "query"), ("headers", "header"), ("cookies", "cookie")):
            if record := self._record(part, function, entry.get(declared, {})):
                parts.append(Fixed(f"{part}={{}}", [record]))
        bodies = [*self._bodies(function, entry)] if method not in ("GET", "HEAD") else []
        if bodies:
            parts.append(Either([*bodies * 12, ABSENT]))
        return Listed(f"{head}{method!r}, ", parts, ")")

    def _bodies(self, function: str, entry: Outline) -> Iterator[Kind]:
        reads, guesser = self._reads, self._guesser
        if "json" in entry:
            yield Fixed("json={}", [of_schema(entry["json"], Use(), guesser)])
        elif reads.of("json").parts or {"get_json", "is_json"} & self._world.words:
            whole = json_of(reads.of("json"), guesser)
            lax = json_of(reads.of("json"), guesser, lax=True)
            yield Fixed("json={}", [Either([whole, whole, lax])])
        fields, needed = (entry.get("form", {}).get(own, {}) for own in ("properties", "required"))
        files = [name for name, own in fields.items() if re.search("binary|octet", str(own))]
        texts = {n: own | {"needed": n in needed} for n, own in fields.items() if n not in files}
        parts = [Slot("", "form=", own) for own in [self._record("form", function, texts)] if own]
        if files := [*files, *reads.keys("files")]:
            names = [
                "a.txt",
                *(f"a.{own.lstrip('.')}" for own in self._world.texts if len(own) < 6),
            ]
            names = [name for name in names if name[2:].isalnum()]
            file = Fixed("({}, {})", [OneOf([*map(repr, [*names, ""])]), Text()])
            parts.append(
                Slot("", "files=", Slots("{", [Slot(n, f"{n!r}: ", file) for n in files], "}"))
            )
        if parts:
            yield Slots("", parts, "")
        elif entry["function"] == ":" or ("json" not in entry and self._world.words & _OF_TEXTS):
            yield Fixed("text={}", [Text()])

    def _record(self, source: str, function: str, declared: Mapping[str, Outline]) -> Kind | None:
        """What the code takes for granted is seldom left out."""
        use, slots = self._reads.of(source), {}
        for name, own in self._reads.keys(source).items():
            kind = word_of(own, self._guesser)
            kind = Many(kind) if name in self._reads.repeated else kind
            slots[name] = Slot(name, f"{name!r}: ", kind, name in use.optional)
        for name, schema in declared.items():
            kind = self._declared(function, name, schema)
            slots.setdefault(name, Slot(name, f"{name!r}: ", kind, not schema.get("needed")))
        kept = [own for name, own in slots.items() if name.lower() not in _OF_BODIES]
        whole, lax = kept, [own._replace(optional=True) for own in kept]
        return Either([*[Slots("{", whole, "}")] * 5, Slots("{", lax, "}")]) if kept else None

    def _declared(self, function: str, name: str, schema: Outline) -> Kind:
        use = self._reads.parameter(function, name.replace("-", "_"))
        return of_schema(schema, use, self._guesser)

    def _stored(self, name: str, use: Use) -> Kind:
        """A session holds only what the app put there."""
        if name.endswith("id") and not use.parts:
            return OneOf(["'1'", "'2'"] if name[0] == "_" else "112")
        return json_of(use, self._guesser, depth=1)

    def _named_methods(self, function: str) -> list[str]:
        """Return the methods in a view's decorators, in either version."""
        tops = (own for code in self._world.code for own in code if isinstance(own, Function))
        decorators = (d for own in tops if own.name == function for d in own.decorator_list)
        words = {
            w.upper() for own in decorators for w in re.findall(r"[.'](\w+)['(]", ast.unparse(own))
        }
        return [method for method in _METHODS if method in words]


def any_request(app: str, world: World, guesser: Guesser, *, is_asgi: bool) -> Kind:
    """Return a request for an app that a call returned."""
    return Routes(world, guesser).anywhere(app, is_asgi=is_asgi)


def any_app(world: World) -> Kind | None:
    """Return the kind of app that some middleware wraps, if the code is such."""
    is_wsgi = "start_response" in world.words
    if not is_wsgi and not world.words & {"receive", "call_next"}:
        return None
    statuses = [200, 200, 200, 404, 500]
    statuses += [own for own in world.constants if type(own) is int and 200 <= own < 600]
    status = OneOf([*map(str, statuses), "ValueError", *world.errors])
    slots = [Slot(name, f"{name!r}: ", Text(), True) for name in _header_names(world)]
    headers = Either([OneOf(["{}"]), Slots("{", slots, "}")])
    sizes = [own for own in world.constants if type(own) is int and 9 < own < 5_000]
    long = OneOf([f"'a' * {size + more}" for size in sizes or [10] for more in (0, -1)])
    maker = "a_wsgi_app" if is_wsgi else "an_asgi_app"
    parts = Some(Either([Text(), Text(), long]), (1, 1, 2, 3))
    return Fixed(f"see.web.{maker}({{}}, {{}}, {{}})", [status, headers, parts], "app")


def _header_names(world: World) -> list[str]:
    texts = (re.sub("^HTTP_(.*)", lambda m: m[1].replace("_", "-"), own) for own in world.own.texts)
    names = (own.lower() for own in texts if _HEADER.fullmatch(own.lower()))
    return [name for name in dict.fromkeys(names) if name not in _OF_BODIES][:12]
