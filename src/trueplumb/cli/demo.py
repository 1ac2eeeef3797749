"""The command that shows an instrument at work, with no key and no file."""

from typing import Annotated, Literal

import typer

from trueplumb.cli.options import (
    RESULTS,
    Cluster,
    DryRun,
    Gate,
    Json,
    Limit,
    MaxCost,
    NoCache,
    NoSave,
    Results,
    Seed,
    Yes,
)


def demo(
    instrument: Annotated[
        Literal["calibration", "stress", "identity", "judge", "refactor"],
        typer.Argument(help="The instrument to show."),
    ] = "calibration",
    *,
    limit: Limit = None,
    dry_run: DryRun = False,
    max_cost_usd: MaxCost = None,
    yes: Yes = False,
    no_cache: NoCache = False,
    cluster: Cluster = None,
    as_json: Json = False,
    gate: Gate = False,
    results: Results = RESULTS,
    no_save: NoSave = False,
    seed: Seed = 0,
) -> None:
    """Show an instrument at work on packaged data, with no key."""
    from trueplumb.cli.output import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.engine.terms import Changes
    from trueplumb.runs.asking import Asking
    from trueplumb.runs.demos import run_demo

    watcher = TerminalWatcher()
    if dry_run and instrument == "identity":
        return watcher.say("This demo asks no model, so there is nothing to estimate.")
    how = Asking(Changes(max_cost_usd, yes, no_cache=no_cache), dry_run, cluster)
    outcome = run_demo(instrument, results, watcher, how, seed=seed, limit=limit, save=not no_save)
    return finish(outcome, as_json=as_json, gate=gate)
