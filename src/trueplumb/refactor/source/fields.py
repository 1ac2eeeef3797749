"""What can be read from outside an instance, by which two versions' instances compare."""

import ast
import contextlib
from collections.abc import Iterator, Sequence

from trueplumb.errors import InputError
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.risks import risks_in
from trueplumb.refactor.source.syntax import Function, definitions

_IMPURE = {"mutation", "clock", "randomness", "I/O"}


def fields_of(program: Program, examined: Sequence[str]) -> dict[str, list[str]]:
    """Return each class's public attributes, properties, and readers such as `total()`.

    Of classes with one name, that in an `examined` file counts.
    """
    fields: dict[str, list[str]] = {}
    for file in sorted(filter(program.is_code, program.files), key=examined.__contains__):
        # A file that cannot be parsed matters only if it is imported, and the sandbox reports that.
        with contextlib.suppress(InputError):
            fields |= {
                node.name: [name for name in dict.fromkeys(_fields(node)) if name[0] != "_"]
                for node in definitions(program.tree(file))
                if isinstance(node, ast.ClassDef)
            }
    return {name: own for name, own in fields.items() if own}


def _fields(node: ast.ClassDef) -> Iterator[str]:
    is_exception = any(ast.unparse(base).endswith(("Error", "Exception")) for base in node.bases)
    for member in node.body:
        if isinstance(member, ast.AnnAssign) and isinstance(member.target, ast.Name):
            if "ClassVar" not in (hint := ast.unparse(member.annotation)) and "InitVar" not in hint:
                yield member.target.id
        elif isinstance(member, ast.Assign) and is_exception:
            yield from (target.id for target in member.targets if isinstance(target, ast.Name))
        elif isinstance(member, Function):
            if any(ast.unparse(d).endswith("property") for d in member.decorator_list):
                yield member.name
            elif _only_reads(member):
                yield f"{member.name}()"
            for part in ast.walk(member):
                match part:
                    case ast.Attribute(ast.Name("self"), name, ast.Store()):
                        yield name


def _only_reads(method: Function) -> bool:
    """Say whether a method needs no argument, returns a value, and plainly changes nothing."""
    args = method.args
    if isinstance(method, ast.AsyncFunctionDef) or method.decorator_list or args.kwonlyargs:
        return False
    for node in ast.walk(method):
        match node:
            case ast.Expr(ast.Call()) | ast.Call(ast.Name("next" | "heappop")):
                return False
            case ast.Call(ast.Attribute(ast.Name("self") | ast.Call(ast.Name("super")))):
                return False
    returns = any(isinstance(node, ast.Return) and node.value for node in ast.walk(method))
    return returns and len(args.args) == 1 and _IMPURE.isdisjoint(risks_in(method))
