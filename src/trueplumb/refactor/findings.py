"""The details of this instrument's findings."""

from collections.abc import Sequence

from pydantic import Field

from trueplumb.evidence.findings import Details, Finding
from trueplumb.refactor.records import ACCEPTABLE, Bug, Doubt, Drift, Line, Review, Surveyed


class CandidateDetails(Details):
    """A candidate as a whole. It was not run if it has a `problem`, or was not `tried` in time."""

    candidate: str
    by: str | None
    drifting: int
    gaps: list[str]
    notes: list[str]
    problem: str | None = None
    tried: bool = True
    causes: list[Doubt] = []
    review: Review | None = Field(default=None, exclude_if=lambda review: not review)


class Witness(Details):
    """A drift in words. `clock` is the time at which it starts, if that may matter."""

    witness: str
    original: str
    candidate: str
    unsteady: bool
    clock: str | None = None


class FunctionDetails(Details):
    """One function of a candidate. `drifts` and `stray` are the `observed` ones, in words.

    `lacks` has a key for each way in which its evidence is thin. `owners` are the functions that
    hold, and answer for lines that it did not reach. `raised` is the pins' commonest exception.

    One that is not `edited` uses something that is. It may be `proved` the same by its syntax, or
    be judged `through` some callers, whose counts it then has. `now` is its new name.
    """

    drifting: int
    returned: int
    flaky: int
    unfinished: int
    pins: int
    pins_failed: int
    changed_lines: int
    reached_lines: int
    unreached: list[Line]
    seconds: float
    held_out: int = 0
    caught: int = 0
    caught_by_probes: int = 0
    edited: bool = True
    file: str = ""
    line: int = 0
    now: str | None = None
    proved: bool = False
    through: list[str] = []
    lacks: list[str] = []
    causes: list[Doubt] = []
    owners: list[str] = []
    raised: str | None = None
    observed: list[Drift] = []
    observed_stray: Drift | None = None
    review: Review | None = Field(default=None, exclude_if=lambda review: not review)
    drifts: list[Witness] = []
    stray: Witness | None = None


class ScoreDetails(Details):
    """`caught` counts held-out bugs. Of the others, some were caught `at_once`."""

    caught: int
    planted: int
    strengthened: int
    survivors: list[Bug]
    at_once: int = 0


class SurveyDetails(Details):
    """What the program holds, and what confined it."""

    python: str
    isolation: list[str]
    isolated: bool
    entries: list[Surveyed]
    notes: list[str]


class PinsDetails(Details):
    """`example` is one of the `flaky` probes as plain Python, written from its `example_steps`."""

    signatures: list[str]
    recorded: int
    runs: int
    flaky: int
    problem: str | None = None
    example_steps: list[str] = []
    example: str | None = None


def acceptable(details: CandidateDetails | FunctionDetails) -> list[str]:
    """Return the doubts that a reviewer may accept."""
    return [own.text for own in details.causes if own.cause in ACCEPTABLE and details.review]


def candidates_in(findings: Sequence[Finding]) -> list[Finding]:
    """Return the verdicts on whole candidates."""
    return [finding for finding in findings if finding.id == "refactor" and finding.gates]


def by_function(
    findings: Sequence[Finding], id_: str, whole: Finding | None = None
) -> dict[str, Finding]:
    """Return each function's finding with an id. If it is a verdict, that is in a `whole` one."""
    candidate = whole.scope.get("candidate") if whole is not None else None
    return {
        f.scope["function"]: f
        for f in findings
        if f.id == id_ and "function" in f.scope and f.scope.get("candidate") == candidate
    }
