"""Serve a FastAPI or Starlette app, a router or a factory's app, and list its routes."""

import contextlib
import functools
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

from ..descriptions import Seen
from .outline import About, name_of

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_TYPES = {"Integer": "integer", "Float": "number", "UUID": "uuid"}
_DOCUMENTATION = {"title", "description", "summary", "operationId", "tags", "deprecated"}
_DOCUMENTATION |= {"example", "examples"}
_OF_RESPONSES = re.compile(r"response_model_(ex|in|by).*|status_code")
_DEEPEST = 14


class StarletteSteps:
    """Steps on the app that is served."""

    def __init__(self, see: Any) -> None:
        self._see = see
        self._app: Any = None

    def serve(self, served: Any) -> Seen:
        """Name an app `app`, and start it."""
        seen: Seen = self._see.web.started(self._made, served)
        return seen

    def override(self, dependency: Any, value: Any) -> Seen:
        """Have a dependency give this value."""
        if self._app is not None:
            overrides = self._app.dependency_overrides | {dependency: lambda: value}
            self._see.replace(self._app, "dependency_overrides", overrides)
        return {}

    def entries(self, served: Any) -> Iterator[About]:
        """Yield each route. Its `details` take time, and so are a function."""
        self.serve(served)
        app = self._app
        hooks = [*app.exception_handlers.values(), app.router.lifespan_context]
        for own in app.user_middleware:
            hooks += [own.cls, *getattr(own, "kwargs", {}).values()]
        for prefix, route in _routes(app.routes, ""):
            endpoint, needs = route.endpoint, [*_dependencies(getattr(route, "dependant", None))]
            kinds = {name: type(own).__name__ for name, own in route.param_convertors.items()}
            methods = getattr(route, "methods", None)
            methods = methods or [own for own in _METHODS if hasattr(endpoint, own.lower())]
            names = re.findall(r"{(\w+)", path := prefix + route.path_format)
            types = [
                _TYPES.get(kinds.get(n, "").removesuffix("Convertor"), "string") for n in names
            ]
            entry = {
                "function": name_of(endpoint),
                "uses": [*map(name_of, (*hooks, *(own.call for own in needs)))],
                "key": re.sub(r"{[^}]*}", "{}", path),
                "methods": sorted({*methods} - {"HEAD", "OPTIONS"}) or ["WEBSOCKET"],
                "values": [(n, {"type": kind}) for n, kind in zip(names, types, strict=True)],
                "declared": {"route": repr((sorted(methods), route.name, [*kinds.values()]))},
            }
            yield entry | {"details": functools.partial(self._details, route, entry, needs)}

    def settings(self) -> dict[str, str]:
        """Describe what a factory set."""
        plain = {k: v for k, v in vars(self._app).items() if isinstance(v, (str, bool, type(None)))}
        plain = {name: own for name, own in plain.items() if name not in _DOCUMENTATION}
        plain["middleware"] = [repr(own) for own in self._app.user_middleware]  # type: ignore[assignment]
        return {name: self._see.text(own) for name, own in plain.items()}

    def _made(self, served: Any) -> Any:
        loop, app = self._see.loop, served
        if not hasattr(served, "routes"):
            app = served()
        elif hasattr(served, "include_router") and not hasattr(served, "router"):
            app = sys.modules["fastapi"].FastAPI()
            app.include_router(served)
        self._app, life = app, app.router.lifespan_context(app)

        def stop() -> None:
            self._see.unobserved(lambda: life.__aexit__(None, None, None))

        # Its start may need a server, which many of its routes can do without.
        with contextlib.suppress(Exception):
            self._see.web.state = dict(loop.run(life.__aenter__()) or {})
            self._see.undo.callback(stop)
        return app

    def _details(self, route: Any, entry: About, needs: list[Any]) -> About:
        """Return what FastAPI says that a route takes."""
        if not hasattr(route, "dependant"):
            return {}
        from fastapi.openapi.utils import get_openapi

        whole = get_openapi(title="", version="", routes=[route])
        operations = [own for path in whole["paths"].values() for own in path.values()]
        operation = _resolved(operations[0], whole, 0) if operations else {}
        details: About = {"query": {}, "header": {}, "cookie": {}, "path": dict(entry["values"])}
        declared = dict(entry["declared"])
        for own in operation.get("parameters", ()):
            details[own["in"]][own["name"]] = own["schema"] | {"needed": own.get("required")}
            if own["in"] != "path":
                declared[own["name"]] = json.dumps(own, sort_keys=True)
        for name in (name for own in operation.get("security", ()) for name in own):
            scheme = whole["components"]["securitySchemes"][name]
            schema = {"enum": ["Bearer token", "Basic dTpw"]} if "name" not in scheme else {}
            details[scheme.get("in", "header")][scheme.get("name", "authorization")] = schema
        for kind, own in operation.get("requestBody", {}).get("content", {}).items():
            details["json" if "json" in kind else "form"] = own.get("schema", {})
        good = {k: v for k, v in operation.get("responses", {}).items() if k.startswith("2")}
        options = {
            n: getattr(route, n)
            for n in dir(getattr(route, "route", route))
            if _OF_RESPONSES.fullmatch(n)
        }
        declared["path"] = json.dumps([*details["path"].values()], sort_keys=True)
        declared["body"] = json.dumps(operation.get("requestBody"), sort_keys=True)
        declared["response"] = json.dumps(good, sort_keys=True) + self._see.text(options)
        declared["dependencies"] = repr(sorted({name_of(own.call).split(":")[1] for own in needs}))
        direct = {own.name: name_of(own.call) for own in route.dependant.dependencies if own.name}
        values = [*details.pop("path").items()]
        return details | {"values": values, "declared": declared, "needs": direct}


def _routes(routes: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    unfold = getattr(sys.modules.get("fastapi.routing"), "iter_route_contexts", iter)
    for route in unfold(routes):
        if getattr(route, "endpoint", None):
            yield prefix, route
        else:
            yield from _routes(
                getattr(route, "routes", ()), prefix + (getattr(route, "path", "") or "")
            )


def _dependencies(dependant: Any) -> Iterator[Any]:
    for own in getattr(dependant, "dependencies", ()):
        yield own
        yield from _dependencies(own)


def _resolved(node: Any, whole: About, depth: int) -> Any:
    """Return part of an OpenAPI document, with each reference filled in and no documentation."""
    if isinstance(node, list):
        return [_resolved(own, whole, depth + 1) for own in node]
    if not isinstance(node, dict):
        return node
    if depth > _DEEPEST:
        return {"type": "null"}
    if "$ref" in node:
        node = whole["components"]["schemas"][node["$ref"].rpartition("/")[2]] | node
    kept = (name for name in node if name not in (*_DOCUMENTATION, "$ref", "properties"))
    resolved = {name: _resolved(node[name], whole, depth + 1) for name in kept}
    if fields := node.get("properties"):
        resolved["properties"] = {n: _resolved(own, whole, depth + 2) for n, own in fields.items()}
    return resolved
