"""What can be read from outside an instance, by which two versions' instances compare."""

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from trueplumb.errors import InputError
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.risks import risks_in
from trueplumb.refactor.source.syntax import Function, definitions

_CLASS, _MOST_READ = re.compile(rb"\bclass\s+(\w+)"), 600_000
_IMPURE = {"mutation", "clock", "randomness", "I/O"}


def fields_of(program: Program, examined: Sequence[str]) -> dict[str, list[str]]:
    """Return each class's public attributes, properties, and readers such as `total()`.

    Of classes with one name, that in an `examined` file counts.
    """
    fields: dict[str, list[str]] = {}
    for file in _nearest(program, examined)[::-1]:
        # A file that cannot be parsed matters only if it is imported, and the sandbox reports that.
        with contextlib.suppress(InputError):
            fields |= {
                node.name: [name for name in dict.fromkeys(_fields(node)) if name[0] != "_"]
                for node in definitions(program.tree(file))
                if isinstance(node, ast.ClassDef)
            }
    return {name: own for name, own in fields.items() if own}


def _nearest(program: Program, examined: Sequence[str]) -> list[str]:
    """Return the files with classes. Of a large program, only those nearest to the `examined`."""
    words = {*re.findall(rb"\w+", b" ".join(program.files.get(own, b"") for own in examined))}
    code = filter(program.is_code, program.files)
    classes = {file: {*_CLASS.findall(program.files[file])} for file in code}
    files = [file for file in classes if classes[file]]
    files.sort(key=lambda file: (file not in examined, classes[file].isdisjoint(words)))
    sizes = accumulate(len(program.files[file]) for file in files)
    return [
        f for f, size in zip(files, sizes, strict=True) if size < _MOST_READ or classes[f] & words
    ]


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
