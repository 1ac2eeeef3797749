"""The canary's sentences, and its report."""

from collections.abc import Iterator, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.metrics import sections as shared
from trueplumb.metrics.findings import ModelDetails
from trueplumb.metrics.sections import answers as asking
from trueplumb.phrases import counted, listed, p_value, percent, points
from trueplumb.report.sections import Document, Heading, Notes, Ruling, Section, lead_and_rest
from trueplumb.stress.canary.reference import DRAWS
from trueplumb.stress.findings import CanaryDetails, FlipsDetails
from trueplumb.stress.sections.tables import witness_table
from trueplumb.stress.sections.verdicts import span_in_points

_OPEN = "This is not a pass."
_FEW = 100


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give the findings their sentences."""
    head, *rest = shared.worded([_flips(f) if f.id == "flips" else f for f in findings])
    own, model = CanaryDetails.of(head), next(f for f in rest if f.id == "model")
    unseen = [f"The run stopped with {counted(own.unasked, 'item')} to go."] if head.unseen else []
    lead, *said = _verdict(head, own)
    notes = {"notes": list(_notes(own, ModelDetails.of(model)))} if own.day is not None else {}
    return [head.worded(" ".join([lead, *said, *unseen]), unseen=unseen, lead=lead, **notes), *rest]


def sections(findings: Sequence[Finding]) -> Document:
    """Lay the findings out."""
    head, model = (next(f for f in findings if f.id == id_) for id_ in ("canary", "model"))
    (lead, rest), canary = lead_and_rest(head), CanaryDetails.of(head)
    rest += [finding.text for finding in findings if finding.id == "flips"]
    notes = Notes([*canary.notes, *asking.notes(findings)])
    screen = Ruling(head.verdict or "INCONCLUSIVE", lead, rest), notes
    page: list[Section] = [*screen]
    if canary.witnesses:
        page += [Heading("The answers that moved most"), witness_table(canary.witnesses)]
    title = f"Canary of {ModelDetails.of(model).name}"
    return Document(title, model.text, [*screen], [*page, *asking.page(findings)])


def _verdict(head: Finding, own: CanaryDetails) -> Iterator[str]:
    if own.reference:
        yield f"This run makes the reference, and checks nothing. {_OPEN}"
        asked = f"Each of {own.items} items was asked {DRAWS} times"
        yield f"{asked}, which shows the model's own noise."
    elif own.day is None:
        lacking = percent(own.unusable)
        yield f"No reference is made: {lacking} of the questions got no usable answer."
    elif head.interval is None:
        yield f"No item was answered, so nothing is known. {_OPEN}"
    else:
        yield {
            "FAILS": f"The model no longer answers as it did on {own.day}.",
            "HOLDS": f"The model answers as it did on {own.day}, to within "
            f"{points(own.tolerance)}, on the canary's {counted(head.n, 'item')}.",
            "INCONCLUSIVE": f"No drift shows, but these answers cannot rule one out. {_OPEN}",
        }[str(head.verdict)]
        yield (
            f"{100 * own.moved:.3g} points of probability have moved, where the model's own noise "
            f"moves {100 * own.noise:.3g} ({p_value(head.p_value or 0)}). The true excess is "
            f"{' to '.join(span_in_points(*head.interval))} points. With no drift, FAILS comes at "
            f"most {100 * (head.alpha or 0):g}% of the time."
        )
        if head.verdict == "FAILS" and max(map(abs, head.interval)) <= own.tolerance:
            yield "The drift is within the tolerance, but noise does not explain it."
        if head.n < own.items:
            yield f"{counted(own.items - head.n, 'item')} got no reply, and could hide a drift."
        if own.unusable:
            unusable = f"{percent(own.unusable)} of the answers were unusable both then and now"
            yield f"{unusable}, and could hide a drift."


def _notes(canary: CanaryDetails, model: ModelDetails) -> Iterator[str]:
    if model.name != canary.model:
        yield f"The reference is of {canary.model}, and this is {model.name}."
    if canary.items < _FEW:
        yield f"Only {canary.items} items are checked. Make a reference of more, with --update."
    by = sorted({name for step in model.steps or [model] for name in step.answered_by})
    if by and canary.answered_by and by != canary.answered_by:
        yield f"It was answered by {listed(canary.answered_by)}, and now is by {listed(by)}."


def _flips(finding: Finding) -> Finding:
    flips = FlipsDetails.of(finding)
    text = (
        f"{percent(finding.value or 0)} of the answers differ from the reference's, whose own "
        f"three runs differ on {percent(flips.noise)}."
    )
    if flips.true_label_before is not None:
        before, now = percent(flips.true_label_before), percent(flips.true_label_now or 0)
        text += f" The mean probability of the true label went from {before} to {now}."
    return finding.worded(text)
