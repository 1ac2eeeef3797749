"""The monitor's report: the verdict, each claim, the timeline and the traffic."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from trueplumb.evidence.findings import Captions, Finding
from trueplumb.monitor.findings import ClaimDetails, ModelsDetails, ShiftDetails, WatchDetails
from trueplumb.monitor.sections.sentences import (
    KINDS,
    capital,
    limit_of,
    name_of,
    range_of,
    shown,
)
from trueplumb.monitor.watch.record import AT_LEAST
from trueplumb.phrases import counted, shortened
from trueplumb.report.sections import (
    Band,
    Document,
    Dots,
    Heading,
    Layer,
    Line,
    Mark,
    Notes,
    Paragraph,
    Plot,
    Plots,
    Ruling,
    ScreenSection,
    Section,
    Table,
)

_WORST_FIRST = ("FAILS", "INCONCLUSIVE", "HOLDS")
_MOST_SHOWN, _MOST_NOTES = 8, 8
_NO_VERDICT = "These need no label, and are no verdict on the promise."


def sections(findings: Sequence[Finding]) -> Document:
    """Lay out worded findings."""
    head, *rest, last = findings
    watch, captions = WatchDetails.of(last), Captions.of(head)
    claims = [own for own in rest if own.id in KINDS]
    shifts = [own for own in rest if own.id not in KINDS]
    moved = [own.text for own in shifts if is_shifted(own)]
    ruling = Ruling(head.verdict or "INCONCLUSIVE", captions.lead or "", captions.notes)
    by_need = sorted(claims, key=lambda c: (not c.gates, _WORST_FIRST.index(c.verdict or "FAILS")))
    screen: list[ScreenSection] = [ruling]
    if len(claims) > 1 and any(claim.n or claim.verdict == "FAILS" for claim in claims):
        screen.append(_table(by_need[:_MOST_SHOWN]))
    if (more := len(claims) - _MOST_SHOWN) > 0:
        screen.append(Paragraph(f"The report has {counted(more, 'more claim')}."))
    if moved:
        screen += [Paragraph(f"The traffic has changed. {_NO_VERDICT}"), Notes(moved)]
    notes = sorted(watch.notes, key=lambda note: note.startswith("Read as"))
    screen.append(Notes([last.text, *notes[:_MOST_NOTES]]))
    page: list[Section] = [ruling]
    if plots := [
        *filter(None, (_timeline(own, head.n) for own in by_need)),
        *_traffic(watch, head.n),
    ]:
        page += [Heading("Timeline"), Plots(plots)]
    if claims:
        page += [Heading("Each claim"), _table(by_need)]
        page.append(Notes([claim.text for claim in by_need[: 4 * _MOST_SHOWN]]))
    if shifts:
        page += [Heading("The traffic"), Paragraph(_NO_VERDICT), Notes([s.text for s in shifts])]
    page += [Heading("The watch"), Notes([last.text, *notes])]
    if watch.others:
        rows = [
            [o.name, o.source or "none", o.began, f"{o.rows:,}", f"{o.alarms:,}"]
            for o in watch.others
        ]
        page.append(Table(["Other watch", "Policy", "Began", "Rows", "Alarms"], rows, (3, 4)))
    title = f"Monitor of {watch.source}" if watch.source else "Monitor"
    return Document(
        title, f"Watch {watch.name}, begun on {watch.began}", screen, page, caveats=moved
    )


def is_shifted(shift: Finding) -> bool:
    """Say whether a finding about the traffic shows a change."""
    return (ModelsDetails if shift.id == "model_names" else ShiftDetails).of(shift).shifted


def _table(claims: Sequence[Finding]) -> Table:
    """A claim with an alarm shows its rows from the change to the alarm, and not the window's."""
    rows = []
    for claim in claims:
        value, n, bounds = claim.value, claim.n, "" if claim.interval is None else range_of(claim)
        if alarm := ClaimDetails.of(claim).alarm:
            value, n = 1 - alarm.rate if claim.id in AT_LEAST else alarm.rate, alarm.rows
            bounds = f"from row {alarm.began:,}"
        name = shortened(capital(name_of(claim).removeprefix("the ")), 44)
        seen = "" if value is None else shown(claim, value)
        verdict = str(claim.verdict) if claim.gates or claim else "no alarm"
        rows.append([name, limit_of(claim), seen, bounds, f"{n:,}", verdict])
    return Table(["Claim", "Limit", "Seen", "Bounds", "Rows", "Verdict"], rows, (1, 2, 3, 4))


def _timeline(claim: Finding, rows: int) -> Plot | None:
    details = ClaimDetails.of(claim)
    if (trail := details.trail) is None:
        return None
    is_gap, is_least = claim.id == "calibration", claim.id in AT_LEAST
    scale = 1 if is_gap else 100
    rates, chance = (
        [scale * (1 - rate if is_least else rate) for rate in own]
        for own in (trail.rates, trail.chance)
    )
    limit, ends = scale * details.limit, [0, *trail.rows, rows]
    seen = "Seen" if trail.is_whole or is_gap else "Seen, with unlabelled rows as good"
    # With few points a band is drawn with a post at each, so it gets more of them.
    x = [a + (b - a) * step / 16 for a, b in pairwise(ends) for step in range(16)]
    edge = [own for own in (chance[0], *chance) for _ in range(16)]
    low, high = (edge, [limit] * len(x)) if is_least else ([limit] * len(x), edge)
    layers: list[Layer] = [
        Band("Chance, at the limit", [*x, rows], [*low, low[-1]], [*high, high[-1]]),
        Line("The limit", "plain", [0, rows], [limit, limit]),
        Line(seen, "main", trail.rows, rates)
        if len(rates) > 1
        else Dots(seen, "main", trail.rows, rates, [0.3]),
    ]
    if alarm := details.alarm:
        if not alarm.from_the_start:
            layers.append(Mark("The change", "open", alarm.began, (alarm.earliest, alarm.latest)))
        layers.append(Mark("The alarm", "alert", alarm.row))
    values = [*rates, *chance, limit]
    span = max(values) - min(values) or 1
    y_range = (min(values) - 0.25 * span, max(values) + 0.25 * span)
    y_range = y_range if is_gap else (max(y_range[0], 0) if is_least else 0, min(y_range[1], 100.0))
    of = "the random sample" if trail.source == "sample" else "the log"
    caption = f"Each point is a stretch of {of}. At the limit, 1 in 20 would lie beyond the band."
    caption += " The gap is between stated and observed." if is_gap else ""
    y_label = "Gap" if is_gap else "Percent"
    return Plot(capital(name_of(claim)), caption, "Row", y_label, layers, (0, rows), y_range)


def _traffic(watch: WatchDetails, rows: int) -> Iterator[Plot]:
    if (traffic := watch.traffic) is None or len(traffic.rows) < 2:
        return
    lines = {"Mean probability": traffic.confidence, "Acted on": traffic.automated}
    layers = [
        Line(name, at, traffic.rows, [100 * share for share in shares])
        for at, (name, shares) in enumerate(lines.items())
        if shares is not None
    ]
    yield Plot("The traffic", _NO_VERDICT, "Row", "Percent", layers, (0, rows), (0, 100))
