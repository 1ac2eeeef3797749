"""What the stress suites catch.

python -m benchmarks.stress.faults [--share 0.2] [--trials 100]
"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import groupby, product
from statistics import median

from threadpoolctl import threadpool_limits

from benchmarks.stress.mocks import FAULTS, planned, run_of
from benchmarks.tables import conclude, print_table
from trueplumb.evidence.findings import gate_verdict
from trueplumb.stress.analysis.claims import ruled

# Trials share their items, and the sound suites of their report, in batches of this size.
BATCH, TARGET = 10, 0.8


def verdicts_on(plan, sound, seed, fault, share):
    """Return a fault's own check's findings, in a whole report whose other suites are sound.

    Its suite may spend only its own part of a full run's requests.
    """
    suite, check, _ = FAULTS[fault]
    others = [claim for claim in sound if claim.scope.get("suite") not in (suite, None)]
    own = run_of(plan, seed, fault, share, others=others).claims
    return [f for f in ruled([*own, *others], 0.05) if f.id == check and "suite" in f.scope]


def settled(claims):
    """Return claims that are asked no further, without what costs time and decides no verdict."""

    def bare(cases):
        return [c._replace(witnesses=list, needed=None, bounds=cache(c.bounds)) for c in cases]

    return [replace(c, cases=bare(c.cases), classes=bare(c.classes), model="") for c in claims]


def tallied(share, trials):
    """Count each fault's verdicts."""
    tally = Counter()
    for first in range(0, trials, BATCH):
        sound = settled(run_of(planned(first), first).claims)
        for suite, faults in groupby(FAULTS, lambda fault: FAULTS[fault][0]):
            plan, seeds = planned(first, [suite]), range(first, min(first + BATCH, trials))
            for fault, seed in product(faults, seeds):
                tally[fault, gate_verdict(verdicts_on(plan, sound, seed, fault, share))] += 1
    return tally


def faults(share, trials):
    with threadpool_limits(1):
        tally = tallied(share, trials)
    caught = median(tally[fault, "FAILS"] for fault in FAULTS) / trials
    rows = [
        [f"{FAULTS[f][0]}: {f}", *(f"{tally[f, v] / trials:.0%}" for v in ("FAILS", "HOLDS"))]
        for f in FAULTS
    ]
    title = f"A fault on {share:.0%} of the items, in {trials} trials"
    print_table([title, "FAILS", "HOLDS"], [*rows, ["the median check", f"{caught:.0%}", ""]])
    return caught >= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=0.12)
    parser.add_argument("--trials", type=int, default=20)
    conclude(faults(**vars(parser.parse_args())))
