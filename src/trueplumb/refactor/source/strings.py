"""A text that is written in the code, as one f-string."""

import ast
import string
from collections.abc import Iterable


def parts_of(node: ast.expr) -> list[ast.expr]:
    """Return the parts of a literal text. Anything else has none."""
    if isinstance(node, ast.JoinedStr):
        return node.values
    return [node] if isinstance(node, ast.Constant) and type(node.value) is str else []


def f_string(parts: Iterable[ast.expr]) -> ast.JoinedStr:
    """Join some parts, with one literal for each run of them."""
    joined = list[ast.expr]()
    for part in parts:
        match joined, part:
            case [*_, ast.Constant(str(before))], ast.Constant(str(text)):
                joined[-1] = ast.Constant(before + text)
            case _, ast.Constant(""):
                pass
            case _:
                joined.append(part)
    return ast.JoinedStr(joined)


def formatted(template: str, call: ast.Call) -> ast.expr | None:
    """Return the f-string for a call of `format`, if its arguments are evaluated alike."""
    given: dict[str | None, ast.expr] = {str(at): arg for at, arg in enumerate(call.args)}
    given |= {word.arg: word.value for word in call.keywords}
    parts, used = list[ast.expr](), list[str]()
    try:
        pieces = [*string.Formatter().parse(template)]
    except ValueError:
        return None
    for text, field, spec, conversion in pieces:
        parts.append(ast.Constant(text))
        if field is not None:
            used.append(field or str(len(used)))
            if used[-1] not in given or "{" in (spec or ""):
                return None
            form = ast.Constant(spec) if spec else None
            parts.append(ast.FormattedValue(given[used[-1]], ord(conversion or "\0") or -1, form))
    fields = {field for _, field, *_ in pieces if field is not None}
    is_mixed = "" in fields and len(fields) > 1
    is_starred = any(isinstance(arg, ast.Starred) for arg in call.args)
    # An f-string formats each value before it evaluates the next.
    is_plain = len(used) == 1 or all(isinstance(v, ast.Name | ast.Constant) for v in given.values())
    is_alike = {*used} == given.keys() and is_plain and not (is_mixed or is_starred)
    return f_string(parts) if is_alike and used else None
