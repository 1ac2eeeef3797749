"""What the commands of the stress instrument take."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from trueplumb.errors import UsageError
from trueplumb.options import ColumnOrFile, Option
from trueplumb.runs import options as shared
from trueplumb.spelling import named
from trueplumb.stress.generators import TASKS, Tier
from trueplumb.stress.suites import SUITES, chosen_suites

_SOURCES = "Labelled texts, a manifest, predictions, or a task."
_SUITES = "The suites to run; all, if none."
_LIMIT = "The number of items (500, and more of a rare class)."
_CHANGED = "The share of answers that may change, beyond noise (0.05)."
# No number of items can show a tolerance of 0.
_TOLERANCE = Option(_CHANGED, "T", gt=0, lt=1, example="0.05", stage="derive")
_CHANGE = "Your own change to the texts: a table of pairs or, but for the page, a function."
_WATCHED = "Your own texts, a manifest or a task, in place of the 200 fixed items."
_TIER = Option("Of a task. The policy tier has no surface shortcut.")


class StressOptions(
    shared.Tested, shared.Binned, shared.Labelled, shared.Grouped, shared.Answered, shared.Measuring
):
    """Where do a model's answers break: rewording, noise, scale or batching?

    trueplumb stress support_tickets --limit 200

    trueplumb stress texts.csv --model openai:gpt-6-luna --suite framing --dry-run

    The suites are calibration, framing, scaling, robustness, interference, ordinal, consistency,
    decision and audits. For the tasks, see `trueplumb generate --help`.
    """

    sources: Annotated[
        tuple[object, ...], Option(_SOURCES, "FILE|TASK", takes="file", argument=True, field="file")
    ] = ()
    task: Annotated[
        str | None,
        Option("In place of a file.", "TASK", choices=TASKS, label="Or generate the items"),
    ] = None
    tier: Annotated[Tier | None, _TIER] = None
    suite: Annotated[
        tuple[str, ...],
        Option(_SUITES, "NAME", choices=SUITES, keyword="suites", label="Suites"),
    ] = ()
    limit: Annotated[int | None, shared.sample_size(_LIMIT, label="Items to sample")] = None
    tolerance: Annotated[float | None, _TOLERANCE] = None
    framings: Annotated[
        str | None, Option("Your own wordings and negations, in YAML.", takes="file")
    ] = None
    reword: Annotated[str | None, Option("A chat model to write them.", takes="model")] = None
    change: Annotated[
        tuple[object, ...],
        Option(
            _CHANGE,
            "FILE|python:MODULE:NAME",
            takes="file",
            keyword="changes",
            label="Your own changes",
        ),
    ] = ()
    cost_matrix: Annotated[
        str | None, Option("The cost of each decision under each truth.", takes="file")
    ] = None
    gold: Annotated[
        ColumnOrFile | None,
        Option(
            "The column of true labels, their file, or FILE:COL.",
            takes="column or file",
            keyword="labels",
            label="True label",
        ),
    ] = None
    labels: Annotated[
        str | None,
        Option(
            "A file of them.", takes="file", only=("command", "page"), label="File of true labels"
        ),
    ] = None

    def __init__(self, suite: str | Iterable[str] | None = None, **options: Any) -> None:
        options["suite"] = chosen_suites(() if suite is None else suite)
        super().__init__(**options)

    def refuse(self, names: Iterable[str], why: str) -> None:
        """Refuse options that do not apply to a source."""
        for name in names:
            if getattr(self, name):
                raise UsageError(f"{named(name)} {why}. Leave it out.")


class GenerateOptions(shared.Seeded):
    """Write labelled items, as a sys1bench manifest.

    trueplumb generate support_tickets tickets.jsonl --rows 500 --tier policy
    """

    task: Annotated[
        str,
        Option(f"One of {', '.join(TASKS)}.", "TASK", choices=TASKS, argument=True, required=True),
    ] = ""
    out: Annotated[
        str, Option("The file; - for standard output.", "OUT", argument=True, required=True)
    ] = "-"
    rows: Annotated[int, Option("The number of items.", ge=1)] = 500
    tier: Annotated[Tier, _TIER] = "plain"
    controls: Annotated[bool, Option("Follow each item with its control twins.")] = False


class CanaryOptions(shared.Labelled, shared.Answered, shared.Measuring):
    """Has the model behind a name changed? Asks the same items again, uncached.

    trueplumb canary --model typesafe:jev-latest --max-cost-usd 1 --gate

    trueplumb canary texts.csv --model python:mine:pipeline --gate

    The first run makes the reference, and later ones check against it. Texts need no labels, if
    --classes or --question lists the options.
    """

    items: Annotated[
        str | object | None, Option(_WATCHED, "FILE|TASK", takes="file", argument=True)
    ] = None
    model: Annotated[  # type: ignore[assignment]
        str | object, Option("The model to watch.", takes="model", required=True)
    ] = ""
    reference: Annotated[
        Path | None, Option("Its earlier answers; by default, in the results folder.", takes="file")
    ] = None
    update: Annotated[bool, Option("Make today's answers the reference.")] = False
    alpha: Annotated[
        float, Option("The rate of false alarms.", "A", ge=1e-4, le=0.25, stage="derive")
    ] = 0.01
    tolerance: Annotated[
        float | None, shared.tolerance("HOLDS says that any drift is under this (0.05).")
    ] = None
    limit: Annotated[
        int | None, shared.sample_size("Ask a random sample of so many items (500).")
    ] = None
