"""Calibration's verdicts on uneven samples, through the library."""

import numpy as np

from benchmarks.calibration.weights import drawn, model
from benchmarks.verdicts.rows import Rate, Simulation, given
from trueplumb import calibration

ROWS_DRAWN, RARE_SHARE = 4_000, 0.5 / 20.5
DESIGNS = {
    "score": "less sure rows are drawn up to 16 times as often",
    "outcome, the other way": "one mistake in ten is kept",
    "both": "rows are drawn as often as they surprise",
    "log-normal": "the weights are log-normal",
}


def weighted(rng, design, ece):
    stated, correct, weight = drawn(rng, model("shift", ece), design, ROWS_DRAWN)
    return given(calibration.measure(confidence=stated, correct=correct, sample_weight=weight))


def rebalanced(rng, ratio):
    stated, came, _ = drawn(rng, model("rare", ratio), "rebalanced", ROWS_DRAWN // 2)
    return given(calibration.measure(stated, came, base_rate=ratio * RARE_SHARE))


def replaced(rng, loss):
    """The new model loses only on a fifth of the rows, which hold five sixths of the weight."""
    heavy, luck, other = rng.random((3, ROWS_DRAWN)) < [[0.2], [0.85], [0.02]]
    lost = heavy & (rng.random(ROWS_DRAWN) < loss * 1.2 / 0.85)
    sides = {
        "old": luck,
        "new": np.where(other & ~heavy, rng.random(ROWS_DRAWN) < 0.85, luck & ~lost),
    }
    models = {
        name: {"confidence": [0.85] * ROWS_DRAWN, "correct": own} for name, own in sides.items()
    }
    return given([calibration.compare(models, sample_weight=np.where(heavy, 20, 1))["no_worse"]])


def _rows_of(design, words):
    perfect, far_off = (Simulation(weighted, n, (design, ece)) for n, ece in ((100, 0), (20, 0.12)))
    limit = Simulation(weighted, 200, (design, 0.05))
    right = {"HOLDS": perfect, "FAILS": far_off}
    yield Rate(
        ("calibration",),
        f"ECE 0.05; 4,000 weighted rows, where {words}",
        limit,
        "ECE 0 / 0.12",
        right,
    )
    yield Rate(("departure",), "ECE 0; those weights", perfect, "ECE 0.12", {"FAILS": far_off})


ROWS = [
    *(row for design, words in DESIGNS.items() for row in _rows_of(design, words)),
    Rate(
        ("calibration",),
        "`--base-rate` on 2,000 rebalanced rows; a rare outcome comes 1.5 times as often as stated",
        Simulation(rebalanced, 300, (1.5,)),
        "1 / 2.5 times as often",
        {"HOLDS": Simulation(rebalanced, 50, (1,)), "FAILS": Simulation(rebalanced, 20, (2.5,))},
    ),
    Rate(
        ("no_worse",),
        "4,000 weighted rows; the new model is 5 points less accurate, all on the heavy rows",
        Simulation(replaced, 100, (0.05,)),
        "0 / 10 points",
        {"HOLDS": Simulation(replaced, 20, (0.0,)), "FAILS": Simulation(replaced, 20, (0.1,))},
    ),
]
