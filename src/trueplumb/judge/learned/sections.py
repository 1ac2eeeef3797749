"""What a report says of a learned judge."""

from collections.abc import Sequence

from trueplumb.evidence.findings import Details, Finding
from trueplumb.phrases import counted
from trueplumb.spelling import named


class LearnedDetails(Details):
    """A check's lesson. It is stacked `on` a judge, which it `heeds` or does not.

    So many of the run's conversations are `seen`, of `conversations`.
    """

    failures: int
    groups: int
    on: str | None
    heeds: bool
    model_labelled: bool
    seen: int
    conversations: int
    sha256: str


def step_if_all_seen(findings: Sequence[Finding]) -> str | None:
    """Say how to validate a learned judge, if no conversation of the run can."""
    lessons = [LearnedDetails.of(finding) for finding in findings if finding.id == "learned"]
    if not lessons or any(own.seen < own.conversations for own in lessons):
        return None
    return (
        f"To validate it, label other conversations and give it as {named('learned')}, or teach "
        f"it again with {named('hold_out', 0.5)}."
    )


def worded_lesson(finding: Finding) -> Finding:
    """Say what taught the judge, how well it may do, and what cannot vouch for it."""
    details, chance = LearnedDetails.of(finding), finding.floor.p95 if finding.floor else 0.5
    whose = " that are model-labelled" if details.model_labelled else ""
    groups = f", in {details.groups:,} groups" if details.groups < finding.n else ""
    text = (
        f"The judge learned {finding.scope['check']} from {counted(finding.n, 'label')}{whose}"
        f"{groups}, of which {details.failures:,} failed."
    )
    if details.on:
        text += f" It is stacked on {details.on}{'' if details.heeds else ', which adds nothing'}."
    text += (
        f" With each group left out of the teaching, its AUROC there was {finding.value:.2f}; "
        f"chance scores up to {chance:.2f}. That is a guide, and validates nothing."
    )
    if details.seen == details.conversations:
        text += " It has seen every group of this run, so these verdicts look too good."
    elif details.seen:
        text += (
            f" It has seen the groups of {details.seen:,} of these {details.conversations:,} "
            "conversations, so only the others' labels can validate it."
        )
    return finding.worded(text)
