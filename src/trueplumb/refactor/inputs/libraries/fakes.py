"""Fakes for collaborators, with the members that the code uses, and replies that it can read."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from trueplumb.refactor.inputs.analysis.calls import is_collaborator, is_foreign
from trueplumb.refactor.inputs.analysis.evidence import words_of
from trueplumb.refactor.inputs.analysis.scopes import is_named
from trueplumb.refactor.inputs.compounds import Either, Fixed, Many, OneOf, Slot, Slots
from trueplumb.refactor.inputs.shapes import UNKNOWN, Shape, UnbuildableError
from trueplumb.refactor.inputs.uses import Call, Use
from trueplumb.refactor.inputs.values import Kind

if TYPE_CHECKING:
    from trueplumb.refactor.inputs.guesser import Guesser

_FUNCTIONS = {
    "bool": ["lambda *a: len(str(a)) % 2 == 0", "lambda *a: True", "lambda *a: False"],
    "str": ["lambda *a: str(a)[1:4]", "lambda *a: ''"],
    "int": ["lambda *a: len(str(a)) % 3", "lambda *a: 0"],
    "unknown": ["lambda a=0, *_: a", "lambda *a: len(str(a)) % 3", "lambda *a: None"],
}
_PURE = "key keyfunc keyfn pred predicate test cond condition cmp compare filter"
_MOST_UNUSED = 8
_PRESENCE = ("exists", "has", "contains", "has_key")


def scores(use: Use) -> dict[str, float]:
    """An object is likeliest if no plain data has its members. It is the last resort besides."""
    methods = [call for call in use.calls if call.name != "__call__"]
    if any(is_foreign(call.node) for call in methods):
        return {"object": 15}
    if methods and "held" not in use.flags and any(map(is_collaborator, use.names[:2])):
        return {"object": 15}
    is_locked = "entered" in use.flags or "AsyncFor" in use.flags
    return {"object": 6 * bool(use.named("attribute")) + 15 * is_locked + 0.05}


def _object(guesser: "Guesser", _: Shape, use: Use) -> Kind:
    """Make an instance of the program's class that has these members, or else a stand-in."""
    attributes = use.named("attribute")
    wanted = {*attributes, *(call.name for call in use.calls)}
    words = {word for name in use.names for word in words_of(name)}
    for name, about in guesser.members.items() if wanted else ():
        # Many classes have a method of one name, and a class often wraps another with the same.
        is_wrapper = any(name == scope.owner for scope in use.scopes) and "other" not in words
        is_likely = (
            not use.calls or words & {*words_of(name)} or (len(wanted) > 1 and not is_wrapper)
        )
        if is_likely and "members" in about and {*about["members"], *about["fields"]} >= wanted:
            with suppress(UnbuildableError):
                return guesser.kind(about["shape"], use)
    if use.calls or not attributes or use.flags & {"entered", "held"}:
        return _fake(guesser, {}, use)
    slots = [Slot(str(n), f"{n}=", guesser.kind(UNKNOWN, own)) for n, own in attributes.items()]
    return Slots("SimpleNamespace(", slots, ")")


