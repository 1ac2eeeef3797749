"""The verdicts on multi-label rows, whose labels share their luck."""

import numpy as np

from benchmarks.verdicts.rows import Rate, Simulation, given
from trueplumb import calibration

ROWS_DRAWN, LABELS, RECALL = 2_000, 4, 0.9


def _sample(rng, eces):
    """On half of the rows, one draw decides every label."""
    shape = ROWS_DRAWN, len(eces)
    stated = 0.15 + 0.7 * np.where(_tied(rng), rng.random((ROWS_DRAWN, 1)), rng.random(shape))
    luck = np.where(_tied(rng), rng.random((ROWS_DRAWN, 1)), rng.random(shape))
    return stated, luck < stated + eces


def _tied(rng):
    return rng.random((ROWS_DRAWN, 1)) < 0.5


def every_label(rng, ece):
    return given(calibration.measure(*_sample(rng, np.full(LABELS, ece))))


def one_label(rng, ece):
    eces = np.append(ece, np.zeros(LABELS - 1))
    return given([calibration.measure(*_sample(rng, eces))["calibration"]])


def recall_promised(rng, broken):
    """Give the verdict if some label's true recall is short, or else if none is."""
    report = calibration.measure(*_sample(rng, np.zeros(LABELS)), min_recall=RECALL)
    cuts = [f.value for f in report if f.id == "recall" and f.value is not None]
    # The yes rows have a density that rises with the probability, from 0.15 to 0.85.
    short = any((0.85**2 - cut**2) / (0.85**2 - 0.15**2) < RECALL for cut in cuts)
    return given([report["recall"]] if short == broken else [])


RIGHT = {"HOLDS": Simulation(one_label, 30, (0.0,)), "FAILS": Simulation(one_label, 30, (0.1,))}
ROWS = [
    Rate(
        ("calibration",),
        "any of 4 labels, or all together; 2,000 rows, each label with ECE 0.05",
        Simulation(every_label, 200, (0.05,)),
        "ECE 0 / one label has 0.10",
        RIGHT,
    ),
    Rate(
        ("calibration",),
        "4 labels together; one has ECE 0.05, and the others 0",
        Simulation(one_label, 200, (0.05,)),
        "as above",
        RIGHT,
    ),
    Rate(
        ("recall",),
        "a recall of 90% for each of 4 labels; any one falls short",
        Simulation(recall_promised, 300, (True,)),
        "none falls short",
        {"HOLDS": Simulation(recall_promised, 30, (False,))},
    ),
]
