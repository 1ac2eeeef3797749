"""Read a written probe back as a value, so that a recorded call can be varied and shrunk too."""

import ast
import re
from collections.abc import Sequence
from typing import Any, cast

from trueplumb.refactor.inputs.cases import STEP, Case
from trueplumb.refactor.inputs.compounds import Many, OneOf, Script, Slot, Slots
from trueplumb.refactor.inputs.constants import day_in
from trueplumb.refactor.inputs.scalars import Date, Exact, Float, Int
from trueplumb.refactor.inputs.texts import Text
from trueplumb.refactor.inputs.values import Kind, Value

_LEAVES: dict[type, Kind] = {int: Int(), float: Float(), str: Text()}
_NAMED = {"see.method", "see.attribute", "see.setenv", "see.until", "load", "float"}
_NAMED |= {"Fake", "callback", "database", "database_file"}
# What these steps are given has a form of its own, which no other literal would keep.
_OF_LIBRARIES = re.compile(rf"{re.escape(STEP)}|see\.\w+\.\w+\(")


def call_of(step: str) -> ast.Call:
    """Parse a step of a probe, which is always a call."""
    return cast(ast.Call, ast.parse(step, mode="eval").body)


def read_probe(steps: Sequence[str]) -> Value:
    """Each part takes the kind of its own literal. What is no literal stays as it is."""
    values = tuple(_read(call_of(step)) for step in steps)
    return Value(Script(values[0].kind, [value.kind for value in values[1:]], (8,)), values)


def _read(node: ast.expr) -> Value:
    match node:
        case ast.Constant(value) if type(value) in _LEAVES:
            return Value(_LEAVES[type(value)], value)
        case ast.Constant(bool(value)):
            return Value(OneOf(["False", "True"]), str(value))
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
            return Value(Int() if isinstance(value, int) else Float(), -value)
        case ast.List(items) | ast.Set(items) if items:
            parts = tuple(map(_read, items))
            return Value(Many(parts[0].kind, type(node).__name__.lower()), parts)
        case ast.Tuple(items):
            return _fixed("(", [("", item) for item in items], ",)" if len(items) == 1 else ")")
        case ast.Dict(keys, values) if all(keys):
            labels = (f"{ast.unparse(key)}: " for key in keys if key)
            return _fixed("{", list(zip(labels, values, strict=True)), "}")
        case ast.Call(ast.Name("Decimal"), [ast.Constant(str(text))]) if text[-1:].isdigit():
            return Value(Exact(), text)
        case ast.Call(ast.Name("date"), [_, _, _]) if day := day_in(node):
            return Value(Date(), day)
        case ast.Call(function, args, keywords) if not _OF_LIBRARIES.match(ast.unparse(node)):
            head = f"{ast.unparse(function)}("
            if head[:-1] in _NAMED and args:
                head, args = f"{head}{ast.unparse(args[0])}, ", args[1:]
            named = [(f"{word.arg}=" if word.arg else "**", word.value) for word in keywords]
            return _fixed(head, [*(("", arg) for arg in args), *named], ")")
    return Value(OneOf([source := ast.unparse(node)]), source)


def _fixed(head: str, parts: Sequence[tuple[str, ast.expr]], tail: str) -> Value:
    values = tuple(_read(node) for _, node in parts)
    slots = [Slot("", label, value.kind) for (label, _), value in zip(parts, values, strict=True)]
    return Value(Slots(head, slots, tail), values)


def read_case(
    test: str, name: str, number: int, arguments: Sequence[Any], literals: Sequence[Any]
) -> Value:
    """Return a test's call, given the key and the text of each plain argument, and its literals."""
    parts = [("arguments", repr(key), text) for key, text in arguments]
    passed = {text for _, text in arguments}
    parts += [("literals", text, text) for text in map(repr, literals) if text not in passed]
    read = [(word, key, _read(ast.parse(text, mode="eval").body)) for word, key, text in parts]
    kind = Case(f"{STEP}{test!r}, {name!r}, {number}", read)
    return Value(kind, kind.draw())
