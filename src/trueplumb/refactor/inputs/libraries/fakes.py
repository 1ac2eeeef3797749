"""Fakes for collaborators, with the members that the code uses, and replies that it can read."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import TYPE_CHECKING

from trueplumb.refactor.inputs.analysis.calls import is_collaborator, is_foreign, is_tried_again
from trueplumb.refactor.inputs.analysis.evidence import words_of
from trueplumb.refactor.inputs.analysis.scopes import is_named
from trueplumb.refactor.inputs.compounds import Either, Fixed, Many, OneOf, Slot, Slots
from trueplumb.refactor.inputs.scalars import Int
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
_LOOKUPS = ("get", "find", "first", "lookup", "fetchone", "one_or_none", "scalar_one_or_none")
# These only read what has come already, so they raise no fault of a network or a service.
_OF_REPLIES = ("json", "text", "to_dict", "dict", "items", "keys", "values")
_NONE, _MOST_UNUSED = OneOf(["None"]), 8
_PRESENCE = ("exists", "has", "contains", "has_key")


def scores(use: Use) -> dict[str, float]:
    """An object is likeliest if no plain data has its members. It is the last resort besides."""
    methods = [call for call in use.calls if call.name != "__call__"]
    if any(is_foreign(call.node) for call in methods):
        return {"object": 15}
    if methods and "held" not in use.flags and any(map(is_collaborator, use.names[:2])):
        return {"object": 15}
    is_locked = "entered" in use.flags or "AsyncFor" in use.flags
    # A fake takes whatever is done to it, so it must not replace what is plainly a text or a flag.
    is_plain = max(use.votes["str"], use.votes["bool"]) >= 4 or (use.votes["str"] and use.constants)
    return {"object": 6 * bool(use.named("attribute")) + 15 * is_locked + 0.05 * (not is_plain)}


def _object(guesser: "Guesser", _: Shape, use: Use) -> Kind:
    """Make an instance of the program's class that has these members, or else a stand-in."""
    if guesser.is_spent:
        return _fake(guesser, {}, use)
    attributes, derived = use.named("attribute"), _derived(use)
    wanted = {*attributes, *(call.name for call in use.calls)} - derived
    words = {word for name in use.names for word in words_of(name)}
    for name, about in guesser.members.items() if wanted else ():
        # Many classes have a method of one name, and a class often wraps another with the same.
        is_wrapper = any(name == scope.owner for scope in use.scopes) and "other" not in words
        is_alike = words & {*words_of(name)} or (len(wanted) > 1 and not is_wrapper)
        lacking = wanted - {*about.get("members", ()), *about.get("fields", ())}
        has_all = "members" in about and len(lacking) <= len(wanted) // 4
        if has_all and (is_alike or wanted <= attributes.keys()):
            with suppress(UnbuildableError):
                return guesser.kind(about["shape"], use)
    if use.calls or derived or not attributes or use.flags & {"entered", "held"}:
        return _fake(guesser, {}, use)
    with guesser.nested("a record"):
        kinds = {str(name): guesser.kind(UNKNOWN, own) for name, own in attributes.items()}
    return Slots("SimpleNamespace(", [Slot(n, f"{n}=", own) for n, own in kinds.items()], ")")


def _derived(use: Use) -> set[str]:
    """Return the members that only the rewrite uses, and that the program computes from others."""
    ours = {call.name for call in use.calls if call.scope.module.original}
    ours |= {flag[1:] for flag in use.flags if flag.startswith(".")}
    new = {*map(str, use.named("attribute")), *(call.name for call in use.calls)} - ours
    program = next((own.module.program for own in use.scopes if not own.module.original), None)
    files = program.files.values() if program else ()
    return {name for name in new if any(f"def {name}(".encode() in own for own in files)}


def _fake(guesser: "Guesser", shape: Shape, use: Use) -> Kind:
    """Make a fake of the class that a `shape` names, if it names one."""
    spec = guesser.interfaces.get(shape.get("source", ""), {})
    name = next((own.strip("_") for own in use.names if own.strip("_").isidentifier()), "it")
    head = f"Fake({name!r}, " + (f"{shape['source']}, " if spec.get("public") else "")
    with guesser.nested(shape.get("source") or use) as depth:
        members = _members(guesser, spec, use) if depth <= 1 else ()
        slots = [*takewhile(lambda _: not guesser.is_spent, members)]
    return Slots(head, slots, ")", f"a fake {shape.get('name', 'object')}")


