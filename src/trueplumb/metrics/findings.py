"""The typed details of the findings that several instruments share."""

from collections.abc import Iterable

from trueplumb.evidence.findings import Details, Finding

_INSISTED_ON = ("refused", "abstained", "off_label", "unreadable")


class AnsweredDetails(Details):
    """`counts` are the questions by why they got no answer. If it `insists`, any is asked again."""

    counts: dict[str, int]
    insists: bool = False
    notes: list[str] = []


class EstimateDetails(Details):
    """What a dry run found of one model. `body` is that of its first request."""

    paid: bool
    most_usd: float | None = None
    body: str | None = None


def lacks_answers(findings: Iterable[Finding]) -> bool:
    """Say whether resuming the run could get any more answers."""
    answered = (AnsweredDetails.of(finding) for finding in findings if finding.id == "answered")
    return any(
        own.counts[cause]
        for own in answered
        for cause in ("missing", "error", *(_INSISTED_ON if own.insists else ()))
    )
