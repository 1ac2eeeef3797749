"""The monitor's verdicts, through the library. A trial's verdicts are those of all its looks."""

import numpy as np

from benchmarks.verdicts.rows import Rate, Simulation, given
from trueplumb import monitor, policy

ROWS_SEEN, LOOKS, LIMIT = 10_000, 4, 0.05
CLAIMS = ("monitor", "error")


def looked_at(batches, **options):
    watch = monitor.Monitor(**options)
    return given(finding for batch in batches for finding in watch.add(**batch).report())


def split(**columns):
    parts = zip(*(np.array_split(values, LOOKS) for values in columns.values()), strict=True)
    return (dict(zip(columns, part, strict=True)) for part in parts)


def errors(rng, error, design):
    """Ten slices; groups of 1 to 30 rows that share their outcome; or 1 right row in 10 kept."""
    correct, more = rng.random(ROWS_SEEN) >= error, {}
    if design == "slices":
        more["by"] = rng.integers(10, size=ROWS_SEEN)
    elif design == "groups":
        more["group"] = np.repeat(np.arange(ROWS_SEEN), rng.integers(1, 31, ROWS_SEEN))[:ROWS_SEEN]
        correct = correct[more["group"]]
    elif design == "weights":
        correct = rng.random(ROWS_SEEN) >= error / (error + (1 - error) / 10)
        more["sample_weight"] = np.where(correct, 10, 1)
    batches = split(confidence=np.full(ROWS_SEEN, 1 - error), correct=correct, **more)
    return looked_at(batches, max_error=LIMIT)


def audited(rng, error):
    """Half of the mistakes are reported at once, and each day's sheet comes back a day later."""
    watch, findings = monitor.Monitor(max_error=LIMIT, audit=300, seed=rng.integers(2**31)), []
    correct = rng.random(ROWS_SEEN) >= error
    known = np.where(~correct & (rng.random(ROWS_SEEN) < 0.5), 0, np.nan)
    for batch in split(
        confidence=np.full(ROWS_SEEN, 1 - error), correct=known, id=np.arange(ROWS_SEEN)
    ):
        sheet = watch.add(**batch).sheet()
        findings += watch.report()
        findings += watch.label(sheet | {"correct": correct[np.array(sheet["id"], int)]}).report()
    return given(findings)


def gap(rng, ece):
    stated = rng.uniform(0.5, 1, ROWS_SEEN)
    return looked_at(split(confidence=stated, correct=rng.random(ROWS_SEEN) < stated - ece))


def flagged(rng, miss):
    """Half of the rows are yes, and a share of each kind gets the other's probability."""
    flag = {"yes_from": 0.5, "no_below": 0.5, "after_map": False}
    flag |= {"min_precision": 1 - LIMIT, "min_recall": 1 - LIMIT, "max_fpr": LIMIT}
    sets = {"coverage": 1 - LIMIT, "per_class": False, "threshold": 0.5, "thresholds": None}
    rule = {"type": "noul", "classes": ["no", "yes"], "threshold": None, "after_map": False}
    rule |= {"max_error": None, "flag": flag, "sets": sets, "alpha": 0.05, "map": [], "grid": None}
    rule |= {"needs_distribution": False, "least": 1e-9, "rows": 1, "fingerprint": ""}
    came = rng.random(ROWS_SEEN) < 0.5
    p = np.where(came == (rng.random(ROWS_SEEN) >= miss), 1 - miss, miss)
    shipped = policy.Policy({"format": 2, "rules": [rule | {"landmarks": []}]})
    return looked_at(split(probabilities=p, labels=came), policy=shipped)


def _row(ids, case, trial, beyond, good, bad, *more):
    right = {
        "HOLDS": Simulation(trial, 20, (good, *more)),
        "FAILS": Simulation(trial, 20, (bad, *more)),
    }
    return Rate(ids, case, Simulation(trial, 100, (LIMIT, *more)), beyond, right)


ROWS = [
    _row(
        CLAIMS, "error 5%; any of four looks in 10,000 rows", errors, "3% / 7%", 0.03, 0.07, "plain"
    ),
    _row(CLAIMS, "the same in each of ten slices", errors, "1% / 7%", 0.01, 0.07, "slices"),
    _row(CLAIMS, "the same in groups of 1 to 30 rows", errors, "1% / 12%", 0.01, 0.12, "groups"),
    _row(
        CLAIMS, "the same, with one right row in ten kept", errors, "3% / 7%", 0.03, 0.07, "weights"
    ),
    _row(
        CLAIMS, "the same, from complaints and 1,200 audited rows", audited, "1% / 10%", 0.01, 0.1
    ),
    _row(
        ("calibration",), "ECE 0.05; any of four looks in 10,000 rows", gap, "ECE 0 / 0.1", 0, 0.1
    ),
    _row(
        ("monitor", "precision", "recall", "fpr", "coverage"),
        "four promises of 95%, each just kept",
        flagged,
        "98% / 92%",
        0.02,
        0.08,
    ),
]
