"""When each alarm's change began, and the watch's figures over time, from a few of its blocks."""

from functools import cached_property

import numpy as np

from trueplumb import policy
from trueplumb.monitor.findings import Alarm, Source, Traffic, Trail
from trueplumb.monitor.watch.claims import Claim, Outcomes, outcomes_of
from trueplumb.monitor.watch.record import USED, Record, Rows
from trueplumb.monitor.watch.store import BLOCK, LOG, SAMPLE, Store
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.sequential.change import onset

_POINTS, _FEWEST_ROWS, _MOST_BLOCKS = 40, 50, 8
# A change is looked for so far before its alarm; less far, for each of very many alarms.
_LOOK_BACK, _SHORT_LOOK_BACK = 4 * BLOCK, 2_000
_ONE_IN_20, _MOSTLY_UNLABELLED = 1.645, 0.5


def alarms_of(store: Store, most_dated: int) -> dict[Claim, Alarm]:
    """Return each claim's earliest alarm."""
    raised = []
    for key, place in store.record.alarms.items():
        stream, *parts = map(int, key.split())
        row = place if stream == LOG else int(store.take(SAMPLE, np.array([place]))["link"][0])
        raised.append((row, stream, place, Claim(*parts)))
    alarms: dict[Claim, Alarm] = {}
    for _, stream, place, claim in sorted(raised):
        if claim not in alarms:
            back = _LOOK_BACK if len(alarms) < most_dated else _SHORT_LOOK_BACK
            alarms[claim] = _dated(store, stream, claim, max(place + 1 - back, 0), place + 1)
    return alarms


def _dated(store: Store, stream: int, claim: Claim, start: int, stop: int) -> Alarm:
    rows = store.read(stream, start, stop)
    places = np.arange(start, stop) if stream == LOG else rows["link"]
    outcomes = outcomes_of(store.record, claim, rows)
    found = onset(outcomes.payoffs(outcomes.cap), outcomes.stakes)
    began, earliest, latest = outcomes.ends[[found.start, found.earliest, found.latest]]
    since = outcomes.take((outcomes.at >= began) & (outcomes.counts != 0))
    parts, sizes = since.best()
    return Alarm(
        row=int(places[began:].max()) + 1,
        time=_time(rows["time"][-1]),
        source="log" if stream == LOG else "sample",
        began=int(places[began]) + 1,
        began_time=_time(rows["time"][began]),
        earliest=int(places[earliest : latest + 1].min()) + 1,
        latest=int(places[earliest : latest + 1].max()) + 1,
        from_the_start=start == 0 and found.earliest == 0,
        rows=since.at.size,
        unlabelled=int(since.is_open.sum()),
        rate=round(float(parts.sum(axis=1).max() / (sizes.sum() or 1)), 9),
    )


def _time(seconds: float) -> float | None:
    return float(seconds) if np.isfinite(seconds) else None


def confidence_of(rows: Rows) -> Floats:
    """Return each row's probability, as a mean over its labels; 0 if it has none."""
    used = rows["use"] == USED
    return np.asarray((rows["p"] * used).sum(axis=1, dtype=float) / used.sum(axis=1).clip(1))


def acted_on(rows: Rows, record: Record) -> np.ndarray | None:
    """Mark the rows that the policy acts on; None if it has no way to tell rows apart."""
    if not policy.Policy(record.content).decides or all(r["threshold"] == 0 for r in record.rules):
        return None
    used = rows["use"] == USED
    return np.asarray(((rows["act"] > 0) | ~used).all(axis=1) & used.any(axis=1))


class Timeline:
    """A short watch is shown whole. Of a long one, evenly spaced stretches stand for the rest."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def trail(self, claim: Claim, alarm: Alarm | None) -> Trail | None:
        """Return a claim's rate over time, by the rows that say most about it."""
        record = self._store.record
        source: Source = "sample" if record.terms.random_labels else "log"
        if alarm is not None:
            source = alarm.source
        elif record.sampled and (own := outcomes_of(record, claim, self._log[0]).is_open).size:
            source = "sample" if own.mean() > _MOSTLY_UNLABELLED else source
        kept, places = self._sample if source == "sample" else self._log
        outcomes = outcomes_of(record, claim, kept)
        outcomes = outcomes.take(np.flatnonzero(outcomes.counts != 0))
        if outcomes.is_open.all():
            return None
        rows, rates, chance = _points(outcomes, places[outcomes.at])
        is_whole = bool(outcomes.is_open.mean() < 0.01)
        return Trail(source=source, rows=rows, rates=rates, chance=chance, is_whole=is_whole)

    def traffic(self) -> Traffic:
        """Return what the logs show without any label."""
        rows, places = self._log
        starts = _starts(len(rows), _FEWEST_ROWS)
        weight = rows["weight"] * (rows["use"] == USED).any(axis=1)
        acted = acted_on(rows, self._store.record)
        return Traffic(
            rows=_means(places + 1, np.ones(len(rows)), starts),
            confidence=_means(confidence_of(rows), weight, starts),
            automated=None if acted is None else _means(acted, rows["weight"], starts),
        )

    @cached_property
    def _log(self) -> tuple[Rows, Ints]:
        return self._spread(LOG)

    @cached_property
    def _sample(self) -> tuple[Rows, Ints]:
        rows = self._spread(SAMPLE)[0]
        return rows, rows["link"]

    def _spread(self, stream: int) -> tuple[Rows, Ints]:
        n, most = self._store.length(stream), _MOST_BLOCKS * BLOCK
        if n <= most:
            return self._store.read(stream, 0, n), np.arange(n)
        size = most // _POINTS
        starts = np.linspace(0, n - size, _POINTS).astype(np.int64)
        places = (starts[:, None] + np.arange(size)).ravel()
        return self._store.take(stream, places), places


def _starts(n: int, fewest: float) -> Ints:
    count = int(np.clip(n // fewest, 1, _POINTS))
    return np.arange(count) * n // count


def _means(values: np.ndarray, weight: np.ndarray, starts: Ints) -> list[float]:
    totals = np.add.reduceat(weight.astype(float), starts)
    sums = np.add.reduceat(values * weight.astype(float), starts)
    return [round(float(mean), 6) for mean in sums / np.where(totals > 0, totals, 1)]


def _points(outcomes: Outcomes, places: Ints) -> tuple[list[float], list[float], list[float]]:
    """Cut the rows into stretches that each expect a few bad rows at the limit."""
    if outcomes.is_gap:
        places, outcomes = places[~outcomes.is_open], outcomes.take(~outcomes.is_open)
    rate, (parts, sizes) = outcomes.promise.rate, outcomes.best()
    part = parts[parts.sum(axis=1).argmax()]
    starts = _starts(part.size, max(5 / max(rate, 0.025 * outcomes.is_gap), _FEWEST_ROWS))
    variance = outcomes.p * (1 - outcomes.p) if outcomes.is_gap else rate * (1 - rate)
    totals = np.add.reduceat(sizes, starts).clip(1e-30)
    spread = np.sqrt(np.add.reduceat(variance * sizes**2, starts)) / totals
    rates, chance = np.add.reduceat(part, starts) / totals, (rate + _ONE_IN_20 * spread).clip(max=1)
    rows = _means(places + 1, np.ones(part.size), starts)
    return rows, rates.round(6).tolist(), chance.round(6).tolist()
