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
from pathlib import Path

from trueplumb.phrases import listed, shortened
from trueplumb.refactor.source.marks import Place
from trueplumb.refactor.source.units import (
    Definition,
    Function,
    Unit,
    definitions,
    is_docstring,
    lines_of,
    names_in,
    own_decorators,
)

# A rewrite often trades these for one another, as when a count starts elsewhere.
_OFFSETS = {0, 1, 2}
# The keywords of these only shape a result, and a rewrite often does their work by hand.
_PLAIN_CALLS = {"sorted", "sort", "min", "max", "sum", "enumerate", "zip", "dict", "round", "int"}
_PLAIN_CALLS |= {"split", "rsplit", "splitlines", "format", "replace", "groupby", "timedelta"}
_PLAIN_KEYWORDS = ("key", "sep", "end")
# Where a keyword's default is looked up, by the name of what is called.
_USUAL = (builtins, str, bytes, Path, datetime, dataclasses, json, os, re, shutil, subprocess)


def touched_decorators(
    ours: Sequence[Unit], theirs: Sequence[Unit], changed: Collection[str]
) -> Iterator[str]:
    """A decorator may register a function, or wrap it for a case that no call brings about.

    `changed` are the names of the constants and imports that differ.
    """
    old, new = (Counter(_decorations(own)) for own in (ours, theirs))
    touched = {text for _, text, _ in (old - new) + (new - old)}
    touched |= {text for _, text, names in new if not names.isdisjoint(changed)}
    hints, kept = _hints(ours), _hints(theirs)
    touched |= {text for key, (text, hint) in hints.items() if kept.get(key, ("", hint))[1] != hint}
    if touched:
        shown = listed((shortened(text, 70) for text in sorted(touched)), most=2)
        yield f"the change touches {shown}, and no call shows all that a decorator does"


def touched_fields(
    ours: Sequence[Unit], theirs: Sequence[Unit], tops: Collection[str], changed: Collection[str]
) -> Iterator[str]:
    """A library's base class reads the body of its heirs, as a model's or a table's fields."""
    libraries = {
        name for unit in (*ours, *theirs) if _is_library(unit, tops) for name in unit.binds
    }
    old, new = (_fields(own, libraries) for own in (ours, theirs))
    for name, nodes in old.items():
        same = [*map(ast.dump, nodes)] == [*map(ast.dump, new.get(name, nodes))]
        if not same or any(not names_in(node).isdisjoint(changed) for node in nodes):
            yield f"the fields of {name} changed, and what a library makes of them was not compared"


def touched_numbers(ours: Sequence[Unit], theirs: Sequence[Unit]) -> Iterator[str]:
    """A number that takes another's place is a change, even if no input came near either."""
    old, new = _numbers(ours), _numbers(theirs)
    left = {number for rows in new.values() for row in rows for number in row}
    was = {number for rows in old.values() for row in rows for number in row}
    for shape, rows in old.items():
        if len(rows) == len(new.get(shape, ())):
            for row, other in zip(rows, new[shape], strict=True):
                for a, b in zip(row, other, strict=True):
                    is_swapped = a != b and (a not in left or b not in was)
                    if is_swapped and not {a, b} <= _OFFSETS:
                        yield f"{a:,} became {b:,}, and no probe showed what that does"
                        return


def lost_keywords(ours: Sequence[Unit], theirs: Sequence[Unit]) -> Iterator[str]:
    """A keyword that a library's function no longer gets may matter on another machine or day."""
    own = {n.name for unit in ours for n in ast.walk(unit.node) if isinstance(n, Definition)}
    old, new = (Counter(_calls(units)) for units in (ours, theirs))
    for callee, count, keywords in old - new:
        for other, other_count, kept in new - old:
            is_alike = (other, other_count) == (callee, count) and None not in dict(kept)
            if (
                is_alike
                and callee not in {*own, *_PLAIN_CALLS}
                and {*dict(kept)} < {*dict(keywords)}
            ):
                for word, value in keywords:
                    if word and word not in dict(kept) and not _is_idle(callee, word, value):
                        given = shortened(f"{word}={value}", 50)
                        yield f"{callee} no longer gets {given}, and no probe showed what that does"


def touched_parameters(
    units: Sequence[Unit], name: str, unfilled: Collection[str], places: Sequence[Place]
) -> Iterator[str]:
    """A changed place of `name` that may read a parameter which no probe fills ran on nothing."""
    for unit, node in ((u, d) for u in units for d in definitions(u.node) if d.name == name):
        lines = lines_of(unit.file, node)
        for parameter in sorted(unfilled):
            fed = _fed_by(node, parameter)
            if any(
                place.names & fed or any(f"attr={word!r}" in place.key[-1] for word in fed)
                for place in places
                if (place.file, place.line) in lines
            ):
                yield f"the change reads the parameter {parameter}, which no probe fills"


