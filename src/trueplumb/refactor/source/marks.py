"""Rewrite code to report as it runs: where it goes, and what its statements get."""

import ast
import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from trueplumb.refactor.guest.hooks import (
    CALLS,
    ENTERS,
    LEFT,
    MARK,
    REPORTS,
    RIGHT,
    RUNS,
    STORES,
)
from trueplumb.refactor.source import syntax
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.normal import text_of
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.syntax import Function, is_docstring, lines_of
from trueplumb.refactor.source.units import Unit

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_UNMARKED = ("annotation", "returns", "pattern", "type_params")
_NAME, _STORED = re.compile(r"Name\('(\w+)',"), re.compile(r"Name\('(\w+)',Store")
_ATTRIBUTE = re.compile(r"\),'(\w+)',(?:Load|Store|Del)\(")
_A_CASE = re.compile(r"\[(Eq|Is|In)\(\)\]|'isinstance'")
# The key of the place where an `if` with no `else` goes on ends in this.
IF_FALSE = " if false"
_MARKS = re.compile(rf"{MARK}\((\d+)\)")


class Place(NamedTuple):
    """A statement, or a part of one that may be skipped. `key` holds its text and its parents'.

    `names` are the variables and attributes that its own text mentions.
    """

    number: int
    file: str
    line: int
    key: tuple[str, ...]
    names: frozenset[str]


class Marks:
    """The marked text of some files, in `overlay`. Places are numbered from `first`."""

    def __init__(self, program: Program, files: Sequence[str], first: int) -> None:
        self.places: list[Place] = []
        self.overlay: dict[str, str] = {}
        self.next = first
        # The calls that stand alone in a `try` whose handlers only log, with the handlers' places.
        self._reports: dict[tuple[int, str], range] = {}
        for self._file in (file for file in files if file in program.files):
            tree = ast.parse(program.source(self._file))
            self._walk(tree, (), inside=False)
            self.overlay[self._file] = ast.unparse(ast.fix_missing_locations(tree))
        self._lines = {file: text.split("\n") for file, text in self.overlay.items()}

    def within(self, units: Sequence[Unit]) -> list[Place]:
        """Return the places in some units."""
        lines = {line for unit in units for line in lines_of(unit.file, unit.node)}
        return [place for place in self.places if (place.file, place.line) in lines]

    def bears_on(self, attempt: Mapping[str, Any], changed: frozenset[int]) -> bool:
        """Say whether a `changed` place leads to an attempt, is part of it, or runs after it."""
        running = []
        for file, line in attempt["sites"]:
            lines = self._lines.get(file, [])[max(line - 2, 0) : line]
            marked = [text for text in lines[:-1] if _MARKS.fullmatch(text.strip())] + lines[-1:]
            running += [int(number) for text in marked for number in _MARKS.findall(text)]
        # Nothing that follows a report can tell how it went, but for its handlers.
        later = self._reports.get((next(iter(running), -1), attempt["callee"]), attempt["after"])
        return attempt["apart"] or not changed.isdisjoint((*running, *later))

    def _walk(self, node: ast.AST, key: tuple[str, ...], *, inside: bool) -> None:
        """Mark a node's children. Only what is `inside` a function can be reached by a call."""
        first, callee, starts = self.next, _reported_to(node) if inside else None, {}
        for field, value in ast.iter_fields(node):
            if field in _UNMARKED:
                continue
            within = inside or (field == "body" and isinstance(node, Function | ast.Lambda))
            starts[field], children = self.next, list[Any]()
            for at, child in enumerate(value if isinstance(value, list) else [value]):
                is_block = isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case)
                deeper = (*key, f"{field} {_header(child)}") if is_block and within else key
                if isinstance(child, Function) and not within:
                    deeper = (child.name,)
                if within and isinstance(child, ast.stmt):
                    is_elif = field == "orelse" and not value[1:]
                    is_tried = field == "body" and isinstance(node, ast.Try)
                    children += self._statement(child, deeper, is_elif, is_tried)
                    continue
                mark = None
                if within and isinstance(child, ast.expr) and _may_be_skipped(node, field, at):
                    mark = self._mark(child, (*key, text_of(child)))
                if isinstance(child, ast.AST):
                    self._walk(child, deeper, inside=within)
                children.append(ast.BoolOp(ast.Or(), [mark, child]) if mark else child)
            setattr(node, field, children if isinstance(value, list) else children[0])
        if callee:
            self._reports[first, callee] = range(starts["handlers"], self.next)
        match node if inside else None:
            case ast.Compare(left, [first_operator, *_], rights) as compare:
                if not isinstance(first_operator, ast.Is | ast.IsNot):
                    compare.left, *compare.comparators = self._compared([left, *rights])
            case ast.Call(ast.Name("min" | "max"), [_, _] as both):
                if not any(isinstance(own, ast.Starred) for own in both):
                    self._compared(both)

    def _statement(
        self, node: ast.stmt, key: tuple[str, ...], is_elif: bool, is_tried: bool
    ) -> list[ast.stmt]:
        """Mark a statement. In a `try`, mark its end too, since it may always raise before that."""
        if is_docstring(node) or isinstance(node, ast.Global | ast.Nonlocal):
            return [node]
        is_tried = is_tried and any(isinstance(own, ast.Call) for own in ast.walk(node))
        mark, end = self._mark(node, key), (*key[:-1], f"{key[-1]} to its end")
        falls_through = isinstance(node, ast.If) and not node.orelse
        # The last of several cases is often never false, since the type has no other value.
        falls_through &= not (is_elif and _A_CASE.search(key[-1]))
        self._walk(node, key, inside=True)
        if falls_through:
            vars(node)["orelse"] = [ast.Expr(self._mark(node, (*key[:-1], key[-1] + IF_FALSE)))]
        match node:
            # A statement before an `elif` would nest it, and Python allows 100 levels.
            case ast.If(test) if is_elif:
                return [syntax.but(node, test=ast.BoolOp(ast.Or(), [mark, test]))]
            case ast.Return(ast.expr() as value) if is_tried:
                both = ast.Tuple([value, self._mark(node, end)], ast.Load())
                node.value = ast.Subscript(both, ast.Constant(0), ast.Load())
            case ast.Expr() | ast.Assign() | ast.AnnAssign() | ast.AugAssign() if is_tried:
                return [ast.Expr(mark), node, ast.Expr(self._mark(node, end))]
        return [ast.Expr(mark), node]

    def _mark(self, node: ast.stmt | ast.expr, key: tuple[str, ...]) -> ast.expr:
        names = frozenset((*_NAME.findall(key[-1]), *_ATTRIBUTE.findall(key[-1])))
        self.places.append(Place(self.next, self._file, node.lineno, key, names))
        self.next += 1
        return _hook(MARK, self.next - 1)

    def _compared(self, operands: list[ast.expr]) -> list[ast.expr]:
        for at in range(len(operands) - 1):
            operands[at] = _hook(LEFT, self.next, operands[at])
            operands[at + 1] = _hook(RIGHT, self.next, operands[at + 1])
            self.next += 1
        return operands


