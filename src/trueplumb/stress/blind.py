"""Deciding without reading the item: the reference for accuracy, for audits and for costs."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stress.sheets import NONE, Sheet
from trueplumb.stress.study import Study

# From some options to the cost of each decision (column) under each truth (row).
Pricing = Callable[[tuple[str, ...]], Floats]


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


def blind_choices(study: Study, sheet: Sheet, pricing: Pricing = mistakes) -> Ints:
    """Give each item the one decision that is cheapest on the other half's labels."""
    chosen = np.full(sheet.main.asked.size, NONE)
    for half in (study.half, ~study.half):
        counts = label_counts(sheet, ~half)
        for options, items in sheet.by_options:
            prior = np.array([counts[option] + 0.5 for option in options])
            chosen[items[half[items]]] = (prior @ pricing(options)).argmin()
    return chosen


def blind_accuracy(study: Study, sheet: Sheet) -> Floats:
    """Return 1 for each item whose true label is the other half's commonest."""
    right = (blind_choices(study, sheet) == sheet.main.gold) & (sheet.main.gold >= 0)
    return np.asarray(right, np.float64)
