"""The error rates of the verdicts and floors under uneven samples of a known population.

python -m benchmarks.calibration.weights [TRIALS]
"""

import sys
from functools import cache

import numpy as np
import polars as pl
from scipy import stats

from benchmarks.calibration.scenarios import Scenario, high, rare
from trueplumb.metrics.claim import claim_of
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.rows import WEIGHT, Predictions, constant
from trueplumb.stats.calibration.departure import departure_p_value
from trueplumb.stats.calibration.scores import binary_brier

POPULATION = 200_000
# A row's chance of being drawn, up to a factor, from its probability and its outcome.
CHANCES = {
    "score": lambda p, _: 1.05 - p,
    "score, the other way": lambda p, _: p**4 + 0.02,
    "outcome": lambda _, came: 1 if came else 10,
    "outcome, the other way": lambda _, came: 10 if came else 1,
    "both": lambda p, came: np.abs(came - p) + 0.03,
    "strata of score and outcome": lambda p, came: 5 if came else np.where(p > 0.02, 1, 0.2),
    "rebalanced": lambda _, came: 40 if came else 1,
}
# Factors on the weights, with a mean of 1, from what the rows do not show.
TAILS = {
    "log-normal": lambda rng, came: rng.lognormal(-0.5, 1, came.size),
    "Pareto": lambda rng, came: (1 + rng.pareto(1.5, came.size)) / 3,
    "Pareto, on one outcome": lambda rng, came: np.where(
        came, 1, (1 + rng.pareto(2, came.size)) / 2
    ),
}
COMMON = [
    name for name in [*CHANCES, *TAILS] if name not in ("rebalanced", "strata of score and outcome")
]
RARE = ["rebalanced", "score, the other way", "both", "strata of score and outcome", "Pareto"]


@cache
def model(fault, size):
    """Return a model whose true ECE is `size`, or whose rare outcome comes `size` times as often."""
    if fault == "rare":
        return Scenario(rare, lambda p, ratio: (p * ratio).clip(0, 1), size)
    return Scenario.with_ece(high, fault, size) if size else Scenario(high)


@cache
def _frame(scenario, design):
    p = scenario.draw(np.random.default_rng(0), POPULATION)
    truth, chance_of = (
        scenario.fault(p, scenario.size).clip(0, 1),
        CHANCES.get(design, lambda *_: 1),
    )
    chance = np.concatenate([np.broadcast_to(chance_of(p, came), p.shape) for came in (0, 1)])
    running = np.cumsum(np.append(1 - truth, truth) * chance)
    return p, chance, running / running[-1]


def drawn(rng, scenario, design, n):
    """Return the probabilities, outcomes and weights of a sample."""
    p, chance, running = _frame(scenario, design)
    at = np.searchsorted(running, rng.random(n))
    came = at >= POPULATION
    return (
        p[at % POPULATION],
        came,
        (TAILS[design](rng, came) if design in TAILS else 1) / chance[at],
    )


def _scope(p, came, weight):
    zeros, said = constant(0, p.size), (p > 0.5).astype(np.int64)
    arrays = came.astype(np.int64), said, said == came, p
    rows = Predictions(
        (("no", "yes"),),
        zeros,
        zeros,
        zeros,
        zeros,
        *arrays,
        context=pl.DataFrame({WEIGHT: weight}),
    )
    return Scope(rows, {"type": "noul"}, None, MeasureSettings())


def rates(scenario, design, n, trials, *, floors=False):
    """Return the shares of HOLDS and FAILS; with `floors`, of departures and figures over them."""
    rng, came = np.random.default_rng([n, *design.encode()]), []
    for _ in range(trials):
        scope = _scope(*drawn(rng, scenario, design, n))
        verdict = claim_of(scope, 0.05).verdict
        came.append([verdict == "HOLDS", verdict == "FAILS"])
        if floors:
            p_value = departure_p_value(scope.forecasts, alpha=0.05, rng=rng)
            ece, brier = scope.bins, binary_brier(scope.forecasts)
            came[-1] += [
                p_value <= 0.05,
                ece.ece() > ece.floor().p95,
                brier.value > brier.floor.p95,
            ]
    return np.mean(came, axis=0)


def main(trials):
    worst = 0.0
    print(
        "design | rows | wrong HOLDS | wrong FAILS | perfect: HOLDS, FAILS, departs, over the floor of ECE, of Brier | far off: FAILS"
    )
    for kind, designs, sizes in (
        ("common", COMMON, (1_000, 8_000)),
        ("rare", RARE, (2_000, 20_000)),
    ):
        limits = [model(fault, 0.05) for fault in ("shift", "overconfident", "underconfident")]
        perfect, far_off = model("shift", 0), model("shift", 0.1)
        if kind == "rare":
            *limits, perfect, far_off = (model("rare", r) for r in (1.5, 1 / 1.5, 1, 2.5))
        for design in designs:
            for n in sizes:
                wrong = np.max([rates(each, design, n, trials) for each in limits], axis=0)
                sound = rates(perfect, design, n, trials // 4, floors=True)
                fails = rates(far_off, design, n, trials // 10)[1]
                worst = max(worst, *wrong, *sound[1:3])
                shown = " ".join(f"{rate:.2f}" for rate in sound)
                print(
                    f"{kind}, {design} | {n} | {wrong[0]:.3f} | {wrong[1]:.3f} | {shown} | {fails:.2f}"
                )
    return worst * trials > stats.binom.ppf(0.9999, trials, 0.05)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 2_000))
