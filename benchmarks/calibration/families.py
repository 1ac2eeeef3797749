"""Measure the error rates of slices, groups, savings and differences.

Run `python -m benchmarks.calibration.families`.
Each function is one trial, and says what went wrong in it.
"""

import numpy as np
from scipy import special

from benchmarks.calibration.scenarios import Scenario, high, mid, tempered
from benchmarks.tables import conclude, header, row, within_alpha
from trueplumb import calibration

ALPHA = 0.05
SIZES = (200, 2_000)
TRIALS = 500
OVERCONFIDENT = Scenario(high, tempered, 1.2)
POPULATION = OVERCONFIDENT.population()


def slices(rng, n):
    """Twenty slices of a perfect model, and of one whose ECE is at the tolerance in each."""
    by = rng.integers(20, size=n)
    perfect, edge = (
        [f for f in calibration.measure(*model.sample(rng, n), by=by) if "slice" in f.scope]
        for model in (Scenario(high), Scenario(high, size=0.05))
    )
    edge = [f.verdict for f in edge if f.id == "calibration"]
    return {
        "any of 20 honest slices departs": any(f.verdict == "FAILS" for f in perfect),
        "any of 20 slices at the tolerance FAILS": "FAILS" in edge,
        "any of 20 slices at the tolerance HOLDS": "HOLDS" in edge,
    }


def grouped_rows(rng, n, shift=0.0, *, copies):
    """Groups of uneven size, whose rows are copies or else share most of their luck."""
    group = np.sort(rng.choice(n // 5, n, p=rng.dirichlet(np.full(n // 5, 2.0))))
    p = high(rng, n)[group if copies else slice(None)]
    shared = 1.0 if copies else 0.7
    luck = shared**0.5 * rng.normal(size=n)[group] + (1 - shared) ** 0.5 * rng.normal(size=n)
    return p, special.ndtr(luck) < p - shift, group


def groups(rng, n):
    found = {}
    for name, copies in (("copies", True), ("shared luck", False)):
        p, y, group = grouped_rows(rng, n, copies=copies)
        perfect = calibration.measure(p, y, group=group)
        found[f"{name}: a perfect model departs"] = perfect["departure"].verdict == "FAILS"
        p, y, group = grouped_rows(rng, n, 0.05, copies=copies)
        edge = calibration.measure(p, y, group=group)["calibration"].verdict
        found[f"{name}: FAILS at the tolerance"] = edge == "FAILS"
        found[f"{name}: HOLDS at the tolerance"] = edge == "HOLDS"
    # Every threshold errs 10.1%, so any threshold is a broken promise.
    cut = calibration.threshold(p, rng.random(n)[group] < 0.899, 0.1, group=group).value
    found["copies: a threshold breaks its promise"] = cut is not None
    return found


def saving(rng, n):
    confidence, correct = OVERCONFIDENT.sample(rng, n)
    report = calibration.measure(
        confidence=confidence, correct=correct, escalation_cost=1, error_cost=8
    )
    found = report["cascade"]
    (acted, risk), overall = POPULATION.at(found.details["cut"]), POPULATION.at(0)[1]
    true = min(8 * overall, 1) - (8 * acted * risk + 1 - acted)
    return {
        "the true saving is below its range": true < found.interval[0] - 1e-9,
        "the true saving is above its range": true > found.interval[1] + 1e-9,
    }


def differences(rng, n):
    """Two models that are equally good, and two perfect ones whose ECE floors differ widely."""
    p, y = Scenario(mid).sample(rng, n)
    twins = {name: special.expit(special.logit(p) + rng.normal(0, 0.6, n)) for name in "ab"}
    equal = calibration.compare(twins, y)
    honest = calibration.compare({"sharp": p, "blunt": np.full(n, 0.625)}, y)
    ece = next(f for f in honest if f.id == "difference" and f.scope["figure"] == "ece")
    return {
        "equal models differ in any figure": any(
            f.details["better"] for f in equal if f.id == "difference"
        ),
        "two perfect models differ in ECE, uncorrected": ece.details["uncorrected_p_value"]
        <= ALPHA,
    }


def lowest_error(rng, n):
    """Take the lowest error on offer, after asking for less than the rows can promise."""
    found = calibration.threshold(*OVERCONFIDENT.sample(rng, n), 0.005).details
    broken = "lowest_cut" in found and POPULATION.at(found["lowest_cut"])[1] > found["lowest_error"]
    return {"the lowest error on offer is broken": broken}


def rates(trial, n: int, trials: int) -> dict[str, float]:
    rng = np.random.default_rng([8, n])
    found = [trial(rng, n) for _ in range(trials)]
    return {name: float(np.mean([wrong[name] for wrong in found])) for name in found[0]}


if __name__ == "__main__":
    header("How often", [f"{n:,} rows" for n in SIZES])
    worst = 0.0
    for trial in (saving, lowest_error, differences, groups, slices):
        by_size = [rates(trial, n, TRIALS) for n in SIZES]
        for name in by_size[0]:
            row(name, [f"{found[name]:.1%}" for found in by_size])
            worst = max(worst, *(found[name] for found in by_size))
    conclude(within_alpha(worst, TRIALS))
