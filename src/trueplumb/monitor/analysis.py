"""From a snapshot of a watch to its verdicts.

FAILS is an alarm. HOLDS needs no alarm and more: the latest rows must show the limit to be kept,
with every missing label at its worst. The log and the audit each get half of alpha for that. A
good past must not outvote a bad present, so the newest rows can withhold it by themselves.
"""

from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.monitor.findings import ClaimDetails, MonitorDetails
from trueplumb.monitor.watch.record import AT_LEAST
from trueplumb.monitor.watch.snapshot import ClaimState, Snapshot
from trueplumb.stats.sequential.ratio import upper_bound

# With more labels missing than this, those that are there may be any kind of selection.
_FEW_MISSING = 0.1
_WIDE = 0.5
_OF_A_WINDOW = {"source", "first", "last", "unlabelled", "unusable", "lately"}


def findings_of(snapshot: Snapshot, margin: float) -> list[Finding]:
    """Return `monitor`, each claim, the shifts in the traffic, and `watch`."""
    claims = [_claim(state, snapshot.alpha, margin) for state in snapshot.claims]
    watch = Finding(id="watch", n=snapshot.rows, details=snapshot.watch.model_dump())
    return [_overall(snapshot, claims, margin), *claims, *snapshot.shifts, watch]


def _claim(state: ClaimState, alpha: float, margin: float) -> Finding:
    def stated(rate: float) -> float:
        return round(1 - rate if state.kind in AT_LEAST else rate, 9)

    level = alpha / max(len(state.windows), 1)
    highs = [upper_bound(own.worst, alpha=level) for own in state.windows]
    high, window = min(highs, default=1.0), None
    if highs:
        # Where neither shows much, the log is reported, unless only the audit has most labels.
        lacking = [
            own.unlabelled / (own.rows + own.unlabelled + 1) > _WIDE for own in state.windows
        ]
        at = highs.index(high) if high < _WIDE else lacking.index(min(lacking))
        high, window = highs[at], state.windows[at]
    figures: dict[str, Any] = {}
    value = interval = lately = None
    if window is not None:
        figures = window.model_dump(include=_OF_A_WINDOW)
        low = 0.0 if state.kind == "calibration" else 1 - upper_bound(window.good, alpha=level)
        interval = min(stated(low), stated(high)), max(stated(low), stated(high))
        lately = stated(upper_bound(window.worst_lately, alpha=level))
        if window.rate is not None and window.unlabelled <= _FEW_MISSING * window.rows:
            value = stated(window.rate)
    allowed, gaps = stated(state.limit) + margin, list(state.gaps)
    passing = [own for own, top in zip(state.windows, highs, strict=True) if 1 > top <= allowed]
    if state.newest > allowed:
        gaps.append("rising")
    elif passing and all(own.newest > allowed for own in passing):
        gaps.append("unknown_lately")
    details = ClaimDetails(
        **figures,
        limit=state.limit,
        margin=margin,
        worst_lately=lately,
        gaps=gaps,
        alarm=state.alarm,
        trail=state.trail,
    )
    return Finding(
        id=state.kind,
        scope=state.scope,
        value=value,
        n=window.rows if window else 0,
        interval=interval,
        verdict=verdict_of(holds=bool(passing), fails=state.alarm is not None, unseen=gaps),
        alpha=alpha,
        gates=state.gates or state.alarm is not None,
        unseen=tuple(gaps),
        details=details.model_dump(),
    )


def _doubt(claim: Finding) -> tuple[bool, bool, bool, float]:
    """Put first the claim that is furthest from a pass or, if all hold, a promise on every row."""
    if claim.verdict == "HOLDS":
        return False, False, not claim.scope, claim.id != "calibration"
    (low, high), limit = claim.interval or (0, 1), ClaimDetails.of(claim).limit
    is_blind = claim.value is None and "by" not in claim.scope
    return True, is_blind, bool(claim.unseen), limit - low if claim.id in AT_LEAST else high - limit


def _overall(snapshot: Snapshot, claims: list[Finding], margin: float) -> Finding:
    alarms = {at: state.alarm for at, state in enumerate(snapshot.claims) if state.alarm}
    gating = [at for at, claim in enumerate(claims) if claim.gates]
    first = min(alarms, key=lambda at: alarms[at].row, default=None)
    alarm = None if first is None else alarms[first]
    if first is None:
        first = max(gating, key=lambda at: _doubt(claims[at]), default=None)
    details = MonitorDetails(
        alarm_row=alarm.row if alarm else None,
        change_row=alarm.began if alarm else None,
        alarm_time=alarm.time if alarm else None,
        change_time=alarm.began_time if alarm else None,
        claim=None if first is None else first + 1,
        alarms=len(alarms),
        claims=len(gating),
        margin=margin,
    )
    return Finding(
        id="monitor",
        value=None if first is None else claims[first].value,
        n=snapshot.rows,
        interval=None if first is None else claims[first].interval,
        verdict=worst_of(claims[at].verdict for at in gating),
        alpha=snapshot.alpha,
        gates=True,
        details=details.dump(),
    )