def touched(
    change: Change, target: Target, ours: Marks, theirs: Marks
) -> tuple[list[Place], list[Place]]:
    """Return the places of each version that differ, or that mention, or lie under, a changed name.

    With none, a function whose signature changed need only be called. What changed at import may
    bear on every place.
    """
    sides, scopes, changed = (ours, theirs), change.scope(target), change.changed(target)
    before, after = (marks.within(units) for marks, units in zip(sides, changed, strict=True))
    old, new = _keys(before, after, change.same.renamed)
    same: set[Place] = set()
    for a, b, size in difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
        same |= {*before[a : a + size], *after[b : b + size]}
    names, differing = change.names(target), {*before, *after} - same
    every = [marks.within(units) for marks, units in zip(sides, scopes, strict=True)]
    if target.is_class and names:
        every[0] += ours.within(change.survey.units.members(target.own[-1]))
    heads = [f"Name({name!r}," for name in names]
    differing |= {
        place
        for place in (*every[0], *every[1])
        if place.names & names or any(own in head for own in heads for head in place.key[:-1])
    }
    if not differing and any(not (u.name or u.owner) for units in changed for u in units):
        differing = {*every[0], *every[1]}
    elif not differing and not target.is_class:
        differing = {*before[:1], *after[:1]} or {*ours.within(target.own)[:1]}
    return [p for p in every[0] if p in differing], [p for p in every[1] if p in differing]


