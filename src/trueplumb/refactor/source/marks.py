"""Rewrite code to report where it goes, and find the places that a change touches."""

import ast
import difflib
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from trueplumb.refactor.guest.trace import CALLED, LEFT, MARK, RIGHT
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.survey import methods_of
from trueplumb.refactor.source.units import (
    Definition,
    Function,
    Unit,
    definitions,
    is_docstring,
    names_in,
)

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_UNMARKED = ("annotation", "returns", "pattern", "type_params")
_MARKS = re.compile(rf"{MARK}\((\d+)\)")


class Place(NamedTuple):
    """A statement, or a part of one that may be skipped. `key` holds its text and its parents'."""

    number: int
    file: str
    line: int
    key: tuple[str, ...]
    names: frozenset[str]


class Marked:
    """The marked text of some files, in `overlay`. Places are numbered from `first`.

    `reports` are the calls that stand alone in a `try` whose handlers only log, by their place and
    their callee, each with the places of those handlers.
    """

    def __init__(self, program: Program, files: Sequence[str], first: int = 0) -> None:
        self.places: list[Place] = []
        self.overlay: dict[str, str] = {}
        self.reports: dict[tuple[int, str], range] = {}
        self.next = first
        for self._file in (file for file in files if file in program.files):
            tree = ast.parse(program.source(self._file))
            self._walk(tree, (), inside=False)
            self.overlay[self._file] = ast.unparse(ast.fix_missing_locations(tree))

    def within(self, units: Sequence[Unit]) -> list[Place]:
        """Return the places in some units."""
        spans = [(u.file, u.node.lineno, u.node.end_lineno or 0) for u in units]
        return [
            p for p in self.places if any(p.file == f and a <= p.line <= b for f, a, b in spans)
        ]

    def running_at(self, file: str, line: int) -> list[int]:
        """Return the places of the statement on a line of the marked text, its own first."""
        lines = self.overlay.get(file, "").split("\n")[max(line - 2, 0) : line]
        own = [text for text in lines[:-1] if _MARKS.fullmatch(text.strip())] + lines[-1:]
        return [int(number) for text in own for number in _MARKS.findall(text)]

    def _walk(self, node: ast.AST, key: tuple[str, ...], *, inside: bool) -> None:
        """Mark a node's children. Only what is `inside` a function can be reached by a call."""
        first, callee = self.next, _reported_to(node) if inside else None
        for field, value in ast.iter_fields(node):
            if field in _UNMARKED:
                continue
            within = inside or (field == "body" and isinstance(node, Function | ast.Lambda))
            own: list[Any] = []
            for at, child in enumerate(value if isinstance(value, list) else [value]):
                if isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
                    deeper = (*key, f"{field} {_header(child)}")
                    if within and field == "orelse" and isinstance(child, ast.If) and not value[1:]:
                        # A statement before an `elif` would nest it, and Python allows 100 levels.
                        mark = self._mark(child, deeper)
                        self._walk(child, deeper, inside=within)
                        child.test = ast.BoolOp(ast.Or(), [mark, child.test])
                        own.append(child)
                        continue
                    if within and isinstance(child, ast.stmt) and not _does_nothing(child):
                        own.append(ast.Expr(self._mark(child, deeper)))
                    is_tried = within and isinstance(node, ast.Try) and field == "body"
                    is_tried = is_tried and any(isinstance(n, ast.Call) for n in ast.walk(child))
                    self._walk(child, deeper, inside=within)
                    if is_tried and isinstance(child, ast.stmt):
                        own += self._finishing(child, deeper)
                        continue
                elif isinstance(child, ast.expr) and within and _may_be_skipped(node, field, at):
                    mark = self._mark(child, (*key, ast.unparse(child)))
                    self._walk(child, key, inside=within)
                    own.append(ast.BoolOp(ast.Or(), [mark, child]))
                    continue
                elif isinstance(child, ast.AST):
                    self._walk(child, key, inside=within)
                own.append(child)
            setattr(node, field, own if isinstance(value, list) else own[0])
        if callee:
            handlers = (p.number for p in self.places if p.number > first and _handles(p, key))
            self.reports[first, callee] = range(min(handlers, default=self.next), self.next)
        match node:
            case ast.Compare(left, operators, rights) if inside and not isinstance(
                operators[0], ast.Is | ast.IsNot
            ):
                node.left, *node.comparators = self._compared([left, *rights])
            case ast.Call(ast.Name("min" | "max"), [_, _] as both) if inside and not any(
                isinstance(a, ast.Starred) for a in both
            ):
                node.args = self._compared(both)

    def _finishing(self, node: ast.stmt, key: tuple[str, ...]) -> list[ast.stmt]:
        """Mark the end of a statement too, since one that always raises has not all been run."""
        match node:
            case ast.Return(ast.expr() as value):
                both = ast.Tuple([value, self._mark(node, (*key, "to its end"))], ast.Load())
                node.value = ast.Subscript(both, ast.Constant(0), ast.Load())
            case ast.Expr() | ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                return [node, ast.Expr(self._mark(node, (*key, "to its end")))]
        return [node]

    def _mark(self, node: ast.stmt | ast.expr, key: tuple[str, ...]) -> ast.expr:
        self.places.append(
            Place(self.next, self._file, node.lineno, key, frozenset(names_in(node)))
        )
        self.next += 1
        return _call(MARK, self.next - 1)

    def _compared(self, operands: list[ast.expr]) -> list[ast.expr]:
        for at in range(len(operands) - 1):
            operands[at] = _call(LEFT, self.next, operands[at])
            operands[at + 1] = _call(RIGHT, self.next, operands[at + 1])
            self.next += 1
        return operands


