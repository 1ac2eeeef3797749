"""The commands that make conversations, and judge them."""

from pathlib import Path
from typing import Annotated

import typer

from trueplumb.cli.groups import Grouping, Keeping, Output, Placement, Terms, add_command
from trueplumb.cli.options import (
    Limit,
    Seed,
    option,
)
from trueplumb.judge import old_cli_reading
from trueplumb.judge.old_cli_options import Judging, Sources

app = typer.Typer(
    help="Did these conversations meet my checks, and can I trust the judge?\n\n"
    "Start with: trueplumb demo judge",
    short_help="Did these conversations meet my checks? Can I trust the judge?",
    no_args_is_help=True,
)


def converse(
    scenarios: Annotated[
        list[str], typer.Argument(metavar="SCENARIOS...", help="Files, folders or packs.")
    ],
    *,
    model: Annotated[list[str], option("PROVIDER:NAME", "The chat model. Repeat it for more.")],
    system: Annotated[
        Path | None, option("FILE", "A system prompt, in place of the scenarios'.")
    ] = None,
    memory: Annotated[
        bool, typer.Option("--memory/--no-memory", help="Whether a sitting sees the earlier ones.")
    ] = True,
    judge: Annotated[
        str | None, option("PROVIDER:NAME", "Who decides `judged` branches (entailment).")
    ] = None,
    placement: Placement,
    limit: Limit = None,
    terms: Terms,
    output: Output,
    keeping: Keeping,
    seed: Seed = 0,
) -> None:
    """Play scripted scenarios against chat models.

    trueplumb judge converse customer-support --model openai:gpt-4o-mini --max-cost-usd 1
    """
    from trueplumb.cli.output import say
    from trueplumb.cli.results import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.judge.start import converse_plan
    from trueplumb.metrics.settings import MeasureSettings
    from trueplumb.runs.runner import start

    models, measure = (model, placement.options), MeasureSettings(seed=seed)
    plan = converse_plan(scenarios, models, judge, system, measure, memory=memory, limit=limit)
    outcome = start(plan, keeping.folder, TerminalWatcher(), terms.asking())
    finish(outcome, output)
    if outcome.bundle is not None:
        checks = "" if plan.record.settings["packs"] else " --checks CHECKS"
        say(f"Judge them with: trueplumb judge run {outcome.bundle.in_shell}{checks}")


def plan(
    sources: Sources = None,
    *,
    judging: Judging,
    grouping: Grouping,
    placement: Placement,
    terms: Terms,
    output: Output,
    keeping: Keeping,
) -> None:
    """Freeze conversations, checks, thresholds and judge as a run, and price it. Nothing is sent.

    trueplumb judge plan chats.jsonl --checks customer-support
    """
    from trueplumb.cli.output import say
    from trueplumb.cli.results import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.judge.start import freeze, plan_judging

    order = judging.order(sources, grouping, placement, keeping.results)
    outcome = freeze(plan_judging(order), keeping.folder, TerminalWatcher(), terms.asking())
    finish(outcome, output)
    if outcome.bundle is not None:
        say(f"Run it with: trueplumb judge run {outcome.bundle.in_shell}")


def run(
    sources: Sources = None,
    *,
    judging: Judging,
    grouping: Grouping,
    placement: Placement,
    terms: Terms,
    output: Output,
    keeping: Keeping,
) -> None:
    """Run a plan, or go on with one; or plan and run at once.

    trueplumb judge run chats.jsonl --checks customer-support

    A judge's run with other checks, another judge or other settings is judged anew, as a new run.
    """
    from trueplumb.cli.results import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.judge.start import plan_judging, plan_to_run, start
    from trueplumb.runs.runner import resume

    order, watcher = judging.order(sources, grouping, placement, keeping.results), TerminalWatcher()
    changed = judging.asks_anew(placement) or bool(judging.measure)
    changed = changed or judging.thresholds is not None or grouping.choice is not None
    if not changed and (bundle := plan_to_run(order)):
        outcome = resume(bundle, watcher, terms.asking(), save=not keeping.no_save)
    else:
        outcome = start(plan_judging(order), keeping.folder, watcher, terms.asking())
    finish(outcome, output)


def validate(
    sources: Sources = None,
    *,
    labels: Annotated[
        list[str] | None,
        option("FILE", "The labels, unless the transcripts hold them. Repeatable."),
    ] = None,
    gold: Annotated[
        list[str] | None,
        option("[CHECK=]COL", "A column of labels that is not named for its check."),
    ] = None,
    failed: Annotated[
        str | None, option("VALUE", "The label that marks a failure, such as true.")
    ] = None,
    trust: Annotated[
        float | None, option("S", "The sensitivity and specificity that the judge needs (0.7).")
    ] = None,
    judging: Judging,
    grouping: Grouping,
    placement: Placement,
    terms: Terms,
    output: Output,
    keeping: Keeping,
) -> None:
    """Measure the judge against labels, correct the rates, and fit thresholds.

    trueplumb judge validate latest --labels labelled.csv

    A judge's run needs no model. Transcripts are judged first.
    """
    from trueplumb.cli.results import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.judge.labels import Hints
    from trueplumb.judge.start_validation import Marking, start_validation

    marking = Marking(labels or (), Hints(gold or (), failed), trust, judging.measure)
    outcome = start_validation(
        judging.order(sources, grouping, placement, keeping.results),
        marking,
        TerminalWatcher(),
        terms.asking(),
        anew=judging.asks_anew(placement),
        save=not keeping.no_save,
    )
    finish(outcome, output)


_NO_VERDICT = ("gate", "junit", "summary")
add_command(app, converse, without=_NO_VERDICT)
add_command(app, plan, without=(*_NO_VERDICT, "cluster"))
for command in (
    run,
    validate,
    old_cli_reading.explain,
    old_cli_reading.questions,
    old_cli_reading.card,
    old_cli_reading.board,
    old_cli_reading.packs,
):
    add_command(app, command)
