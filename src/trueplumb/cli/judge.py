"""The commands that make conversations, and judge them."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trueplumb.cli import judge_reading
from trueplumb.cli.judge_options import (
    Alpha,
    Assistant,
    Checks,
    Context,
    Judge,
    Memory,
    Name,
    Seed,
    Sources,
    Strict,
    Thresholds,
    Tolerance,
)
from trueplumb.cli.options import (
    RESULTS,
    BaseUrl,
    Cluster,
    Concurrency,
    Device,
    DryRun,
    Gate,
    Json,
    Limit,
    MaxCost,
    NoCache,
    NoSave,
    Prices,
    Results,
    Sheet,
    Timeout,
    Yes,
    option,
)

if TYPE_CHECKING:
    from trueplumb.runs.asking import Asking
    from trueplumb.runs.judging import Order

app = typer.Typer(
    help="Did these conversations meet my checks, and can I trust the judge?\n\n"
    "Start with: trueplumb demo judge",
    no_args_is_help=True,
)
# What a plan freezes besides its settings of measure, by the name of its parameter.
_FROZEN = (
    "checks",
    "model",
    "base_url",
    "device",
    "context",
    "limit",
    "name",
    "assistant",
    "memory",
)
_MEASURE = ("tolerance", "alpha", "seed")


@app.command()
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
    base_url: BaseUrl = None,
    device: Device = None,
    limit: Limit = None,
    dry_run: DryRun = False,
    max_cost_usd: MaxCost = None,
    yes: Yes = False,
    prices: Prices = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    no_cache: NoCache = False,
    cluster: Cluster = None,
    as_json: Json = False,
    results: Results = RESULTS,
    no_save: NoSave = False,
    seed: Seed = None,
) -> None:
    """Play scripted scenarios against chat models.

    trueplumb judge converse customer-support --model openai:gpt-4o-mini --max-cost-usd 1
    """
    given = dict(locals())
    from trueplumb.cli.output import finish, say
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.measures.settings import MeasureSettings
    from trueplumb.runs.asking import start
    from trueplumb.runs.judging import converse_plan

    models, measure = (
        (model, {"base_url": base_url, "device": device}),
        MeasureSettings(seed=seed or 0),
    )
    plan = converse_plan(scenarios, models, judge, system, measure, memory=memory, limit=limit)
    outcome = start(plan, None if no_save else results, TerminalWatcher(), _asking(given))
    finish(outcome, as_json=as_json, gate=False)
    if outcome.bundle is not None:
        checks = "" if plan.record.settings["packs"] else " --checks CHECKS"
        say(f"Judge them with: trueplumb judge run {shlex.quote(str(outcome.bundle.path))}{checks}")


@app.command()
def plan(
    sources: Sources = None,
    *,
    checks: Checks = None,
    model: Judge = None,
    thresholds: Thresholds = None,
    context: Context = None,
    tolerance: Tolerance = None,
    alpha: Alpha = None,
    name: Name = None,
    assistant: Assistant = None,
    memory: Memory = False,
    sheet: Sheet = None,
    strict: Strict = False,
    base_url: BaseUrl = None,
    device: Device = None,
    limit: Limit = None,
    dry_run: DryRun = False,
    max_cost_usd: MaxCost = None,
    yes: Yes = False,
    prices: Prices = None,
    no_cache: NoCache = False,
    as_json: Json = False,
    results: Results = RESULTS,
    no_save: NoSave = False,
    seed: Seed = None,
) -> None:
    """Freeze conversations, checks, thresholds and judge as a run, and price it. Nothing is sent.

    trueplumb judge plan chats.jsonl --checks customer-support
    """
    given = dict(locals())
    from trueplumb.cli.output import finish, say
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.runs.judging import freeze, plan_judging

    kept = None if no_save else results
    outcome = freeze(plan_judging(_order(given)), kept, TerminalWatcher(), _asking(given))
    finish(outcome, as_json=as_json, gate=False)
    if outcome.bundle is not None:
        say(f"Run it with: trueplumb judge run {shlex.quote(str(outcome.bundle.path))}")


@app.command()
def run(
    sources: Sources = None,
    *,
    checks: Checks = None,
    model: Judge = None,
    thresholds: Thresholds = None,
    context: Context = None,
    tolerance: Tolerance = None,
    alpha: Alpha = None,
    name: Name = None,
    assistant: Assistant = None,
    memory: Memory = False,
    sheet: Sheet = None,
    strict: Strict = False,
    base_url: BaseUrl = None,
    device: Device = None,
    limit: Limit = None,
    dry_run: DryRun = False,
    max_cost_usd: MaxCost = None,
    yes: Yes = False,
    prices: Prices = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    no_cache: NoCache = False,
    cluster: Cluster = None,
    as_json: Json = False,
    gate: Gate = False,
    results: Results = RESULTS,
    no_save: NoSave = False,
    seed: Seed = None,
) -> None:
    """Run a plan, or go on with one; or plan and run at once.

    trueplumb judge run chats.jsonl --checks customer-support

    A judge's run with other checks, another judge or other settings is judged anew, as a new run.
    """
    given = dict(locals())
    from trueplumb.cli.output import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.runs import asking, judging

    order, watcher, how = _order(given), TerminalWatcher(), _asking(given)
    bundle = (
        judging.plan_to_run(order)
        if not _any_of(given, *_FROZEN, *_MEASURE, "thresholds")
        else None
    )
    if bundle is not None:
        outcome = asking.resume(bundle, watcher, how, save=not no_save)
    else:
        outcome = judging.start(
            judging.plan_judging(order), None if no_save else results, watcher, how
        )
    finish(outcome, as_json=as_json, gate=gate)


@app.command()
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
    checks: Checks = None,
    model: Judge = None,
    thresholds: Thresholds = None,
    context: Context = None,
    tolerance: Tolerance = None,
    alpha: Alpha = None,
    name: Name = None,
    assistant: Assistant = None,
    memory: Memory = False,
    sheet: Sheet = None,
    strict: Strict = False,
    base_url: BaseUrl = None,
    device: Device = None,
    limit: Limit = None,
    dry_run: DryRun = False,
    max_cost_usd: MaxCost = None,
    yes: Yes = False,
    prices: Prices = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    no_cache: NoCache = False,
    cluster: Cluster = None,
    as_json: Json = False,
    gate: Gate = False,
    results: Results = RESULTS,
    no_save: NoSave = False,
    seed: Seed = None,
) -> None:
    """Measure the judge against labels, correct the rates, and fit thresholds.

    trueplumb judge validate latest --labels labelled.csv

    A judge's run needs no model. Transcripts are judged first.
    """
    given = dict(locals())
    from trueplumb.cli.output import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.judge.labels import Hints
    from trueplumb.runs.validating import Marking, start_validation

    marking = Marking(labels or (), Hints(gold or (), failed), trust, _measure(given))
    outcome = start_validation(
        _order(given),
        marking,
        TerminalWatcher(),
        _asking(given),
        anew=_any_of(given, *_FROZEN),
        save=not no_save,
    )
    finish(outcome, as_json=as_json, gate=gate)


def _any_of(given: dict[str, Any], *names: str) -> bool:
    return any(given[name] is not None and given[name] is not False for name in names)


def _measure(given: dict[str, Any]) -> dict[str, Any]:
    return {name: given[name] for name in _MEASURE if given[name] is not None}


def _order(given: dict[str, Any]) -> "Order":
    from trueplumb.judge.planning import Job
    from trueplumb.judge.transcripts import Reading
    from trueplumb.measures.settings import MeasureSettings
    from trueplumb.runs.judging import Order

    return Order(
        given["sources"] or ["latest"],
        given["results"],
        given["checks"] or (),
        given["model"],
        {name: given[name] for name in ("base_url", "device")},
        Reading(*(given[name] for name in ("name", "assistant", "memory", "sheet", "strict"))),
        Job(
            MeasureSettings(**_measure(given)),
            given["thresholds"],
            given["context"],
            given["limit"],
        ),
    )


def _asking(given: dict[str, Any]) -> "Asking":
    from trueplumb.engine.terms import Changes
    from trueplumb.runs.asking import Asking

    terms = Changes(**{name: given[name] for name in Changes._fields if name in given})
    return Asking(terms, given["dry_run"], given.get("cluster"))


for command in (
    judge_reading.explain,
    judge_reading.questions,
    judge_reading.card,
    judge_reading.board,
    judge_reading.packs,
):
    app.command()(command)
