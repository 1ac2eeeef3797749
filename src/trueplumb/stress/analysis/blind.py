"""Deciding without reading the item: the reference for accuracy, for audits and for costs."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stress.analysis.answers import NONE
from trueplumb.stress.analysis.study import Sheet

# From some options to the cost of each decision (column) under each truth (row).
Pricing = Callable[[tuple[str, ...]], Floats]
# With fewer items to a list of options, hindsight would be reading the labels.
_FEWEST_IN_HINDSIGHT = 20


def mistakes(options: tuple[str, ...]) -> Floats:
    """Price every mistake at 1."""
    return 1 - np.eye(len(options))


def blind_choices(sheet: Sheet, pricing: Pricing = mistakes) -> tuple[Ints, Ints]:
    """Give each item the one decision that is cheapest: in hindsight, and on the other half.

    The first does better than the truly best decision would, and the second worse.
    """
    held_out = np.full(sheet.main.asked.size, NONE)
    for half in sheet.study.halves:
        counts = Counter(map(sheet.main.truth, np.flatnonzero(sheet.main.asked & ~half).tolist()))
        for options, items in sheet.by_options.items():
            prior = np.array([counts[option] + 0.5 for option in options])
            held_out[items[half[items]]] = (prior @ pricing(options)).argmin()
    best = held_out.copy()
    for options, items in sheet.by_options.items():
        if items.size >= _FEWEST_IN_HINDSIGHT or len(sheet.by_options) == 1:
            gold = sheet.main.gold[items]
            prior = np.bincount(gold[gold >= 0], minlength=len(options))
            best[items] = (prior @ pricing(options)).argmin()
    return best, held_out


def blind_accuracy(sheet: Sheet) -> list[Floats]:
    """Return 1 for each item whose true label is the commonest, in those two ways."""
    gold = sheet.main.gold
    return [((own == gold) & (gold >= 0)).astype(np.float64) for own in blind_choices(sheet)]
