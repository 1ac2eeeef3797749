"""Each finding in words."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import get_args

from trueplumb.evidence.bundle import SHEET_FILE
from trueplumb.evidence.findings import Finding
from trueplumb.monitor.findings import (
    Alarm,
    ClaimDetails,
    Gap,
    ModelsDetails,
    MonitorDetails,
    ShiftDetails,
    WatchDetails,
)
from trueplumb.monitor.watch.record import AT_LEAST, Kind
from trueplumb.phrases import (
    at_most,
    counted,
    exact_percent,
    figure,
    listed,
    p_value,
    percent,
    percent_bound,
    quoted,
    sureness,
)
from trueplumb.report.sections import lead_and_rest
from trueplumb.spelling import either, named

KINDS = get_args(Kind)
_NAMES = {
    "error": "error",
    "precision": "precision",
    "recall": "recall",
    "fpr": "the false-positive rate",
    "coverage": "the sets' coverage",
    "calibration": "ECE",
}
_ROWS = {
    "error": "that were acted on",
    "precision": "that were flagged",
    "recall": "of yes",
    "fpr": "of no",
}
_SHIFTS = {
    "confidence_shift": "The mean probability",
    "automated_shift": "The share that is acted on",
}


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give each finding its sentences."""
    head, *rest, watch = findings
    each = [_claim(own) if own.id in KINDS else _shift(own) for own in rest]
    return [_overall(head, each, WatchDetails.of(watch)), *each, _watch(watch)]


def name_of(claim: Finding) -> str:
    """Name a claim's figure, with its label, class and slice."""
    scope, name = claim.scope, _NAMES[claim.id]
    if "class" in scope:
        name += f" {'on the answer' if claim.id == 'error' else 'of'} {quoted(scope['class'])}"
    if "label" in scope:
        name += f" for the label {quoted(scope['label'])}"
    if "type" in scope:
        name += f" on {scope['type']} questions"
    if "by" in scope:
        name += f" where {quoted(scope['by'])} is {quoted(scope['slice'])}"
    return name


def capital(text: str) -> str:
    """Start a sentence."""
    return text[:1].upper() + text[1:]


def shown(claim: Finding, value: float) -> str:
    """Write one of a claim's figures."""
    return figure(value) if claim.id == "calibration" else percent(value)


def limit_of(claim: Finding, margin: float = 0) -> str:
    """Write a claim's limit, less strict by a margin."""
    limit = ClaimDetails.of(claim).limit + (-margin if claim.id in AT_LEAST else margin)
    return f"{limit:.10g}" if claim.id == "calibration" else exact_percent(limit)


def range_of(claim: Finding) -> str:
    """Write a claim's bounds."""
    low, high = claim.interval or (0, 1)
    if claim.id == "calibration":
        return f"at most {at_most(high)}"
    return f"{percent_bound(low, up=False)} to {percent_bound(high, up=True)}"


def moment(row: int, seconds: float | None) -> str:
    """Name a row, with its time if it has one."""
    if seconds is None:
        return f"row {row:,}"
    form = "%Y-%m-%d %H:%M UTC" if seconds % 86_400 else "%Y-%m-%d"
    return f"row {row:,} ({datetime.fromtimestamp(seconds, UTC):{form}})"


def _claim(claim: Finding) -> Finding:
    details, name = ClaimDetails.of(claim), capital(name_of(claim))
    inside, outside = ("at least", "below") if claim.id in AT_LEAST else ("at most", "above")
    gaps = [_gap(gap, claim) for gap in details.gaps]
    if details.alarm is not None:
        lead = f"{name} is {outside} its limit of {limit_of(claim)}."
        rest = _alarm(claim, details.alarm)
    else:
        limit = f"{inside} {limit_of(claim, details.margin)}"
        limit += (
            f", which is its limit of {limit_of(claim)} with the margin" if details.margin else ""
        )
        lead = f"{name} is {limit}." if claim else f"{name} is not shown to be {limit}."
        rest = [*_figures(claim, details), *gaps]
    return claim.worded(" ".join([lead, *rest]), unseen=gaps, lead=lead)


