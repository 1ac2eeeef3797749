"""What an identity run takes."""

from pathlib import Path
from typing import Annotated

from pydantic import field_validator

from trueplumb.identity.archives.rows import tidy
from trueplumb.identity.archives.windows import window_of
from trueplumb.options import COMMAND, LOCAL, Option
from trueplumb.runs import options as shared


class Limits(shared.Seeded):
    """The choices that a verdict depends on."""

    far: Annotated[
        float,
        Option("How often a true archive may be ruled SUBSTITUTED.", "RATE", ge=1e-4, le=0.25),
    ] = 0.01
    fraction: Annotated[
        float, Option("A pass claims a substituted share below this.", "F", ge=0.001, le=1)
    ] = 0.25
    drift: Annotated[
        float, Option("On the same items, the share that may change.", "D", ge=0, le=0.9)
    ] = 0.1
    alpha: Annotated[
        float,
        Option("How often a pass or a bound may be wrong.", "A", ge=1e-4, le=0.25, stage="derive"),
    ] = 0.05


class Reading(shared.InSheet):
    """What is declared of archives, and where their tables hold what."""

    route: Annotated[
        str | None, Option("The route that it is credited to.", "NAME", label="Credited to")
    ] = None
    window: Annotated[
        str | None, Option("When it was collected, or a name.", "START/END", label="Collected in")
    ] = None
    task: Annotated[
        str | None,
        Option("Treat every archive as this task's.", "NAME", label="The reference's task"),
    ] = None
    response: Annotated[
        str | None, Option("The column of responses.", takes="column", label="Responses")
    ] = None
    item: Annotated[str | None, Option("The column that names each item.", takes="column")] = None
    group: Annotated[
        str | None, Option("The column of clusters.", takes="column", label="Rows that go together")
    ] = None
    time: Annotated[str | None, Option("The column of times.", takes="column")] = None
    kind: Annotated[str | None, Option("The column of kinds of item.", takes="column")] = None
    sidecars: Annotated[
        Path | None, Option("The folder of punchmark's sidecars, if another.", "DIR", only=LOCAL)
    ] = None

    @field_validator("route", "task")
    @classmethod
    def _tidy(cls, name: str) -> str | None:
        return tidy(name) or None

    @field_validator("window")
    @classmethod
    def _in_utc(cls, window: str) -> str | None:
        return window_of(window) or None


class Archives(Reading):
    """The archives to read."""

    archives: Annotated[
        tuple[str, ...],
        Option(
            "Files of responses, or runs; also as ROUTE=FILE.",
            "ARCHIVE...",
            takes="file",
            argument=True,
            required=True,
            field="file",
        ),
    ] = ()


class InRulings(shared.InResults):
    """Where rulings are kept."""

    rulings: Annotated[
        Path | None, Option("The file of rulings (in the results folder).", "FILE", only=COMMAND)
    ] = None


class IdentityOptions(Limits, Archives, shared.Measuring, InRulings):
    """Rule on each route and window: SAME-PRODUCER, SUBSTITUTED or UNDETERMINED.

    trueplumb identity score june.jsonl --against routes.model --route big
    """

    against: Annotated[
        tuple[str, ...],
        Option(
            "A fitted model, `default`, an earlier archive of the route, or each candidate's.",
            takes="file",
            label="The reference",
        ),
    ] = ()
    candidates: Annotated[
        tuple[str, ...],
        Option("Of the reference's routes, the only ones to rule out.", "ROUTE", commas=True),
    ] = ()
