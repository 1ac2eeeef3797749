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

# With fewer, not even a check that moves no answer can hold.
_STRESSED_ITEMS = 200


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
    from trueplumb.runs.asking import Asking, start

    watcher, kept = TerminalWatcher(), None if no_save else results
    how = Asking(Changes(max_cost_usd, yes, no_cache=no_cache), dry_run, cluster)
    if instrument == "stress":
        from trueplumb.measures.settings import MeasureSettings
        from trueplumb.runs.stressing import start_stress
        from trueplumb.stress.job import Job

        job = Job(MeasureSettings(seed=seed), limit=limit or _STRESSED_ITEMS)
        outcome = start_stress(["support_tickets"], job, kept, watcher, how)
    elif instrument == "identity":
        from trueplumb.runs.identity import demo_identity

        if dry_run:
            return watcher.say("This demo asks no model, so there is nothing to estimate.")
        outcome = demo_identity(seed, limit, kept)
    elif instrument == "judge":
        from trueplumb.runs.validating import demo_judge

        outcome = demo_judge(seed, limit, results, watcher, how, save=not no_save)
    elif instrument == "refactor":
        from trueplumb.refactor.demo import demo_plan as specimens

        outcome = start(specimens(seed), kept, watcher, how)
    else:
        from dataclasses import replace

        from trueplumb.calibration.demo import demo_models, demo_plan

        plan = demo_plan(seed, limit)
        how = replace(how, ready=lambda: demo_models(plan, watcher.say))
        outcome = start(plan, kept, watcher, how)
    return finish(outcome, as_json=as_json, gate=gate)
