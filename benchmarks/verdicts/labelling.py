"""The labelling loop's verdicts. Each stands once reached, so the last look counts them all."""

from functools import cache

import numpy as np
from scipy import special, stats

from benchmarks.calibration.families import grouped_rows
from benchmarks.calibration.labels import finished, labelled
from benchmarks.calibration.scenarios import Scenario, high, rare, tempered
from benchmarks.verdicts.rows import Rate, Simulation, given
from trueplumb import calibration

POOL, LIMIT = 3_000, 0.1


def looped(rng, ece, n=POOL):
    return given(finished(*Scenario(high, size=ece).sample(rng, n), rng))


def choosy(rng, ece):
    """The labeller skips a third of the wrong answers, and returns the right ones first."""
    stated, correct = Scenario(high, size=ece).sample(rng, POOL)
    loop, seen = calibration.labelling(stated, seed=int(rng.integers(2**31))), []
    while (rows := np.array(loop.next(500), int)).size:
        wrong = rows[~correct[rows]]
        loop.record(rows[correct[rows]], correct[rows][correct[rows]])
        seen.append(loop.report()["calibration"])
        loop.skip(wrong[::3])
        loop.record(wrong := np.setdiff1d(wrong, wrong[::3]), correct[wrong])
    return given([*seen, loop.report()["calibration"]])


def looped_groups(rng, ece):
    stated, correct, group = grouped_rows(rng, 8 * POOL, ece, copies=False)
    return given(finished(stated, correct, rng, group=group))


def looped_rare(rng, ratio):
    stated = rare(rng, 4 * POOL)
    return given(finished(stated, rng.random(stated.size) < ratio * stated, rng, positive=1))


def looped_lean(rng, lean):
    stated = rng.uniform(0.15, 0.85, 2 * POOL)
    came = (rng.random(stated.size) < stated + lean).astype(int)
    return given(finished(np.c_[1 - stated, stated], came, rng))


def flat_errors(rng, error, size=1, n=POOL):
    """Rows come in groups of up to `size` copies."""
    group = np.repeat(np.arange(n), rng.integers(1, size + 1, n))
    stated, correct = high(rng, n)[group], (rng.random(n) >= error)[group]
    return given([finished(stated, correct, rng, max_error=LIMIT, group=group)["threshold"]])


@cache
def _overconfident():
    model = Scenario(high, tempered, 1.2)
    return model, model.population()


def rising_errors(rng):
    """A threshold counts here only if it breaks its promise."""
    model, population = _overconfident()
    value = finished(*model.sample(rng, POOL), rng, max_error=LIMIT)["threshold"].value
    return {"threshold": {"HOLDS"} if population.at(value)[1] > LIMIT else set()}


def fraud(rng, n):
    yes = rng.random(n) < 0.2
    return special.expit(2.5 * rng.normal(2.5 * yes) - 3.125 + special.logit(0.2)), yes


def flagging(rng, rate, only_if_broken):
    option, limit = {
        "precision": ("min_precision", 0.9),
        "recall": ("min_recall", 0.9),
        "fpr": ("max_fpr", 0.02),
    }[rate]
    found = finished(*fraud(rng, POOL), rng, **{option: limit})[rate]
    if found.value is None or not only_if_broken:
        return given([found])
    z = (special.logit(found.value) + 3.125 - special.logit(0.2)) / 2.5
    recall, fpr = stats.norm.sf(z - 2.5), stats.norm.sf(z)
    kept = {"precision": recall / (recall + 4 * fpr) >= limit, "recall": recall >= limit}
    return {rate: set() if kept.get(rate, fpr <= limit) else {"HOLDS"}}


def judged(rng, sensitivity):
    failed = rng.random(POOL) < 0.2
    verdicts = rng.random(POOL) < np.where(failed, sensitivity, 0.05)
    loop = calibration.labelling(verdicts, seed=int(rng.integers(2**31)))
    labelled(loop, failed)
    return given(loop.report())


def _either(trial, perfect, off):
    return {"HOLDS": Simulation(trial, 30, (perfect,)), "FAILS": Simulation(trial, 30, (off,))}


_LOOP = "the labelling loop, with a look after every label"
_FOUND = {"HOLDS": Simulation(flat_errors, 30, (0.05,))}
ROWS = [
    Rate(
        ("calibration",),
        f"{_LOOP}; ECE 0.05 on 3,000 rows",
        Simulation(looped, 400, (0.05,)),
        "ECE 0 / 0.10",
        _either(looped, 0.0, 0.1),
    ),
    Rate(
        ("calibration",),
        "the loop; right answers come back first, and a third of the others never",
        Simulation(choosy, 60, (0.05,)),
        "ECE 0 / 0.10, all returned",
        _either(looped, 0.0, 0.1),
    ),
    Rate(
        ("calibration",),
        "the loop; ECE 0.05, in groups that share 70% of their luck",
        Simulation(looped_groups, 100, (0.05,)),
        "ECE 0 / 0.15",
        _either(looped_groups, 0.0, 0.15),
    ),
    Rate(
        ("calibration",),
        "the loop; a rare outcome comes 1.5 times as often as stated",
        Simulation(looped_rare, 150, (1.5,)),
        "1 / 2.5 times as often",
        _either(looped_rare, 1.0, 2.5),
    ),
    Rate(
        ("calibration",),
        "the loop; two columns, and a lean of 0.05",
        Simulation(looped_lean, 100, (0.05,)),
        "a lean of 0 / 0.10",
        _either(looped_lean, 0.0, 0.1),
    ),
    Rate(
        ("threshold",),
        "the loop; every threshold errs 10%",
        Simulation(flat_errors, 400, (LIMIT,)),
        "every threshold errs 5%",
        _FOUND,
    ),
    Rate(
        ("threshold",),
        "the same, on 1,000 rows",
        Simulation(flat_errors, 400, (LIMIT, 1, 1_000)),
        "every threshold errs 3%",
        {"HOLDS": Simulation(flat_errors, 30, (0.03, 1, 1_000))},
    ),
    Rate(
        ("threshold",),
        "the loop; every threshold errs 10%, with up to 4 copies of each row",
        Simulation(flat_errors, 200, (LIMIT, 4)),
        "every threshold errs 5%",
        {"HOLDS": Simulation(flat_errors, 30, (0.05, 4))},
    ),
    Rate(
        ("threshold",),
        "the loop; error rises past 10%, and the threshold errs more",
        Simulation(rising_errors, 200),
        "every threshold errs 5%",
        _FOUND,
    ),
    *(
        Rate(
            (rate,),
            "the loop; 20% of rows are yes, and the promise is broken",
            Simulation(flagging, 200, (rate, True)),
            "a threshold is found",
            {"HOLDS": Simulation(flagging, 20, (rate, False))},
        )
        for rate in ("precision", "recall", "fpr")
    ),
    Rate(
        ("trust",),
        "the loop; a judge's sensitivity is 0.7",
        Simulation(judged, 200, (0.7,)),
        "it is 0.9 / 0.5",
        _either(judged, 0.9, 0.5),
    ),
]
