"""The canary's verdict, through the function that sets it."""

from functools import cache

import numpy as np

from benchmarks.stress.canary import canary_verdict
from benchmarks.verdicts.rows import Rate, Simulation, given
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.questions import Answer
from trueplumb.stress.canary.drift import checked
from trueplumb.stress.canary.reference import DRAWS, blank_reference

ALPHA = 0.01


@cache
def _blank():
    """Keep one question of each item, which makes a trial three times as quick."""
    blank = blank_reference("mock", "2026-01-01")
    items = [
        item.model_copy(update={"questions": dict([next(iter(item.questions.items()))])})
        for item in blank.items
    ]
    return blank.model_copy(update={"items": items})


def noisy(rng, drift):
    return {"canary": {canary_verdict(_blank(), int(rng.integers(2**32)), 0.3, drift)}}


def flipped(rng, share):
    """A few items move all their probability, which hides a mean move best."""
    blank, items, today = _blank(), [], []
    for item, moves in zip(blank.items, rng.random(len(blank.items)) < share, strict=True):
        ((name, at),) = item.questions.items()
        options = blank.questions[at].options
        old, new = (
            {name: Answer(chosen=options[own], probabilities=tuple(np.eye(len(options))[own]))}
            for own in (0, int(moves))
        )
        items.append(item.model_copy(update={"draws": [old] * DRAWS}))
        today.append(new)
    reference = blank.model_copy(update={"items": items})
    return given(checked(reference, today, MeasureSettings(alpha=ALPHA)))


UNCHANGED = Simulation(noisy, 500, (0.0,))
ROWS = [
    Rate(
        ("canary",),
        "200 items with logit noise 0.3, and no drift",
        UNCHANGED,
        "a drift of 0.4",
        {"FAILS": Simulation(noisy, 50, (0.4,))},
        ALPHA,
    ),
    Rate(
        ("canary",),
        "no noise; 5% of the items move all their probability",
        Simulation(flipped, 300, (0.05,)),
        "noise 0.3, and no drift",
        {"HOLDS": UNCHANGED},
        ALPHA,
    ),
]
