"""The requests of a run in rounds, and its verdicts, beside those of a full run.

python -m benchmarks.stress.rounds [--trials 10]
"""

import argparse
from collections import Counter

from benchmarks.stress.faults import settled
from benchmarks.stress.mocks import planned, run_of
from benchmarks.tables import conclude, print_table
from trueplumb.stress.analysis.claims import ruled

TARGET = 0.5
# Each mock's fault, the share of the items that it hits, and its noise.
MOCKS = {
    "sound, no noise": (None, 0, 0.0),
    "thrown by typos, no noise": ("thrown by typos", 0.2, 0.0),
    "sound, 2% change when asked again": (None, 0, 0.04),
    "sound, 10% change when asked again": (None, 0, 0.2),
}


def rounds(trials):
    requests, verdicts = Counter(), Counter()
    for full in (False, True):
        plan = planned(1, full=full)
        for name, mock in MOCKS.items():
            for run in (run_of(plan, seed, *mock) for seed in range(trials)):
                requests[name, full] += run.requests
                verdicts.update((name, full, f.verdict) for f in ruled(settled(run.claims), 0.05))

    def counts(name, full):
        return " / ".join(f"{verdicts[name, full, v] / trials:.1f}" for v in ("HOLDS", "FAILS"))

    shares = {name: requests[name, False] / requests[name, True] for name in MOCKS}
    rows = [[n, f"{shares[n]:.2f}", counts(n, False), counts(n, True)] for n in MOCKS]
    print_table(["The mock", "Requests", "HOLDS / FAILS", "With --full"], rows)
    return max(shares.values()) <= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1)
    conclude(rounds(parser.parse_args().trials))
