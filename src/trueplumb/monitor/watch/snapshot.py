"""A watch at one moment, in a size that does not grow: all that a run's findings follow from."""

import numpy as np
from pydantic import BaseModel

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.formats import Stored
from trueplumb.monitor.findings import Alarm, Earlier, Gap, Source, Trail, WatchDetails
from trueplumb.monitor.options import MonitorOptions
from trueplumb.monitor.watch import sample, shifts, timeline
from trueplumb.monitor.watch.audit import lacks_label, sheet_rows
from trueplumb.monitor.watch.claims import Claim, Outcomes, claims_in
from trueplumb.monitor.watch.evidence import weigh
from trueplumb.monitor.watch.record import ABSENT, UNUSABLE, Kind, Record, Rows
from trueplumb.monitor.watch.store import BLOCK, LOG, SAMPLE, Store, picked
from trueplumb.stats.sequential.ratio import Moments

_LATELY = 500
_MOST_TRAILS, _MOST_DATED = 4, 20


class Window(BaseModel):
    """What the rows `first` to `last` of the log or of the sample add to one claim.

    `newest` is the least limit that the last of them keep, with missing labels at their worst.
    """

    source: Source
    first: int
    last: int
    rows: int
    unlabelled: int
    unusable: int
    rate: float | None
    worst: Moments
    good: Moments
    lately: int
    worst_lately: Moments
    newest: float = 0.0


class ClaimState(BaseModel):
    """One claim. It `gates` unless it is calibration that nobody asked for.

    `newest` is the least limit that the very last rows keep, with missing labels at their best.
    """

    kind: Kind
    limit: float
    scope: dict[str, str]
    gates: bool
    windows: list[Window] = []
    newest: float = 0.0
    gaps: list[Gap] = []
    alarm: Alarm | None = None
    trail: Trail | None = None


class Snapshot(Stored):
    """The input of a run of the monitor."""

    NOUN = "snapshot of a watch"

    format: int = 1
    alpha: float
    rows: int
    watch: WatchDetails
    claims: list[ClaimState]
    shifts: list[Finding]
    sheet: list[list[str]]


def snapshot_of(
    store: Store,
    options: MonitorOptions,
    added: int | None,
    notes: list[str],
    others: list[Earlier],
) -> Snapshot:
    """Weigh what is new, and sum the watch up."""
    record, sheet = store.record, sheet_rows(store)
    claims, lookout = [], None
    if record.rows:
        weigh(store)
        lookout = timeline.Timeline(store)
        claims = _claims(store, options, lookout)
    newest = store.read(LOG, max(record.rows - 4 * BLOCK, 0), record.rows) if record.rows else None
    watch = WatchDetails(
        **{
            name: getattr(record, name)
            for name in ("name", "source", "began", "latest", "labelled")
        },
        added=added,
        to_label=max(len(sheet) - 1, 0),
        awaited=0 if newest is None else _awaited(newest),
        random_labels=record.terms.random_labels,
        traffic=lookout.traffic() if lookout and record.has_probabilities else None,
        others=others,
        notes=list(dict.fromkeys(notes)),
    )
    moved = shifts.shifts_in(store, options.seed) if record.rows else []
    alpha, rows = record.terms.alpha, record.rows
    return Snapshot(alpha=alpha, rows=rows, watch=watch, claims=claims, shifts=moved, sheet=sheet)


def _awaited(rows: Rows) -> int:
    """Count the newest rows, as far back as most lack a label; 0 if the older ones do too."""
    lacking = lacks_label(rows)[::-1]
    count = int(np.append(0, np.where(lacking, 1, -0.2).cumsum()).argmax())
    return count if len(rows) - count >= _LATELY and lacking[count:].mean() < 0.01 else 0


def _claims(store: Store, options: MonitorOptions, lookout: timeline.Timeline) -> list[ClaimState]:
    record = store.record
    states = {Claim(at): _state(record, Claim(at)) for at in range(len(record.promises))}

    def state_of(claim: Claim) -> ClaimState:
        return states.get(claim) or states.setdefault(claim, _state(record, claim))

    count = len(record.promises) * (1 + sum(map(len, record.slices.values())))
    for stream in (SAMPLE,) if record.terms.random_labels else (LOG, SAMPLE):
        rows, places = _window(store, stream, options)
        source: Source = "log" if stream == LOG else "sample"
        for claim, outcomes in claims_in(record, rows) if len(rows) else ():
            if (outcomes.counts != 0).any() and outcomes.cap:
                own = _summed(outcomes, rows, places, source, count)
                state_of(claim).windows.append(own)
                if record.terms.random_labels and _is_stale(places[outcomes.at], record, options):
                    state_of(claim).gaps += ["stale"] if claim.column < 0 else []
        n = store.length(stream)
        newest = store.read(stream, max(n - min(options.window, 4 * BLOCK), 0), n)
        if np.isfinite(newest["time"]).all():
            # An old log that comes late must not bury a bad day.
            newest = picked(newest, np.argsort(newest["time"], kind="stable"))
        for claim, outcomes in claims_in(record, newest) if n else ():
            if state := states.get(claim):
                state.newest = max(state.newest, outcomes.newest(count, at_worst=False))
    for claim, alarm in timeline.alarms_of(store, _MOST_DATED).items():
        state_of(claim).alarm = alarm
    unlabelled = _check_against_the_log(store, options, states)
    # A slice or a class that the rows never bear on needs no evidence.
    kept = {
        claim: state
        for claim, state in sorted(states.items())
        if state.windows or state.alarm or _is_whole(record, claim) or claim in unlabelled
    }
    by_need = sorted(kept, key=lambda c: (not kept[c].alarm, c.column >= 0, not kept[c].gates))
    for claim in by_need[:_MOST_TRAILS]:
        if kept[claim].alarm or claim.column < 0:
            kept[claim].trail = lookout.trail(claim, kept[claim].alarm)
    return list(kept.values())


