"""Ask a chat model for two rewrites of a file, and read the code from its replies."""

import ast
import re

from trueplumb.errors import InputError
from trueplumb.questions import WRITE, Answer, Request
from trueplumb.refactor.program import encoded_like, parsed
from trueplumb.refactor.units import Definition

REPLY = "reply"
STYLES = {
    "conservative": "Make small, safe improvements to names and structure, and keep its algorithm.",
    "bold": (
        "Restructure it freely, into the clearest and most idiomatic Python that you can write."
    ),
}
_FENCED = re.compile(r"^ *(`{3,})[^\n`]*\n(.*?)^ *\1`*[ \t]*$", re.DOTALL | re.MULTILINE)


class UnusableError(Exception):
    """A reply holds no rewrite. The argument says why."""


def requests_for(model: str, source: str, names: list[str]) -> list[Request]:
    """Return a request for each style. With `names`, only those are to be rewritten."""
    what = f"{', '.join(names)} in this Python file" if names else "this Python file"
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", source)))
    return [
        Request(
            id=style,
            model=model,
            state=f"Refactor {what}. {how} It must behave exactly as it does now, for every input: "
            "the same results, exceptions, output and side effects, under the same public names "
            f"and signatures. Reply with the whole file, in one code block.\n\n{fence}python\n"
            f"{source.rstrip()}\n{fence}",
            questions={REPLY: WRITE},
        )
        for style, how in STYLES.items()
    ]


def rewrite_in(answer: Answer, source: str) -> str:
    """Return the file that a reply proposes."""
    if answer.failure or not answer.text:
        raise UnusableError(f"the model gave no answer ({answer.cause or 'it is no text'})")
    reply = answer.text.rpartition("</think>")[2].replace("\r\n", "\n")
    blocks = [code for _, code in _FENCED.findall(reply)]
    if answer.truncated and not blocks:
        raise UnusableError(
            "its reply was cut short. To allow more, add ,max_tokens=N to the model's name"
        )
    own, why = _defined(ast.parse(source)), "its reply defines none of the file's functions"
    usable = []
    for code in blocks or [reply]:
        try:
            theirs = _defined(parsed(encoded_like(b"", code), "its reply"))
            usable.append((len(own.keys() & theirs), code))
        except InputError as error:
            why = str(error).partition(". Mend")[0] if blocks else "its reply holds no code block"
    # Where a reply shows the file twice, the rewrite is the later.
    shared, code = max(reversed(usable), key=lambda found: found[0], default=(0, ""))
    if not shared:
        raise UnusableError(why)
    code = code.rstrip() + "\n"
    public = {name for name in own if not name.startswith("_")}
    return code if public <= _defined(ast.parse(code)).keys() else _spliced(source, code)


def _defined(tree: ast.Module) -> dict[str, Definition]:
    return {node.name: node for node in tree.body if isinstance(node, Definition)}


def _spliced(source: str, code: str) -> str:
    """Put a reply that holds only some of the file in the place of the definitions it repeats."""
    lines, theirs = source.split("\n"), _defined(ast.parse(code))
    replaced = [node for name, node in _defined(ast.parse(source)).items() if name in theirs]
    for node in reversed(replaced):
        start = min(own.lineno for own in (node, *node.decorator_list)) - 1
        lines[start : node.end_lineno] = code.rstrip().split("\n") if node is replaced[0] else []
    return "\n".join(lines)
