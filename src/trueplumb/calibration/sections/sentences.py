"""Give every finding of a calibration its words."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from trueplumb.calibration.findings import InputDetails
from trueplumb.calibration.sections import comparison, costs, decisions, figures, slices, verdicts
from trueplumb.calibration.sections.threshold import threshold
from trueplumb.evidence.findings import Finding
from trueplumb.metrics import sections as shared
from trueplumb.metrics.findings import AnsweredDetails
from trueplumb.metrics.sections.figures import auroc
from trueplumb.metrics.usage import UNUSABLE
from trueplumb.phrases import listed, percent

_WORDING: dict[str, Callable[[Finding], Finding]] = {
    **dict.fromkeys(figures.NAMES, figures.plain),
    "accuracy": figures.accuracy,
    "auroc_confidence": partial(auroc, score="`confidence`"),
    "rounding": figures.rounding,
    "mistakes": figures.mistakes,
    "events": verdicts.events,
    "threshold": threshold,
    "recalibration": decisions.recalibration,
    "policy": decisions.policy,
    "unlabelled": decisions.unlabelled,
    "cascade": costs.cascade,
    "costs": costs.costs,
    "difference": comparison.difference,
    "no_worse": comparison.no_worse,
}


def worded(findings: Iterable[Finding]) -> list[Finding]:
    """Word each finding that stands alone, and then those that quote others."""
    alone = shared.worded(
        slices.one_slice(f) if "slice" in f.scope else _WORDING[f.id](f) if f.id in _WORDING else f
        for f in findings
    )
    return [_with_others(finding, alone) for finding in alone]


def _with_others(finding: Finding, findings: Sequence[Finding]) -> Finding:
    if finding.id == "calibration" and "slice" not in finding.scope:
        others = {f.id: f for f in findings if f.scope == finding.scope}
        return verdicts.calibration(finding, others)
    if finding.id == "slices":
        return slices.summary(finding, findings)
    if finding.id in ("threshold", "cascade", "costs"):
        return _of_all_rows(finding, findings)
    return _rows(finding) if finding.id == "rows" else finding


def _of_all_rows(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """Say that a share or a saving leaves out the rows that failed, which someone must handle."""
    for answered in (f for f in findings if f.id == "answered"):
        counts, model = AnsweredDetails.of(answered).counts, answered.scope["model"]
        failed = sum(counts[key] for key in UNUSABLE) - counts["missing"]
        if failed and finding.scope.get("model", model) == model:
            share = percent(failed / (answered.n - counts["missing"]))
            return finding.worded(
                f"{finding.text} That is of the answered rows: another {failed:,} ({share}) got no "
                "usable answer, and cannot be automated."
            )
    return finding


def _rows(finding: Finding) -> Finding:
    own = InputDetails.of(finding)
    text, notes = finding.text, list(own.notes)
    if own.unlabelled_unanswered:
        notes.append(
            f"Unlabelled rows with no usable answer: {own.unlabelled_unanswered:,}. They cannot be "
            "automated, and the share that can is of the others."
        )
    if own.incomplete:
        notes.append(f"Too many answers of {listed(own.incomplete)} are lacking to pass a gate.")
        text += f" {notes[-1]}"
    return finding.worded(text, notes=notes)
