"""Code that was pasted into the page, as a program of one file."""

import ast
import textwrap

from trueplumb.errors import UsageError
from trueplumb.phrases import listed
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.syntax import definitions

FILE = "original.py"


def pasted(code: str, version: str) -> Program:
    """Return the "original" or the "rewrite"."""
    if not code.strip():
        raise UsageError(f"The {version} is empty. Paste a function, with its imports.")
    # A function that is copied out of a class or a chat comes indented.
    text = textwrap.dedent(code) if code.lstrip("\r\n")[0] in " \t" else code
    content = text.rstrip().encode(errors="replace") + b"\n"
    return Program({FILE: content}, ["."], names={FILE: f"{version}.py"})


def subject_of(original: Program, rewrite: Program | None) -> str:
    """Name what two versions both define, and refuse those that leave nothing to compare."""
    trees = original.tree(FILE), (rewrite or original).tree(FILE)
    ours, theirs = ({own.name: ast.dump(own) for own in definitions(tree)} for tree in trees)
    if rewrite and ast.dump(trees[0]) == ast.dump(trees[1]):
        raise UsageError("The two versions are the same code, so there is nothing to compare.")
    shared = [name for name in ours if name in theirs]
    if ours and not shared:
        raise UsageError(
            f"The original defines {listed(ours)}, and the rewrite {listed(theirs) or 'nothing'}. "
            "Give the function the same name in both."
        )
    changed = [name for name in shared if ours[name] != theirs[name]] or shared
    return f"{listed(changed, most=3) or 'code'} (pasted)"
