"""A probe as plain Python, and a drift in words."""

import ast
import unicodedata
from datetime import UTC, datetime
from itertools import takewhile

from trueplumb.phrases import shortened
from trueplumb.refactor.findings import Witness
from trueplumb.refactor.guest.clock import START
from trueplumb.refactor.guest.descriptions import Seen
from trueplumb.refactor.guest.watch import BUILT_IN
from trueplumb.refactor.inputs import cases
from trueplumb.refactor.inputs.literals import call_of
from trueplumb.refactor.records import Drift
from trueplumb.refactor.review import steps as library_steps
from trueplumb.refactor.sandbox.masks import first_difference

_STARTED, _LONGEST = f"{datetime.fromtimestamp(START, UTC):%Y-%m-%d %H:%M:%S} UTC", 300
# What a call does, and that it does not. For any other aspect, its name is the verb.
_SAID = {
    "awaited": ("must be awaited", "is not awaited"),
    "shares": ("shares objects: {}", "shares nothing"),
    "prints to stderr": ("prints to stderr {}", "prints nothing to stderr"),
    "calls": ("calls {}", "makes no such call"),
    "asks": ("asks {}", "asks nothing"),
    "improvises": ("uses {}", ""),
    "runs": ("runs {}", "does not run it"),
    "keeps": ("leaves the attributes {}", "leaves its attributes as they were"),
    "counts": ("counts {}", ""),
    "answers": ("answers {}", "gives no answer"),
    "sleeps": ("sleeps for {} s", "does not sleep"),
    "tries": ("tries to {}", "tries no such thing"),
    "sets": ("sets the environment variables {}", "sets no environment variable"),
    "moves": ("moves to the folder {}", "stays in its folder"),
    "carries": ("raises an exception with {}", "raises an exception with nothing but a message"),
    "import": ("{} at import", ""),
    "arguments": ("cannot be called, since its arguments {}", ""),
    **{ending: (f"{ending} {{}}", "") for ending in ("returns", "raises", "ends", "yields")},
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
    lines = library_steps.named(steps, [*map(_plain, steps)])
    return "".join(map(_unmistakable, "\n".join(lines))) or "# Import the module."


def in_a_line(steps: list[str]) -> str:
    """Write a probe for a sentence."""
    lines = (line for line in plain(steps).splitlines() if not line.startswith("#"))
    return shortened("; ".join(lines), 120)


def witness_of(drift: Drift) -> Witness:
    """Say what the original and the candidate do, at the first step where they differ."""
    at, old, new, aspects = first_difference(drift.original, drift.candidate)
    # A process that ends takes with it what its earlier steps did.
    if "ends" in new and len(drift.candidate) == 1 and len(drift.steps) > 1:
        ours, theirs = "runs to the end", _said(new, ["ends"])
    else:
        for aspect in old.keys() & new.keys():
            same = sum(takewhile(bool, map(str.__eq__, old[aspect], new[aspect])))
            if same > _LONGEST // 2:
                old, new = (s | {aspect: "…" + s[aspect][same - 60 :]} for s in (old, new))
        step = f" at line {at + 1}" if len(drift.steps) > 1 else ""
        ours, theirs = _said(old, aspects) + step, _said(new, aspects) + step
    witness, clock = plain(drift.steps), {"clock": _STARTED} if drift.clock else {}
    if given := [own["given"] for own in drift.original if "given" in own]:
        witness = witness.replace(plain(drift.steps[-1:]), cases.in_words(drift.steps[-1], *given))
    return Witness(
        witness=witness, original=ours, candidate=theirs, unsteady=drift.unsteady, **clock
    )


def _said(seen: Seen, aspects: list[str]) -> str:
    words = {a: _SAID.get(a, (f"{a} {{}}", f"{a} nothing")) for a in aspects}
    cut = {a: t if len(t) <= _LONGEST else t[: _LONGEST - 1] + "…" for a, t in seen.items()}
    said = [words[aspect][0].format(cut[aspect]) for aspect in aspects if aspect in seen]
    said += [words[a][1] for a in aspects if a not in seen and not (a == "carries" and said)]
    text = " and ".join(filter(None, said)).replace("works at import", "can be imported")
    return "".join(map(_unmistakable, text)) or "does not get there"


def _unmistakable(character: str) -> str:
    """Escape what looks like another character, as the Kelvin sign does a K."""
    is_odd = unicodedata.combining(character) or not unicodedata.is_normalized("NFKC", character)
    return ascii(character)[1:-1] if is_odd and character != "…" else character


def _plain(step: str) -> str:
    if cases.is_case([step]):
        return cases.in_words(step)
    call = _Unprefixed().visit(call_of(step))
    if line := library_steps.plain(call):
        return line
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
    return f"{'it = ' if how == 'new' else ''}{callee}({', '.join(rest)})"
