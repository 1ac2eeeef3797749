"""Changes that a call can run without showing what they do. They are read from the text."""

import ast
import builtins
import contextlib
import dataclasses
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any

from trueplumb.phrases import listed, shortened
from trueplumb.refactor.records import Doubt
from trueplumb.refactor.source import syntax
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.counterparts import is_mixin, mentioning
from trueplumb.refactor.source.marks import Place
from trueplumb.refactor.source.normal import text_of
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.syntax import Definition, Function, lines_of, names_in, type_text
from trueplumb.refactor.source.units import Unit, Units, nodes_in

_Nodes = Sequence[ast.AST]
_Test = Callable[[ast.expr], bool]
_Numbers = dict[str, list[float]]
# A rewrite often trades these for one another, as when a count starts elsewhere.
_OFFSETS = {0, 1, 2}
_DEEPEST = 12
# The keywords of these only shape a result, and a rewrite often does their work by hand.
_PLAIN_CALLS = {"sorted", "sort", "min", "max", "sum", "enumerate", "zip", "dict", "round", "int"}
_PLAIN_CALLS |= {"split", "rsplit", "splitlines", "format", "replace", "groupby", "timedelta"}
_PLAIN_KEYWORDS = ("key", "sep", "end")
# The probes try all that these decorators do.
_EXAMINED = re.compile(
    r"(pydantic\.)?((field_|model_|root_)?validator|(field|model)_serializer|computed_field)\b"
)
# These convert, check or choose by a function's annotations, so it matters if one comes or goes.
_READERS = (
    r"(Depends|Security|Fire|typer\.run|add_api_route|validate_\w+|beartype|typechecked|tool)"
)
# A request or a command is compared whole, with what these keywords give it.
_SENT = {
    "http": "headers params json data cookies auth verify",
    "process": "text check capture_output stdout stderr cwd env",
}
# Where a keyword's default is looked up, by the name of what is called.
_USUAL = (builtins, str, bytes, Path, datetime, dataclasses, json, os, re, shutil, subprocess)


def touched(
    change: Change,
    target: Target,
    is_compared: _Test = lambda _: False,
    tried: Collection[str] = (),
) -> Iterator[Doubt]:
    """Say what such changes there are in the code that a target answers for.

    What some decorators declare `is_compared` in another way. So is what the probes `tried`: some
    of "http", "process" and "encoding".
    """
    scopes, changed = change.scope(target), change.changed(target)
    names, (old, new) = change.names(target), map(nodes_in, changed)
    yield from _touched_decorators(nodes_in(scopes[0]), nodes_in(scopes[1]), names, is_compared)
    yield from _read_annotations(change, target)
    yield from _threads(old, new)
    # A library's base class reads the body of its heirs, as a model's or a table's fields.
    ours, theirs = map(_fields, (change.survey.units, change.units), scopes)
    for name, units in ours.items():
        is_same = [*map(_declared, units)] == [*map(_declared, theirs.get(name, units))]
        if not is_same or any((unit.uses - unit.members) & names for unit in units):
            text = (
                f"the fields of {name} changed, and what a library makes of them was not compared"
            )
            yield Doubt(cause="fields", text=text)
    kept = {number for own in _numbers(nodes_in(scopes[1])).values() for number in own}
    were = {number for own in _numbers(nodes_in(scopes[0])).values() for number in own}
    for text in dict.fromkeys(_swapped_numbers(_numbers(old), _numbers(new), were, kept)):
        yield Doubt(cause="number", text=text)
    own = {unit.name for unit in change.survey.units.every if not hasattr(builtins, unit.name)}
    yield from (Doubt(cause="keyword", text=text) for text in _lost_keywords(old, new, own, tried))


def _threads(ours: _Nodes, theirs: _Nodes) -> Iterator[Doubt]:
    """What a thread that nobody waits for does may or may not be over when the call ends."""
    calls = ([own for own in nodes if isinstance(own, ast.Call)] for nodes in (ours, theirs))
    old, new = (
        {ast.unparse(c) for c in own if ast.unparse(c.func).endswith(("Thread", "Timer"))}
        for own in calls
    )
    if old != new and not any(getattr(node, "attr", "") == "join" for node in theirs):
        text = f"the change bears on `{shortened(min(old ^ new), 70)}`, which outlives the call"
        yield Doubt(cause="statement", text=text)


