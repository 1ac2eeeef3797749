"""What is returned and never used, and what a route or a command declares in another way."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from trueplumb.refactor.guest.descriptions import FUNCTION
from trueplumb.refactor.guest.watch import CONTEXT_MANAGER
from trueplumb.refactor.inputs.world.facts import Site, World
from trueplumb.refactor.records import Pin
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.syntax import Function

DECLARING = re.compile(
    r"route|api_route|get|post|put|patch|delete|websocket|command|group|callback"
    r"|option|argument|pass_context|pass_obj"
)
# The step that answers, how a good answer starts, and how what is answered starts.
_ANSWERS = (
    ("see.http.answer(", "{'status': 20", "send "),
    ("see.process.answer(", "{'out'", "run ["),
)
_GIVEN = re.compile(r"see\.\w+\.an?_")
_USING = re.compile(r"""see\.(?:returned\.call|returned\.enter|web\.request)\((['"])(.+?)\1[,)]""")


def unused_results(target: Target, pins: Sequence[Pin]) -> Iterator[str]:
    """Say so if a result holds more functions than the pins go on to use with success."""
    held, used = defaultdict[str, int](int), defaultdict[str, set[str]](set)
    for step, seen in (own for pin in pins for own in zip(pin.steps, pin.seen, strict=False)):
        if (use := _USING.match(step)) and "returns" in seen:
            used[use[2][0]].add(use[2])
        if name := _result_of(step, target):
            text = seen.get("returns", "") + seen.get("yields", "")
            count = text.count(FUNCTION) + text.count(CONTEXT_MANAGER)
            # An object may keep the functions that it was given.
            given = len(_GIVEN.findall(step)) if name == "i" else 0
            held[name] = max(held[name], count - given)
    if any(count > len(used[name]) for name, count in held.items()):
        yield "it returns a function or a context manager that no probe could use"


def unanswered(pins: Sequence[Pin]) -> Iterator[str]:
    """Say so if the code makes requests, and no pin goes on from a good reply to a result."""
    for step, good, tried in _ANSWERS:
        asking = [p for p in pins if any(tried in seen.get("tries", "") for seen in p.seen)]
        answered = (pin for pin in asking if any(own.startswith(step + good) for own in pin.steps))
        results = (seen for pin in answered for seen in pin.seen if tried in seen.get("tries", ""))
        is_scripted = any(own.startswith(step) for pin in asking for own in pin.steps)
        if is_scripted and not any("returns" in seen for seen in results):
            yield "no reply that was made up for its requests or commands suited it"


def redeclared(site: Site, theirs: dict[str, Any] | None) -> Iterator[str]:
    """Say what the rewrite declares otherwise. An option or a route that is new is no change."""
    if theirs is None:
        yield "the rewrite's routes or commands could not be listed"
        return
    for entry in site.entries:
        methods = entry.get("methods", ())
        name = " ".join([*methods, entry["key"] or "the command"])
        alike = (own for own in theirs["entries"] if own["key"] == entry["key"])
        kept: Any = next(
            (own["declared"] for own in alike if own.get("methods", ()) == methods), {}
        )
        for part in (own for own, text in entry["declared"].items() if kept.get(own) != text):
            yield f"the {part} of {name} is declared otherwise, and no probe showed what that does"
    for name in sorted({*site.settings, *theirs["settings"]}) if site.settings else ():
        if site.settings.get(name) != theirs["settings"].get(name):
            yield f"the app's {name} is set otherwise, and no probe showed what that does"


def _result_of(step: str, target: Target) -> str | None:
    """Return the first letter of the name of a step's result, if that is the target's doing."""
    if use := _USING.match(step):
        return "f" if use[2].startswith("it") else chr(ord(use[2][0]) + 1)
    if step.startswith("see.new("):
        return "i" if target.method in (None, "__init__") else None
    is_other = step.startswith(("see.method(", "see.attribute(")) and target.method is not None
    return None if is_other and repr(target.method) not in step else "f"


def is_declaration(decorator: ast.expr, world: World) -> bool:
    """Say whether a decorator only declares what `redeclared` compares, or what a probe shows."""
    if world.site is None or not world.site.is_own:
        return False
    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
    name = ast.unparse(callee).rpartition(".")[2]
    helpers = world.functions.get(name, [])
    if not helpers:
        return DECLARING.fullmatch(name) is not None
    nodes = (node for own in helpers for node in ast.walk(own))
    wraps = any(isinstance(own, Function) and own.args.kwarg for own in nodes if own not in helpers)
    return world.site.library == "click" and not wraps
