"""Statements that are run for their effect alone, such as `queue.put(job)`.

An effect may land where no probe looks. Such a statement has been examined if both versions give it
the same values, or if the pins notice when it is left out.
"""

import ast
from collections.abc import Sequence
from typing import Any

from trueplumb.refactor.guest.statements import CALLS, ENTERS, REPORTS, RUNS, STORES
from trueplumb.refactor.source.marks import hook
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.syntax import Function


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
                call.func = hook(CALLS, number, is_own, call.func)
            case ast.Assign([target]) | ast.AugAssign(target) if self._is_outer(target):
                number, name = self._add(node), ast.Constant(getattr(target, "attr", "item"))
                node.value = hook(STORES, number, name, node.value)
                if isinstance(target, ast.Subscript) and ":" not in ast.unparse(target.slice):
                    target.slice = hook(STORES, number, ast.Constant("key"), target.slice)
            case ast.withitem(context, None):
                node.context_expr = hook(ENTERS, self._add(node, "with "), context)
                return node
            case _:
                return node
        return ast.If(hook(RUNS, number), [node], [])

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