def _fake(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    """Make a fake of the class that a `shape` names, if it names one."""
    spec = guesser.interfaces.get(shape.get("source", ""), {})
    name = next((own.strip("_") for own in use.names if own.strip("_").isidentifier()), "it")
    head = f"Fake({name!r}, " + (f"{shape['source']}, " if spec.get("public") else "")
    with guesser.nested(shape.get("source") or use) as depth:
        slots = [*_members(guesser, spec, use)] if depth <= 1 else []
    return Slots(head, slots, ")", f"a fake {shape.get('name', 'object')}")


def _members(guesser: "Guesser", spec: Shape, use: Use) -> Iterator[Slot]:
    """A member that only the rewrite uses may stand for one that it drops, so it is left out.

    It is kept if the program itself declares the class, since that tells its members apart.
    """
    calls, stated = defaultdict[str, list[Call]](list), spec.get("members", {})
    for call in use.calls:
        calls[call.name].append(call)
    ours = {name for name, own in calls.items() if any(c.scope.module.original for c in own)}
    theirs = {name for name, own in calls.items() if not all(c.scope.module.original for c in own)}
    for name, own in calls.items():
        is_added = ours <= theirs and all(call.is_discarded for call in own)
        if name in ours or is_added or spec.get("own"):
            yield Slot(name, f"{name}=", _method(guesser, name, own, stated.get(name, {})))
    for key, part in use.named("attribute").items():
        name, about = str(key), stated.get(key, {})
        if name in calls or not (f".{name}" in use.flags or spec.get("own") or not spec):
            continue
        if "returns" in about:
            yield Slot(name, f"{name}=", _method(guesser, name, part.calls, about))
        else:
            yield Slot(name, f"{name}=", _value(guesser, about.get("shape", UNKNOWN), part))
    for name, about in stated.items() if spec.get("own") and len(stated) <= _MOST_UNUSED else ():
        if name not in calls and ("attribute", name) not in use.parts and "returns" in about:
            yield Slot(name, f"{name}=", _method(guesser, name, [], about))
    if "held" in use.flags or use.votes["sized"]:
        is_keyed = "key" in use.parts or any(isinstance(key, str) for key in use.named("field"))
        yield Slot(
            "holding", "holding=", guesser.stated({"is": "dict" if is_keyed else "list"}, use)
        )


def _method(guesser: "Guesser", name: str, calls: Sequence[Call], stated: Shape) -> Kind:
    """Make a method's replies. Calls whose first argument is a fixed text each have their own."""
    result, by_text = stated.get("returns", UNKNOWN), defaultdict[str | None, Use](Use)
    for call in (call for call in calls if not call.is_discarded):
        first = next(iter(call.node.args), None)
        is_text = isinstance(first, ast.Constant) and isinstance(first.value, str)
        by_text[getattr(first, "value", None) if is_text else None].same(call.reply)
    is_command = result["is"] == "None" or (bool(calls) and not by_text)
    faults = [*dict.fromkeys(own for call in calls for own in (*call.faults, *call.scope.faults))]
    usual = next(iter(by_text.values())) if len(by_text) == 1 else by_text[None]
    usual = stated.get("use", usual)
    if name in _PRESENCE or name.startswith(("is_", "has_", "can_")):
        usual.vote("bool", 5)
    reply = OneOf(["None"]) if is_command else _value(guesser, result, usual.called(name))
    if faults:
        reply = Either([reply, reply, OneOf([f"raises({own})" for own in faults])])
    slots = [Slot("", "", Many(reply, "bare", lengths=(1, 1, 1, 2, 2, 3)))] * (
        not is_command or bool(faults)
    )
    keyed = {text: own for text, own in by_text.items() if own is not usual and text is not None}
    if keyed and not faults:
        each = [
            Slot(text, f"{text!r}: ", _value(guesser, result, own.called(text)))
            for text, own in keyed.items()
        ]
        slots.append(Slot("", "when=", Slots("{", each, "}")))
    # Code that sleeps between calls waits for another reply.
    is_polled = any("sleep" in call.scope.words for call in calls)
    is_bare = name == "__call__" and not any(call.node.args for call in calls)
    method = Slots("does(" if is_command or is_polled or is_bare else "returns(", slots, ")")
    is_awaited = stated.get("awaited") or any(call.is_awaited for call in calls)
    return Fixed("awaited({})", [method]) if is_awaited else method


def _value(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    """Make a reply. One whose truth is tested may be missing, unless its type says otherwise."""
    try:
        kind = guesser.kind(shape, use)
    except UnbuildableError:
        return OneOf([""])
    is_tested = use.root.votes["tested"] and not use.root.votes["bool"] and kind.name != "bool"
    return (
        Either([kind] * 3 + [OneOf(["None"])]) if is_tested and shape["is"] == "unknown" else kind
    )


def subclass(guesser: "Guesser", name: str, abstract: Shape) -> Kind:
    """Make a subclass of an abstract class, whose missing members are fakes."""
    slots = []
    for key, about in abstract.items():
        use = guesser.uses.result(f"{name}.{key}")
        if "returns" in about:
            slots.append(Slot(key, f"{key}=", _method(guesser, key, [], {**about, "use": use})))
        else:
            value = _value(guesser, about["shape"], guesser.uses.attribute(name, key))
            slots.append(Slot(key, f"{key}=", value))
    return Slots(f"subclass(m.{name}, ", slots, ")", "a subclass")


def _stream(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    items = guesser.stated({"is": "list", "of": shape["of"][:1]}, use)
    return Fixed("Fake('items', holding={})", [items], f"async {items.name}")


def _awaitable(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    result = _value(guesser, [UNKNOWN, *shape["of"]][-1], use)
    return Fixed("callback('work', awaited(does({})))()", [result], "a coroutine")


def _callable(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    """A key or a predicate may be called any number of times. Another function's calls count."""
    result, name = next(iter(shape.get("of", ())), UNKNOWN), next(iter(use.names), "function")
    calls, stated = [call for call in use.calls if call.name == "__call__"], {"returns": result}
    if result["is"] == "awaitable":
        stated = {"returns": result["of"][-1] if result["of"] else UNKNOWN, "awaited": True}
    is_plain = not any(call.is_discarded or call.faults or call.is_awaited for call in calls)
    is_test = all(call.args and call.reply.root.votes["tested"] for call in calls)
    is_pure = is_named(name, _PURE) or result["is"] == "bool" or not calls or is_test
    if is_plain and is_pure and result["is"] in _FUNCTIONS:
        return OneOf(_FUNCTIONS[result["is"]], "function")
    label = name.strip("_") if name.isidentifier() else "function"
    return Fixed(
        f"callback({label!r}, {{}})", [_method(guesser, "__call__", calls, stated)], "function"
    )


MAKERS = {"object": _object, "foreign": _fake, "callable": _callable}
MAKERS |= {"stream": _stream, "awaitable": _awaitable}
