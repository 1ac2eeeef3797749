"""Measure what a cascade's threshold costs beyond the best one, and whether its saving is true.

Run `python -m benchmarks.calibration.cascade`.
"""

import numpy as np

from benchmarks.calibration.promises import scope_of
from benchmarks.calibration.real_files import real_files
from benchmarks.tables import conclude, header, row, within_alpha
from trueplumb.calibration.analysis.costs import priced
from trueplumb.calibration.analysis.goals import Goals
from trueplumb.stats.decisions.costs import cheapest_threshold

ROWS, TRIALS, ERROR_COSTS = 1_000, 100, (3, 10, 30)


def regrets(confidence, correct, error_cost, trials=TRIALS):
    """Return three ways' mean regret a row, and how often our saving is under its lower bound.

    The whole file is the population, and an escalation costs 1.
    """
    acted, goals = error_cost * ~correct, Goals(escalation_cost=1, error_cost=error_cost)

    def hindsight(rows):
        return cheapest_threshold(confidence[rows], 1.0 * acted[rows], np.ones(rows.size)).threshold

    def cost(threshold):
        return np.where(confidence >= (np.inf if threshold is None else threshold), acted, 1).mean()

    found, overstated = [], 0
    for rows in np.random.default_rng(8).integers(correct.size, size=(trials, ROWS)):
        # As a yes/no question whose answer is always yes, with each confidence from 0.5 up.
        cascade = next(priced(scope_of((1 + confidence[rows]) / 2, correct[rows]), goals, None))
        ours = (cut := cascade.details["cut"]) and 2 * cut - 1
        found.append([cost(ours), cost(hindsight(rows)), cost(hindsight(rows[: ROWS // 2]))])
        overstated += min(acted.mean(), 1) - cost(ours) < cascade.interval[0] - 1e-9
    return np.mean(found, axis=0) - cost(hindsight(np.arange(correct.size))), overstated / trials


def on_real_files() -> bool:
    columns = ["trueplumb", "Least on all the rows", "Least on half", "Saving overstated"]
    header(f"Regret a row, {ROWS:,} rows", columns)
    found = []
    for file in real_files():
        stated = file.probabilities
        confidence = stated.max(axis=1) if file.answers is None else stated[:, 1]
        for error_cost in ERROR_COSTS:
            regret, overstated = regrets(confidence, file.correct, error_cost)
            found.append([*regret, overstated])
            cells = [*(f"{own:.4f}" for own in regret), f"{overstated:.0%}"]
            row(f"{file.name}, an error costs {error_cost}", cells)
    *regret, overstated = np.mean(found, axis=0)
    row("Mean", [*(f"{own:.4f}" for own in regret), f"{overstated:.1%}"])
    return regret[0] == min(regret) and within_alpha(overstated, TRIALS * len(found))


if __name__ == "__main__":
    conclude(on_real_files())
