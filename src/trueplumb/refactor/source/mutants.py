"""Small bugs to plant in the original, one at a time."""

import ast
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import Any, NamedTuple

from trueplumb.refactor.guest.hooks import RUNS
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.syntax import Function, Lines, but, lines_of, locals_of
from trueplumb.refactor.source.units import Unit

_MUTUAL = ((ast.Eq, ast.NotEq), (ast.Is, ast.IsNot), (ast.In, ast.NotIn), (ast.Add, ast.Sub))
_OF_BITS = ((ast.LShift, ast.RShift), (ast.BitAnd, ast.BitOr), (ast.And, ast.Or))
_OPERATORS: dict[type, tuple[type, ...]] = {
    **{a: (b,) for pair in (*_MUTUAL, *_OF_BITS) for a, b in permutations(pair)},
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Mult: (ast.Add,),
    ast.Div: (ast.FloorDiv, ast.Mult),
    ast.FloorDiv: (ast.Div,),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.BitXor: (ast.BitOr,),
}
_PAIRS = "min max, any all, lower upper, startswith endswith, floor ceil, find rfind, lstrip rstrip"
_OPPOSITE = {a: b for pair in _PAIRS.split(", ") for a, b in permutations(pair.split())}
_WRAPPERS = "abs sorted reversed list dict set int float round deepcopy"
_TIDYING = {"strip", "lower", "upper", "casefold", "title", "copy", "replace", "quantize", "rstrip"}
# What these hold is no behaviour that is compared, or has no reliable place in the text.
_PASSED_OVER = "annotation returns exc cause msg pattern decorator_list bases"
_MESSAGES = re.compile(r"(.*\.)?(debug|warn|isinstance|issubclass|cast|close|super)")
# How many are made ready for a target, and how many of those that run at import are planted.
_MOST, _MOST_AT_IMPORT = 120, 8
# So many are planted at most, and bugs beside the changed lines make up the fewest.
_MOST_PLANTED, _FEWEST_PLANTED = 40, 16


class Mutant(NamedTuple):
    """A node of a file, the text that replaces it, and the `line` of its statement."""

    file: str
    node: ast.stmt | ast.expr
    now: str
    line: int

    def planted(self, program: Program) -> str:
        """Return the file's text with this bug in it."""
        lines, node = program.source(self.file).encode().split(b"\n"), self.node
        last = (node.end_lineno or node.lineno) - 1
        new = f"({self.now})" if isinstance(node, ast.expr) else self.now
        start, end = lines[node.lineno - 1][: node.col_offset], lines[last][node.end_col_offset :]
        lines[node.lineno - 1 : last + 1] = [start + new.encode() + end]
        return b"\n".join(lines).decode()


class Bugs:
    """The bugs for each target, near the lines that are `edited` for it.

    Those inside functions are all in one `overlay`, where each is switched on by its number in
    `numbers`, so that none needs an import of its own.
    """

    def __init__(
        self, program: Program, edited: Mapping[Target, Lines], change: Change | None
    ) -> None:
        self._edited, self._change = edited, change
        self._of = {target: self._ranked(target) for target in edited}
        inside = (own for mutants in self._of.values() for own in mutants if own.line)
        self.numbers = {mutant: at for at, mutant in enumerate(dict.fromkeys(inside))}
        switches = defaultdict[str, dict[ast.AST, list[tuple[int, str]]]](dict)
        for mutant, number in self.numbers.items():
            switches[mutant.file].setdefault(mutant.node, []).append((number, mutant.now))
        self.overlay = {
            file: ast.unparse(_switched(program.tree(file), own)) for file, own in switches.items()
        }

    def is_on_edit(self, target: Target, mutant: Mutant) -> bool:
        """Say whether a bug lies in what the user's candidate changes."""
        return (mutant.file, mutant.line) in self._edited[target] or (
            self._change is not None and not mutant.line
        )

    def drawn(self, target: Target, entered: Lines, seed: str) -> list[Mutant]:
        """Draw from the lines that were `entered`: those on the edit, and then the nearest."""
        rng = random.Random(seed)  # noqa: S311
        mutants = [own for own in self._of[target] if (own.file, own.line) in entered]
        values = [own for own in self._of[target] if not own.line]
        chosen = [own for own in mutants if self.is_on_edit(target, own) or not self._change]
        chosen = rng.sample(chosen, min(len(chosen), _MOST_PLANTED))
        chosen += rng.sample(values, min(len(values), _MOST_AT_IMPORT))
        rng.shuffle(chosen)
        near = [own for own in mutants if own not in chosen][
            : max(_FEWEST_PLANTED - len(chosen), 0)
        ]
        return chosen + rng.sample(near, len(near))

    def _ranked(self, target: Target) -> list[Mutant]:
        """Return the mutants of the functions that hold the edit, and of the values that differ."""
        change, edited = self._change, self._edited[target]
        scope = change.scope(target)[0] if change else target.units
        changed = change.changed(target)[0] if change else [u for u in scope if not u.name]
        units = [
            unit
            for unit in scope
            if unit in (*target.own, *changed)
            or not change
            or edited & lines_of(unit.file, unit.node)
        ]
        mutants = [
            Mutant(unit.file, node, ast.unparse(new), line)
            for unit in units
            for node, line in _sites(unit.node, 0, _unread(unit.node))
            if line or (unit in changed and self._is_data(unit))
            for new in _changes(node)
        ]
        random.Random(0).shuffle(mutants)  # noqa: S311

        def distance(mutant: Mutant) -> int:
            lines = (abs(line - mutant.line) for file, line in edited if file == mutant.file)
            return min(lines, default=0) if mutant.line else 0

        return sorted(dict.fromkeys(mutants), key=distance)[:_MOST]

    def _is_data(self, unit: Unit) -> bool:
        """Say whether a statement makes or fills a value, and is no setting of a library."""
        if unit.name or unit.is_script or unit.binds or unit.owner or not self._change:
            return not (unit.name or unit.is_script)
        first = ast.unparse(unit.node).partition(".")[0]
        return not any(own.is_import for own in self._change.survey.units.binding(unit.file, first))


