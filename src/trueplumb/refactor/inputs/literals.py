"""Read values from Python: a written probe, to vary and shrink, and the code's own constants."""

import ast
import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import cast

from trueplumb.refactor.inputs.compounds import Many, OneOf, Script, Slot, Slots
from trueplumb.refactor.inputs.scalars import Date, Exact, Float, Int
from trueplumb.refactor.inputs.texts import Text
from trueplumb.refactor.inputs.values import Kind, Pool, Value
from trueplumb.refactor.source.syntax import is_docstring
from trueplumb.refactor.source.units import Unit

_LEAVES: dict[type, Kind] = {int: Int(), float: Float(), str: Text()}
_NAMED = ("see.method", "see.attribute", "see.setenv", "see.until", "load", "float")
_Patterns = Mapping[str, list[str]]
_MOST = 200
_LIKE_A_PATTERN = re.compile(r"\(\?[aimsxP:]|\\[dws]|[\])][*+?{]|^\^.|.\$$|\(.*\|.*\)")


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
        case ast.Call(ast.Name("date"), [_, _, _]) if day := _day_in(node):
            return Value(Date(), day)
        case ast.Call(function, args, keywords):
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


def pool_of(original: Sequence[Unit], candidate: Sequence[Unit], compiled: _Patterns) -> Pool:
    """Return the constants of both versions. Those that only one has make up a third or more.

    `compiled` has the patterns that names hold once the original is imported.
    """
    pools, before = [], _constants_in(original, compiled)
    after = _constants_in(candidate, compiled) if candidate else before
    for ours, theirs in zip(before._asdict().values(), after._asdict().values(), strict=True):
        common = {*ours} & {*theirs}
        same = [own for own in dict.fromkeys(ours) if own in common][:_MOST]
        changed = [own for own in dict.fromkeys(ours + theirs) if own not in common][:_MOST]
        pools.append(same + changed * max(math.ceil(len(same) / (2 * len(changed) or 1)), 1))
    return Pool(*pools)


def _day_in(node: ast.AST) -> int | None:
    """Return the ordinal of the day that a call's first three arguments spell, if they do."""
    match node:
        case ast.Call(_, [ast.Constant(int(y)), ast.Constant(int(m)), ast.Constant(int(d)), *_]):
            with contextlib.suppress(ValueError, OverflowError):
                return date(y, m, d).toordinal() if y > 1_000 else None
    return None


def _constants_in(units: Sequence[Unit], compiled: _Patterns) -> Pool:
    """What is only said in a message is left out."""
    pool, waiting = Pool([], [], [], []), list[ast.AST](unit.node for unit in units)
    for node in waiting:
        match node:
            case ast.Constant(int(n) | float(n)) if abs(n) < 1e18 and not isinstance(n, bool):
                pool.numbers.append(n)
            case ast.Constant(str(text)) if len(text) <= 200:
                pool.texts.append(text)
                if re.fullmatch(r"-?\d*\.\d+|\d{1,15}", text):
                    pool.numbers.append(float(text))
                if _LIKE_A_PATTERN.search(text):
                    pool.patterns.append(text)
            case ast.Name(name) | ast.Attribute(attr=name):
                pool.patterns.extend(compiled.get(name, ()))
            case ast.Call(ast.Attribute(ast.Name("re")), [ast.Constant(str(pattern)), *others]):
                pool.patterns.append(pattern)
                waiting += others
                continue
            case ast.Call() if day := _day_in(node):
                pool.dates.append(day)
        if not is_docstring(node) and not isinstance(node, ast.Raise):
            waiting += ast.iter_child_nodes(node)
    return pool
