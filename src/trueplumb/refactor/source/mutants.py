"""Small bugs to plant in the original, one at a time."""

import ast
import random
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from trueplumb.refactor.source import syntax
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.survey import Change, Target
from trueplumb.refactor.source.syntax import Function, Lines, but, lines_of, members_of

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
_MOST = 48


class Mutant(NamedTuple):
    """A node of a file, and the text that replaces it."""

    file: str
    node: ast.stmt | ast.expr
    now: str

    def planted(self, program: Program) -> str:
        """Return the file's text with this bug in it."""
        lines, node = program.source(self.file).encode().split(b"\n"), self.node
        last = (node.end_lineno or node.lineno) - 1
        new = f"({self.now})" if isinstance(node, ast.expr) else self.now
        start, end = lines[node.lineno - 1][: node.col_offset], lines[last][node.end_col_offset :]
        lines[node.lineno - 1 : last + 1] = [start + new.encode() + end]
        return b"\n".join(lines).decode()


def mutants_of(target: Target, change: Change | None, entered: Lines, seed: str) -> list[Mutant]:
    """Draw mutants in a random order, by choice in the functions that the user's candidate changes.

    None lies in another function or method of which no line was `entered`.
    """
    theirs = change.targets[target] if change else target.units
    same = {ast.dump(node) for unit in theirs for node in members_of(unit.node)}
    near, spared = Lines(), Lines()
    for unit, node in ((own, part) for own in target.units for part in members_of(own.node)):
        lines, is_other = lines_of(unit.file, node), target.node not in unit.definitions
        if ast.dump(node) not in same:
            near |= lines
        if is_other and isinstance(node, Function) and lines.isdisjoint(entered):
            spared |= lines
    every = (
        Mutant(unit.file, node, ast.unparse(new))
        for unit in target.units
        for node in _sites(unit.node)
        if (unit.file, node.lineno) not in spared
        for new in _changes(node)
    )
    rng = random.Random(seed)  # noqa: S311
    rng.shuffle(mutants := [*dict.fromkeys(every)])
    mutants = sorted(mutants, key=lambda own: (own.file, own.node.lineno) not in near)[:_MOST]
    rng.shuffle(mutants)
    return mutants


def _sites(node: ast.AST) -> Iterator[ast.stmt | ast.expr]:
    if syntax.is_docstring(node):
        return
    if isinstance(node, ast.stmt | ast.expr):
        yield node
    for field, value in () if isinstance(node, ast.JoinedStr) else ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _PASSED_OVER.split():
                yield from _sites(child)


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
        case ast.Return(value) if value and not isinstance(value, ast.Constant):
            yield ast.Return(ast.Constant(None))
