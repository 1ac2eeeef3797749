"""Measure how often the calibration verdicts are wrong, and how often they are reached.

Run `python -m benchmarks.calibration.error_rates`. It prints the tables of docs/benchmarks.md,
and exits with 1 if a figure misses its target.
"""

import numpy as np

from benchmarks.calibration.scenarios import (
    FAULTS,
    Scenario,
    always,
    departure_fails,
    high,
    holds_and_fails,
    mid,
    piled,
    rare,
    worst_rounding,
)
from benchmarks.tables import conclude, header, row, within_alpha
from trueplumb import calibration

SIZES = (30, 100, 300, 1_000, 10_000, 100_000)
ALPHA = 0.05
POWER = 0.85
# How often a perfect model is to get HOLDS on 300 rows, and on 500.
SMALL_FILES = (0.3, 0.6)


def trials(n: int) -> int:
    return 10_000 if n <= 1_000 else 4_000


def false_alarms() -> bool:
    models = {
        "high": Scenario(high),
        "mid": Scenario(mid),
        "rare": Scenario(rare),
        "piled, rounded to 0.01": Scenario(piled, decimals=2),
        "piled, worst rounding": Scenario(worst_rounding, decimals=2),
    }
    header("A perfect model gets `departure` FAILS", [f"{n:,} rows" for n in SIZES])
    worst = 0.0
    for name, scenario in models.items():
        rates = [departure_fails(scenario, n, trials(n) // 2) for n in SIZES]
        row(name, [f"{rate:.1%}" for rate in rates])
        worst = max(worst, *rates)
    return within_alpha(worst, trials(0) // 2)


def wrong_at_the_tolerance() -> bool:
    models = {f"high, {fault}": Scenario.with_ece(high, fault, 0.05) for fault in FAULTS}
    models["mid, shift"] = Scenario(mid, size=0.05)
    models["all 1.00"] = Scenario(always(1.0), size=0.05)
    models["all 0.50"] = Scenario(always(0.5), size=0.05)
    header("True ECE 0.05: HOLDS / FAILS", [f"{n:,} rows" for n in SIZES])
    worst = 0.0
    for name, scenario in models.items():
        rates = [holds_and_fails(scenario, n, trials(n)) for n in SIZES]
        row(name, [f"{holds:.1%} / {fails:.1%}" for holds, fails in rates])
        worst = max(worst, np.max(rates))
    return worst <= ALPHA


def power() -> bool:
    sizes = (300, 500, 1_000, 3_000)
    header("The right verdict, *high* model", [f"{n:,} rows" for n in sizes])
    rates = {"perfect: HOLDS": [holds_and_fails(Scenario(high), n, 20_000)[0] for n in sizes]}
    for fault in FAULTS:
        scenario = Scenario.with_ece(high, fault, 0.1)
        rates[f"ECE 0.10, {fault}: FAILS"] = [holds_and_fails(scenario, n, 5_000)[1] for n in sizes]
    for name, found in rates.items():
        row(name, [f"{rate:.1%}" for rate in found])
    small = np.greater_equal(rates["perfect: HOLDS"][:2], SMALL_FILES).all()
    return small and min(found[2] for found in rates.values()) >= POWER


def advice() -> None:
    """Follow `rows_needed` after an INCONCLUSIVE on 300 rows, on a fresh sample of that size."""
    header("After INCONCLUSIVE on 300 rows", ["Median rows advised", "Settled on those rows"])
    for ece in (0.0, 0.02, 0.08, 0.1):
        scenario, rng = Scenario(high, size=ece), np.random.default_rng(3)
        advised, settled = [], []
        while len(advised) < 200:
            stated, correct = scenario.sample(rng, 300)
            rows = calibration.measure(confidence=stated, correct=correct)[
                "calibration"
            ].rows_needed
            if rows is not None:
                advised.append(rows)
                settled.append(sum(holds_and_fails(scenario, rows, 20)))
        row(f"true ECE {ece:.2f}", [f"{np.median(advised):,.0f}", f"{np.mean(settled):.0%}"])


if __name__ == "__main__":
    met = [power(), wrong_at_the_tolerance(), false_alarms()]
    advice()
    conclude(*met)
