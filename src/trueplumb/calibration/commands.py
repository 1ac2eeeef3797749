"""The commands of the calibration instrument."""

from pathlib import Path
from typing import Annotated, Literal

from trueplumb.calibration.label.run.options import LabelOptions
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.options import Option
from trueplumb.runs import options as shared
from trueplumb.runs.command import Command


class FloorOptions(shared.Tested, shared.Binned, shared.Seeded, shared.Printed):
    """What ECE does a perfect model score on this many rows?

    trueplumb floor --rows 300 --accuracy 0.85 --ece 0.06
    """

    rows: Annotated[int, Option("The number of labelled rows.", ge=1, le=10**7, required=True)] = 1
    accuracy: Annotated[float, Option("The model's accuracy.", "A", gt=0, lt=1, example="0.8")] = (
        0.8
    )
    ece: Annotated[
        float | None, Option("A measured ECE, to read against the floor.", "E", ge=0, le=1)
    ] = None
    tolerance: Annotated[
        float | None, shared.tolerance("The largest ECE that counts as honest (0.05).")
    ] = None


class ApplyOptions(shared.InSheet, shared.Strict):
    """What does a saved policy decide on each row of a file?

    trueplumb apply policy.json today.csv --out decided.csv

    FILE holds predictions, in any layout that calibration reads, and needs no labels. Each of its
    rows is written with its own columns, and then the decision.
    """

    policy: Annotated[
        str, Option("A saved policy.", "POLICY", takes="file", argument=True, required=True)
    ] = ""
    file: Annotated[
        str,
        Option(
            "Predictions; - for standard input.", "FILE", takes="file", argument=True, required=True
        ),
    ] = ""
    out: Annotated[
        Path | None,
        Option("Write a .csv, .jsonl or .parquet file, and not CSV to the screen.", takes="file"),
    ] = None
    force: Annotated[bool, Option("Replace that file, if it exists.")] = False
    probability: Annotated[
        tuple[str, ...],
        Option("The column of probabilities, or A,B,C for one per class.", takes="column"),
    ] = ()
    predicted: Annotated[
        str | None, Option("The column of the model's answers.", takes="column")
    ] = None
    slice: Annotated[
        str | None,
        Option("The column that the thresholds go by, if it has another name.", takes="column"),
    ] = None
    scale: Annotated[
        Literal["probability", "percent", "logit"] | None, Option("The scale of the scores.")
    ] = None
    type: Annotated[
        Literal["choice", "noul", "score"] | None,
        Option("The type of question, if the policy has several and the rows do not say."),
    ] = None


COMMANDS = [
    Command("calibration", CalibrationOptions),
    Command("label", LabelOptions, "trueplumb.calibration.label.run.command:label"),
    Command("apply", ApplyOptions, "trueplumb.calibration.apply:apply"),
    Command("floor", FloorOptions, "trueplumb.calibration.floor:floor"),
]