def _alarm(claim: Finding, alarm: Alarm) -> list[str]:
    began = f"The change began at about {moment(alarm.began, alarm.began_time)}"
    began += f", likely between rows {alarm.earliest:,} and {alarm.latest:,}."
    if alarm.from_the_start:
        began = f"It may have been so from the start, and likely was by row {alarm.latest:,}."
    rate = 1 - alarm.rate if claim.id in AT_LEAST else alarm.rate
    side = ("at most " if claim.id in AT_LEAST else "at least ") if alarm.unlabelled else ""
    rows = counted(alarm.rows, "sampled row" if alarm.source == "sample" else "row")
    what = "the gap between stated and observed" if claim.id == "calibration" else "it"
    since = (
        f"From row {alarm.began:,} to the alarm, {what} was {side}{shown(claim, rate)} on {rows}."
    )
    return [f"The alarm came at {moment(alarm.row, alarm.time)}.", began, since]


def _figures(claim: Finding, details: ClaimDetails) -> list[str]:
    if claim.interval is None:
        return []
    noun = "sampled row" if details.source == "sample" else "row"
    kind = f" {_ROWS[claim.id]}" if claim.id in _ROWS else ""
    span = f"rows {details.first:,} to {details.last:,}"
    said = []
    if claim.value is not None:
        said.append(
            f"In {span}, it is {shown(claim, claim.value)} on {counted(claim.n, noun)}{kind}: "
            f"{range_of(claim)}, {sureness(claim.alpha or 0)}."
        )
    if details.unlabelled:
        kind = kind if claim.id in ("error", "precision") else ""
        lacking = f"{details.unlabelled:,} of {counted(claim.n + details.unlabelled, noun)}{kind}"
        counts = "Those count as bad for a pass, and as good for an alarm"
        said.append(
            f"Labels are missing for {lacking}. {counts}."
            if said
            else f"In {span}, labels are missing for {lacking}. {counts}, so all that is known is "
            f"that it is {range_of(claim)}."
        )
    if details.unusable:
        said.append(f"Counted against a pass, as unusable: {counted(details.unusable, 'row')}.")
    if claim.value is not None and details.worst_lately is not None and details.lately < claim.n:
        is_least = claim.id in AT_LEAST
        bound = percent_bound(details.worst_lately, up=not is_least)
        bound = at_most(details.worst_lately) if claim.id == "calibration" else bound
        said.append(
            f"A late change could still be hiding: on the last {details.lately:,} of them, it may "
            f"be as {'low' if is_least else 'high'} as {bound}."
        )
    return said


def _gap(gap: Gap, claim: Finding) -> str:
    kind = _ROWS.get(claim.id, "that it is about")
    return {
        "no_rows": f"The latest rows hold no labelled ones {kind}.",
        "reused": "These rows made the policy, so they can refute it and never confirm it.",
        "unsliced": "The policy makes its promise for each slice of a column that some logs lack.",
        "rising": "The newest rows look worse than the limit, though not yet enough for an alarm.",
        "unknown_lately": "Too many of the newest rows have no label or no usable prediction.",
        "stale": "The newest rows have had no labels for much longer than is usual.",
        "not_random": "The labels are no random sample: some kinds of row get far more of them.",
    }[gap]


def _overall(head: Finding, rest: list[Finding], watch: WatchDetails) -> Finding:
    details, rows = MonitorDetails.of(head), counted(head.n, "row")
    if details.claim is None:
        lead = "No row so far bears on a promise. This is not a pass."
        return head.worded(lead, lead=lead)
    claim = rest[details.claim - 1]
    if head.verdict == "FAILS":
        lead, (text,) = lead_and_rest(claim)
        lead = f"Alarm: {lead if lead.startswith('ECE') else lead[0].lower() + lead[1:]}"
        others = [own for own in rest if own.verdict == "FAILS" and own is not claim]
        others.sort(key=lambda own: own.id == "calibration")
        if others:
            text += f" Later alarms came for {listed(map(name_of, others), most=3, longest=80)}."
        step = (
            "The chance of ever raising a false alarm is at most "
            f"{exact_percent(head.alpha or 0)}. The alarm stays until a new policy starts a new "
            f"watch, or you say {named('restart', True)}."
        )
    elif head.verdict == "HOLDS":
        who = "policy" if watch.source else "model"
        what = "is calibrated" if claim.id == "calibration" else "keeps its promise"
        what += ", within the margin" if details.margin else ""
        lead, text = f"No alarm in {rows}, and the latest show that the {who} {what}.", claim.text
        step = f"All {details.claims:,} claims hold." if details.claims > 1 else ""
    else:
        lead, text = f"No alarm in {rows}, and no proof either. This is not a pass.", claim.text
        step = _next_step(claim, watch)
    paragraphs = [text.strip(), *filter(None, [step])]
    return head.worded(" ".join([lead, *paragraphs]), lead=lead, notes=paragraphs)


