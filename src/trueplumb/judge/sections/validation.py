"""The sentences on the judge: how it does against the labels."""

from collections.abc import Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.validation import SHARES
from trueplumb.judge.findings import (
    AgreementDetails,
    LengthDetails,
    ShareDetails,
    TrustDetails,
    having,
)
from trueplumb.judge.sections.phrases import interval, open_range
from trueplumb.phrases import counted, exact_percent, listed, p_value, percent


def share(finding: Finding) -> Finding:
    """Word sensitivity or specificity."""
    details, verb, whose = ShareDetails.of(finding), "clears", "conversations that did not fail"
    if finding.id == "sensitivity":
        verb, whose = "catches", "failures"
    if (floor := finding.floor) is None:
        return finding.worded(f"The labels hold no {whose}, so no {finding.id}.")
    left = f", and leaves {details.open:,} open" if details.open else ""
    return finding.worded(
        f"The judge {verb} {details.right:,} of {finding.n:,} {whose}{left}: its {finding.id} is "
        f"{open_range(details.range)} {interval(finding)}. Its verdicts, shuffled, would score "
        f"{percent(floor.mean)}, and up to {percent(floor.p95)}."
    )


def agreement(finding: Finding) -> Finding:
    """Word kappa."""
    if finding.interval is None or finding.floor is None:
        text = "Kappa needs both failures and others, from the labels and from the judge."
        return finding.worded(text)
    details, (low, high) = AgreementDetails.of(finding), finding.interval
    return finding.worded(
        f"Of {finding.n:,} that it decides, the judge agrees with {percent(details.share)}, where "
        f"chance would with {percent(details.share_by_chance)}. Kappa is {finding.value:.2f} "
        f"({low:.2f} to {high:.2f}); chance scores 0, and up to {finding.floor.p95:.2f} "
        f"({p_value(finding.p_value or 1.0)})."
    )


def by_length(finding: Finding) -> Finding:
    """Word the false alarms in short and in long conversations."""
    details = LengthDetails.of(finding)
    (in_short, short), (in_long, long) = details.short, details.long
    return finding.worded(
        f"It wrongly fails {in_short:,} of {short:,} conversations of up to "
        f"{counted(details.replies, 'reply', 'replies')} ({percent(in_short / short)}), and "
        f"{in_long:,} of {long:,} longer ones ({percent(in_long / long)})."
    )


def trust(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """Word the ruling on the judge."""
    details, shares = TrustDetails.of(finding), having(findings, *SHARES)
    if not shares:
        lead = "The judge is unvalidated: nobody has checked its verdicts against labels here."
        spent = "Its only labels fitted its thresholds. " if details.all_spent else ""
        text = (
            f"{lead} {spent}Every rate is the judge's opinion, which can fail a gate but cannot "
            "pass one. Label the conversations in to-label.csv, and then run: trueplumb judge "
            "validate --labels FILE"
        )
        return finding.worded(text, unseen=[lead], lead=lead)
    least = exact_percent(details.least)
    claim = f"catches {least} of the failures and clears {least} of the rest"
    if finding.verdict == "FAILS":
        short = (f"{own.id} on {own.scope['check']}" for own in shares if own.verdict == "FAILS")
        lead = f"The judge cannot be relied on alone: its {listed(short, most=3)} is under {least}."
    elif finding.verdict == "HOLDS":
        lead = f"On every check, the judge {claim}, or more."
    elif all(own.verdict == "HOLDS" for own in shares):
        lead = f"The judge {claim} where it has labels, but some checks have none."
    else:
        lead = f"{counted(finding.n, 'label')} cannot show that the judge {claim}."
        lead += " This is not a pass." if finding.gates else ""
    figures = [own.text for own in having(findings, *SHARES, "agreement")]
    rest = [_pooled(shares)] if len(details.validated) > 1 else figures
    if idle := details.idle:
        rest.append(f"That leaves out {counted(idle, 'label')} of n/a, where it suspected nothing.")
    if picked := [own.scope["check"] for own in shares[::2] if own.verdict is None]:
        rest.append(
            f"The labels of {listed(picked)} favour some verdicts, so its figures describe those "
            "conversations alone. Label a random sample."
        )
    unseen = [f"It is unvalidated on {listed(details.unlabelled)}."] if finding.unseen else []
    rest += unseen
    if not finding.gates:
        rest.append(
            "The gate does not wait for that: the labels pass the conversations by themselves."
        )
    return finding.worded(" ".join([lead, *rest]), unseen=unseen, lead=lead, paragraphs=rest)


def _pooled(shares: Sequence[Finding]) -> str:
    (caught, failures), (cleared, others) = (
        (sum(ShareDetails.of(f).right for f in own), sum(f.n for f in own))
        for own in (shares[::2], shares[1::2])
    )
    open_ = sum(ShareDetails.of(finding).open for finding in shares)
    return (
        f"Over all checks it catches {caught:,} of {counted(failures, 'failure')}, clears "
        f"{cleared:,} of {others:,} others, and leaves {open_:,} open."
    )
