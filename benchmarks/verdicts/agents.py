"""The comparison of versions, and the coverage of pass^k and pass@k.

`python -m benchmarks.verdicts.agents` prints the coverage, and how often equal versions differ.
"""

import sys

import numpy as np

from benchmarks.tables import conclude
from benchmarks.verdicts.rows import NoRate, Rate, Simulation, given
from trueplumb.judge.trials.analysis import Runs, pass_findings
from trueplumb.judge.trials.series import Mark, Series
from trueplumb.judge.versions.analysis import compared
from trueplumb.judge.versions.findings import ChangeDetails
from trueplumb.judge.versions.sides import Contrast, Side

ALPHA, MARGIN = 0.05, 0.05
# By the judge's verdict, and then by the label: a pass, a failure, or none. The last is open.
MARKS = [
    Mark(fails, True, truths, str(fails))
    for fails in (False, True)
    for truths in (("PASS", "PASS"), ("FAIL", "FAIL"), None)
] + [Mark(None)]
# Each kind of task's chance of a failure, and how common it is.
TASKS = {
    "nearly never fails": ((0.01,), (1.0,)),
    "nearly always fails": ((0.98,), (1.0,)),
    "a few tasks always fail": ((0.0, 1.0), (0.93, 0.07)),
    "half always fail": ((0.0, 1.0), (0.5, 0.5)),
    "like tau-airline": ((0.03, 0.6, 0.95), (0.33, 0.4, 0.27)),
    "every task is a coin": ((0.5,), (1.0,)),
}


def series(rng, name, failed, labelled=None, catches=1.0, alarms=0.0, lost=0.0):
    """Code answers it, unless a share is `labelled`. So many of the failures are `lost`."""
    flagged = rng.random(failed.size) < np.where(failed, catches, alarms)
    label = np.where(rng.random(failed.size) < (labelled or 0), failed, 2)
    codes = np.where(failed & (rng.random(failed.size) < lost), 6, 3 * flagged + label)
    return Series(name, "check", "labels" if labelled else "exact", MARKS, codes.tolist())


def side(task, every):
    names = list(map(str, task := task.tolist()))
    return Side("", names, task, names, task, every)


def covered(rng, kind, tasks, uneven=False, **judge):
    """Say which intervals hold the true figures. `uneven` tasks that are hard get fewer trials."""
    rates, shares = map(np.array, TASKS[kind])
    chance = rng.choice(rates, tasks, p=shares)
    task = np.repeat(np.arange(tasks), np.where(uneven & (chance > 0.5), 2, 4))
    own = series(rng, "", rng.random(task.size) < chance[task], **judge)
    held = {}
    for finding in pass_findings({}, own, Runs.of(task, task), ALPHA):
        k, (low, high) = int(finding.scope["k"]), finding.interval
        truth = shares @ ((1 - rates) ** k if finding.id == "pass_all" else 1 - rates**k)
        held[finding.id, k] = low <= truth <= high
    return held


def two_versions(rng, tasks, trials, rate, rises, paired=True, labelled=None, catches=0.9):
    """Return the findings on checks whose failures rise by so much each, from `rate`.

    Tasks differ widely. A rise falls on whole tasks, which is the hardest to see.
    """
    task, olds, news = np.repeat(np.arange(tasks), trials), [], []
    for at, rise in enumerate(rises):
        first, second = rng.beta(rate + 1e-9, 1 - rate, (2, tasks))
        second = np.where(rng.random(tasks) < rise / (1 - rate), 1.0, first if paired else second)
        for every, chance, caught in ((olds, first, 0.9), (news, second, catches)):
            judge = (labelled, caught, 0.05) if labelled else ()
            every.append(series(rng, str(at), rng.random(task.size) < chance[task], *judge))
    contrast = Contrast(side(task, olds), side(task + (not paired) * tasks, news), "task")
    return list(compared([contrast], MARGIN, ALPHA))


def differ(rng, *args):
    return any(ChangeDetails.of(change).shown for change in two_versions(rng, *args)[1:])


def no_worse(rng, *args):
    return given(two_versions(rng, *args))


def _row(id_, case, tasks, trials, rate, rises, *more):
    def at(rises, n=30):
        return Simulation(no_worse, n, (tasks, trials, rate, rises, *more))

    right = {"HOLDS": at((0.0,) * len(rises)), "FAILS": at((0.2,) * len(rises))}
    return Rate((id_,), case, at(rises, 400), "0 / 20 points", right)


ROWS = [
    _row("change", "any of 3 checks rises 5 points; 400 tasks of 4", 400, 4, 0.1, (MARGIN,) * 3),
    _row("no_worse", "one check rises 5 points, from none; 100 tasks", 100, 1, 0.0, (MARGIN,)),
    _row(
        "no_worse", "the same, from 10%; 1,000 a side, not paired", 1000, 1, 0.1, (MARGIN,), False
    ),
    _row(
        "no_worse",
        "the same, paired; half labelled, and a judge that misses half of the new one's failures",
        *(1000, 1, 0.1, (MARGIN,), True, 0.5, 0.5),
    ),
    NoRate(("played",), "It counts the conversations that were played whole, and any canary."),
]
JUDGED = {"labelled": 0.3, "catches": 0.7, "alarms": 0.1}
COVERAGE = [
    *((kind, tasks, {}) for kind in TASKS for tasks in (3, 10, 25, 200)),
    *(("like tau-airline", 100, how) for how in ({"uneven": True}, {"lost": 0.2}, JUDGED)),
    ("a few tasks always fail", 100, JUDGED | {"catches": 0.0, "alarms": 0.0}),
]
EQUAL = [
    *((tasks, 4, 0.5, (0.0,) * checks) for tasks in (10, 25, 400) for checks in (1, 10)),
    (1000, 1, 0.02, (0.0,)),
    (1000, 1, 0.3, (0.0,), False),
    (1000, 1, 0.3, (0.0,), True, 0.1, 0.4),
    (250, 4, 0.3, (0.0,), True, 0.3, 0.4),
]

if __name__ == "__main__":
    rng, n = np.random.default_rng(0), int(sys.argv[1]) if sys.argv[1:] else 2_000
    least, most = 1.0, 0.0
    for kind, tasks, how in COVERAGE:
        runs = [covered(rng, kind, tasks, **how) for _ in range(n)]
        shares = [np.mean([run[key] for run in runs if key in run]) for key in runs[0]]
        least = min(least, *shares)
        print(f"{kind}, {tasks} tasks {how or ''}: the least coverage is {min(shares):.1%}")
    for args in EQUAL:
        most = max(most, share := np.mean([differ(rng, *args) for _ in range(n)]))
        print(f"Equal versions {args[:3]}, {len(args[3])} checks {args[4:]}: differ {share:.1%}")
    conclude(least >= 0.94 and most <= ALPHA)
