"""The commands that look at earlier runs, and go on with them."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from trueplumb import __version__
from trueplumb.cli.groups import Keeping, Output, Terms
from trueplumb.cli.options import (
    RESULTS,
    Alpha,
    Bins,
    CostMatrix,
    CutAfterMap,
    ErrorCost,
    EscalationCost,
    Json,
    MaxError,
    Results,
    Run,
    SavePolicy,
    Seed,
    option,
)

_COMPARISON = "<!-- trueplumb compare -->\n"


def runs(
    *,
    archived: Annotated[bool, typer.Option("--archived", help="List the archive instead.")] = False,
    results: Results = RESULTS,
    as_json: Json = False,
) -> None:
    """List the saved runs, oldest first."""
    from trueplumb.cli.output import print_json, print_sections, say
    from trueplumb.report.sections import Table
    from trueplumb.runs.history import ARCHIVE, list_runs

    results = results / ARCHIVE if archived else results
    found = list_runs(results)
    if as_json:
        print_json({"runs": [run.model_dump() for run in found]})
    elif found:
        rows = [
            [
                r.run,
                r.instrument or "",
                (r.verdict or r.status) + " (partial)" * (r.status == "partial"),
                r.model or "",
                r.subject or "",
            ]
            for r in found
        ]
        print_sections([Table(["Run", "Instrument", "Verdict", "Model", "Input"], rows)])
    else:
        say(f"There are no runs in {results}. Make one with: trueplumb demo")


def show(
    run: Run = "latest",
    *,
    tolerance: Annotated[float | None, option("T", "Another tolerance.")] = None,
    alpha: Annotated[float | None, option("A", "Another error rate for the verdicts.")] = None,
    bins: Annotated[int | None, option("N", "Another number of bins.")] = None,
    equal_count: Annotated[
        bool | None, typer.Option("--equal-count/--equal-width", help="Another kind of bins.")
    ] = None,
    max_error: MaxError = None,
    escalation_cost: EscalationCost = None,
    error_cost: ErrorCost = None,
    cost_matrix: CostMatrix = None,
    cut_after_map: CutAfterMap = False,
    save_policy: SavePolicy = None,
    save: Annotated[
        bool, typer.Option("--save", help="Keep the result as a new run, with its own report.")
    ] = False,
    results: Results = RESULTS,
    output: Output,
) -> None:
    """Show a saved run again, or with other settings, without asking any model.

    trueplumb show latest --escalation-cost 1 --error-cost 20
    """
    from trueplumb.calibration.stored import Wishes
    from trueplumb.cli.ci_files import require_place_for_policy
    from trueplumb.cli.output import say
    from trueplumb.cli.results import finish
    from trueplumb.runs.history import doubts_about, find_run, relied_on, reopened
    from trueplumb.runs.outcome import derive_again
    from trueplumb.runs.revising import with_settings

    require_place_for_policy(save_policy)
    given = {"tolerance": tolerance, "alpha": alpha, "bins": bins, "equal_count": equal_count}
    measure = {name: value for name, value in given.items() if value is not None}
    wishes = Wishes(max_error, escalation_cost, error_cost, cost_matrix, cut_after_map)
    bundle = find_run(run, results)
    relied = output.gate or output.junit or output.summary or save_policy
    if measure or wishes != Wishes() or save:
        if relied and bundle.findings() is not None:
            bundle.require_whole()
        plan = with_settings(bundle.plan(), measure, wishes)
        outcome = derive_again(plan, bundle.ledger(), results if save else None)
        if not save:
            say(f"Derived from {bundle.name}, which is unchanged. For a report, add --save.")
    elif relied:
        outcome = relied_on(bundle)
    else:
        outcome = reopened(bundle)
        for doubt in doubts_about(bundle):
            say(doubt)
    finish(outcome, output, save_policy)


def resume(
    run: Run = "latest",
    *,
    terms: Terms,
    limit: Annotated[int | None, option("N", "The run's own limit; it cannot change.")] = None,
    seed: Annotated[int | None, option("N", "The run's own seed; it cannot change.")] = None,
    trust_bundle: Annotated[
        bool,
        typer.Option(
            "--trust-bundle", help="Run the code and use the addresses of a run that is not yours."
        ),
    ] = False,
    save_policy: SavePolicy = None,
    output: Output,
    keeping: Keeping,
) -> None:
    """Ask only what a stopped run lacks, and finish it.

    trueplumb resume latest --max-cost-usd 5

    Your own run keeps its ceiling and its other terms, but for those that you give now. Any other
    run first lists what it would run and send.
    """
    from trueplumb.cli.ci_files import require_place_for_policy
    from trueplumb.cli.results import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.runs import runner
    from trueplumb.runs.history import find_run

    require_place_for_policy(save_policy)
    bundle = find_run(run, keeping.results)
    runner.require_same_rows(bundle, seed=seed, limit=limit)
    how = replace(terms.asking(), trust=trust_bundle or None)
    outcome = runner.resume(bundle, TerminalWatcher(), how, save=not keeping.no_save)
    finish(outcome, output, save_policy)


def verify(run: Run = "latest", *, results: Results = RESULTS, as_json: Json = False) -> None:
    """Derive a saved run again, and name what differs. Exits with 1 if anything does."""
    from trueplumb.cli.output import print_json, print_sections
    from trueplumb.report.sections import Notes, Paragraph
    from trueplumb.runs import verification
    from trueplumb.runs.history import find_run

    found = verification.verify(find_run(run, results))
    if as_json:
        print_json(found.model_dump())
    else:
        head = f"{found.run} {'is verified' if found.same else 'differs'}. {found.text}"
        print_sections([Paragraph(head), Notes(found.differences)])
    raise typer.Exit(0 if found.same else 1)


def compare(
    sources: Annotated[
        list[str], typer.Argument(metavar="OLD NEW ...", help="Runs, or files of predictions.")
    ],
    *,
    html: Annotated[
        bool,
        typer.Option(
            "--html", help="Write one page too: compare.html, or the FILE.html named last."
        ),
    ] = False,
    tolerance: Annotated[
        float | None,
        option("T", "How much worse NEW may be; of judges, the share that may differ (0.05)."),
    ] = None,
    alpha: Alpha = 0.05,
    bins: Bins = 10,
    output: Output,
    keeping: Keeping,
    seed: Seed = 0,
) -> None:
    """Is a new model no worse than an old one on the same rows? Where do two judges differ?

    trueplumb compare old.csv new.csv

    --gate passes only if each later model is shown to be no worse than the first.
    """
    from trueplumb.cli.ci_files import write_own
    from trueplumb.cli.results import finish
    from trueplumb.evidence.ledger import Ledger
    from trueplumb.metrics.settings import MeasureSettings
    from trueplumb.report.pages import report_files
    from trueplumb.runs.comparing import plan_comparison
    from trueplumb.runs.outcome import derive_again

    page = Path(sources.pop() if html and sources[-1].endswith(".html") else "compare.html")
    plan = plan_comparison(
        sources, keeping.results, MeasureSettings.of(tolerance, alpha, bins, seed=seed)
    )
    outcome = derive_again(plan, Ledger(), keeping.folder)
    if html:
        text = _COMPARISON + report_files(outcome.document)["report.html"].decode()
        write_own(page, text, "comparison", _COMPARISON.encode())
    finish(outcome, output)


def archive(
    run: Run,
    *,
    partial: Annotated[bool, typer.Option("--partial", help="Even if it lacks answers.")] = False,
    results: Results = RESULTS,
) -> None:
    """File a finished run away. It leaves the list of runs, and still opens by its name."""
    from trueplumb.cli.output import say
    from trueplumb.runs import archive as archiving
    from trueplumb.runs.history import find_run

    say(f"Archived: {archiving.archive(find_run(run, results), results, partial=partial)}")


def version() -> None:
    """Print the version."""
    sys.stdout.write(f"trueplumb {__version__}\n")
