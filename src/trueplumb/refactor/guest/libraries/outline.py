"""Say what a program returns and registers, so that probes can be written for it."""

import builtins
import contextlib
import inspect
import sys
from itertools import islice
from typing import Any

About = dict[str, Any]
# The library that serves an instance of each class, and how much of the program it holds.
_ROOTS = {
    ("flask", "Flask"): ("flask", 2),
    ("flask", "Blueprint"): ("flask", 0),
    ("starlette", "Starlette"): ("starlette", 2),
    ("fastapi", "APIRouter"): ("starlette", 0),
    ("typer", "Typer"): ("click", 0),
    ("click", "Command"): ("click", 0),
}
_MOST_ENTRIES, _MOST_OTHERS, _MOST_PARTS = 30, 16, 8


class OutlineSteps:
    """Each of these steps gives JSON, and is never pinned."""

    def __init__(self, see: Any) -> None:
        self._see = see

    def results(self, name: str, module: Any) -> About:
        """Describe a result, and those of its parts that can be called, by their names."""
        value = self._see.made.get(name)
        parts = {name: value}
        if isinstance(value, (tuple, list)):
            parts |= {f"{name}[{at}]": own for at, own in enumerate(value)}
        elif isinstance(value, dict):
            parts |= {
                f"{name}[{k!r}]": own for k, own in value.items() if isinstance(k, (str, int))
            }
        elif inspect.isfunction(value) or type(value).__name__ in self._see.fields:
            held = getattr(value, "__dict__", {}).items()
            parts |= {
                f"{name}.{k}": own for k, own in held if k[0] != "_" and inspect.isroutine(own)
            }
        outlines = ((path, _outline(own, module)) for path, own in islice(parts.items(), 100))
        return dict(islice(((path, own) for path, own in outlines if own), _MOST_PARTS))

    def errors(self, module: Any, names: list[str]) -> About:
        """Say how a probe can name each exception of a module that needs only a message."""
        sources = {}
        for name in names:
            with contextlib.suppress(Exception):
                kind = eval(name, vars(module))  # noqa: S307 - this is the sandbox
                for own in kind if isinstance(kind, tuple) else [kind]:
                    if isinstance(own("it failed"), BaseException) and own.__name__[0] != "_":
                        home = "" if own.__module__ == "builtins" else f"load({own.__module__!r})."
                        sources[home + own.__qualname__] = name
        return sources

    def roots(self, modules: dict[str, str]) -> About:
        """Name the apps, routers and commands in some modules, but those in another's group."""
        roots, inner = dict[int, Any](), set[int]()
        for home, start in modules.items():
            for name, value in [*getattr(sys.modules.get(home), "__dict__", {}).items()]:
                if root := _root_of(value):
                    roots.setdefault(id(value), (f"{start}.{name}", root))
                    inner |= {*map(id, getattr(value, "commands", {}).values())}
                    inner |= {id(g.typer_instance) for g in getattr(value, "registered_groups", ())}
        return dict(root for key, root in roots.items() if key not in inner)

    def entries(self, library: str, root: Any, wanted: list[str]) -> About:
        """List the routes or commands that are or use a `wanted` function, and a few others."""
        steps, near, others = getattr(self._see, library), list[About](), list[About]()
        for entry in steps.entries(root):
            is_near = not wanted or {entry["function"], *entry["uses"]} & {*wanted}
            (near if is_near else others).append(entry | {"near": bool(is_near)})
        near.sort(key=lambda entry: [*wanted, entry["function"]].index(entry["function"]))
        others = [own for own in others if near and _is_programs(own["function"], near[0])]
        group = near[0]["key"].rpartition(" ")[0] if near else ""
        others.sort(
            key=lambda e: (not e["key"].startswith(group), "POST" not in e.get("methods", ()))
        )
        entries = [*near[:_MOST_ENTRIES], *others[:_MOST_OTHERS]]
        for entry in entries:
            with contextlib.suppress(Exception):
                entry.update(entry.pop("details")())
        settings = steps.settings() if hasattr(steps, "settings") else {}
        return {"entries": entries, "settings": settings}


def name_of(function: Any) -> str:
    """Name a function by its module, and the function or class that holds it there."""
    with contextlib.suppress(Exception):
        function = inspect.unwrap(getattr(function, "func", function))
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{getattr(named, '__module__', '')}:{named.__qualname__.partition('.')[0]}"


def as_words(words: Any) -> list[str]:
    """Return values as the words of a command line."""
    return [str(word).replace("\0", "") for word in words]


def _is_programs(function: str, entry: About) -> bool:
    top, other = (own.replace(":", ".").split(".")[0] for own in (function, entry["function"]))
    return top == other


def _root_of(value: Any) -> tuple[str, int] | None:
    kinds = ((own.__module__.partition(".")[0], own.__name__) for own in type(value).__mro__)
    return next((_ROOTS[own] for own in kinds if own in _ROOTS), None)


def _outline(value: Any, module: Any) -> About | None:
    from ..annotations import Reader

    if any(hasattr(type(value), name) for name in ("__enter__", "__aenter__")):
        return {"is": "context"}
    if not callable(value) or inspect.isclass(value):
        return None
    function = value if inspect.isroutine(value) else getattr(value, "func", value.__call__)
    parameters = Reader(module).parameters(value)
    names = [own["name"] for own in parameters]
    if names[1:] in (["receive", "send"], ["start_response"]):
        return {"is": "app", "asgi": len(names) == 3}
    name = getattr(getattr(function, "__code__", None), "co_name", "")
    is_wrapper = getattr(value, "__name__", "") == "work"
    if is_wrapper and inspect.isfunction(value):
        # Its own parameters, and not those of the function that it wraps.
        bare = type(value)(
            value.__code__, vars(builtins), name, value.__defaults__, value.__closure__
        )
        bare.__kwdefaults__ = value.__kwdefaults__
        parameters = Reader(module).parameters(bare)
    return {"is": "function", "name": name, "parameters": parameters}