def _calls(units: Sequence[Unit]) -> Iterator[tuple[str, int, tuple[tuple[str | None, str], ...]]]:
    """Yield the last name of each callee, how many arguments go by place, and the keywords."""
    for node in (node for unit in units for node in ast.walk(unit.node)):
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


def _decorated(units: Sequence[Unit]) -> Iterator[tuple[Definition, list[ast.expr]]]:
    for node in (node for unit in units for node in ast.walk(unit.node)):
        if isinstance(node, Definition) and (decorators := own_decorators(node)):
            yield node, decorators


def _decorations(units: Sequence[Unit]) -> Iterator[tuple[str, str, frozenset[str]]]:
    """Yield a public name, its decorators in their order, and the names that they mention."""
    for node, decorators in _decorated(units):
        text = " ".join(f"@{ast.unparse(own)}" for own in decorators)
        names = frozenset(name for own in decorators for name in names_in(own))
        yield "" if node.name[0] == "_" else node.name, text, names


def _hints(units: Sequence[Unit]) -> dict[tuple[str, str], tuple[str, str]]:
    """Return each decorated parameter's annotation, which the decorator may parse its input by."""
    return {
        (node.name, arg.arg): (
            f"@{ast.unparse(decorators[0])}",
            ast.unparse(arg.annotation).lower(),
        )
        for node, decorators in _decorated(units)
        if isinstance(node, Function)
        for arg in ast.walk(node.args)
        if isinstance(arg, ast.arg) and arg.annotation
    }


def _is_library(unit: Unit, tops: Collection[str]) -> bool:
    match unit.node:
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module), level=0):
            return module.partition(".")[0] not in (*tops, *sys.stdlib_module_names)
    return False


def _fields(units: Sequence[Unit], libraries: Collection[str]) -> dict[str, list[ast.AST]]:
    """Return the bases and the body, but for methods, of each class that comes from a library's."""
    heirs, found = set(libraries), dict[str, list[ast.AST]]()
    for _ in units:
        count = len(heirs)
        for unit in units:
            match unit.node:
                case ast.ClassDef(name, bases, keywords, body) if any(
                    names_in(base) & heirs for base in (*bases, *keywords)
                ):
                    own = (s for s in body if not isinstance(s, Function) and not is_docstring(s))
                    found[name] = [*bases, *keywords, *own]
                    heirs.add(name)
                case ast.Assign(value=ast.Call(maker)) if names_in(maker) & heirs:
                    heirs |= unit.binds
        if len(heirs) == count:
            break
    return found


def _numbers(units: Sequence[Unit]) -> dict[str, list[list[float]]]:
    """Return the numbers of each statement, by what is left of it without them and its names."""
    found: dict[str, list[list[float]]] = {}
    for node in (node for unit in units for node in ast.walk(unit.node)):
        if isinstance(node, ast.stmt) and not isinstance(node, Definition | ast.Raise):
            for part in (own for own in ast.iter_child_nodes(node) if isinstance(own, ast.expr)):
                values = (own.value for own in ast.walk(part) if isinstance(own, ast.Constant))
                if row := [v for v in values if isinstance(v, int | float) and abs(v) < 1e100]:
                    text = re.sub(r"value=\d+(?=\))", "int", ast.dump(part))
                    text = re.sub(r"value=\d[\d.e+-]*|id='\w+'", "", text)
                    found.setdefault(f"{type(node).__name__} {text}", []).append(row)
    return found


def _fed_by(node: Definition, name: str) -> set[str]:
    """Return the names and attributes that may be given something of a variable."""
    fed, count = {name}, 0
    while count != (count := len(fed)):
        for own in ast.walk(node):
            match own:
                case ast.Assign(targets, value):
                    pass
                case (
                    ast.AnnAssign(target, value=ast.expr() as value)
                    | ast.AugAssign(target, value=value)
                    | ast.For(target, value)
                    | ast.Expr(ast.Call(ast.Attribute(target)) as value)
                ):
                    targets = [target]
                case _:
                    continue
            if _words(value) & fed:
                fed |= {word for target in targets for word in _words(target)} - {"self"}
    return fed


def _words(node: ast.AST) -> set[str]:
    return names_in(node) | {own.attr for own in ast.walk(node) if isinstance(own, ast.Attribute)}
