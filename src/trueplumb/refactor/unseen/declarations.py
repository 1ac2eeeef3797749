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
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import islice, product
from pathlib import Path
from typing import Any

from trueplumb.phrases import listed, shortened
from trueplumb.refactor.source import syntax
from trueplumb.refactor.source.marks import Place
from trueplumb.refactor.source.survey import changed_names
from trueplumb.refactor.source.syntax import Definition, Function, is_docstring, lines_of, names_in
from trueplumb.refactor.source.units import Unit, nodes_in

_Nodes = Sequence[ast.AST]
_Numbers = dict[str, list[float]]
# A rewrite often trades these for one another, as when a count starts elsewhere.
_OFFSETS = {0, 1, 2}
# The keywords of these only shape a result, and a rewrite often does their work by hand.
_PLAIN_CALLS = {"sorted", "sort", "min", "max", "sum", "enumerate", "zip", "dict", "round", "int"}
_PLAIN_CALLS |= {"split", "rsplit", "splitlines", "format", "replace", "groupby", "timedelta"}
_PLAIN_KEYWORDS = ("key", "sep", "end")
# Where a keyword's default is looked up, by the name of what is called.
_USUAL = (builtins, str, bytes, Path, datetime, dataclasses, json, os, re, shutil, subprocess)


def touched(ours: Sequence[Unit], theirs: Sequence[Unit], tops: Collection[str]) -> Iterator[str]:
    """Say what such changes there are. `tops` are the program's own packages."""
    changed, old, new = changed_names(ours, theirs), nodes_in(ours), nodes_in(theirs)
    yield from _touched_decorators(old, new, changed)
    # A library's base class reads the body of its heirs, as a model's or a table's fields.
    libraries = {name for u in (*ours, *theirs) if _is_library(u, tops) for name in u.binds}
    kept = _fields(theirs, libraries)
    for name, nodes in _fields(ours, libraries).items():
        same = [*map(ast.dump, nodes)] == [*map(ast.dump, kept.get(name, nodes))]
        if not same or names_in(*nodes) & changed:
            yield f"the fields of {name} changed, and what a library makes of them was not compared"
    yield from islice(_swapped_numbers(_numbers(old), _numbers(new)), 1)
    yield from _lost_keywords(old, new)


def _touched_decorators(ours: _Nodes, theirs: _Nodes, changed: set[str]) -> Iterator[str]:
    """A decorator may register a function, or wrap it for a case that no call brings about."""
    (old, hints), (new, kept) = _decorations(ours), _decorations(theirs)
    texts = {text for _, text, _ in (old - new) + (new - old)}
    texts |= {text for _, text, names in new if names & changed}
    texts |= {text for key, (text, hint) in hints.items() if kept.get(key, ("", hint))[1] != hint}
    if texts:
        shown = listed((shortened(text, 70) for text in sorted(texts)), most=2)
        yield f"the change touches {shown}, and no call shows all that a decorator does"


def _swapped_numbers(old: _Numbers, new: _Numbers) -> Iterator[str]:
    """A number that takes another's place is a change, even if no input came near either."""
    was, left = ({number for own in side.values() for number in own} for side in (old, new))
    for shape, numbers in old.items():
        others = new.get(shape, [])
        for a, b in zip(numbers, others, strict=True) if len(numbers) == len(others) else ():
            if a != b and (a not in left or b not in was) and not {a, b} <= _OFFSETS:
                yield f"{a:,} became {b:,}, and no probe showed what that does"


def _lost_keywords(ours: _Nodes, theirs: _Nodes) -> Iterator[str]:
    """A keyword that a library's function no longer gets may matter on another machine or day."""
    passed = _PLAIN_CALLS | {node.name for node in ours if isinstance(node, Definition)}
    old, new = Counter(_calls(ours)), Counter(_calls(theirs))
    for (callee, count, keywords), other in product(old - new, new - old):
        kept = dict(other[2]).keys()
        is_alike = (callee, count) == other[:2] and callee not in passed and None not in kept
        for word, value in keywords if is_alike and kept < dict(keywords).keys() else ():
            if word and word not in kept and not _is_idle(callee, word, value):
                lost = shortened(f"{word}={value}", 50)
                yield f"{callee} no longer gets {lost}, and no probe showed what that does"


