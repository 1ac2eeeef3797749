"""What the stress suites catch, and how often they raise a false alarm.

python -m benchmarks.stress.faults
"""

from collections import Counter
from dataclasses import replace
from itertools import product
from multiprocessing import Pool
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from benchmarks.stress.mocks import FAULTS, Mock
from benchmarks.tables import conclude, print_table
from trueplumb.evidence.findings import gate_verdict
from trueplumb.stress.analysis.claims import Claim, ruled
from trueplumb.stress.analysis.study import Study
from trueplumb.stress.analysis.verdicts import results_of
from trueplumb.stress.instrument import INSTRUMENT, row_of
from trueplumb.stress.options import StressOptions
from trueplumb.stress.plan import Inputs
from trueplumb.stress.suites import audits

SHARES = (0.12, 0.2)
SOUND_REPORTS, FAULTY_REPORTS, REPORTS_A_PLAN = 120, 40, 10


def planned(seed, suites=(), tier="plain"):
    options = {"seed": seed, "suite": suites, "tier": tier}
    return INSTRUMENT.plan(
        StressOptions(task="support_tickets", model="mock", **options, limit=500)
    )


def claims_of(plan, *mock):
    """Have a mock answer every probe, without the engine, and return the report's claims."""
    inputs = Inputs(plan)
    model = Mock(inputs.probes, *mock)
    rows = [
        row_of(probe, at, name, model.reply(probe.item, probe, name), None, {})
        for at, probe in enumerate(inputs.probes)
        for name in probe.asked
    ]
    study = Study(inputs.facts, inputs.probes, inputs.settings)
    study.add("mock", rows)
    return [c for c in results_of(study, plan.record.settings["suites"]) if isinstance(c, Claim)]


def verdicts_on(plan, sound, seed, fault, share):
    """Return a fault's own check's findings, in a whole report whose other suites are sound."""
    suite, check, _ = FAULTS[fault]
    own = [claim for claim in claims_of(plan, seed, fault, share) if "suite" in claim.scope]
    others = [_bare(claim) for claim in sound if claim.scope.get("suite") != suite]
    return [f for f in ruled([*own, *others], 0.05) if f.id == check]


def reports(first):
    """Tally some whole reports on one set of items."""
    policy = first >= FAULTY_REPORTS and first // REPORTS_A_PLAN % 2
    plan, tally = planned(first, tier="policy" if policy else "plain"), Counter()
    learned, learn = {}, audits.surface_scores

    def learn_once(probes, name, *rest):
        # The surface learners see the items, and no answer.
        return learned.get(name) or learned.setdefault(name, learn(probes, name, *rest))

    with patch.object(audits, "surface_scores", learn_once), threadpool_limits(1):
        sound = {seed: claims_of(plan, seed) for seed in range(first, first + REPORTS_A_PLAN)}
        for claims in sound.values():
            verdicts = Counter(finding.verdict for finding in ruled([*map(_bare, claims)], 0.05))
            tally.update(verdicts, **{"any FAILS": int(bool(verdicts["FAILS"]))})
        for fault, (suite, *_) in FAULTS.items() if first < FAULTY_REPORTS else ():
            own = planned(first, [suite])
            for (seed, claims), share in product(sound.items(), SHARES):
                tally[fault, share, gate_verdict(verdicts_on(own, claims, seed, fault, share))] += 1
    return tally


def _bare(claim):
    """Leave out what costs time and decides no verdict."""
    cases, classes = (
        [case._replace(witnesses=list, needed=None) for case in own]
        for own in (claim.cases, claim.classes)
    )
    return replace(claim, cases=cases, classes=classes)


def faults():
    with Pool() as pool:
        tally = sum(pool.imap(reports, range(0, SOUND_REPORTS, REPORTS_A_PLAN)), Counter())

    def cell(fault, share):
        return " / ".join(
            f"{tally[fault, share, v] / FAULTY_REPORTS:.0%}" for v in ("FAILS", "HOLDS")
        )

    rows = [[f"{FAULTS[f][0]}: {f}", *(cell(f, share) for share in SHARES)] for f in FAULTS]
    print_table(["FAILS / HOLDS, by the share of items hit", *(f"{s:.0%}" for s in SHARES)], rows)
    sound = [[key, f"{tally[key]:,}"] for key in ("any FAILS", "FAILS", "INCONCLUSIVE", "HOLDS")]
    print_table([f"{SOUND_REPORTS} sound reports", "Count"], sound)
    found = all(tally[fault, SHARES[-1], "FAILS"] >= 0.9 * FAULTY_REPORTS for fault in FAULTS)
    return found and tally["any FAILS"] <= 0.05 * SOUND_REPORTS


if __name__ == "__main__":
    conclude(faults())
