"""Give each finding its words. Those of the advice are here."""

from collections.abc import Callable, Sequence

from trueplumb.evidence.bundle import SHEET_FILE
from trueplumb.evidence.findings import Finding
from trueplumb.judge.analysis.advice import is_open
from trueplumb.judge.analysis.samples import MARGIN
from trueplumb.judge.checks.thresholds import FEWEST_OF_A_KIND
from trueplumb.judge.findings import QuestionDetails, ThresholdsDetails, ToLabelDetails, the
from trueplumb.judge.sections import rates, record, validation
from trueplumb.judge.sections.phrases import level
from trueplumb.metrics import sections as shared
from trueplumb.phrases import counted, percent, points

_PLACED = {"details": {"words"}}


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Word each figure, and then the findings that speak of those."""
    figures = [_FIGURES[f.id](f) if f.id in _FIGURES else f for f in shared.worded(findings)]
    whole = [_SUMMARIES[f.id](f, figures) if f.id in _SUMMARIES else f for f in figures]
    return [f.model_copy(update=f.model_dump(include={"details"}, exclude=_PLACED)) for f in whole]


def _thresholds(finding: Finding) -> Finding:
    check, details = finding.scope["check"], ThresholdsDetails.of(finding)
    if finding.value is None:
        return finding.worded(
            f"No thresholds are fitted for {check}: each half of its labels needs "
            f"{FEWEST_OF_A_KIND} failures and {FEWEST_OF_A_KIND} others."
        )
    gain = finding.value - details.before
    worth = "within noise" if abs(gain) <= details.noise else "a gain" if gain > 0 else "a loss"
    keep = "" if worth == "a gain" else " Keep the thresholds that you have."
    return finding.worded(
        f"Thresholds for {check} were fitted on {counted(details.labels, 'label')}. On the other "
        f"{finding.n:,}, balanced accuracy goes from {percent(details.before)} to "
        f"{percent(finding.value)}, which is {worth}; chance scores 50%.{keep}"
    )


def _question(finding: Finding) -> Finding:
    details = QuestionDetails.of(finding)
    return finding.worded(
        f"{finding.scope['question']} of {finding.scope['check']} is unresolved in "
        f"{details.read['unresolved']:,} of {counted(finding.n, 'answer')}, and keeps "
        f"{counted(details.unclear, 'verdict')} UNCLEAR."
    )


def _to_label(finding: Finding, findings: Sequence[Finding]) -> Finding:
    details = ToLabelDetails.of(finding)
    n, count = len(details.places), counted(len(details.places), "conversation")
    narrow = f"narrow each {level(the(findings, 'jury').alpha)} to {points(MARGIN)} a side"
    if details.aim == "validate":
        text = f"To validate the judge, label the {count} in {SHEET_FILE}: fail, pass or n/a."
    elif not n and is_open(findings):
        text = "No label is left to give. To settle what is open, add conversations."
    elif not n and details.enough:
        text = "The labels are enough."
    elif not n:
        text = f"No label is left to give. To {narrow}, add conversations."
    elif details.aim == "settle":
        text = f"Some verdicts are still open. Label {n:,} more, in {SHEET_FILE}."
    elif details.enough:
        text = f"Label {n:,} more, in {SHEET_FILE}, to {narrow}."
    else:
        text = (
            f"Label the other {count}, in {SHEET_FILE}. Even they will not {narrow}: that takes "
            "more conversations."
        )
    return finding.worded(text)


_FIGURES: dict[str, Callable[[Finding], Finding]] = {
    **dict.fromkeys(("check", "dimension", "corrected"), rates.rate),
    **dict.fromkeys(("sensitivity", "specificity"), validation.share),
    "agreement": validation.agreement,
    "false_alarms_by_length": validation.by_length,
    "thresholds": _thresholds,
    "question": _question,
}
_SUMMARIES: dict[str, Callable[[Finding, Sequence[Finding]], Finding]] = {
    "jury": rates.jury,
    "trust": validation.trust,
    "to_label": _to_label,
    "record": record.record,
}
