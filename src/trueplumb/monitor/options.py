"""What a look at production takes."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import model_validator

from trueplumb.errors import UsageError
from trueplumb.options import COMMAND, LOCAL, Option
from trueplumb.runs import options as shared
from trueplumb.spelling import named

# In the place of a column, this says that the log has no such column.
NONE = "none"


class MonitorOptions(shared.InSheet, shared.Strict, shared.Grouped, shared.Measuring):
    """Does a shipped policy still keep its promise, looked at every day?

    trueplumb monitor today.csv --policy policy.json --gate

    trueplumb monitor --policy policy.json --labels to-label.csv

    FILE is a log of predictions, in any layout that calibration reads, with all, some or none of
    its labels. The watch is kept between calls, and a row that comes twice counts once. However
    long it runs, the chance of ever raising a false alarm is at most --alpha.
    """

    # The library may give tables for the files, and a Policy for the policy.
    files: Annotated[
        tuple[object, ...],
        Option(
            "Logs of predictions, oldest first; - for standard input.",
            "FILE...",
            takes="file",
            argument=True,
            field="file",
        ),
    ] = ()
    policy: Annotated[
        str | object | None, Option("The saved policy whose promises are watched.", takes="file")
    ] = None
    labels: Annotated[
        tuple[object, ...],
        Option(
            "Labels that came later, by id; or an audit sheet that was filled in.",
            takes="file",
            label="Late labels",
        ),
    ] = ()
    max_error: Annotated[
        float | None,
        Option(
            "Watch this limit on the share of errors among the rows that are acted on.",
            "E",
            ge=1e-6,
            lt=1,
            example="0.05 for 5%",
            label="Largest error",
        ),
    ] = None
    threshold: Annotated[
        float | None,
        Option("With no policy, the confidence from which a row is acted on.", "P", ge=0, le=1),
    ] = None
    alpha: Annotated[
        float, Option("The chance of ever raising a false alarm.", "A", ge=1e-4, le=0.25)
    ] = 0.05
    tolerance: Annotated[
        float | None,
        Option("The largest ECE that counts as honest (0.05).", "T", ge=0, lt=1, example="0.05"),
    ] = None
    calibration: Annotated[bool, Option("Watch calibration too.", label="Watch calibration")] = True
    by: Annotated[
        tuple[str, ...],
        Option("Watch each value of this column too.", takes="column", label="Watch each value of"),
    ] = ()
    random_labels: Annotated[
        bool,
        Option(
            "Declare that whether and when a row is labelled is independent of its outcome.",
            label="The labelled rows are a random sample",
        ),
    ] = False
    audit: Annotated[
        int,
        Option(
            "How many new unlabelled rows to draw for the audit sheet.",
            ge=0,
            le=10_000,
            label="Rows for the audit sheet",
        ),
    ] = 50
    window: Annotated[
        int,
        Option(
            "How many of the latest rows HOLDS is about.", ge=100, le=2_000_000, page_le=200_000
        ),
    ] = 50_000
    lag: Annotated[
        int,
        Option(
            "Leave this many of the newest rows out of HOLDS: their labels are not due yet.",
            ge=0,
            label="Newest rows whose labels are not due",
        ),
    ] = 0
    margin: Annotated[
        float,
        Option(
            "HOLDS once a rate is shown to be within this much of its limit. Alarms are unchanged.",
            "M",
            ge=0,
            lt=1,
            example="0.01",
            stage="derive",
        ),
    ] = 0.0
    id: Annotated[
        str | None,
        Option("The column of row ids, or `none`.", takes="column"),
    ] = None
    time: Annotated[
        str | None, Option("The column of the rows' times, or `none`.", takes="column")
    ] = None
    gold: Annotated[
        str | None,
        Option("The column of true labels, or `none`.", takes="column", label="True label"),
    ] = None
    correct: shared.CorrectColumn = None
    probability: shared.ProbabilityColumns = ()
    confidence: shared.ConfidenceColumn = None
    predicted: shared.PredictedColumn = None
    scale: shared.Scale = None
    weight: Annotated[
        str | None,
        Option(
            "The column of sampling weights, if the log is an uneven sample.",
            takes="column",
            keyword="sample_weight",
        ),
    ] = None
    state: Annotated[
        Path | None,
        Option("The folder that keeps the watches (monitor/ among the runs).", "DIR", only=LOCAL),
    ] = None
    restart: Annotated[
        bool,
        Option("Start a new watch of the same policy, and keep the old.", label="Start afresh"),
    ] = False
    prometheus: Annotated[
        Path | None,
        Option(
            "Write the figures in Prometheus's text format too.",
            takes="file",
            only=COMMAND,
            stage="finish",
        ),
    ] = None

    @model_validator(mode="after")
    def _are_compatible(self) -> Self:
        clashes = {
            ("probability", "confidence"): self.probability and self.confidence,
            ("gold", "correct"): self.gold not in (None, NONE) and self.correct,
            ("policy", "threshold"): self.policy is not None and self.threshold is not None,
            ("random_labels", "audit"): self.random_labels and "audit" in self.model_fields_set,
        }
        for first, second in (pair for pair, clash in clashes.items() if clash):
            raise UsageError(f"Give {named(first)} or {named(second)}, not both.")
        if self.tolerance is not None and not self.calibration:
            raise UsageError(
                f"{named('tolerance')} is about calibration, which is not watched. Leave it out."
            )
        return self
