"""What the stress suites catch, and how often they raise a false alarm.

python -m benchmarks.stress.faults
"""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import product
from multiprocessing import Pool
from statistics import median

from threadpoolctl import threadpool_limits

from benchmarks.stress.mocks import FAULTS, planned, run_of
from benchmarks.tables import conclude, print_table
from trueplumb.evidence.findings import gate_verdict
from trueplumb.stress.analysis.claims import ruled

# The share of the items that a fault hits, and any limit on the items.
CELLS = ((0.12, None), (0.12, 500), (0.2, None))
REPORTS, REPORTS_A_PLAN, TARGET = 20, 10, 0.8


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


def reports(job):
    """Tally some whole reports on one set of items."""
    (first, limit), tally = job, Counter()
    with threadpool_limits(1):
        plan, seeds = planned(first, limit=limit), range(first, first + REPORTS_A_PLAN)
        sound = {seed: settled(run_of(plan, seed).claims) for seed in seeds}
        for claims in sound.values():
            verdicts = Counter(finding.verdict for finding in ruled(claims, 0.05))
            tally.update(verdicts, **{"any FAILS": int(bool(verdicts["FAILS"]))})
        plans = cache(lambda suite: planned(first, [suite], limit=limit))
        shares = [share for share, own in CELLS if own == limit]
        for fault, share, seed in product(FAULTS, shares, seeds):
            found = verdicts_on(plans(FAULTS[fault][0]), sound[seed], seed, fault, share)
            tally[fault, (share, limit), gate_verdict(found)] += 1
    return tally


def faults():
    jobs = list(product(range(0, REPORTS, REPORTS_A_PLAN), dict.fromkeys(n for _, n in CELLS)))
    with Pool() as pool:
        tally = sum(pool.imap(reports, jobs), Counter())

    def cell(fault, own):
        return " / ".join(f"{tally[fault, own, v] / REPORTS:.0%}" for v in ("FAILS", "HOLDS"))

    medians = [median(tally[f, own, "FAILS"] for f in FAULTS) / REPORTS for own in CELLS]
    rows = [[f"{FAULTS[f][0]}: {f}", *(cell(f, own) for own in CELLS)] for f in FAULTS]
    rows.append(["the median check", *(f"{own:.0%}" for own in medians)])
    titles = (f"{share:.0%}" + (f", --limit {n}" if n else "") for share, n in CELLS)
    print_table(["FAILS / HOLDS, by the share of items hit", *titles], rows)
    sound = [[key, f"{tally[key]:,}"] for key in ("any FAILS", "FAILS", "INCONCLUSIVE", "HOLDS")]
    print_table([f"{len(jobs) * REPORTS_A_PLAN} sound reports", "Count"], sound)
    return medians[0] >= TARGET and tally["any FAILS"] <= 0.05 * len(jobs) * REPORTS_A_PLAN


if __name__ == "__main__":
    conclude(faults())
