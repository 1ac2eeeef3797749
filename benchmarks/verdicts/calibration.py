"""Calibration's verdicts, through its public library and the function behind `trueplumb floor`."""

from functools import cache

import numpy as np
from scipy import special

from benchmarks.families import grouped_rows
from benchmarks.scenarios import Scenario, high, mid, true_ece
from benchmarks.verdicts.rows import NoRate, Rate, Simulation, given
from trueplumb import calibration
from trueplumb.calibration.floor import floor_findings
from trueplumb.measures.settings import MeasureSettings

ROWS_DRAWN, SLICES, MAX_ERROR = 1_000, 3, 0.1


def _sample(rng, ece, n=ROWS_DRAWN):
    stated, correct = Scenario(high, size=ece).sample(rng, n)
    return {"confidence": stated, "correct": correct}


def measured(rng, ece):
    return given(calibration.measure(**_sample(rng, ece)))


def grouped(rng, ece):
    stated, correct, group = grouped_rows(rng, 2 * ROWS_DRAWN, ece, copies=False)
    return given(calibration.measure(confidence=stated, correct=correct, group=group))


def sliced(rng, ece):
    by = rng.integers(SLICES, size=SLICES * ROWS_DRAWN)
    report = calibration.measure(**_sample(rng, ece, by.size), by=by)
    return given(finding for finding in report if "by" in finding.scope)


def from_summary(rng, ece):
    stated, correct = _sample(rng, ece).values()
    figures = float(correct.mean()), true_ece(stated, correct)
    return given(floor_findings(ROWS_DRAWN, *figures, MeasureSettings()))


def cut_found(rng, error):
    stated, correct = high(rng, ROWS_DRAWN), rng.random(ROWS_DRAWN) >= error
    return given([calibration.threshold(stated, correct, MAX_ERROR)])


@cache
def _policy():
    """It is made on rows that are all right, so it acts on nearly every row."""
    earlier = {"confidence": high(np.random.default_rng(0), 100), "correct": np.ones(100, bool)}
    return calibration.policy_of(calibration.measure(**earlier, max_error=MAX_ERROR))


def cut_checked(rng, error):
    stated, correct = high(rng, ROWS_DRAWN), rng.random(ROWS_DRAWN) >= error
    return given(calibration.measure(confidence=stated, correct=correct, policy=_policy()))


def compared(rng, noise):
    """Both models blur the true logit: the first by 0.6, and the second by `noise`."""
    chance, came = Scenario(mid).sample(rng, ROWS_DRAWN // 2)
    models = {
        name: special.expit(special.logit(chance) + rng.normal(0, own, chance.size))
        for name, own in (("first", 0.6), ("second", noise))
    }
    better = {
        f.details["better"] for f in calibration.compare(models, came) if f.id == "difference"
    }
    right = better & {"first"} if noise > 0.6 else better - {None}
    return {"difference": {"one is better"} if right else set()}


PERFECT, FAR_OFF = Simulation(measured, 2_000, (0.0,)), Simulation(measured, 100, (0.1,))
GROUPS_PERFECT, GROUPS_OFF = Simulation(grouped, 150, (0.0,)), Simulation(grouped, 50, (0.15,))
SLICES_PERFECT, SLICES_OFF = Simulation(sliced, 100, (0.0,)), Simulation(sliced, 20, (0.1,))
SLICES_AT_LIMIT = Simulation(sliced, 100, (0.05,))
ROWS = [
    Rate(
        ("calibration",),
        "ECE 0.05",
        Simulation(measured, 600, (0.05,)),
        "ECE 0 / 0.10",
        {"HOLDS": PERFECT, "FAILS": FAR_OFF},
    ),
    Rate(("departure",), "ECE 0", PERFECT, "ECE 0.10", {"FAILS": FAR_OFF}),
    Rate(
        ("calibration",),
        "ECE 0.05; 2,000 rows in 400 groups that share 70% of their luck",
        Simulation(grouped, 200, (0.05,)),
        "ECE 0 / 0.15",
        {"HOLDS": GROUPS_PERFECT, "FAILS": GROUPS_OFF},
    ),
    Rate(("departure",), "ECE 0; those groups", GROUPS_PERFECT, "ECE 0.15", {"FAILS": GROUPS_OFF}),
    Rate(
        ("calibration",),
        "any of 3 slices, each with ECE 0.05",
        SLICES_AT_LIMIT,
        "ECE 0 / 0.10",
        {"HOLDS": SLICES_PERFECT, "FAILS": SLICES_OFF},
    ),
    Rate(
        ("slices",),
        "those slices together",
        SLICES_AT_LIMIT,
        "ECE 0 / 0.10",
        {"HOLDS": SLICES_PERFECT, "FAILS": SLICES_OFF},
    ),
    Rate(
        ("departure",),
        "any of 3 slices, each with ECE 0",
        SLICES_PERFECT,
        "ECE 0.10",
        {"FAILS": SLICES_OFF},
    ),
    Rate(
        ("departure",),
        "ECE 0; `trueplumb floor` gets only the summary figures",
        Simulation(from_summary, 200, (0.0,)),
        "ECE 0.10",
        {"FAILS": Simulation(from_summary, 30, (0.1,))},
    ),
    Rate(
        ("threshold",),
        "a cut is sought for 10% error; every cut errs 10%",
        Simulation(cut_found, 5_000, (MAX_ERROR,)),
        "every cut errs 5%",
        {"HOLDS": Simulation(cut_found, 100, (0.05,))},
    ),
    Rate(
        ("threshold",),
        "a policy for 10% error is checked; its cut errs 10%",
        Simulation(cut_checked, 400, (MAX_ERROR,)),
        "it errs 5% / 15%",
        {
            "HOLDS": Simulation(cut_checked, 50, (0.05,)),
            "FAILS": Simulation(cut_checked, 50, (0.15,)),
        },
    ),
    Rate(
        ("difference",),
        "any of 4 figures; 500 rows, and two models with logit noise 0.6",
        Simulation(compared, 150, (0.6,)),
        "one has noise 1.5",
        {"one is better": Simulation(compared, 30, (1.5,))},
    ),
    NoRate(
        ("answered",),
        "A plain count: INCONCLUSIVE when too many answers are lacking, and never HOLDS or FAILS.",
    ),
]
