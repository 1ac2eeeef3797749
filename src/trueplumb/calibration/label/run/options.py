"""What a labelling takes."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from trueplumb.calibration.options import CalibrationOptions
from trueplumb.errors import UsageError
from trueplumb.options import COMMAND, Option
from trueplumb.runs import options as shared
from trueplumb.spelling import named

USUAL_ROWS, USUAL_LIMIT = 50, 2_000
# What a labelling that has begun may be given anew.
AIMS = (
    "tolerance",
    "alpha",
    "bins",
    "max_error",
    "min_precision",
    "min_recall",
    "max_fpr",
    "trust",
    "limit",
)
# These say where labels are, and the others how the rows are read and shown.
OF_LABELS = ("gold", "labels")
OF_ROWS = (
    *("probability", "confidence", "predicted", "correct", "text", "classes", "ordered"),
    *("positive", "scale", "by", "group", "no_group", "sheet", "strict"),
    *("show", "question", "examples", "check", "seed", "random_labels"),
)
OF_SHEETS = ("rows", "out", "xlsx", "skipped")


def _same(name: str) -> Option:
    """Define an option as calibration does. A saved labelling is not shown with another value."""
    own = CalibrationOptions.definitions()[name].option
    return replace(own, stage="plan") if own.stage == "derive" else own


class LabelOptions(shared.Labelled, shared.Grouped, shared.Placed, shared.Asking, shared.Measuring):
    """Which rows should be labelled, and when is it enough?

    trueplumb label predictions.csv

    trueplumb label predictions.csv --max-error 0.05 --save-policy policy.json

    trueplumb label predictions.csv --model openai:gpt-6-sol --max-cost-usd 2

    Each call takes in the sheets that you have filled, gives the verdict so far, and writes the
    next sheet. The verdict stays valid however often you look. FILE holds predictions, in any
    layout that calibration reads, with some labels or none. It may also be a filled sheet, a
    labelling's run, or a judge's run.
    """

    file: Annotated[
        str,
        Option(
            "Predictions, a filled sheet, or a run.",
            "FILE",
            takes="file",
            argument=True,
            required=True,
        ),
    ] = ""
    labels: Annotated[
        str | None,
        Option(
            "A filled sheet, or true labels that you have already.",
            takes="file",
            label="File of labels",
        ),
    ] = None
    rows: Annotated[
        int | None, Option(f"The rows on a sheet ({USUAL_ROWS}).", ge=1, le=20_000, only=COMMAND)
    ] = None
    out: Annotated[
        Path | None,
        Option("Write the sheet to this .csv or .xlsx file.", takes="file", only=COMMAND),
    ] = None
    xlsx: Annotated[bool, Option("Write workbooks, with a list to choose from.", only=COMMAND)] = (
        False
    )
    skipped: Annotated[bool, Option("Put the skipped rows on the sheet.", only=COMMAND)] = False
    new: Annotated[
        bool, Option("Start a new labelling of these predictions.", label="Begin anew")
    ] = False
    show: Annotated[
        tuple[str, ...],
        Option(
            "A column to show the labeller (all that do not reveal the answer).",
            takes="column",
            commas=True,
            label="Columns to show",
        ),
    ] = ()
    tolerance: Annotated[float | None, _same("tolerance")] = None
    alpha: Annotated[float, _same("alpha")] = 0.05
    bins: Annotated[int, _same("bins")] = 10
    max_error: Annotated[float | None, _same("max_error")] = None
    min_precision: Annotated[float | None, _same("min_precision")] = None
    min_recall: Annotated[float | None, _same("min_recall")] = None
    max_fpr: Annotated[float | None, _same("max_fpr")] = None
    save_policy: Annotated[
        Path | None, replace(_same("save_policy"), help="Write the thresholds, for production.")
    ] = None
    by: Annotated[tuple[str, ...], _same("by")] = ()
    trust: Annotated[
        float | None,
        Option(
            "Treat the predictions as a judge's, and test for this sensitivity and specificity.",
            "S",
            ge=0.5,
            lt=1,
        ),
    ] = None
    check: Annotated[
        str | None, Option("For a judge's run, the one check to label (all).", "CHECK")
    ] = None
    random_labels: Annotated[
        bool, Option("The labels that you have already are of a random sample.")
    ] = False
    model: Annotated[
        str | None,
        Option("A strong model to label in your place.", takes="model", label="Labeller"),
    ] = None
    question: Annotated[
        str | None,
        replace(_same("question"), help="The labeller's instructions, and what each class means."),
    ] = None
    examples: Annotated[str | None, _same("examples")] = None
    limit: Annotated[
        int | None, shared.sample_size(f"The most rows for that model to label ({USUAL_LIMIT:,}).")
    ] = None
    probability: Annotated[tuple[str, ...], _same("probability")] = ()
    confidence: Annotated[str | None, _same("confidence")] = None
    predicted: Annotated[str | None, _same("predicted")] = None
    correct: Annotated[str | None, _same("correct")] = None
    positive: Annotated[str | None, _same("positive")] = None
    scale: Annotated[Literal["probability", "percent", "logit"] | None, _same("scale")] = None

    @model_validator(mode="after")
    def _suit_the_labeller(self) -> Self:
        CalibrationOptions(**self.among("probability", "confidence", "save_policy"))
        of_models = {*shared.Asking.model_fields, *self.placement, "examples", "limit", "no_save"}
        for name in self.among(*OF_SHEETS if self.model else sorted(of_models - {"dry_run"})):
            who = "people, and not" if self.model else "a model. Leave it out, or name one"
            raise UsageError(f"{named(name)} is for labelling by {who} with {named('model')}.")
        if self.out and self.out.suffix.lower() not in (".csv", ".xlsx")[self.xlsx :]:
            raise UsageError(f"{self.out}: end its name in {'' if self.xlsx else '.csv or '}.xlsx.")
        return self

    def without(self, *names: str) -> Self:
        """Return the options as if some had not been given."""
        return type(self)(**self.among(*self.model_fields_set - {*names}))

    def among(self, *names: str) -> dict[str, Any]:
        """Return the values of those of some options that were given."""
        return {name: getattr(self, name) for name in names if name in self.model_fields_set}
