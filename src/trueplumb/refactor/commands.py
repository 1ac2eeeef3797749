"""The commands of the refactor instrument."""

from pathlib import Path
from typing import Annotated

from trueplumb.options import Option
from trueplumb.refactor.options import RefactorOptions
from trueplumb.runs import options as shared
from trueplumb.runs.command import Command


class Accept(shared.OfRun, shared.Printed):
    """Accept the drifts that a run of refactor found, so that they pass the gate.

    trueplumb accept --function shipping --why "An order of exactly 50.00 pays for delivery."

    trueplumb accept --function mean --tolerance 1e-9 --why "The sum is in another order."
    """

    why: Annotated[str, Option("Why the change is meant.", "TEXT", required=True)] = ""
    function: Annotated[
        tuple[str, ...], Option("The function to accept it for. All, if none.", "NAME")
    ] = ()
    drift: Annotated[
        int | None, Option("Accept only this one of a function's drifts, by its number.", ge=1)
    ] = None
    every: Annotated[
        bool, Option("Accept whatever this edit changes, also drifts that were not shown.")
    ] = False
    tolerance: Annotated[
        float | None,
        Option("Accept floats that are this close, and no drift.", "T", gt=0, lt=1, example="1e-9"),
    ] = None
    accepted: Annotated[
        Path | None, Option("The file to add to, if not trueplumb-accepted.yaml.", takes="file")
    ] = None


COMMANDS = [
    Command("refactor", RefactorOptions),
    Command("accept", Accept, "trueplumb.refactor.review.command:accept"),
]
