"""Weigh the rows against each claim, a block at a time, and raise the alarms.

The bets are kept as they stand after each block. A late label has its own block weighed again,
and the next ones only for as long as that makes a difference.
"""

import json
from typing import NamedTuple

import numpy as np

from trueplumb.monitor.watch.claims import claims_in, share_of_alpha
from trueplumb.monitor.watch.record import Record, Rows
from trueplumb.monitor.watch.store import BLOCK, LOG, SAMPLE, Store
from trueplumb.stats.sequential.change import Wealth, bet

# The log's share of alpha. The rest is the audit's.
_FOR_LOG = 0.7
# With groups or weights, so many rows must first show how heavy a unit can be.
_FEWEST_UNEVEN = 200
# A label only adds to the wealth, so to stop short of the end gives no false alarm.
_MOST_FOLLOWING, _NO_DIFFERENCE = 16, 1e-7


class Standing(NamedTuple):
    """One claim after a block: its bets, the block's heaviest unit, and the place of any alarm."""

    logs: list[float]
    rows: int
    cap: float
    alarm: int | None


Standings = dict[str, Standing]


def weigh(store: Store) -> None:
    """Bring the evidence up to date with the rows, and note each new alarm in the record."""
    record = store.record
    for stream in (SAMPLE,) if record.terms.random_labels else (LOG, SAMPLE):
        last = (store.length(stream) - 1) // BLOCK
        stale = {n for (n,) in store.run("SELECT number FROM stale WHERE stream = ?", stream)}
        following = 0
        while stale:
            stale.remove(number := min(stale))
            old, rows = _kept(store, stream, number), store.block(stream, number)
            new = _after(record, stream, number * BLOCK, rows, _kept(store, stream, number - 1))
            store.run("REPLACE INTO evidence VALUES (?, ?, ?)", stream, number, json.dumps(new))
            following = 0 if number + 1 in stale else following + 1
            matters = following <= _MOST_FOLLOWING and _differ(old, new)
            if number < last and (matters or _alarms(old) != _alarms(new)):
                stale.add(number + 1)
            else:
                following = 0
        # An alarm stands even if a heavier unit has since lowered the stakes in its block.
        raised = _alarms(_kept(store, stream, last))
        record.alarms |= {f"{stream} {key}": place for key, place in raised.items()}
    store.run("DELETE FROM stale")


def _kept(store: Store, stream: int, number: int) -> Standings:
    text = store.one("SELECT json FROM evidence WHERE stream = ? AND number = ?", stream, number)
    return {key: Standing(*own) for key, own in json.loads(text or "{}").items()}


def _after(record: Record, stream: int, start: int, rows: Rows, before: Standings) -> Standings:
    share = 1 if record.terms.random_labels else _FOR_LOG if stream == LOG else 1 - _FOR_LOG
    is_uneven = rows["group"].any() or (rows["weight"] != rows["weight"][0]).any()
    is_early, after = is_uneven and start + len(rows) < _FEWEST_UNEVEN, dict(before)
    for claim, outcomes in claims_in(record, rows):
        if not outcomes.cap:
            continue
        old = before.get(claim.key)
        payoffs = outcomes.payoffs(max(outcomes.cap, old.cap if old else 0))
        wealth = Wealth(np.array(old.logs), old.rows) if old else None
        totals, wealth = bet(payoffs, outcomes.stakes, wealth)
        reached = totals * (record.terms.alpha * share * share_of_alpha(record, claim)) >= 1
        alarm = old.alarm if old else None
        if alarm is None and reached.any() and not is_early:
            alarm = start + int(outcomes.ends[reached.argmax()])
        after[claim.key] = Standing(wealth.logs.tolist(), wealth.rows, outcomes.cap, alarm)
    return after


def _alarms(standings: Standings) -> dict[str, int]:
    return {key: own.alarm for key, own in standings.items() if own.alarm is not None}


def _differ(old: Standings, new: Standings) -> bool:
    return old.keys() != new.keys() or any(
        np.abs(np.subtract(old[key].logs, own.logs)).max() > _NO_DIFFERENCE
        for key, own in new.items()
    )
