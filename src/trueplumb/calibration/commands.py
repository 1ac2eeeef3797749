"""The commands of the calibration instrument."""

from typing import Annotated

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


COMMANDS = [
    Command("calibration", CalibrationOptions),
    Command("floor", FloorOptions, "trueplumb.calibration.floor:floor"),
]
