"""Calibration's verdicts, through its public library and the function behind `trueplumb floor`."""

import warnings
from functools import cache

import numpy as np
from scipy import special

from benchmarks.calibration.families import grouped_rows
from benchmarks.calibration.scenarios import Scenario, high, mid, rare, true_ece
from benchmarks.verdicts.rows import NoRate, Rate, Simulation, given
from trueplumb import calibration
from trueplumb.calibration.floor import floor_findings
from trueplumb.metrics.settings import MeasureSettings

ROWS_DRAWN, SLICES, MAX_ERROR = 1_000, 3, 0.1


def _sample(rng, ece, n=ROWS_DRAWN):
    stated, correct = Scenario(high, size=ece).sample(rng, n)
    return {"confidence": stated, "correct": correct}


def measured(rng, ece, n=ROWS_DRAWN):
    return given(calibration.measure(**_sample(rng, ece, n)))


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


def rare_outcome(rng, ratio):
    stated = rare(rng, 5 * ROWS_DRAWN)
    return given(calibration.measure(stated, rng.random(stated.size) < ratio * stated))


def rare_mistakes(rng, ratio, stated_error=0.04):
    error = stated_error * rng.beta(2, 2, 2 * ROWS_DRAWN) * 2
    correct = rng.random(error.size) >= ratio * error
    return given(calibration.measure(confidence=1 - error, correct=correct))


def at_both_limits(rng):
    """Mistakes come 1.5 times as often as stated, 9% for 6%, and ECE is 0.05."""
    sure = rng.random(4 * ROWS_DRAWN) < 0.8
    stated, chance = np.where(sure, 0.99, 0.74), np.where(sure, 0.94, 0.79)
    return given(calibration.measure(confidence=stated, correct=rng.random(sure.size) < chance))


def two_columns(rng, lean, overconfidence=0.0):
    stated = rng.uniform(0.15, 0.85, 2 * ROWS_DRAWN)
    chance = stated + lean - overconfidence * np.sign(stated - 0.5)
    came = (rng.random(stated.size) < chance).astype(int)
    return given(calibration.measure(np.c_[1 - stated, stated], came))


def with_blanks(rng, ece, blank):
    """So many of the rows are sure mistakes, whose confidence is then lost."""
    rows = _sample(rng, ece, 2 * ROWS_DRAWN)
    lost = rng.random(2 * ROWS_DRAWN) < blank
    rows["confidence"][lost], rows["correct"][lost] = np.nan, False
    with warnings.catch_warnings(action="ignore"):
        return given(calibration.measure(**rows))


def repeated(rng, ece, copies):
    """A fifth of the texts come `copies` times, with the same answer."""
    rows = _sample(rng, ece, 2 * ROWS_DRAWN)
    text = np.repeat(
        np.arange(2 * ROWS_DRAWN), np.where(rng.random(2 * ROWS_DRAWN) < 0.2, copies, 1)
    )
    frame = {name: values[text] for name, values in rows.items()}
    return given(calibration.measure(frame | {"text": [f"ticket {at}" for at in text]}))


def cut_for_repeats(rng, error):
    """Some texts come again with the same answer, a few of them many times."""
    text = np.repeat(np.arange(ROWS_DRAWN), rng.zipf(3.5, ROWS_DRAWN))
    stated, correct = high(rng, ROWS_DRAWN), rng.random(ROWS_DRAWN) >= error
    return given([calibration.threshold(stated[text], correct[text], MAX_ERROR, group=text)])


def cut_for_slices(rng, error):
    """The smallest of three slices errs so often at every threshold, and the others 2%."""
    by = rng.choice(SLICES, 3 * ROWS_DRAWN, p=[0.15, 0.35, 0.5])
    correct = rng.random(by.size) >= np.where(by == 0, error, 0.02)
    report = calibration.measure(
        confidence=high(rng, by.size), correct=correct, by=by, max_error=MAX_ERROR
    )
    return given([report["threshold"]])


def replaced(rng, loss):
    """The new model gives the other answer on so many rows that its accuracy falls by `loss`."""
    stated, correct = _sample(rng, 0.0, 2 * ROWS_DRAWN).values()
    lost = correct & (rng.random(stated.size) < (loss + 0.02) / 0.855)
    gained = ~correct & (rng.random(stated.size) < 0.02 / 0.145)
    old, new = (
        {"confidence": stated, "correct": own} for own in (correct, correct ^ lost ^ gained)
    )
    return given([calibration.compare({"old": old, "new": new})["no_worse"]])


