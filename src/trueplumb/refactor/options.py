"""The options of the refactor instrument."""

from typing import Annotated, Literal

from trueplumb.options import LOCAL, Option
from trueplumb.runs import options as shared

SandboxName = Literal["auto", "none", "nebius"]


class RefactorOptions(shared.Placed, shared.Asking, shared.Measuring):
    """Find an input on which rewritten Python behaves differently.

    trueplumb refactor old.py new.py

    trueplumb refactor --git main --gate
    """

    files: Annotated[
        tuple[str, ...],
        Option(
            "The original and its rewrite, as files or folders. With --propose, the original; "
            "with --git, any paths to limit it to.",
            "BEFORE [AFTER]",
            argument=True,
            only=LOCAL,
        ),
    ] = ()
    before: Annotated[str | None, Option("The original.", takes="code", only=("page",))] = None
    after: Annotated[str | None, Option("The rewrite.", takes="code", only=("page",))] = None
    function: Annotated[
        tuple[str, ...],
        Option("A function or class to examine. All that changed, if none.", "NAME"),
    ] = ()
    seconds: Annotated[
        float | None,
        Option(
            "The time for the whole run. Up to 8 for each function, if not given.",
            "S",
            gt=0,
            page_le=600,
            label="Seconds to search",
        ),
    ] = None
    git: Annotated[
        str | None, Option("Compare the working tree with this commit.", "REV", only=LOCAL)
    ] = None
    propose: Annotated[
        object | None,
        Option("A chat model to write two rewrites; see `trueplumb models`.", takes="model"),
    ] = None
    python: Annotated[
        str | None, Option("The interpreter that has the program's libraries.", "FILE", only=LOCAL)
    ] = None
    tests: Annotated[
        tuple[str, ...],
        Option(
            "Your tests, whose calls are compared. Found, with --git or folders.",
            "PATH",
            only=LOCAL,
        ),
    ] = ()
    inputs: Annotated[
        str | None,
        Option(
            "A Python file of your own factories and Hypothesis strategies.", "FILE", only=LOCAL
        ),
    ] = None
    no_tests: Annotated[bool, Option("Run none of the project's tests.", only=LOCAL)] = False
    accepted: Annotated[
        str | None,
        Option(
            "A file from `trueplumb accept`, if not the project's trueplumb-accepted.yaml.",
            takes="file",
            label="Accepted drifts",
        ),
    ] = None
    sandbox: Annotated[
        SandboxName,
        Option(
            "auto is the strongest isolation here. none runs any code with your rights.",
            only=LOCAL,
            served=True,
        ),
    ] = "auto"
