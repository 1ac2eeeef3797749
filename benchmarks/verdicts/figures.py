"""Prediction sets, the gates on accuracy and AUROC, and the choice among signals."""

import numpy as np
from scipy import special

from benchmarks.verdicts.rows import Rate, Simulation, given
from trueplumb import calibration

COVERAGE, ROWS_DRAWN = 0.9, 500
_SHARES = np.array([0.6, 0.3, 0.1])


def three_classes(rng, n, sharpness=1.0):
    """Each true class adds 2 to its own normal score. At a sharpness of 1 the model is perfect."""
    gold = rng.choice(3, n, p=_SHARES)
    scores = rng.normal(size=(n, 3)) + 2 * np.eye(3)[gold]
    return special.softmax(sharpness * (2 * scores + np.log(_SHARES)), axis=1), gold


_POPULATION = three_classes(np.random.default_rng(0), 600_000)
_TRUTH = _POPULATION[0][np.arange(600_000), _POPULATION[1]]


def sets_found(rng, option, copies=1):
    """A wrong HOLDS is one whose sets cover too little of the population, or of a class of it."""
    stated, gold = three_classes(rng, ROWS_DRAWN)
    text = np.repeat(np.arange(ROWS_DRAWN), rng.integers(1, copies + 1, ROWS_DRAWN))
    sets = calibration.measure(stated[text], gold[text], group=text, **{option: COVERAGE})["sets"]
    each = [own["threshold"] for own in sets.details.get("each", [])]
    parts = [_TRUTH[_POPULATION[1] == at] >= own for at, own in enumerate(each)]
    covered = min(map(np.mean, parts or [sets.details.get("threshold", 0) <= _TRUTH]))
    return {"sets": {sets.verdict}, "sets, broken": {sets.verdict} if covered < COVERAGE else set()}


def sets_kept(rng, option, copies=1):
    found = sets_found(rng, option, copies)
    return {"sets, broken": found["sets"]}


def sets_checked(rng, covered):
    """The policy's threshold truly covers this share of the rows."""
    earlier = calibration.measure(*three_classes(np.random.default_rng(1), 100), coverage=COVERAGE)
    policy = calibration.policy_of(earlier)
    policy._content["rules"][0]["sets"]["threshold"] = float(np.quantile(_TRUTH, 1 - covered))
    return given(calibration.measure(*three_classes(rng, ROWS_DRAWN), policy=policy))


def accuracy(rng, true):
    correct = rng.random(ROWS_DRAWN) < true
    stated = rng.uniform(0.8, 1, ROWS_DRAWN)
    return given(calibration.measure(confidence=stated, correct=correct, min_accuracy=0.9))


def auroc(rng, true, missed=False):
    """A tenth of the rows are yes. Their scores are shifted or, if `missed`, a few are lowest."""
    yes = rng.random(ROWS_DRAWN) < 0.1
    shift = np.sqrt(2) * special.ndtri(true)
    if missed:
        shift = np.where(rng.random(ROWS_DRAWN) < true, 12, -12)
    stated = special.expit(rng.normal(size=ROWS_DRAWN) + shift * yes)
    return given(calibration.measure(stated, yes, min_auroc=0.9))


def signals(rng, noise):
    """Three signals blur the true logit by 1, but for the first, which blurs it by `noise`."""
    logit = rng.normal(1, 1.5, 2 * ROWS_DRAWN)
    correct = rng.random(logit.size) < special.expit(logit)
    blurred = {
        name: special.expit(logit + rng.normal(0, own, logit.size))
        for name, own in (("a", noise), ("b", 1), ("c", 1))
    }
    found = calibration.measure(signal=blurred, correct=correct)["signals"].details
    shown = found["margin"][0] > 0 and (noise == 1 or found["ranks_best"] == "a")
    return {"signals": {"one ranks best"} if shown else set()}


def _sought(option, copies, case):
    arguments = option, copies
    limit, kept = Simulation(sets_found, 600, arguments), Simulation(sets_kept, 30, arguments)
    return Rate(("sets",), case, limit, "the same", {"HOLDS": kept}, key="sets, broken")


def _both(trial, low, high, *more):
    return {
        "HOLDS": Simulation(trial, 50, (high, *more)),
        "FAILS": Simulation(trial, 50, (low, *more)),
    }


ROWS = [
    _sought("coverage", 1, "sets are sought for 90% on 500 rows, and cover less"),
    _sought("coverage", 4, "the same, where each text comes up to 4 times"),
    _sought("class_coverage", 1, "the same for each of 3 classes; any is covered less"),
    Rate(
        ("sets",),
        "a policy's sets are checked; they cover 90%",
        Simulation(sets_checked, 400, (0.9,)),
        "they cover 95% / 85%",
        _both(sets_checked, 0.85, 0.95),
    ),
    Rate(
        ("min_accuracy",),
        "accuracy is 90% on 500 rows",
        Simulation(accuracy, 600, (0.9,)),
        "95% / 85%",
        _both(accuracy, 0.85, 0.95),
    ),
    Rate(
        ("min_auroc",),
        "AUROC is 0.9; 50 of 500 rows are yes",
        Simulation(auroc, 600, (0.9, False)),
        "0.98 / 0.8",
        _both(auroc, 0.8, 0.98, False),
    ),
    Rate(
        ("min_auroc",),
        "the same, where a tenth of the yes rows score lowest and the others highest",
        Simulation(auroc, 600, (0.9, True)),
        "0.99 / 0.7",
        _both(auroc, 0.7, 0.99, True),
    ),
    Rate(
        ("signals",),
        "three equally good signals on 1,000 rows",
        Simulation(signals, 300, (1,)),
        "one has no noise",
        {"one ranks best": Simulation(signals, 50, (0,))},
    ),
]