def _next_step(claim: Finding, watch: WatchDetails) -> str:
    details = ClaimDetails.of(claim)
    steps, rate = [], 1 - details.limit if claim.id in AT_LEAST else details.limit
    if details.unlabelled and claim.value is None:
        steps.append(
            "The rows that have labels may have been picked by their outcome, or by being "
            "escalated, so they say nothing about the others."
            if watch.labelled
            else "Without labels, nothing can be said of the promise."
        )
    if details.unlabelled or (details.gaps == ["no_rows"] and watch.to_label):
        sheet = either(f"the audit sheet, {SHEET_FILE}", "Monitor.sheet()")
        if watch.to_label:
            steps.append(
                f"Label the {counted(watch.to_label, 'random row')} of {sheet}, and give "
                f"{'it' if watch.to_label == 1 else 'them'} back with {named('labels')}."
            )
        elif claim.value is None:
            steps.append(
                f"Draw a random audit with {named('audit', 50)} or, if the labelled rows are a "
                f"random sample, start a watch with {named('random_labels', True)}."
            )
    if watch.awaited and (details.unlabelled or "stale" in details.gaps):
        steps.append(
            f"If the labels of the newest rows are not due yet, say {named('lag', watch.awaited)}."
        )
    if details.unusable > rate * claim.n / 2 or (
        details.unusable and "unknown_lately" in details.gaps
    ):
        steps.append("Find out why the log has rows with no usable prediction.")
    if not steps and not details.gaps and claim.interval and claim.value is not None:
        low, high = claim.interval
        short = details.limit - low if claim.id in AT_LEAST else high - details.limit
        steps.append("More rows will narrow that, slowly if the truth is near the limit.")
        if short < rate:
            margin = named("margin", float(at_most(short)))
            steps.append(f"To pass what they show now, say {margin}.")
    return " ".join(steps)


def _shift(shift: Finding) -> Finding:
    if shift.id == "model_names":
        (first, _), *later = ModelsDetails.of(shift).first_rows.items()
        each = listed(
            (f"{quoted(name)} from row {row:,}" for name, row in later), most=4, longest=90
        )
        text = f"The model's name has changed: it was {quoted(first)}, and then came {each}."
        return shift.worded(text if later else f"The model's name has stayed {quoted(first)}.")
    details = ShiftDetails.of(shift)
    name = _SHIFTS.get(shift.id) or f"The share of the answer {quoted(details.answer)}"
    subject = {
        "confidence_shift": "The probabilities have",
        "answer_shift": "The mix of answers has",
    }
    opening = subject.get(shift.id, "The automated share has")
    return shift.worded(
        f"{opening} {'shifted' if details.shifted else 'not clearly shifted'}. {name} is "
        f"{percent(details.after)} on the latest {shift.n:,} rows, and was "
        f"{percent(details.before)} on the first {details.first_rows:,}. The two differ on "
        f"{percent(shift.value or 0)} of the rows, where chance gives up to "
        f"{percent(shift.floor.p95 if shift.floor else 0)} ({p_value(shift.p_value or 0)})."
    )


def _watch(watch: Finding) -> Finding:
    details = WatchDetails.of(watch)
    added = f", {details.added:,} of them new" if details.added not in (None, watch.n) else ""
    labels = counted(details.labelled, "label")
    text = f"The watch holds {counted(watch.n, 'row')}{added}, and {labels}."
    if details.random_labels:
        text += " The labelled rows are taken to be a random sample."
    return watch.worded(text)