def _read_annotations(change: Change, target: Target) -> Iterator[Doubt]:
    """A direct call takes no notice of an annotation, by which a library converts the input."""
    old, new = (_hints(own) for own in (target.own, change.roots[target]))
    if differing := sorted(name for name in old.keys() & new.keys() if old[name] != new[name]):
        program, start = change.survey.original, rf"\b{_READERS}\([^)]*\b"
        marks = " ".join(map(ast.unparse, target.node.decorator_list))
        is_handed = mentioning(program, target.name, start, r"\b(?![(.])") or mentioning(
            program, target.name, after=r"\s*[=,]\s*Depends\(\)"
        )
        is_handed = is_handed if target.method in (None, "__init__", "__call__") else []
        if is_handed or re.search(rf"\b{_READERS}\b", marks):
            text = f"a library reads the annotation of {listed(differing)}, which changed"
            yield Doubt(cause="decorator", text=text)


def _hints(units: Sequence[Unit]) -> dict[str, str]:
    functions = (unit.node for unit in units if isinstance(unit.node, Function))
    args = (arg for own in functions for arg in ast.walk(own.args) if isinstance(arg, ast.arg))
    return {arg.arg: type_text(arg.annotation) if arg.annotation else "" for arg in args}


def _touched_decorators(
    ours: _Nodes, theirs: _Nodes, changed: set[str], is_compared: _Test
) -> Iterator[Doubt]:
    """A decorator may register a function, or wrap it for a case that no call brings about."""
    (old, hints), (new, kept) = _decorations(ours, is_compared), _decorations(theirs, is_compared)
    texts = {text for _, text, _ in (old - new) + (new - old)}
    texts |= {text for _, text, names in new if names & changed}
    texts |= {text for key, (text, hint) in hints.items() if kept.get(key, ("", hint))[1] != hint}
    if texts:
        shown = listed((shortened(text, 70) for text in sorted(texts)), most=2)
        text = f"the change touches {shown}, and no call shows all that a decorator does"
        yield Doubt(cause="decorator", text=text)


def _swapped_numbers(
    old: _Numbers, new: _Numbers, was: set[float], left: set[float]
) -> Iterator[str]:
    """A number that takes another's place is a change, even if no input came near either."""
    for shape, numbers in old.items():
        others = new.get(shape, [])
        for a, b in zip(numbers, others, strict=True) if len(numbers) == len(others) else ():
            if a != b and (a not in left or b not in was) and not {a, b} <= _OFFSETS:
                yield became(a, b)


def became(old: float, new: float) -> str:
    """Word the doubt about a number."""
    return f"{old:,} became {new:,}, and no probe showed what that does"


def _lost_keywords(
    ours: _Nodes, theirs: _Nodes, own: set[str], tried: Collection[str]
) -> Iterator[str]:
    """A keyword that a library's function no longer gets may matter on another machine or day."""
    passed, sent = _PLAIN_CALLS | own, {w for what in tried for w in _SENT.get(what, "").split()}
    old, new = Counter(_calls(ours)), Counter(_calls(theirs))
    for (callee, count, keywords), other in product(old - new, new - old):
        kept = dict(other[2]).keys()
        is_alike = (callee, count) == other[:2] and callee not in passed and None not in kept
        for word, value in keywords if is_alike and kept < dict(keywords).keys() else ():
            is_utf8 = word == "encoding" and re.fullmatch(r"'utf.?8'", value.lower())
            is_idle = word and (_is_idle(callee, word, value) or (is_utf8 and word in tried))
            if word not in {*kept, *sent} and not is_idle:
                lost = shortened(f"{word}={value}" if word else f"**{value}", 50)
                yield f"{callee} no longer gets {lost}, and no probe showed what that does"


def touched_parameters(
    units: Sequence[Unit], unfilled: Collection[str], places: Sequence[Place]
) -> Iterator[Doubt]:
    """A changed place that may read a parameter which no probe fills ran on nothing."""
    for unit in units:
        lines = lines_of(unit.file, unit.node)
        inside = (place for place in places if (place.file, place.line) in lines)
        read = {name for place in inside for name in place.names}
        for name in (own for own in sorted(unfilled) if read & _fed_by(unit.node, own)):
            text = f"the change reads the parameter {name}, which no probe fills"
            yield Doubt(cause="parameter", text=text)


def _calls(nodes: _Nodes) -> Iterator[tuple[str, int, tuple[tuple[str | None, str], ...]]]:
    """Yield the last name of each callee, how many arguments go by place, and the keywords."""
    for node in nodes:
        match node:
            case ast.Call(ast.Name(callee) | ast.Attribute(attr=callee), args, keywords):
                yield callee, len(args), tuple((k.arg, ast.unparse(k.value)) for k in keywords)


def _is_idle(callee: str, word: str, value: str) -> bool:
    """Say whether a keyword only repeats its default, or any call shows its loss."""
    if value == "None" or word in _PLAIN_KEYWORDS:
        return True
    for owner in _USUAL:
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
            if repr(inspect.signature(getattr(owner, callee)).parameters[word].default) == value:
                return True
    return False