def _is_whole(record: Record, claim: Claim) -> bool:
    return claim.column < 0 and record.promises[claim.promise].of is None


def _state(record: Record, claim: Claim) -> ClaimState:
    promise = record.promises[claim.promise]
    rule, scope = record.rules[promise.rule], {}
    if len({own["type"] for own in record.rules}) > 1:
        scope["type"] = rule["type"]
    if "label" in rule:
        scope["label"] = rule["label"]
    if promise.of is not None:
        scope["class"] = promise.of
    if claim.column >= 0:
        by = record.columns[claim.column]
        scope |= {"by": by, "slice": record.slices[by][claim.slice]}
    is_asked = record.terms.tolerance is not None or record.promises[0].kind == "calibration"
    gates = promise.kind != "calibration" or is_asked
    return ClaimState(kind=promise.kind, limit=promise.limit, scope=scope, gates=gates)


def _window(store: Store, stream: int, options: MonitorOptions) -> tuple[Rows, np.ndarray]:
    """Return the rows that a pass would be about, and their places in the log.

    The start moves in steps, so that the looks between two steps share one error rate.
    """
    record, step = store.record, options.window // 4
    due = max(record.rows - options.lag, 0)
    end = due if stream == LOG else record.sampled
    start = max((end - options.window) // step * step, 0)
    if stream == LOG:
        start = min(max(start, record.reused_to), end)
        return store.read(LOG, start, end), np.arange(start, end)
    rows = store.read(SAMPLE, start, end)
    is_audit = not record.terms.random_labels
    first = max(record.reused_to, record.sampled_from or 0)
    covered = record.sampled_to >= due or not is_audit
    rows = picked(rows, (rows["link"] >= first) & (rows["link"] < due) & covered)
    # Sheets that nobody filled in would count against a pass for ever, so it starts after them.
    gains = np.where(lacks_label(rows), -3, 1)[::-1].cumsum()[::-1]
    rows = rows[int(gains.argmax()) if gains.size and gains.max() > 0 else 0 :]
    return rows, rows["link"]


def _summed(
    outcomes: Outcomes, rows: Rows, places: np.ndarray, source: Source, claims: int
) -> Window:
    counted = outcomes.take(np.flatnonzero(outcomes.counts != 0))
    known, lately = counted.take(~counted.is_open), counted.take(slice(-_LATELY, None))
    unusable = int((rows["use"][counted.at, outcomes.promise.rule] == UNUSABLE).sum())
    seen = known.worst()
    return Window(
        source=source,
        first=int(places.min()) + 1,
        last=int(places.max()) + 1,
        rows=known.at.size,
        unlabelled=counted.at.size - known.at.size - unusable,
        unusable=unusable,
        rate=seen.part / seen.size if seen.size else None,
        worst=outcomes.worst(),
        good=outcomes.good(),
        lately=lately.at.size,
        worst_lately=lately.worst()._replace(cap=outcomes.cap),
        newest=outcomes.newest(claims, at_worst=True),
    )


def _is_stale(places: np.ndarray, record: Record, options: MonitorOptions) -> bool:
    """Say whether labels have stopped coming for much longer than they ever did."""
    gaps = np.diff(np.sort(places), prepend=places.min() - 1)
    return bool(record.rows - options.lag - 1 - places.max() > 2 * gaps.max() + 20 * gaps.mean())


def _check_against_the_log(
    store: Store, options: MonitorOptions, states: dict[Claim, ClaimState]
) -> set[Claim]:
    """Note what the windows leave out, and return the slices that have rows and no label."""
    record, unlabelled = store.record, set()
    due = max(record.rows - options.lag, 0)
    rows = store.read(LOG, max(due - min(options.window, 4 * BLOCK), 0), due)
    each = claims_in(record, rows, are_drawn=False) if record.terms.random_labels else ()
    for claim, outcomes in each:
        state = states.setdefault(claim, _state(record, claim))
        for own in state.windows:
            own.worst = sample.with_unusable(own.worst, outcomes, rows)
            own.unusable = int((rows["use"][outcomes.at, outcomes.promise.rule] == UNUSABLE).sum())
        if sample.is_uneven(record, claim, outcomes, rows):
            state.gaps.append("not_random")
        if claim.column >= 0 and outcomes.at.size and outcomes.is_open.all():
            unlabelled.add(claim)
    is_unsliced = bool((rows["slice"] == ABSENT).any())
    for claim, state in states.items():
        if not state.windows:
            state.gaps.append("reused" if record.reused_to >= due > 0 else "no_rows")
        if is_unsliced and claim.column < 0 and state.kind != "calibration":
            state.gaps.append("unsliced")
    return unlabelled
