"""The command of the refactor instrument."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from trueplumb.cli.groups import Keeping, Output, Placement, Terms
from trueplumb.cli.options import (
    Seed,
    option,
)
from trueplumb.errors import UsageError

_FILES = (
    "The original and its rewrite, as files or folders. With --propose, the original; with "
    "--git, any paths to keep to."
)
_SANDBOX = "auto is the strongest isolation here. none runs even a model's code with your rights."
# Room for a file of a few hundred lines.
_TOKENS = "4096"


def refactor(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="BEFORE [AFTER]", help=_FILES, show_default=False)
    ] = None,
    *,
    function: Annotated[
        list[str] | None,
        option("NAME", "A function or class to examine; repeat it. All that changed, if none."),
    ] = None,
    seconds: Annotated[
        float | None,
        option("S", "The time for the search (8 for each function), besides starting up."),
    ] = None,
    git: Annotated[str | None, option("REV", "Compare the working tree with this commit.")] = None,
    propose: Annotated[
        str | None, option("MODEL", "A chat model to write two rewrites; see `trueplumb models`.")
    ] = None,
    python: Annotated[
        str | None, option("FILE", "The interpreter that has the program's libraries.")
    ] = None,
    tests: Annotated[
        list[str] | None, option("PATH", "Your pytest tests, whose calls are pinned too.")
    ] = None,
    sandbox: Annotated[Literal["auto", "none", "nebius"], typer.Option(help=_SANDBOX)] = "auto",
    placement: Placement,
    terms: Terms,
    output: Output,
    keeping: Keeping,
    seed: Seed = 0,
) -> None:
    """Find an input on which rewritten Python behaves differently.

    trueplumb refactor old.py new.py

    trueplumb refactor --git main --gate
    """
    from trueplumb.cli.results import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.models.lineup import Lineup
    from trueplumb.refactor.planning import Job, plan_files, plan_git
    from trueplumb.runs.runner import start

    paths, lineup = files or [], Lineup()
    if (git is not None and propose) or (git is None and len(paths) != (1 if propose else 2)):
        raise UsageError(
            "Give two files, as in `trueplumb refactor old.py new.py`; or --git REV; or one file "
            "with --propose MODEL."
        )
    if propose:
        from trueplumb.models.providers import PROVIDERS
        from trueplumb.models.specs import read_lineup

        lineup = read_lineup([propose], placement.options)
        for spec in lineup.specs.values():
            if "max_tokens" in PROVIDERS[spec.provider].options:
                spec.options.setdefault("max_tokens", _TOKENS)
    elif any(placement.options.values()):
        raise UsageError("--base-url and --device are for the model of --propose. Leave them out.")
    job = Job(function or (), seconds, python, tests or (), sandbox, seed, lineup)
    plan = (
        plan_files(paths[0], None if propose else paths[1], job)
        if git is None
        else plan_git(git, paths, job)
    )
    finish(start(plan, keeping.folder, TerminalWatcher(), terms.asking()), output)
