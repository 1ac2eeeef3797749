"""False alarms and delays at a promise of 5% error, beside MAPIE's RiskMonitoring.

    python -m benchmarks.monitor.alarms [STREAMS]

It takes about five minutes, most of them MAPIE's.
"""

import sys

import numpy as np
from mapie.exchangeability_testing import RiskMonitoring

from benchmarks.tables import conclude, header, row
from trueplumb import monitor

LIMIT, MOST_DELAY = 0.05, 600


def stream(rng, *stretches):
    """Return whether each row is right, given the rows and the error of each stretch."""
    return np.concatenate([rng.random(rows) >= error for rows, error in stretches])


def ours(correct):
    confidence = np.full(correct.size, 0.96)
    report = monitor.measure(confidence=confidence, correct=correct, max_error=LIMIT)
    return report["monitor"].details["alarm_row"] or np.inf


def mapies(correct):
    """MAPIE is given the limit as its threshold, and twice the level, of which it spends half."""
    peer = RiskMonitoring("accuracy", test_level=0.1, threshold=LIMIT, warn=False)
    peer.update(np.ones(correct.size, int), correct.astype(int))
    above = peer.online_risk_lower_bound_sequence_history > LIMIT
    return above.argmax() + 1 if above.any() else np.inf


def first_alarms(streams, methods, *stretches):
    rng = np.random.default_rng([22, *(rows for rows, _ in stretches)])
    drawn = (stream(rng, *stretches) for _ in range(streams))
    return np.array([[method(correct) for method in methods] for correct in drawn]).T


def median_delays(streams, methods, before, after, rows=10_000):
    """A stream whose alarm came before the change has no delay."""
    alarms = first_alarms(streams, methods, (before, 0.04), (rows, after))
    return [np.median(own[own > before] - before) for own in alarms]


def main(streams=200):
    both, some = (ours, mapies), max(streams // 4, 1)
    header("A promise of 5% error", ["trueplumb", "MAPIE"])
    false = np.isfinite(first_alarms(streams, both, (20_000, LIMIT))).mean(axis=1)
    row(f"false alarms in 20,000 rows at 5% ({streams} streams)", (f"{x:.1%}" for x in false))
    delays = median_delays(some, both, 5_000, 0.1)
    row("median delay in rows, 10% after 5,000 rows at 4%", (f"{x:,.0f}" for x in delays))
    for after, rows in ((0.07, 20_000), (0.2, 3_000)):
        own = median_delays(some // 2, both, 5_000, after, rows)
        row(f"the same, to {after:.0%}", (f"{x:,.0f}" for x in own))
    (late,) = median_delays(max(streams // 25, 1), [ours], 1_000_000, 0.1)
    row("10% after 1,000,000 rows at 4%", [f"{late:,.0f}", "not run"])
    conclude(false[0] <= 0.05, delays[0] <= min(MOST_DELAY, delays[1] / 2))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
