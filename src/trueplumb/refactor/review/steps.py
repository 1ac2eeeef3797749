"""The steps of the guest's libraries, as a person would write or say them."""

import ast
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from trueplumb.refactor.guest.libraries.web import address

_LIBRARY = re.compile(r"\bsee\.(?:returned|web|argparse)\.(?=an?_|words\()")
_MADE = re.compile(r"see\.made\['(\w+)'\]")
_COMMENTS = {
    "http.answer": "# The server answers in turn: {}",
    "process.answer": "# The commands end in turn: {}",
    "process.typed": "# The standard input holds {}",
    "flask.session": "# The session holds {}",
    "starlette.override": "# A dependency, and what it gives: {}",
    "flask.stored": "dict(session)",
    "returned.leave": "# The block ends.",
}


def plain(call: ast.Call) -> str | None:
    """Write a step such as `see.http.answer(...)`. Any other step gives None."""
    if not (found := re.fullmatch(r"see\.(\w+\.\w+)", ast.unparse(call.func))):
        return None
    how, args = found[1], call.args
    listed = ", ".join(map(ast.unparse, [*args, *call.keywords]))
    if how == "returned.leave" and args:
        return f"# The block raises {listed}."
    if how in _COMMENTS:
        return _COMMENTS[how].format(listed)
    if how.endswith(".serve"):
        return f"# The app is {listed}."
    if how == "click.run":
        return f"$ {ast.unparse(args[0])} {_words(args[1:])}".rstrip()
    if how == "argparse.arguments":
        return f"# The command line is: {_words(args) or 'empty'}"
    if how == "process.file":
        return f"# The file {_value(args[0])} holds {ast.unparse(args[1])}"
    if how == "process.database":
        return f"# The database {_value(args[0])} is {ast.unparse(args[1])}"
    if how == "process.client":
        return f"{_value(args[1])} = {ast.unparse(args[2])}"
    if how == "chance.count":
        ((word, value),) = ((own.arg, ast.unparse(own.value)) for own in call.keywords)
        return (
            f"# Count how often the outcome of that call has the {word} {value}, over many seeds."
        )
    if how == "flask.within":
        return f"# While the app handles {_request(args, call.keywords)}"
    name = str(_value(args[0]))
    if how == "web.request":
        return _request(args[1:], call.keywords) + f"  # sent to {name}" * (name != "app")
    if how == "returned.enter":
        return f"# A `with {name}` block begins."
    return f"{name}({listed.partition(', ')[2]})"


def named(steps: Sequence[str], lines: Sequence[str]) -> Iterator[str]:
    """Yield a probe's lines, with a name before each result that a later line uses."""
    for at, (step, written) in enumerate(zip(steps, lines, strict=True)):
        name, later = _result(step), steps[at + 1 :]
        until = next((n + 1 for n, own in enumerate(later) if _result(own) == name), len(later))
        is_used = name and re.search(
            rf"""(returned\.\w+\(|request\(|made\[)['"]{name}""", " ".join(later[:until])
        )
        line = _MADE.sub(r"\1", _LIBRARY.sub("", written))
        if is_used and line.startswith("# A `with"):
            yield line.replace("` block", f" as {name}` block")
        else:
            yield f"{name} = {line}" if is_used and not line.startswith("#") else line


def _result(step: str) -> str | None:
    if found := re.match(r"""see\.returned\.(?:call|enter)\(['"](it|\w)""", step):
        return "f" if found[1] == "it" else chr(ord(found[1]) + 1)
    return "f" if step.startswith(("see(", "see.method(", "see.attribute(")) else None


def _request(args: Sequence[ast.expr], keywords: Sequence[ast.keyword]) -> str:
    method, path, *values = map(_value, args)
    query: Any = next((_value(own.value) for own in keywords if own.arg == "query"), {})
    parts = [ast.unparse(own) for own in keywords if own.arg != "query" or isinstance(query, str)]
    url = address(path, values, {} if isinstance(query, str) else query)
    return f"{method} {url}" + (f" with {', '.join(parts)}" if parts else "")


def _words(args: Sequence[ast.expr]) -> str:
    words = ((_value(own), ast.unparse(own)) for own in map(_unwrapped, args))
    return " ".join(
        f"<{source}>"
        if value == source
        else source
        if not str(value).isprintable()
        else shlex.quote(str(value))
        for value, source in words
    )


def _unwrapped(node: ast.expr) -> ast.expr:
    return node.args[0] if isinstance(node, ast.Call) and ast.unparse(node.func) == "Path" else node


def _value(node: ast.expr) -> Any:
    """Return a literal's value, or else its text."""
    try:
        return ast.literal_eval(node)
    except ValueError:
        return ast.unparse(node)
