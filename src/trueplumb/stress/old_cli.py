"""The commands of the stress instrument."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from trueplumb.cli.groups import Grouping, Keeping, Output, Placement, Terms
from trueplumb.cli.options import (
    Alpha,
    Bins,
    CostMatrix,
    Examples,
    Gold,
    Limit,
    Models,
    Ordered,
    QuestionFile,
    Seed,
    Sheet,
    Strict,
    Text,
    class_names,
    option,
)

Tier = Literal["plain", "policy"]
_TIER = "The policy tier has no surface shortcut."


def stress(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE|TASK", help="Labelled texts, a manifest, predictions, or a task."
        ),
    ],
    *,
    model: Models = None,
    suite: Annotated[
        list[str] | None, option("NAME", "A suite to run; repeat it. All, if none.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="The number of items (500, and more of a rare class)."
        ),
    ] = None,
    tier: Annotated[Tier | None, typer.Option(help=_TIER, show_default=False)] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="T", help="The share of answers that may change, beyond noise (0.05)."
        ),
    ] = None,
    alpha: Alpha = 0.05,
    bins: Bins = 10,
    framings: Annotated[
        str | None, option("FILE", "Your own wordings and negations, in YAML.")
    ] = None,
    reword: Annotated[str | None, option("MODEL", "A chat model to write them.")] = None,
    cost_matrix: CostMatrix = None,
    question: QuestionFile = None,
    examples: Examples = None,
    gold: Gold = None,
    text: Text = None,
    classes: Annotated[list[str] | None, option("A,B,C", "The options, in order.")] = None,
    ordered: Ordered = False,
    grouping: Grouping,
    sheet: Sheet = None,
    strict: Strict = False,
    placement: Placement,
    terms: Terms,
    output: Output,
    keeping: Keeping,
    seed: Seed = 0,
) -> None:
    """Where do a model's answers break: rewording, noise, scale or batching?

    trueplumb stress support_tickets --limit 200

    trueplumb stress texts.csv --model openai:gpt-4o-mini --suite framing --dry-run

    The suites are calibration, framing, scaling, robustness, interference, ordinal, consistency,
    decision and audits. For the tasks, see `trueplumb generate --help`.
    """
    from trueplumb.cli.results import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.metrics.settings import MeasureSettings
    from trueplumb.predictions.hints import Hints
    from trueplumb.stress.job import Job
    from trueplumb.stress.start import start_stress

    job = Job(
        MeasureSettings.of(tolerance, alpha, bins, seed=seed),
        suites=suite or (),
        models=model or (),
        model_options=placement.options,
        tier=tier,
        limit=limit,
        framings=framings,
        reword=reword,
        cost_matrix=cost_matrix,
        hints=Hints(gold=gold, text=text, classes=class_names(classes), ordered=ordered),
        question=question,
        examples=examples,
        group=grouping.choice,
        sheet=sheet,
        strict=strict,
    )
    outcome = start_stress(sources, job, keeping.folder, TerminalWatcher(), terms.asking())
    finish(outcome, output)


def generate(
    task: Annotated[str, typer.Argument(metavar="TASK", help="The kind of work.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file; - for standard output.")],
    *,
    rows: Annotated[int, typer.Option(metavar="N", min=1, help="The number of items.")] = 500,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Another seed, other items.")] = 0,
    tier: Annotated[Tier, typer.Option(help=_TIER)] = "plain",
    controls: Annotated[
        bool, typer.Option("--controls", help="Follow each item with its control twins.")
    ] = False,
) -> None:
    """Write labelled items, as a sys1bench manifest.

    trueplumb generate support_tickets tickets.jsonl --rows 500 --tier policy

    The tasks are support_tickets, phishing_email, rag_relevance, log_triage, policy_compliance,
    guardrail_intent and multilingual_tickets.
    """
    from trueplumb.cli.output import say
    from trueplumb.phrases import counted
    from trueplumb.stress.publishing import manifest_records, write_manifest

    records = manifest_records(task, rows, seed, tier, with_controls=controls)
    if str(out) == "-":
        sys.stdout.writelines(json.dumps(record) + "\n" for record in records)
        return
    write_manifest(out, records)
    say(f"{out}: {counted(rows, 'item')} of {task}{', with their twins' * controls}.")


def canary(
    *,
    model: Annotated[str, option("PROVIDER:NAME", "The model to watch.")],
    reference: Annotated[
        Path | None, option("FILE", "Its earlier answers; by default, in the results folder.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Make today's answers the reference.")
    ] = False,
    alpha: Annotated[float, typer.Option(metavar="A", help="The rate of false alarms.")] = 0.01,
    tolerance: Annotated[
        float, typer.Option(metavar="T", help="HOLDS says that any drift is under this.")
    ] = 0.05,
    placement: Placement,
    limit: Limit = None,
    terms: Terms,
    output: Output,
    keeping: Keeping,
    seed: Seed = 0,
) -> None:
    """Has the model behind a name changed? Asks 200 fixed items, uncached.

    trueplumb canary --model typesafe:jev-latest --max-cost-usd 1 --gate

    The first run makes the reference, and later ones check against it.
    """
    from trueplumb.cli.results import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.metrics.settings import MeasureSettings
    from trueplumb.stress.canary.start import start_canary

    outcome = start_canary(
        (model, placement.options),
        reference,
        MeasureSettings(tolerance, alpha, seed=seed),
        keeping.results,
        TerminalWatcher(),
        terms.asking(),
        update=update,
        save=not keeping.no_save,
        limit=limit,
    )
    finish(outcome, output)
