"""Deciding without reading the item: the reference for accuracy, for audits and for costs."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stress.sheets import NONE, Sheet
from trueplumb.stress.study import Study

# From some options to the cost of each decision (column) under each truth (row).
Pricing = Callable[[tuple[str, ...]], Floats]
# With fewer items to a list of options, hindsight would be reading the labels.
_FEWEST_IN_HINDSIGHT = 20


def mistakes(options: tuple[str, ...]) -> Floats:
    """Price every mistake at 1."""
    return 1 - np.eye(len(options))


def label_counts(sheet: Sheet, rows: Bools) -> Counter[str]:
    """Count some items' true labels by name."""
    counts: Counter[str] = Counter()
    for options, items in sheet.by_options:
        gold = sheet.main.gold[items[rows[items]]]
        counts.update(dict(zip(options, np.bincount(gold[gold >= 0]).tolist(), strict=False)))
    return counts


def blind_choices(study: Study, sheet: Sheet, pricing: Pricing = mistakes) -> tuple[Ints, Ints]:
    """Give each item the one decision that is cheapest: in hindsight, and on the other half.

    The first does better than the truly best decision would, and the second worse.
    """
    held_out = np.full(sheet.main.asked.size, NONE)
    for half in (study.half, ~study.half):
        counts = label_counts(sheet, ~half)
        for options, items in sheet.by_options:
            prior = np.array([counts[option] + 0.5 for option in options])
            held_out[items[half[items]]] = (prior @ pricing(options)).argmin()
    best = held_out.copy()
    for options, items in sheet.by_options:
        if items.size >= _FEWEST_IN_HINDSIGHT or len(sheet.by_options) == 1:
            gold = sheet.main.gold[items]
            prior = np.bincount(gold[gold >= 0], minlength=len(options))
            best[items] = (prior @ pricing(options)).argmin()
    return best, held_out


def blind_accuracy(study: Study, sheet: Sheet) -> list[Floats]:
    """Return 1 for each item whose true label is the commonest, in those two ways."""
    gold = sheet.main.gold
    return [((own == gold) & (gold >= 0)).astype(np.float64) for own in blind_choices(study, sheet)]