def _keys(
    before: Sequence[Place], after: Sequence[Place], renamed: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """Return the keys of each version's places, with the new name of any variable that has one."""
    old, new = (["\n".join(place.key) for place in own] for own in (before, after))
    words = [{name for key in keys for name in _NAME.findall(key)} for keys in (old, new)]
    stored = [{name for key in keys for name in _STORED.findall(key)} for keys in (old, new)]
    gone, come = (stored[0] & words[0]) - words[1], (stored[1] & words[1]) - words[0]

    def blanked(place: Place, names: set[str]) -> tuple[str, list[str]]:
        blank = _NAME.sub(lambda m: "?" if m[1] in names else m[0], place.key[-1])
        return blank, [name for name in _NAME.findall(place.key[-1]) if name in names]

    alike, pairs = dict(blanked(place, come) for place in reversed(after)), dict(renamed)
    for blank, names in (blanked(place, gone) for place in before):
        for name, other in zip(names, alike.get(blank, ()), strict=False):
            pairs |= {} if name in pairs or other in pairs.values() else {name: other}
    return [_NAME.sub(lambda m: f"Name({pairs.get(m[1], m[1])!r},", key) for key in old], new


def _hook(name: str, number: int, *args: ast.expr) -> ast.expr:
    """Return a call of one of the guest's hooks."""
    return ast.Call(ast.Name(name, ast.Load()), [ast.Constant(number), *args], [])


def _reported_to(node: ast.AST) -> str | None:
    """Return the callee of a `try` that makes one call, and goes on alike however that ends."""
    match node:
        case ast.Try([ast.Expr(ast.Call(callee))], handlers, [], []):
            if all(isinstance(own, ast.Expr | ast.Pass) for h in handlers for own in h.body):
                return ast.unparse(callee).rpartition(".")[2]
    return None


def _header(node: ast.AST) -> str:
    """Return a statement's own text, without the blocks under it. Annotations are left out."""
    if isinstance(node, Function):
        return " ".join([node.name, *map(ast.unparse, [*node.args.defaults, *node.decorator_list])])
    if isinstance(node, ast.AnnAssign) and node.value:
        node = ast.Assign([node.target], node.value)
    parts = (value for field, value in ast.iter_fields(node) if field not in _BLOCKS)
    flat = (own for part in parts for own in (part if isinstance(part, list) else [part]))
    return " ".join([type(node).__name__, *map(text_of, flat)])


def _may_be_skipped(parent: ast.AST, field: str, at: int) -> bool:
    if isinstance(parent, ast.BoolOp):
        return at > 0
    if isinstance(parent, ast.IfExp | ast.Lambda):
        return field != "test"
    return field == "elt" or (isinstance(parent, ast.DictComp) and field == "value")


class Statements(ast.NodeTransformer):
    """The text of some files in which such statements report, in `overlay`.

    They are numbered from `first`. The head of a `with` is one too, but cannot be left out.
    """

    def __init__(self, program: Program, files: Sequence[str], first: int) -> None:
        self.numbered: dict[int, str] = {}
        self.overlay: dict[str, str] = {}
        self._first, self._locals = first, list[set[str]]()
        for file in (file for file in files if file in program.files):
            tree = self.visit(ast.parse(program.source(file)))
            self.overlay[file] = f"{ast.unparse(ast.fix_missing_locations(tree))}\n{REPORTS} = 1"

    def visit(self, node: ast.AST) -> Any:
        """Rewrite the statements of every function."""
        if isinstance(node, Function):
            self._locals.append(_locals_of(node).union(*self._locals[-1:]))
            self.generic_visit(node)
            self._locals.pop()
            return node
        if not isinstance(node, ast.expr):
            self.generic_visit(node)
        return self._reporting(node) if self._locals else node

    def _reporting(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
                number, is_own = self._add(node), ast.Constant(self._is_own(call.func))
                call.func = _hook(CALLS, number, is_own, call.func)
            case ast.Assign([target]) | ast.AugAssign(target) if self._is_outer(target):
                number, name = self._add(node), ast.Constant(getattr(target, "attr", "item"))
                node.value = _hook(STORES, number, name, node.value)
                if isinstance(target, ast.Subscript) and ":" not in ast.unparse(target.slice):
                    target.slice = _hook(STORES, number, ast.Constant("key"), target.slice)
            case ast.withitem(context, None):
                node.context_expr = _hook(ENTERS, self._add(node, "with "), context)
                return node
            case _:
                return node
        return ast.If(_hook(RUNS, number), [node], [])

    def _add(self, node: ast.AST, head: str = "") -> int:
        self.numbered[number := self._first + len(self.numbered)] = head + ast.unparse(node)
        return number

    def _is_outer(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Attribute | ast.Subscript) and not self._is_own(node)

    def _is_own(self, node: ast.expr) -> bool:
        """Say whether an expression starts from a variable, or from a private global."""
        while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
            node = node.func if isinstance(node, ast.Call) else node.value
        return not isinstance(node, ast.Name) or node.id in self._locals[-1] or node.id[0] == "_"


def _locals_of(function: Function) -> set[str]:
    nodes = [*ast.walk(function)]
    names = {n.arg for n in nodes if isinstance(n, ast.arg)}
    names |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return names.difference(*(n.names for n in nodes if isinstance(n, ast.Global)))
