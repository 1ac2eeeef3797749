"""Search for the truth at the tolerance that gets HOLDS most often, and measure how often.

Run `python -m benchmarks.calibration.worst_case [TRIALS]`.

A population is a share for each kind of row: a stated probability, an outcome and a size. With the
sign of each bin's gap fixed, "ECE equals the tolerance" is linear in those shares. So the chance of
HOLDS is climbed by expectation-maximisation: take the mean shares of the samples that got HOLDS,
and move to the likeliest population at the tolerance. Both the fault and the spread of confidences
are free to move, and sure mistakes may appear. The last population is measured on fresh samples.
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from benchmarks.calibration.scenarios import Scenario, high
from benchmarks.tables import conclude, header, row
from trueplumb.stats.calibration.bins import cuts_of, equal_count_edges, equal_width_edges
from trueplumb.stats.calibration.ece_interval import ece_interval
from trueplumb.stats.calibration.forecasts import Forecasts

_LEVELS = (np.arange(10_000) + 0.5) / 10_000
HIGH = 0.25 + 0.75 * special.betaincinv(5, 1.2, _LEVELS)
SPREADS = {
    "high": HIGH,
    "even": _LEVELS,
    "near one half": 0.3 + 0.4 * _LEVELS,
    "yes/no, mostly sure": special.betaincinv(0.3, 0.3, _LEVELS),
    "rare": special.betaincinv(0.5, 6, _LEVELS),
    "piled": np.append(HIGH[::2], np.ones(6_400)).round(2),
    "rounded to 0.1": HIGH.round(1),
    "hard labels and 0.5": np.array([0, 0, 0.5, 1, 1]),
    "all 0.70": np.array([0.7]),
    "0.60 or 0.90": np.array([0.6, 0.9]),
}


class Case(NamedTuple):
    """Where a search starts. A `form` is "copies", "weights", "unscored", or plain rows."""

    spread: str
    draws: int
    bins: int = 10
    tolerance: float = 0.05
    alpha: float = 0.05
    form: str = ""


class Kinds:
    """The kinds of row of a case, and their shares under a perfect model."""

    def __init__(self, case: Case) -> None:
        self.case, self.edges, spread = case, equal_width_edges(case.bins), SPREADS[case.spread]
        _, cell, count = np.unique(
            np.ceil(spread * max(case.bins, 20) - 1e-6), return_inverse=True, return_counts=True
        )
        stated = np.append(np.bincount(cell, spread) / count, 1.0)
        share = np.append(count / count.sum(), 0.002)
        self.stated, self.came = np.tile(stated, 2), np.repeat([False, True], stated.size)
        chance = np.abs(1 - self.came - self.stated).clip(0.002, 0.998)
        self.size, self.perfect = np.ones(chance.size, int), np.tile(share, 2) * chance
        self.lost = (self.stated == 1) & ~self.came & (case.form == "unscored")
        if case.form == "weights":
            self.size = np.where(self.came, 3, 1)
            self.perfect /= self.size
        if case.form == "copies":
            self.stated, self.came, self.lost = (
                np.tile(own, 2) for own in (self.stated, self.came, self.lost)
            )
            self.size = np.repeat([1, 3], chance.size)
            self.perfect = np.append(self.perfect, self.perfect / 3)
        self.perfect /= self.perfect.sum()
        self.bin = np.searchsorted(cuts_of(self.edges), self.stated)

    def holds(self, counts) -> bool:
        """Say whether a sample with so many of each kind gets HOLDS."""
        at = np.repeat(np.arange(counts.size), counts * ~self.lost)
        weight, group = self.size[at] / 1 if self.case.form == "weights" else None, None
        if self.case.form == "copies":
            group = np.repeat(np.arange(at.size), self.size[at])
            at = at[group]
        rows = Forecasts.rounded_to(
            None, self.stated[at], self.came[at], group=group, weight=weight
        )
        unscored = np.ones(counts @ self.lost, int)
        top = ece_interval(rows, self.edges, alpha=self.case.alpha, unscored=unscored)[1]
        return top <= self.case.tolerance

    def at_tolerance(self, shares, *, overconfident: bool):
        """Return the population at the tolerance under which these shares are likeliest."""
        upper_half = self.edges[self.bin + 1] > 0.5
        sign = np.where((upper_half == overconfident) | (self.bin == self.bin.max()), -1, 1)
        excess = self.size * (sign * (self.came - self.stated) - self.case.tolerance)
        ends = (1e-12 - 1) / excess.max(), (1e-12 - 1) / excess.min()
        tilt = optimize.brentq(lambda own: shares @ (excess / (1 + own * excess)), *ends)
        moved = shares / (1 + tilt * excess)
        return moved / moved.sum()


def wrong_holds(case: Case, trials: int, *, overconfident: bool, steps: int = 6):
    """Return how often the worst truth that was found gets HOLDS, and the standard error of that.

    Samples are drawn between the truth and those that held, and weighted back.
    """
    kinds, rng = Kinds(case), np.random.default_rng([case.draws, case.bins, overconfident])
    held = kinds.perfect
    for size in [trials // 12] * steps + [trials]:
        truth = kinds.at_tolerance(held, overconfident=overconfident)
        proposal = (truth + held) / 2
        counts = rng.multinomial(case.draws, proposal, size)
        weight = np.exp(counts @ np.log(truth / proposal)) * [kinds.holds(own) for own in counts]
        if np.count_nonzero(weight) >= 10:
            held = 0.98 * (weight @ counts) / weight.sum() / case.draws + 0.02 * truth
    return weight.mean(), weight.std() / trials**0.5


def equal_counts(rng, n=300):
    """Return whether five bins of equal count hold, where each has a true gap of 0.05."""
    stated, came = Scenario(high, size=0.05).sample(rng, n)
    rows = Forecasts.rounded_to(None, stated, came)
    return ece_interval(rows, equal_count_edges(rows.probability, 5), alpha=0.05)[1] <= 0.05


def shared_luck(rng, n=1_500):
    """Groups of five lie across the bins, whose gaps are all moved the same way by one draw."""
    stated, group = rng.uniform(0.1, 0.9, n), np.arange(n) // 5
    luck = rng.random(n // 5)[group]
    came = np.where(stated > 0.5, luck, 1 - luck) < stated - 0.05 * np.sign(stated - 0.5)
    rows = Forecasts.rounded_to(None, stated, came, group=group)
    return ece_interval(rows, equal_width_edges(10), alpha=0.05)[1] <= 0.05


CASES = [
    *(Case("high", draws) for draws in (200, 300, 500, 1_000)),
    Case("high", 50, tolerance=0.15),
    Case("high", 2_000, tolerance=0.02),
    Case("high", 700, bins=30),
    Case("high", 550, alpha=0.005),
    Case("high", 1_000, alpha=0.00025),
    Case("high", 220, alpha=0.25),
    Case("high", 400, form="copies"),
    Case("high", 350, form="weights"),
    Case("high", 350, form="unscored"),
    Case("even", 480, bins=5),
    Case("even", 560, bins=5, form="copies"),
    Case("even", 580, bins=5, form="weights"),
    Case("even", 850),
    Case("near one half", 90, bins=12, tolerance=0.15),
    Case("yes/no, mostly sure", 450),
    Case("rare", 180),
    Case("piled", 170),
    Case("rounded to 0.1", 300),
    Case("hard labels and 0.5", 150),
    Case("all 0.70", 400),
    Case("0.60 or 0.90", 300),
]


def _name(case: Case) -> str:
    unusual = [
        f"{name} {value}"
        for name in ("bins", "tolerance", "alpha")
        if (value := getattr(case, name)) != Case._field_defaults[name]
    ]
    return ", ".join(filter(None, [case.spread, f"{case.draws:,} draws", *unusual, case.form]))


if __name__ == "__main__":
    trials, met = int(sys.argv[1]) if sys.argv[1:] else 6_000, []
    header("Wrong HOLDS at the worst truth found", ["Overconfident", "Underconfident"])
    for case in CASES:
        found = [wrong_holds(case, trials, overconfident=own) for own in (True, False)]
        row(_name(case), [f"{100 * rate:.2g}% ± {100 * error:.1g}" for rate, error in found])
        met += [rate - 2 * error <= case.alpha for rate, error in found]
    header("Wrong HOLDS with no search", ["Share"])
    for name, trial in (("5 bins of equal count", equal_counts), ("shared luck", shared_luck)):
        rng = np.random.default_rng(0)
        rate = np.mean([trial(rng) for _ in range(trials)])
        row(name, [f"{rate:.1%}"])
        met.append(rate <= 0.05)
    conclude(*met)
