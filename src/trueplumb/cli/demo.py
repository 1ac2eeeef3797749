"""The command that shows an instrument at work, with no key and no file."""

from typing import Annotated, Literal

import typer

from trueplumb.cli.groups import Keeping, Output, Terms
from trueplumb.cli.options import (
    Limit,
    Seed,
)


def demo(
    instrument: Annotated[
        Literal["calibration", "stress", "identity", "judge", "refactor"],
        typer.Argument(help="The instrument to show."),
    ] = "calibration",
    *,
    limit: Limit = None,
    terms: Terms,
    output: Output,
    keeping: Keeping,
    seed: Seed = 0,
) -> None:
    """Show an instrument at work on packaged data, with no key."""
    from trueplumb.cli.results import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.runs.demos import run_demo

    watcher = TerminalWatcher()
    if terms.dry_run and instrument == "identity":
        return watcher.say("This demo asks no model, so there is nothing to estimate.")
    outcome = run_demo(
        instrument,
        keeping.results,
        watcher,
        terms.asking(),
        seed=seed,
        limit=limit,
        save=not keeping.no_save,
    )
    return finish(outcome, output)
