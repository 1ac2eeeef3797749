"""The words of a labelling's run: those of its loop, and whose labels they rest on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from trueplumb.calibration.findings.policy import PolicyDetails
from trueplumb.calibration.label import sections as of_loop
from trueplumb.calibration.label.run import judge
from trueplumb.evidence.findings import Captions, Details, Finding
from trueplumb.metrics import sections as shared
from trueplumb.metrics.sections import answers
from trueplumb.report.sections import Document, Notes
from trueplumb.stats.sequential.rates import Figure


class LabellerDetails(Details):
    """What every finding has whose labels are a model's."""

    model_labelled_by: str | None = None


def against(finding: Finding, model: str) -> Finding:
    """Name the model whose labels a finding rests on. A policy keeps that name too."""
    whose = LabellerDetails(model_labelled_by=model).dump()
    details = finding.details | whose
    if finding.id == "policy":
        details |= {"rule": PolicyDetails.of(finding).rule | whose}
    return finding.model_copy(update={"details": details})


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give each finding its sentences."""
    own = (judge.worded(f) if f.id == judge.FINDING else f for f in findings)
    return [_with_labeller(finding) for finding in shared.worded(of_loop.worded(own))]


def _with_labeller(finding: Finding) -> Finding:
    if (model := LabellerDetails.of(finding).model_labelled_by) is None:
        return finding
    text = f"{finding.text} The labels are model-labelled, by {model}."
    if finding.verdict is None:
        return finding.worded(text)

    def opened(words: str) -> str:
        return f"Against the labels of {model}, {words[0].lower()}{words[1:]}"

    lead = Captions.of(finding).lead
    return finding.worded(opened(text), lead=lead and opened(lead))


def sections(findings: Sequence[Finding]) -> Document:
    """Lay the findings out, with what any model was asked."""
    is_judged = any(finding.id == judge.FINDING for finding in findings)
    # These figures stand under a ruling that has named any labeller already.
    brief = [of_loop.worded([f])[0] if f.id in get_args(Figure) else f for f in findings]
    document = (judge.document if is_judged else of_loop.sections)(brief)
    if (model := LabellerDetails.of(findings[0]).model_labelled_by) is None:
        return document
    caveat = f"The labels are model-labelled. Whatever {model} gets wrong is taken as true."
    notes = Notes([caveat, *answers.notes(findings)])
    return replace(
        document,
        subtitle=f"{document.subtitle} Model-labelled, by {model}.",
        screen=[*document.screen, notes],
        page=[*document.page, notes, *answers.page(findings)],
        caveats=[*document.caveats, caveat],
    )