def _members(guesser: "Guesser", spec: Shape, use: Use) -> Iterator[Slot]:
    """A member that only the rewrite uses may stand for one that it drops, so it is left out.

    It is kept if the program itself has `declared` it, since that tells it from the others.
    """
    calls, stated = defaultdict[str, list[Call]](list), spec.get("members", {})
    for call in use.calls:
        calls[call.name].append(call)
    ours = {call.name for call in use.calls if call.scope.module.original}
    theirs = {call.name for call in use.calls if not call.scope.module.original}
    declared, derived = spec.get("declared", ()), _derived(use)
    for name, own in calls.items():
        is_added = ours <= theirs and all(call.is_discarded for call in own)
        is_added = name in ("acquire", "release") or (is_added and "entered" not in use.flags)
        if name in ours or is_added or name in declared:
            yield Slot(name, f"{name}=", _method(guesser, name, own, stated.get(name, {})))
        else:
            guesser.unfaked.update(call.scope.node.name for call in own)
    for name in map(str, use.named("attribute")):
        about, part = stated.get(name, {}), use.part(("attribute", name))
        is_known = f".{name}" in use.flags or name in declared or not (spec or name in derived)
        if is_known and name not in calls and "returns" in about:
            yield Slot(name, f"{name}=", _method(guesser, name, part.calls, about))
        elif is_known and name not in calls:
            yield Slot(name, f"{name}=", _value(guesser, about.get("shape", UNKNOWN), part))
        elif not is_known:
            guesser.unfaked.update(scope.node.name for scope in part.scopes)
    for name in declared if len(declared) <= _MOST_UNUSED else ():
        if name not in calls and ("attribute", name) not in use.parts and "returns" in stated[name]:
            yield Slot(name, f"{name}=", _method(guesser, name, [], stated[name]))
    if "held" in use.flags or use.votes["sized"]:
        is_keyed = "key" in use.parts or any(isinstance(key, str) for key in use.named("field"))
        held = guesser.stated({"is": "dict" if is_keyed else "list"}, use)
        yield Slot("holding", "holding=", held)


def _method(guesser: "Guesser", name: str, calls: Sequence[Call], stated: Shape) -> Kind:
    """Make a method's replies. Calls whose first argument is a fixed text each have their own."""
    result, by_text = stated.get("returns", UNKNOWN), defaultdict[str | None, Use](Use)
    for call in (call for call in calls if not call.is_discarded):
        first = getattr(next(iter(call.node.args), None), "value", None)
        by_text[first if isinstance(first, str) else None].same(call.reply)
    is_command = result["is"] == "None" or (bool(calls) and not by_text)
    faults = [*dict.fromkeys(own for call in calls for own in (*call.faults, *call.scope.faults))]
    faults = [own for own in faults if name not in _OF_REPLIES or re.search("Value|JSON", own)]

    def replies(use: Use) -> Kind:
        if name in _PRESENCE or name.startswith(("is_", "has_", "can_")):
            use.vote("bool", 5)
        kind = _NONE if is_command else _value(guesser, result, use, name)
        return Either([kind, kind, OneOf([f"raises({own})" for own in faults])]) if faults else kind

    keyed = {} if len(by_text) == 1 else {text: own for text, own in by_text.items() if text}
    usual = stated.get("use") or by_text.get(None) or next(iter(by_text.values()), Use())
    each = [Slot(text, f"{text!r}: ", replies(own.called(text))) for text, own in keyed.items()]
    slots = [Slot("", "", Many(replies(usual.called(name)), "bare", lengths=(1, 1, 1, 2, 2, 3)))]
    slots += [Slot("", "when=", Slots("{", each, "}"))] if each else []
    # Code that sleeps between calls, or tries again in both versions, waits for another reply.
    is_polled = any("sleep" in call.scope.words for call in calls)
    is_polled |= bool(calls) and all(is_tried_again(call.node, call.scope) for call in calls)
    is_bare = name == "__call__" and not any(call.node.args for call in calls)
    head = "does(" if is_command or is_polled or is_bare else "returns("
    method = Slots(head, [] if is_command and not faults else slots, ")")
    is_awaited = stated.get("awaited") or any(call.is_awaited for call in calls)
    return Fixed("awaited({})", [method]) if is_awaited else method


def _value(guesser: "Guesser", shape: Shape, use: Use, method: str = "") -> Kind:
    """Make a reply. What is looked up and then tested may be missing, unless its type is stated."""
    try:
        kind = guesser.kind(shape, use)
    except UnbuildableError:
        return _NONE
    votes, is_object = (
        use.root.votes,
        use.root.calls or use.named("attribute") or use.named("field"),
    )
    is_one = (
        (is_object or method in _LOOKUPS) and "For" not in use.root.flags and not votes["sized"]
    )
    may_lack = votes["tested"] and is_one and shape["is"] == "unknown"
    return Either([*[kind] * 3, _NONE]) if may_lack else kind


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
    with guesser.nested(use) as depth:
        # What may be a function or its result is one value to the inference.
        if depth:
            return Int()
        method = _method(guesser, "__call__", calls, stated)
    return Fixed(f"callback({label!r}, {{}})", [method], "function")


MAKERS = {"object": _object, "foreign": _fake, "callable": _callable}
MAKERS |= {"stream": _stream, "awaitable": _awaitable}
