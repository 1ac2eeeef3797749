"""What the commands of the stress instrument take."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from trueplumb.errors import UsageError
from trueplumb.options import ColumnOrFile, Option
from trueplumb.runs import options as shared
from trueplumb.spelling import named
from trueplumb.stress.generators import TASKS, Tier
from trueplumb.stress.suites import CUSTOM, SUITES, chosen_suites

_SOURCES = "Labelled texts, a manifest, predictions, or a task."
_SUITES = "The suites to run; all, if none."
_LIMIT = "The most items (500; more of a rare class, or for an open check)."
_FULL = "Ask every change of every item, and stop no check early."
_MOST_ITEMS = 100_000
_CHANGED = "The share of answers that may change, beyond noise (0.05)."
# No number of items can show a tolerance of 0.
_TOLERANCE = Option(_CHANGED, "T", gt=0, lt=1, example="0.05", stage="derive")
_CHANGE = "Your own change to the texts: a table of pairs, or a function (not on the page)."
_WATCH = Option("The model to watch.", takes="model", required=True)
_WATCHED = "Your own texts, a manifest or a task, in place of the 200 fixed items."
_TIER = Option("A task's tier. Keywords cannot solve the policy tier.")


@dataclass(frozen=True)
class Change:
    """One of your own changes to a text, and what it must do to the answer.

    Attributes:
        source: A function of a text, which returns the changed text, a list of those, or None. Or
            a table of pairs, as a path or a data frame.
        expect: "same"; "more LABEL", "less LABEL", "up" or "down"; any of those four after "not";
            or "becomes LABEL".
        name: Its name in the report.
        question: The one question that it is about, where items have several.
    """

    source: Any
    expect: str = "same"
    name: str | None = None
    question: str | None = None

    @classmethod
    def of(cls, given: object) -> Self:
        """Read `SOURCE,expect=...,name=...`, or take a bare function or table."""
        if not isinstance(given, str) or os.path.exists(given):  # noqa: PTH110
            return given if isinstance(given, cls) else cls(given)
        source, *pairs = re.split(r"\s*,\s*(?=\w+=)", given)
        stated = dict(pair.split("=", 1) for pair in pairs)
        for key in sorted(stated.keys() - {"expect", "name", "question"}):
            raise UsageError(f"A change has no option {key}. It takes expect, name and question.")
        return cls(source, **stated)

    @property
    def is_function(self) -> bool:
        """Whether it is code. An upload's path never is."""
        own = self.source
        return own.startswith("python:") if isinstance(own, str) else callable(own)


class _Labelled(shared.Labelled):
    """In the library, `labels` is the column too."""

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
            "A file of true labels.",
            takes="file",
            only=("command", "page"),
            label="File of true labels",
        ),
    ] = None


class StressOptions(
    shared.Tested, shared.Binned, _Labelled, shared.Grouped, shared.Answered, shared.Measuring
):
    """Where do a model's answers break: rewording, noise, scale or batching?

    trueplumb stress support_tickets --limit 200

    trueplumb stress texts.csv --model openai:gpt-6-luna --suite framing --dry-run

    trueplumb stress texts.csv --change "python:mine.py:add_insult,expect=more negative"

    The suites are calibration, framing, scaling, robustness, interference, ordinal, consistency,
    decision and audits. For the tasks, see `trueplumb generate --help`.
    """

    sources: Annotated[
        tuple[object, ...], Option(_SOURCES, "FILE|TASK", takes="file", argument=True, field="file")
    ] = ()
    task: Annotated[
        str | None,
        Option(
            "A generated task, in place of a file.",
            "TASK",
            choices=TASKS,
            label="Or generate the items",
        ),
    ] = None
    tier: Annotated[Tier | None, _TIER] = None
    suite: Annotated[
        tuple[str, ...],
        Option(_SUITES, "NAME", choices=SUITES, keyword="suites", label="Suites"),
    ] = ()
    limit: Annotated[int | None, Option(_LIMIT, ge=1, le=_MOST_ITEMS, label="Items to sample")] = (
        None
    )
    full: Annotated[bool, Option(_FULL, label="Ask everything")] = False
    tolerance: Annotated[float | None, _TOLERANCE] = None
    framings: Annotated[
        str | None, Option("Your own wordings and negations, in YAML.", takes="file")
    ] = None
    reword: Annotated[str | None, Option("A chat model to write the wordings.", takes="model")] = (
        None
    )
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
        str | None, Option("The cost of each decision for each true class.", takes="file")
    ] = None

    def __init__(self, suite: str | Iterable[str] | None = None, **options: Any) -> None:
        change = options.get("change")
        own = change is not None and not (isinstance(change, list | tuple) and not change)
        options["suite"] = () if own and not suite else chosen_suites(suite or ())
        super().__init__(**options)

    @property
    def suites(self) -> list[str]:
        """The suites to run. The user's own changes run alone, unless others are named."""
        return [*self.suite, *([CUSTOM] if self.change else [])]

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
    rows: Annotated[int, Option("The number of items.", ge=1, le=1_000_000)] = 500
    tier: Annotated[Tier, _TIER] = "plain"
    controls: Annotated[bool, Option("Follow each item with its control twins.")] = False


class CanaryOptions(_Labelled, shared.Answered, shared.Measuring):
    """Has the model behind a name changed? Asks the same items again, uncached.

    trueplumb canary --model typesafe:jev-latest --max-cost-usd 1 --gate

    trueplumb canary texts.csv --model python:mine:pipeline --gate

    The first run makes the reference, and later ones check against it. Texts need no labels, if
    --classes or --question lists the options.
    """

    items: Annotated[
        str | object | None, Option(_WATCHED, "FILE|TASK", takes="file", argument=True)
    ] = None
    model: Annotated[object, _WATCH] = ""  # type: ignore[assignment]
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
        int | None, Option("Ask a random sample of this many items (500).", ge=1, le=_MOST_ITEMS)
    ] = None
