"""A probe as plain Python, and a drift in words."""

import ast
import unicodedata
from itertools import takewhile

from trueplumb.phrases import shortened
from trueplumb.refactor.guest.expectations import Seen
from trueplumb.refactor.guest.watch import BUILT_IN
from trueplumb.refactor.records import Drift
from trueplumb.refactor.sandbox.masks import first_difference

_SAID = {
    "awaited": "must be awaited",
    "shares": "shares objects: {}",
    "import": "{} at import",
    "arguments": "cannot be called, since its arguments {}",
    "sleeps": "sleeps for {} s",
    "tries": "tries to {}",
    "sets": "sets the environment variables {}",
    "moves": "moves to the folder {}",
    "carries": "raises an exception with {}",
}
_NOT_DONE = {
    "awaited": "is not awaited",
    "sleeps": "does not sleep",
    "tries": "tries no such thing",
    "sets": "sets no environment variable",
    "moves": "stays in its folder",
    "carries": "raises an exception with nothing but a message",
}
_COMMENTS = {
    "again": "# The same call again, with the very same objects.",
    "clear": "# The caller empties the collections that it passed.",
}


class _Unprefixed(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        match node:
            case ast.Attribute(ast.Name("m"), name):
                return ast.Name(name)
            case ast.Attribute(ast.Name("see"), "file"):
                return ast.Name("a_file_with")
            case ast.Attribute(ast.Call(ast.Name("load"), [ast.Constant(module)]), name):
                return ast.Name(f"{module!s}.{name}")
        return self.generic_visit(node)


def plain(steps: list[str]) -> str:
    """Write a probe as a user would type it. An instance is named `it`."""
    return _unmistakable("\n".join(map(_plain, steps))) or "# Import the module."


def in_a_line(steps: list[str]) -> str:
    """Write a probe for a sentence."""
    lines = (line for line in plain(steps).splitlines() if not line.startswith("#"))
    return shortened("; ".join(lines), 120)


def outcomes(drift: Drift, longest: int = 300) -> tuple[str, str]:
    """Say what the original and the candidate do, at the first step where they differ."""
    at, own, other, aspects = first_difference(drift.original, drift.candidate)
    # A process that ends takes with it what its earlier steps did.
    if "ends" in other and len(drift.candidate) == 1 and len(drift.steps) > 1:
        return "runs to the end", _said(other, ["ends"], longest)
    for aspect in own.keys() & other.keys():
        same = sum(takewhile(bool, map(str.__eq__, own[aspect], other[aspect])))
        if same > longest // 2:
            own, other = (s | {aspect: "…" + s[aspect][same - 60 :]} for s in (own, other))
    step = f" at line {at + 1}" if len(drift.steps) > 1 else ""
    return _said(own, aspects, longest) + step, _said(other, aspects, longest) + step


def _said(seen: Seen, aspects: list[str], longest: int) -> str:
    def cut(text: str) -> str:
        return text if len(text) <= longest else text[: longest - 1] + "…"

    said = [_SAID.get(a, f"{a} {{}}").format(cut(seen[a])) for a in aspects if a in seen]
    lacking = [
        a
        for a in aspects
        if a not in seen
        and a not in ("returns", "raises", "ends", "yields", "import", "arguments")
        and not (a == "carries" and said)
    ]
    said += [
        _NOT_DONE.get(a, f"{a.replace(' to ', ' nothing to ')}{' nothing' * (' to ' not in a)}")
        for a in lacking
    ]
    text = " and ".join(said).replace("works at import", "can be imported")
    return _unmistakable(text) or "does not get there"


def _unmistakable(text: str) -> str:
    """Escape what looks like another character, as the Kelvin sign does a K."""
    return "".join(
        ascii(own)[1:-1]
        if own != "…" and (unicodedata.combining(own) or unicodedata.normalize("NFKC", own) != own)
        else own
        for own in text
    )


def _plain(step: str) -> str:
    call = _Unprefixed().visit(ast.parse(step, mode="eval").body)
    how = getattr(call.func, "attr", "")
    if how in _COMMENTS:
        return _COMMENTS[how]
    if how == "wait":
        (span,) = call.keywords
        return f"# The clock moves on by {ast.unparse(span.value).lstrip('-')} {span.arg}."
    if how == "until":
        return f"# The clock moves on to {call.args[0].value}."
    if isinstance(call.args[0], ast.Lambda):
        return ast.unparse(call.args[0].body)
    first, rest = call.args[0], [ast.unparse(own) for own in (*call.args[1:], *call.keywords)]
    if how == "setenv":
        return f"os.environ[{first.value!r}] = {rest[0]}"
    if ast.unparse(first) == "getattr":
        return str(call.args[2].value)
    if how == "method" and first.value in BUILT_IN:
        return f"{BUILT_IN[first.value]}({', '.join(['it', *rest])})"
    if how == "attribute":
        return " = ".join([f"it.{first.value}", *rest])
    callee = f"it.{first.value}" if how == "method" else ast.unparse(first)
    return f"{'it = ' * (how == 'new')}{callee}({', '.join(rest)})"
