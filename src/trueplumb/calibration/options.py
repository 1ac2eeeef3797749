"""What a calibration run takes."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import model_validator

from trueplumb import policy
from trueplumb.errors import UsageError
from trueplumb.options import COMMAND, ColumnOrFile, Option
from trueplumb.runs import options as shared
from trueplumb.spelling import named

# What `threshold_per` takes in place of a column, to mean the model's answers.
PER_CLASS = "class"


def _share(help_: str, example: str, label: str) -> Option:
    return Option(help_, "P", gt=0, lt=1, example=example, stage="derive", label=label)


class CalibrationOptions(
    shared.Tested,
    shared.Binned,
    shared.Labelled,
    shared.Grouped,
    shared.Answered,
    shared.Measuring,
):
    """Are a model's probabilities honest on your labelled rows?

    trueplumb calibration predictions.csv

    trueplumb calibration predictions.csv --max-error 0.05 --save-policy policy.json

    trueplumb calibration texts.csv --model openai:gpt-6-luna --max-cost-usd 1

    FILE is CSV, TSV, JSON, JSON Lines, Parquet, xlsx, npz or npy; or an evaluation's log, or a
    folder of those. Its layout is recognised, and you are told how it was read. A file of texts
    and labels is sent to a model first. FILE may also be a run of stress, such as `latest`.
    """

    # The library may give a table for the file, a map for the costs and a Policy for the policy.
    file: Annotated[
        str | object,
        Option(
            "Predictions, or texts, with their true labels; - for standard input.",
            "FILE",
            takes="file",
            argument=True,
            required=True,
        ),
    ] = ""
    tolerance: Annotated[
        float | None,
        shared.tolerance(
            "The largest ECE that counts as honest (0.05, and a factor of 1.5 on a rare outcome)."
        ),
    ] = None
    equal_count: Annotated[
        bool,
        Option(
            "Use bins of equal row counts, not equal widths.",
            flags=("--equal-count/--equal-width",),
            stage="derive",
        ),
    ] = False
    max_error: Annotated[
        float | None,
        Option(
            "Find the threshold that automates the most rows with at most this error rate.",
            "E",
            ge=1e-6,
            lt=1,
            example="0.05 for 5%",
            stage="derive",
            label="Largest error",
        ),
    ] = None
    threshold_per: Annotated[
        str | None,
        Option(
            "Set a threshold for each value of this column or, with `class`, for each answer.",
            takes="column",
            label="A threshold for each",
        ),
    ] = None
    min_precision: Annotated[
        float | None,
        _share("Find a threshold with at least this precision.", "0.9", "Least precision"),
    ] = None
    min_recall: Annotated[
        float | None,
        _share("Find a threshold with at least this recall.", "0.95", "Least recall"),
    ] = None
    max_fpr: Annotated[
        float | None,
        _share(
            "Find a threshold with at most this false-positive rate.",
            "0.01",
            "Largest false-positive rate",
        ),
    ] = None
    coverage: Annotated[
        float | None,
        _share(
            "Make prediction sets that hold the true class this often.", "0.9", "Coverage of sets"
        ),
    ] = None
    class_coverage: Annotated[
        float | None,
        _share(
            "Make sets that hold each true class this often.",
            "0.9",
            "Coverage of sets, for each class",
        ),
    ] = None
    min_accuracy: Annotated[
        float | None, _share("Test that accuracy is at least this.", "0.9", "Least accuracy")
    ] = None
    min_auroc: Annotated[
        float | None, _share("Test that AUROC is at least this.", "0.8", "Least AUROC")
    ] = None
    escalation_cost: Annotated[
        float | None, Option("What it costs to escalate one row.", "X", ge=0, stage="derive")
    ] = None
    error_cost: Annotated[
        float | None,
        Option("What one wrong answer costs, in the same unit.", "Y", ge=0, stage="derive"),
    ] = None
    cost_matrix: Annotated[
        str | object | None,
        Option("The cost of each decision for each true class.", takes="file", stage="derive"),
    ] = None
    escalate_to: Annotated[
        ColumnOrFile | None,
        Option(
            "A second model, or its answers, to count its real errors.",
            takes="column, file or model",
        ),
    ] = None
    recalibrate: Annotated[bool, Option("Look for a recalibration of the probabilities.")] = True
    cut_after_map: Annotated[
        bool,
        Option(
            "Fit the recalibration on half of the rows, and set the threshold on the others.",
            stage="derive",
            label="Threshold after recalibration",
        ),
    ] = False
    save_policy: Annotated[
        Path | None,
        Option(
            "Write the recalibration and the threshold, for production.",
            takes="file",
            only=COMMAND,
            stage="finish",
        ),
    ] = None
    policy: Annotated[
        str | object | None, Option("Check a saved policy on these rows.", takes="file")
    ] = None
    unlabelled: Annotated[
        str | None,
        Option(
            "Unlabelled rows: report the share automated, and pick rows to label.", takes="file"
        ),
    ] = None
    by: Annotated[
        tuple[str, ...],
        Option(
            "Give each value of this column a verdict too.",
            takes="column",
            label="A verdict for each",
        ),
    ] = ()
    per_class: Annotated[bool, Option("Give each predicted class a verdict too.")] = True
    probability: shared.ProbabilityColumns = ()
    confidence: shared.ConfidenceColumn = None
    predicted: shared.PredictedColumn = None
    correct: shared.CorrectColumn = None
    signal: Annotated[
        tuple[str, ...],
        Option(
            "A column that also says how sure each answer is, to compare with the others.",
            takes="column",
            commas=True,
            label="Other signals",
        ),
    ] = ()
    weight: Annotated[
        str | None,
        Option(
            "The column of the rows' weights, or none.", takes="column", keyword="sample_weight"
        ),
    ] = None
    weights_are: Annotated[
        Literal["sampling", "counts"] | None,
        Option("Whether the weights are sampling weights, or counts of identical rows."),
    ] = None
    base_rate: Annotated[
        float | None,
        Option(
            "The share of yes in real traffic, if these rows were rebalanced.",
            "P",
            gt=0,
            lt=1,
            example="0.01",
        ),
    ] = None
    positive: Annotated[
        str | None,
        Option(
            "Measure the probability of this class, as yes or no.",
            "CLASS",
            label="The class that is yes",
        ),
    ] = None
    multi_label: Annotated[
        bool, Option("Each class is a yes/no question of its own: a row may have several.")
    ] = False
    scale: shared.Scale = None
    limit: Annotated[
        int | None, shared.sample_size("Measure a random sample of this many rows.")
    ] = None

    @model_validator(mode="after")
    def _one_column_of_numbers(self) -> Self:
        if self.probability and self.confidence is not None:
            raise UsageError(f"Give {named('probability')} or {named('confidence')}, not both.")
        return self

    @model_validator(mode="after")
    def _policy_has_a_place(self) -> Self:
        """Stop before the run if its policy could not be saved, or would replace another file."""
        if (path := self.save_policy) is None:
            return self
        from trueplumb.evidence.bundle import require_place

        if self.policy is not None:
            raise UsageError(
                f"{named('policy')} checks a policy and {named('save_policy')} makes one. Give one "
                "of them."
            )
        require_place(path, "policy")
        try:
            if path.exists() and path.stat().st_size:
                policy.load(path)
        except ValueError:
            raise UsageError(
                f"{path}: it exists, and is not a policy. Name another file."
            ) from None
        return self
