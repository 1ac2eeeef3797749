"""The commands of the calibration instrument."""

import sys
from typing import Annotated, Literal

import typer

from trueplumb.cli.groups import Grouping, Keeping, Output, Placement, Terms
from trueplumb.cli.options import (
    Alpha,
    Bins,
    CostMatrix,
    CutAfterMap,
    ErrorCost,
    EscalationCost,
    Examples,
    Gold,
    Json,
    Limit,
    MaxError,
    Models,
    Ordered,
    QuestionFile,
    SavePolicy,
    Seed,
    Sheet,
    Strict,
    Text,
    Tolerance,
    class_names,
    option,
)


def calibration(
    *,
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="Predictions, or texts, with their true labels; - for standard input.",
        ),
    ],
    tolerance: Tolerance = None,
    alpha: Alpha = 0.05,
    bins: Bins = 10,
    equal_count: Annotated[
        bool, typer.Option("--equal-count", help="Give the bins equal rows, not equal widths.")
    ] = False,
    max_error: MaxError = None,
    escalation_cost: EscalationCost = None,
    error_cost: ErrorCost = None,
    cost_matrix: CostMatrix = None,
    escalate_to: Annotated[
        str | None, option("COL|FILE", "A second model's answers, to count its real errors.")
    ] = None,
    cut_after_map: CutAfterMap = False,
    save_policy: SavePolicy = None,
    policy: Annotated[str | None, option("FILE", "Check a saved policy on these rows.")] = None,
    unlabelled: Annotated[
        str | None, option("FILE", "Rows with no labels: what is automated, and what to label.")
    ] = None,
    by: Annotated[
        list[str] | None, option("COL", "Give each value of this column a verdict too.")
    ] = None,
    grouping: Grouping,
    ordered: Ordered = False,
    gold: Gold = None,
    probability: Annotated[
        list[str] | None, option("COL", "The column of probabilities; for one a class, A,B,C.")
    ] = None,
    predicted: Annotated[str | None, option("COL", "The column of the model's answers.")] = None,
    correct: Annotated[
        str | None, option("COL", "The column that says if the answer was right.")
    ] = None,
    text: Text = None,
    positive: Annotated[
        str | None, option("CLASS", "Measure the probability of this class, as yes or no.")
    ] = None,
    classes: Annotated[
        list[str] | None, option("A,B,C", "The classes, in the order of the probabilities.")
    ] = None,
    scale: Annotated[
        Literal["probability", "percent", "logit"] | None,
        typer.Option(help="What the numbers are."),
    ] = None,
    sheet: Sheet = None,
    strict: Strict = False,
    model: Models = None,
    placement: Placement,
    question: QuestionFile = None,
    examples: Examples = None,
    limit: Limit = None,
    terms: Terms,
    output: Output,
    keeping: Keeping,
    seed: Seed = 0,
) -> None:
    """Are a model's probabilities honest on your labelled rows?

    trueplumb calibration predictions.csv

    trueplumb calibration predictions.csv --max-error 0.05 --save-policy policy.json

    trueplumb calibration texts.csv --model openai:gpt-4o-mini --max-cost-usd 1

    FILE is CSV, TSV, JSON, JSON Lines, Parquet, xlsx, npz or npy. Its layout is recognised,
    and you are told how it was read. A file of texts and labels is put to a model first.
    """
    from trueplumb.calibration.job import Job
    from trueplumb.calibration.plan import make_plan
    from trueplumb.calibration.stored import Wishes
    from trueplumb.cli.ci_files import require_place_for_policy
    from trueplumb.cli.results import finish
    from trueplumb.cli.watcher import TerminalWatcher
    from trueplumb.errors import UsageError
    from trueplumb.metrics.settings import MeasureSettings
    from trueplumb.predictions.context import Context
    from trueplumb.predictions.hints import Hints
    from trueplumb.runs.runner import start

    if policy is not None and save_policy is not None:
        raise UsageError("--policy checks a policy and --save-policy makes one. Give one of them.")
    require_place_for_policy(save_policy)
    columns = (gold, tuple(probability or ()), predicted, correct, text)
    job = Job(
        file,
        Hints(*columns, positive, class_names(classes), scale, ordered=ordered),
        MeasureSettings.of(tolerance, alpha, bins, equal_count, seed),
        Wishes(max_error, escalation_cost, error_cost, cost_matrix, cut_after_map, policy),
        Context(tuple(by or ()), grouping.choice, escalate_to),
        sheet=sheet,
        models=tuple(model or ()),
        model_options=placement.options,
        question=question,
        examples=examples,
        unlabelled=unlabelled,
        limit=limit,
        strict=strict,
        makes_policy=save_policy is not None,
    )
    outcome = start(make_plan(job), keeping.folder, TerminalWatcher(), terms.asking())
    finish(outcome, output, save_policy)


def floor(
    *,
    rows: Annotated[int, option("N", "The number of labelled rows.")],
    accuracy: Annotated[float, typer.Option(metavar="A", help="The model's accuracy.")] = 0.8,
    ece: Annotated[float | None, option("E", "A measured ECE, to read against the floor.")] = None,
    tolerance: Tolerance = None,
    alpha: Alpha = 0.05,
    bins: Bins = 10,
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """What ECE does a perfect model score on this many rows?

    trueplumb floor --rows 300 --accuracy 0.85 --ece 0.06
    """
    from trueplumb.calibration.floor import floor_findings, floor_screen
    from trueplumb.cli.output import print_sections
    from trueplumb.evidence.findings import Findings
    from trueplumb.metrics.settings import MeasureSettings

    found = floor_findings(
        rows, accuracy, ece, MeasureSettings.of(tolerance, alpha, bins, seed=seed)
    )
    if as_json:
        sys.stdout.write(Findings(run=None, findings=found).as_json())
    else:
        print_sections(floor_screen(found))