def _unexamined(node: Definition, is_compared: _Test) -> list[ast.expr]:
    every = syntax.own_decorators(node)
    return [own for own in every if not (_EXAMINED.match(ast.unparse(own)) or is_compared(own))]


def _decorations(
    nodes: _Nodes, is_compared: _Test
) -> tuple[Counter[Any], dict[tuple[str, str], tuple[str, str]]]:
    """Count each public name with its decorators, in their order, and the names that they mention.

    Also return each decorated parameter's annotation, which the decorator may parse its input by.
    """
    counts, hints = Counter[Any](), {}
    for node in nodes:
        if isinstance(node, Definition) and (decorators := _unexamined(node, is_compared)):
            texts = [f"@{ast.unparse(own)}" for own in decorators]
            public = "" if node.name[0] == "_" else node.name
            counts[public, " ".join(texts), frozenset(names_in(*decorators))] += 1
            for arg in ast.walk(node.args) if isinstance(node, Function) else ():
                if isinstance(arg, ast.arg) and arg.annotation:
                    hints[node.name, arg.arg] = texts[0], type_text(arg.annotation)
    return counts, hints


def _fields(units: Units, scope: Sequence[Unit]) -> dict[str, list[Unit]]:
    """Return the head and the fields of each class in a scope that comes from a library's."""
    classes = (unit for unit in scope if unit.classes and unit.name)
    heads = (own for own in classes if _is_heir(units, own) or _is_mixed_in(units, own))
    return {
        head.name: [head, *(m for m in units.members(head) if not isinstance(m.node, Function))]
        for head in heads
    }


def _is_mixed_in(units: Units, head: Unit) -> bool:
    """Say whether a class lends a library's fields to others, as a table's mixin does."""
    fields = (own for own in units.members(head) if not isinstance(own.node, Function))
    used = (
        own for field in fields for name in field.uses for own in units.binding(head.file, name)
    )
    return any(own.is_import and _is_heir(units, own) for own in used) and is_mixin(
        units.program, head.name
    )


def _is_heir(units: Units, unit: Unit, depth: int = 0) -> bool:
    """Say whether a class, or what makes its base, comes from a library that probes do not know."""
    match unit.node:
        case ast.Import() | ast.ImportFrom():
            known = (*units.tops, *sys.stdlib_module_names, "pydantic", "typing_extensions")
            if units.origin(unit).partition(".")[0] not in known:
                return True
            sources = units.imported(unit)
        case ast.ClassDef(_, bases, words):
            sources = [own for n in names_in(*bases, *words) for own in units.binding(unit.file, n)]
        case ast.Assign(value=ast.Call(maker)):
            sources = [own for name in names_in(maker) for own in units.binding(unit.file, name)]
        case _:
            sources = []
    return depth < _DEEPEST and any(_is_heir(units, own, depth + 1) for own in sources)


def _declared(unit: Unit) -> str:
    if isinstance(node := unit.node, ast.AnnAssign):
        return f"{text_of([node.target])} {type_text(node.annotation)} {text_of(node.value)}"
    return unit.text


def _numbers(nodes: _Nodes) -> _Numbers:
    """Return the numbers of the statements that are alike but for those and for their names."""
    numbers: _Numbers = {}
    for node in nodes:
        if isinstance(node, ast.stmt) and not isinstance(node, Definition | ast.Raise):
            for part in (own for own in ast.iter_child_nodes(node) if isinstance(own, ast.expr)):
                values = (own.value for own in ast.walk(part) if isinstance(own, ast.Constant))
                if row := [v for v in values if isinstance(v, int | float) and abs(v) < 1e100]:
                    text = re.sub(r"value=\d+(?=\))", "int", ast.dump(part))
                    text = re.sub(r"value=\d[\d.e+-]*|id='\w+'", "", text)
                    numbers.setdefault(f"{type(node).__name__} {text}", []).extend(row)
    return numbers


def _fed_by(node: ast.stmt, name: str) -> set[str]:
    """Return the names and attributes that may be given something of a variable."""
    fed, count = {name}, 0
    while count != (count := len(fed)):
        for part in ast.walk(node):
            match part:
                case ast.Assign(targets, value) if _words(value) & fed:
                    fed |= {word for target in targets for word in _words(target)} - {"self"}
                case (
                    ast.AnnAssign(target, value=ast.expr() as value)
                    | ast.AugAssign(target, value=value)
                    | ast.For(target, value)
                    | ast.Expr(ast.Call(ast.Attribute(target)) as value)
                ) if _words(value) & fed:
                    fed |= _words(target) - {"self"}
    return fed


def _words(node: ast.AST) -> set[str]:
    return names_in(node) | {own.attr for own in ast.walk(node) if isinstance(own, ast.Attribute)}