def touched_parameters(
    units: Sequence[Unit], name: str, unfilled: Collection[str], places: Sequence[Place]
) -> Iterator[str]:
    """A changed place of `name` that may read a parameter which no probe fills ran on nothing."""
    for unit, node in ((u, d) for u in units for d in u.definitions if d.name == name):
        lines = lines_of(unit.file, node)
        inside = [place for place in places if (place.file, place.line) in lines]
        read = {w for p in inside for w in (*p.names, *re.findall(r"attr='(\w+)'", p.key[-1]))}
        for parameter in (own for own in sorted(unfilled) if read & _fed_by(node, own)):
            yield f"the change reads the parameter {parameter}, which no probe fills"


def _calls(nodes: _Nodes) -> Iterator[tuple[str, int, tuple[tuple[str | None, str], ...]]]:
    """Yield the last name of each callee, how many arguments go by place, and the keywords."""
    for node in nodes:
        match node:
            case ast.Call(ast.Name(callee) | ast.Attribute(attr=callee), args, keywords):
                yield callee, len(args), tuple((k.arg, ast.unparse(k.value)) for k in keywords)


def _is_idle(callee: str, word: str, value: str) -> bool:
    """Say whether a keyword only repeats its default, or its loss is examined in another way."""
    is_utf8 = word == "encoding" and re.fullmatch(r"'utf.?8'", value.lower())
    if is_utf8 or value == "None" or word in _PLAIN_KEYWORDS:
        return True
    for owner in _USUAL:
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
            if repr(inspect.signature(getattr(owner, callee)).parameters[word].default) == value:
                return True
    return False


def _decorations(nodes: _Nodes) -> tuple[Counter[Any], dict[tuple[str, str], tuple[str, str]]]:
    """Count each public name with its decorators, in their order, and the names that they mention.

    Also return each decorated parameter's annotation, which the decorator may parse its input by.
    """
    counts, hints = Counter[Any](), {}
    for node in nodes:
        if isinstance(node, Definition) and (decorators := syntax.own_decorators(node)):
            texts = [f"@{ast.unparse(own)}" for own in decorators]
            public = "" if node.name[0] == "_" else node.name
            counts[public, " ".join(texts), frozenset(names_in(*decorators))] += 1
            for arg in ast.walk(node.args) if isinstance(node, Function) else ():
                if isinstance(arg, ast.arg) and arg.annotation:
                    hints[node.name, arg.arg] = texts[0], ast.unparse(arg.annotation).lower()
    return counts, hints


def _is_library(unit: Unit, tops: Collection[str]) -> bool:
    match unit.node:
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module), level=0):
            return module.partition(".")[0] not in (*tops, *sys.stdlib_module_names)
    return False


def _fields(units: Sequence[Unit], libraries: Collection[str]) -> dict[str, list[ast.AST]]:
    """Return the bases and the body, but for methods, of each class that comes from a library's."""
    heirs, fields, count = set(libraries), dict[str, list[ast.AST]](), 0
    while count != (count := len(heirs)):
        for unit in units:
            match unit.node:
                case ast.ClassDef(name, bases, words, body) if names_in(*bases, *words) & heirs:
                    declared = (s for s in body if not (isinstance(s, Function) or is_docstring(s)))
                    fields[name] = [*bases, *words, *declared]
                    heirs.add(name)
                case ast.Assign(value=ast.Call(maker)) if names_in(maker) & heirs:
                    heirs |= unit.binds
    return fields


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


def _fed_by(node: Definition, name: str) -> set[str]:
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
