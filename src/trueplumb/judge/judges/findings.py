"""The typed details of a comparison of two judges."""

from trueplumb.evidence.findings import Details


class JudgesDetails(Details):
    """The bounds may be `within` the tolerance, and yet no pass. `notes` are the plan's."""

    judges: list[str]
    notes: list[str]
    tolerance: float = 0.0
    within: bool = False
    lone_checks: list[str] = []


class DisagreementDetails(Details):
    """So many more are `open`. `failures` are each judge's, and `cases` those where they differ."""

    differing: int
    open: int = 0
    failures: list[int]
    cases: list[list[str]]


class DifferenceDetails(Details):
    """How many labels each judge gets `right`."""

    judges: list[str]
    right: list[int] = []