RARE_PERFECT, RARE_OFF = (Simulation(rare_outcome, 100, (ratio,)) for ratio in (1.0, 2.5))
FEW_MISTAKES = {
    "HOLDS": Simulation(rare_mistakes, 100, (1.0,)),
    "FAILS": Simulation(rare_mistakes, 50, (2.2,)),
}
TWO_COLUMNS = {
    "HOLDS": Simulation(two_columns, 100, (0.0,)),
    "FAILS": Simulation(two_columns, 50, (0.1,)),
}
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
    Rate(
        ("calibration",),
        "ECE 0.05 on 500 rows",
        Simulation(measured, 2_000, (0.05, 500)),
        "ECE 0 / 0.10",
        {
            "HOLDS": Simulation(measured, 1_000, (0.0, 500)),
            "FAILS": Simulation(measured, 200, (0.1, 500)),
        },
    ),
    Rate(("departure",), "ECE 0", PERFECT, "ECE 0.10", {"FAILS": FAR_OFF}),
    Rate(
        ("calibration",),
        "an outcome in 2.4% of 5,000 rows by the model's word comes 1.5 times as often",
        Simulation(rare_outcome, 600, (1.5,)),
        "1 / 2.5 times as often",
        {"HOLDS": RARE_PERFECT, "FAILS": RARE_OFF},
    ),
    Rate(
        ("calibration",),
        "it comes 1.5 times less often",
        Simulation(rare_outcome, 600, (1 / 1.5,)),
        "1 / 2.5 times as often",
        {"HOLDS": RARE_PERFECT, "FAILS": RARE_OFF},
    ),
    Rate(
        ("calibration",),
        "2,000 rows; 4% mistakes are stated, and 6% made",
        Simulation(rare_mistakes, 1_000, (1.5,)),
        "4% / 8.8% are made",
        FEW_MISTAKES,
    ),
    Rate(
        ("calibration",),
        "4,000 rows; ECE 0.05, and 9% mistakes for 6% stated",
        Simulation(at_both_limits, 1_000),
        "as above",
        FEW_MISTAKES,
    ),
    Rate(
        ("calibration",),
        "two columns, 2,000 rows; a lean of 0.05",
        Simulation(two_columns, 400, (0.05,)),
        "a lean of 0 / 0.10",
        TWO_COLUMNS,
    ),
    Rate(
        ("calibration",),
        "two columns; an overconfidence of 0.05, which both ECEs see",
        Simulation(two_columns, 600, (0.0, 0.05)),
        "as above",
        TWO_COLUMNS,
    ),
    Rate(
        ("calibration",),
        "ECE 0.05 on 2,000 rows, of which 0.02 is sure mistakes that have lost their confidence",
        Simulation(with_blanks, 400, (0.03 / 0.98, 0.02)),
        "ECE 0 / 0.10 on the others, and 0.5% lost",
        {
            "HOLDS": Simulation(with_blanks, 100, (0.0, 0.005)),
            "FAILS": Simulation(with_blanks, 50, (0.1, 0.005)),
        },
    ),
    Rate(
        ("calibration",),
        "ECE 0.05; a fifth of 2,000 texts come 4 times, and no group is named",
        Simulation(repeated, 200, (0.05, 4)),
        "ECE 0 / 0.10",
        {
            "HOLDS": Simulation(repeated, 50, (0.0, 4)),
            "FAILS": Simulation(repeated, 50, (0.1, 4)),
        },
    ),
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
        "a threshold is sought for 10% error; every threshold errs 10%",
        Simulation(cut_found, 5_000, (MAX_ERROR,)),
        "every threshold errs 5%",
        {"HOLDS": Simulation(cut_found, 100, (0.05,))},
    ),
    Rate(
        ("threshold",),
        "the same, where one text in nine is repeated",
        Simulation(cut_for_repeats, 2_000, (MAX_ERROR,)),
        "every threshold errs 5%",
        {"HOLDS": Simulation(cut_for_repeats, 100, (0.05,))},
    ),
    Rate(
        ("threshold",),
        "the same in 3 slices of 3,000 rows; only the smallest errs 10%",
        Simulation(cut_for_slices, 1_000, (MAX_ERROR,)),
        "it errs 4%",
        {"HOLDS": Simulation(cut_for_slices, 50, (0.04,))},
    ),
    Rate(
        ("threshold",),
        "a policy for 10% error is checked; its threshold errs 10%",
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
    Rate(
        ("no_worse",),
        "2,000 rows; the new model is 5 points less accurate, and as sure",
        Simulation(replaced, 400, (0.05,)),
        "0 / 10 points",
        {"HOLDS": Simulation(replaced, 50, (0.0,)), "FAILS": Simulation(replaced, 50, (0.1,))},
    ),
    NoRate(
        ("answered",),
        "A plain count: INCONCLUSIVE when too many answers are lacking, and never HOLDS or FAILS.",
    ),
]
