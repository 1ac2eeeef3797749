"""The error rates of the verdicts and floors under uneven samples of a known population.

python -m benchmarks.calibration.weights [TRIALS]
"""

import sys
from functools import cache
from itertools import product

import numpy as np
import polars as pl
from scipy import stats

from benchmarks.calibration.scenarios import Scenario, high, rare
from trueplumb.metrics.claim import claim_of
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.rows import GROUP, WEIGHT, Predictions, constant
from trueplumb.stats.calibration.departure import departure_p_value
from trueplumb.stats.calibration.ece import fill_bins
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
    """Return a model whose ECE is `size`, or whose rare outcome comes `size` times as often."""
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


def _hidden_stratum(rng, scenario, n):
    """A fifth of the population holds the whole fault, and is a fiftieth of the sample."""
    p, heavy = scenario.draw(rng, n), rng.random(n) < 0.02
    came = rng.random(n) < p + 5 * heavy * (scenario.fault(p, scenario.size) - p)
    return p, came, np.where(heavy, 0.2 / 0.02, 0.8 / 0.98)


def _groups(rng, scenario, n):
    """Groups of ten share their luck and a weight, and a third of their events are kept."""
    group = np.arange(5 * n // 2) // 10
    p, luck, own = scenario.draw(rng, group.size), *rng.random((2, group.size))
    came = luck[group] < scenario.fault(p, scenario.size)
    kept = ~came | (rng.random(group.size) < 1 / 3)
    return p[kept], came[kept], (np.where(came, 3, 1) * (0.5 + own[group]))[kept], group[kept]


OTHERS = {"a hidden stratum": _hidden_stratum, "groups, by outcome": _groups}


def _scope(p, came, weight, group=None):
    zeros, said = constant(0, p.size), (p > 0.5).astype(np.int64)
    arrays = came.astype(np.int64), said, said == came, p
    context = pl.DataFrame({WEIGHT: weight} | ({} if group is None else {GROUP: group}))
    rows = Predictions((("no", "yes"),), zeros, zeros, zeros, zeros, *arrays, context=context)
    return Scope(rows, {"type": "noul"}, None, MeasureSettings())


def rates(scenario, design, n, trials, *, floors=False):
    """Return the shares of HOLDS and FAILS; with `floors`, of departures and figures over them."""
    rng, came = np.random.default_rng([n, *design.encode()]), []
    for _ in range(trials):
        other = OTHERS.get(design)
        scope = _scope(*(other(rng, scenario, n) if other else drawn(rng, scenario, design, n)))
        verdict = claim_of(scope, 0.05).verdict
        came.append([verdict == "HOLDS", verdict == "FAILS"])
        if floors:
            p_value = departure_p_value(scope.forecasts, alpha=0.05, rng=rng)
            bins = fill_bins(scope.forecasts, scope.edges, rng, draws=200)
            brier = binary_brier(scope.forecasts)
            over = bins.ece() > bins.floor().p95, brier.value > scope.widened(brier.floor).p95
            came[-1] += [p_value <= 0.05, *over]
    return np.mean(came, axis=0)


def _cases():
    """Yield each design and size, with the models at the limit, a perfect one and a poor one."""
    limits = [model(fault, 0.05) for fault in ("shift", "overconfident", "underconfident")]
    for design, n in product([*COMMON, *OTHERS], (500, 5_000)):
        # Only a shift can be made five times as large.
        own = limits[:1] if design == "a hidden stratum" else limits
        yield design, n, own, model("shift", 0), model("shift", 0.12)
    *limits, perfect, far_off = (model("rare", ratio) for ratio in (1.5, 1 / 1.5, 1, 2.5))
    for design in RARE:
        yield design, 5_000, limits, perfect, far_off


def main(trials):
    """Print the rates, and say whether any verdict is wrong significantly more often than 5%."""
    too_often = False
    print("| design | rows | at the limit: HOLDS, FAILS | perfect: HOLDS, FAILS, departs, over the")
    print("  floor of ECE, of Brier | far off: FAILS |")
    for design, n, limits, perfect, far_off in _cases():
        wrong = np.max([rates(each, design, n, trials) for each in limits], axis=0)
        sound = rates(perfect, design, n, trials // 4, floors=True)
        for rate, count in ((wrong.max(), trials), (sound[1:3].max(), trials // 4)):
            too_often |= rate * count > stats.binom.ppf(0.9999, count, 0.05)
        columns = wrong, sound, rates(far_off, design, n, trials // 10)[1:]
        cells = " | ".join(", ".join(f"{rate:.3f}" for rate in column) for column in columns)
        kind = ", rare outcome" if perfect.draw is rare else ""
        print(f"| {design}{kind} | {n:,} | {cells} |", flush=True)
    return int(too_often)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 2_000))
