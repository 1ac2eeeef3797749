"""The typed details of a comparison of two judges."""

from trueplumb.evidence.findings import Details


class JudgesDetails(Details):
    """The bounds may be `within` the tolerance, and yet no pass. `notes` are the plan's."""

    judges: list[str]
    notes: list[str]
    tolerance: float = 0.0
    within: bool = False
    lone_checks: list[str] = []


class Dispute(Details):
    """A conversation on which the judges differ. `sides` holds each one's verdict and reason."""

    conversation: str
    model: str
    turn: int | None
    quote: str
    sides: list[tuple[str | None, str]]
    label: str | None


class DisagreementDetails(Details):
    """So many more are `open`. `failures` are each judge's; `cases` are the `disputes` in words."""

    differing: int
    open: int = 0
    failures: list[int]
    disputes: list[Dispute] = []
    cases: list[list[str]] = []


class DifferenceDetails(Details):
    """How many labels each judge gets `right`."""

    judges: list[str]
    right: list[int] = []
