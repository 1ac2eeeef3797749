"""What callers rely on in a signature and ordinary probes miss: keywords, defaults and routes."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trueplumb.refactor.inputs.literals import call_of
from trueplumb.refactor.sandbox.lab import Steps, length

# A function or a class, as `guest.reflection` describes it.
About = Mapping[str, Any]
Parameters = Sequence[Mapping[str, Any]]

_MOST_BY_NAME = 12


def further_probes(name: str, ours: About, theirs: About, pins: Sequence[Steps]) -> list[Steps]:
    """Return the requests that either version routes, and pins that name each moved parameter."""
    found = [[step] for step in sorted({*ours.get("routes", ()), *theirs.get("routes", ())})]
    for callee, (old, new) in _signatures(name, ours, theirs).items():
        for at, parameter in enumerate(old):
            kept = new[at] if at < len(new) else {}
            is_kept = kept.get("name") == parameter["name"] and kept["named"]
            if parameter["named"] and not is_kept and not parameter["name"].startswith("_"):
                named = (_by_name(steps, name, callee, old, at) for steps in pins)
                found += sorted(filter(None, named), key=length)[:_MOST_BY_NAME]
    return found


def changes(name: str, ours: About, theirs: About) -> Iterator[str]:
    """Say what a caller could write for the original, and not with the same meaning now."""
    for callee, (old, new) in _signatures(name, ours, theirs).items():
        by_name, forms = {own["name"]: own for own in new}, {own["form"] for own in new}
        for at, parameter in enumerate(old):
            word = parameter["name"]
            is_keyword = parameter["named"] or parameter["form"] == "keyword"
            kept = by_name.get(word) if is_keyword else new[at] if at < len(new) else None
            if word.startswith("_"):
                continue
            if parameter["form"] in ("many", "keywords"):
                if parameter["form"] not in forms:
                    yield f"{callee} no longer takes any number of {word}"
            elif kept is None or (is_keyword and not (kept["named"] or kept["form"] == "keyword")):
                yield f"{callee} no longer has the parameter {word}"
            elif parameter["optional"] and not kept["optional"]:
                yield f"{callee} no longer has a default for {word}"
            elif parameter["optional"] and parameter["default"] != kept["default"]:
                yield f"the default of {word} in {callee} changed, and no probe showed what it does"


def unfilled(about: About, pins: Sequence[Steps]) -> set[str]:
    """Return the optional parameters that cannot be built, and `**kwargs` if no test fills it."""
    callables = (about, *about.get("members", {}).values())
    parameters = [own for callee in callables for own in callee.get("parameters", ())]
    calls = (call_of(step) for steps in pins for step in steps if not step.startswith("see.wait"))
    others = {own.arg for call in calls for own in call.keywords} - {p["name"] for p in parameters}
    return {
        own["name"]
        for own in parameters
        if (not others if own["form"] == "keywords" else own["optional"] and _is_foreign(own))
    }


def _is_foreign(parameter: Mapping[str, Any]) -> bool:
    shape = parameter["shape"]
    return any(own["is"] == "foreign" for own in (shape, *shape.get("of", ())))


def _signatures(name: str, ours: About, theirs: About) -> dict[str, tuple[Parameters, Parameters]]:
    """Pair the parameters of a public function, or of a class and of its public methods."""
    found = {name: (ours.get("parameters", []), theirs.get("parameters", []))}
    for member, own in ours.get("members", {}).items():
        other = theirs.get("members", {}).get(member, {})
        is_public = member[0] != "_" or member == "__call__"
        if is_public and "parameters" in own and "parameters" in other:
            found[f"{name}.{member}"] = own["parameters"], other["parameters"]
    return {} if name.startswith("_") else found


def _by_name(steps: Steps, name: str, callee: str, parameters: Parameters, first: int) -> Steps:
    """Cut a probe at its first call that can name its arguments from `first` on, and name them."""
    for at, step in enumerate(steps):
        call = call_of(step)
        match call:
            case ast.Call(ast.Attribute(attr="method"), [ast.Constant(method), *_]):
                called = f"{name}.{method!s}"
            case _:
                called = ast.unparse(call.args[0]).removeprefix("m.") if call.args else ""
        given = call.args[1 + first :]
        names = [own["name"] for own in parameters[first:] if own["named"]]
        if called == callee and 0 < len(given) <= len(names):
            call.args = call.args[: 1 + first]
            call.keywords[:0] = map(ast.keyword, names, given)
            return [*steps[:at], ast.unparse(call)]
    return []