def touched(
    before: Sequence[Place], after: Sequence[Place], names: set[str]
) -> tuple[list[Place], list[Place]]:
    """Return the places of each version that differ, or that mention a changed value's name.

    If there are none, the change lies in a signature or at import, and may bear on every place.
    """
    old, new = ([(place.file, place.key) for place in own] for own in (before, after))
    same: set[Place] = set()
    for a, b, size in difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
        same |= {*before[a : a + size], *after[b : b + size]}
    ours, theirs = (
        [p for p in own if p not in same or p.names & names or _under(p, names)]
        for own in (before, after)
    )
    return (ours, theirs) if ours or theirs else ([*before], [*after])


def reporting_calls(program: Program, file: str) -> str:
    """Return a file's text, in which each function and method first reports its arguments."""
    tree = ast.parse(program.source(file))
    for name, function, bound in _callables([d for node in tree.body for d in definitions(node)]):
        args = function.args
        given = [arg.arg for arg in (*args.posonlyargs, *args.args)]
        receiver = given.pop(0) if bound and given else "None"
        static = "." in name and not any(
            ast.unparse(d) == "staticmethod" for d in function.decorator_list
        )
        given = given[static and not bound :] + [f"*{args.vararg.arg}" for _ in [0] if args.vararg]
        given += [f"{arg.arg}={arg.arg}" for arg in args.kwonlyargs]
        given += [f"**{args.kwarg.arg}"] if args.kwarg else []
        call = f"{CALLED}({program.module(file)!r}, {name!r}, {', '.join([receiver, *given])})"
        function.body.insert(is_docstring(function.body[0]), ast.parse(call).body[0])
    return ast.unparse(tree)


def _under(place: Place, names: set[str]) -> bool:
    """Say whether a place lies in a block whose head mentions one of some names."""
    return any(f"id={name!r}" in head for head in place.key[:-1] for name in names)


def _reported_to(node: ast.AST) -> str | None:
    """Return the callee of a `try` that makes one call, and goes on alike however that ends."""
    match node:
        case ast.Try([ast.Expr(ast.Call(callee))], handlers, [], []):
            if all(isinstance(own, ast.Expr | ast.Pass) for h in handlers for own in h.body):
                return ast.unparse(callee).rpartition(".")[2]
    return None


def _handles(place: Place, key: tuple[str, ...]) -> bool:
    return place.key[len(key)].startswith("handlers")


def _callables(nodes: Sequence[Definition]) -> Iterator[tuple[str, Function, bool]]:
    for node in nodes:
        if isinstance(node, Function):
            yield node.name, node, False
        for method in methods_of(node):
            marks = {ast.unparse(own).rpartition(".")[2] for own in method.decorator_list}
            hidden = method.name[0] == "_" and method.name != "__init__"
            if not hidden and not marks & {"property", "cached_property", "setter", "deleter"}:
                yield (
                    f"{node.name}.{method.name}",
                    method,
                    not marks & {"staticmethod", "classmethod"},
                )


def _header(node: ast.AST) -> str:
    """Return a statement's own text, without the blocks under it. Annotations are left out."""
    if isinstance(node, Function):
        return " ".join([node.name, *map(ast.unparse, [*node.args.defaults, *node.decorator_list])])
    parts = (value for field, value in ast.iter_fields(node) if field not in _BLOCKS)
    flat = (own for part in parts for own in (part if isinstance(part, list) else [part]))
    return " ".join(
        [type(node).__name__, *(ast.dump(p) if isinstance(p, ast.AST) else str(p) for p in flat)]
    )


def _does_nothing(node: ast.stmt) -> bool:
    return is_docstring(node) or isinstance(node, ast.Global | ast.Nonlocal)


def _may_be_skipped(parent: ast.AST, field: str, at: int) -> bool:
    if isinstance(parent, ast.BoolOp):
        return at > 0
    if isinstance(parent, ast.IfExp | ast.Lambda):
        return field != "test"
    return field == "elt" or (isinstance(parent, ast.DictComp) and field == "value")


def _call(name: str, place: int, *args: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), [ast.Constant(place), *args], [])