def _switched(node: Any, switches: Mapping[ast.AST, Sequence[tuple[int, str]]]) -> Any:
    """Return a copy of a tree, in which each node gives way to any bug that is switched on."""
    if isinstance(node, list):
        return [_switched(own, switches) for own in node]
    if not isinstance(node, ast.AST):
        return node
    new: Any = but(node, **{name: _switched(own, switches) for name, own in ast.iter_fields(node)})
    for number, text in switches.get(node, ()):
        is_off = ast.Call(ast.Name(RUNS), [ast.Constant(number)], [])
        if isinstance(node, ast.expr):
            new = ast.IfExp(is_off, new, ast.parse(f"({text})", mode="eval").body)
        else:
            new = ast.If(is_off, [new], ast.parse(text).body)
    return new


def _unread(top: ast.AST) -> set[str]:
    """Return the variables that are read by nothing but a `raise`, which are its message."""
    nodes = [*ast.walk(top)] if isinstance(top, Function) else []
    raised = {part for node in nodes if isinstance(node, ast.Raise) for part in ast.walk(node)}
    names = [node for node in nodes if isinstance(node, ast.Name) and node not in raised]
    read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
    return {*locals_of(top)} - read if nodes else set()


def _sites(node: ast.AST, line: int, unread: set[str]) -> Iterator[tuple[ast.stmt | ast.expr, int]]:
    """Yield where a bug could show, with the line of its statement. That is 0 outside a call."""
    match node:
        case ast.Assign([ast.Name(name)]) if name in unread and line:
            return
        case ast.Expr(ast.Constant()) | ast.Assert():
            return
        case ast.Call(callee) | ast.Expr(ast.Call(callee)) if _MESSAGES.fullmatch(
            ast.unparse(callee)
        ):
            return
    line = node.lineno if line and isinstance(node, ast.stmt) else line
    if isinstance(node, ast.stmt | ast.expr):
        yield node, line
    for field, value in () if isinstance(node, ast.JoinedStr) else ast.iter_fields(node):
        is_body = field == "body" and isinstance(node, Function)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _PASSED_OVER.split():
                yield from _sites(child, line or int(is_body), unread)


def _changes(node: ast.stmt | ast.expr) -> Iterator[ast.AST]:
    match node:
        case ast.Compare(ops=operators):
            for at, operator in enumerate(operators):
                for other in _OPERATORS[type(operator)]:
                    yield but(node, ops=[*operators[:at], other(), *operators[at + 1 :]])
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op):
            yield from (but(node, op=other()) for other in _OPERATORS.get(type(op), ()))
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(str(value)):
            yield ast.Constant(value + "x")
        case ast.JoinedStr():
            yield ast.BinOp(node, ast.Add(), ast.Constant("x"))
        case ast.IfExp(test, body, orelse):
            yield ast.IfExp(test, orelse, body)
        case ast.Call(ast.Name(name)) if name in _OPPOSITE:
            yield but(node, func=ast.Name(_OPPOSITE[name]))
        case ast.Call(ast.Name(name), [first, *_]) if name in _WRAPPERS.split():
            yield from () if isinstance(first, ast.Starred) else [first]
        case ast.Call(ast.Attribute(owner, name)):
            if name in _OPPOSITE:
                yield but(node, func=ast.Attribute(owner, _OPPOSITE[name]))
            if name in _TIDYING:
                yield owner
        case ast.Break():
            yield ast.Continue()
        case ast.Continue():
            yield ast.Break()
        case ast.Expr() | ast.Raise() | ast.Delete():
            yield ast.Pass()
        case ast.Assign([ast.Subscript() | ast.Attribute()]):
            yield ast.Pass()
        case ast.Assign([ast.Name()], value) if not isinstance(value, ast.Constant):
            yield but(node, value=ast.Constant(None))
        case ast.Return(value) if value and not isinstance(value, ast.Constant):
            yield ast.Return(ast.Constant(None))
