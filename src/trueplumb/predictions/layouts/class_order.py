"""Stop where classes that are only numbered fit the true labels better in another order."""

from collections.abc import Iterator, Sequence

import numpy as np

from trueplumb.files.column import Column
from trueplumb.phrases import percent, quoted
from trueplumb.predictions.labels import in_order
from trueplumb.predictions.layouts.layout import Layout
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Ints

_CLEARLY = 3.0  # standard errors
_MOST_SPELT_OUT = 120


def require_fitting_order(
    layout: Layout, gold: Column, classes: Sequence[str], top: Ints, *, named: bool
) -> None:
    """Check the place of each row's largest number against its label, in each likely order.

    The better order is never taken unasked: a model whose classes are mixed up looks the same.
    """
    if layout.hints.classes or layout.hints.unlabelled or not all(map(str.isdecimal, classes)):
        return
    labels, kept = gold.labels, layout.sieve.kept

    def right(order: Sequence[str]) -> Bools:
        place = {name: at for at, name in enumerate(order)}
        found: Bools = labels.mapped(lambda name: place.get(name, -1)) == top
        return found[kept]

    rivals = [order for order in _orders(classes, labels.names, named=named) if order != [*classes]]
    if not rivals or not set(labels.names) & set(classes):
        return
    ours, best = right(classes), max(rivals, key=lambda order: right(order).sum())
    theirs = right(best)
    # Where only the other order has a place for every label, any gain is evidence enough.
    misfits = not set(labels.names) <= set(classes) and set(labels.names) <= set(best)
    margin = 0 if misfits else _CLEARLY * np.sqrt(np.count_nonzero(ours != theirs))
    if theirs.sum() - ours.sum() > margin:
        raise layout.table.error(
            f"the classes may be in another order. As {_start(classes)} the largest number is "
            f"that of {quoted(gold.name)} on {percent(ours.mean())} of rows, and as {_start(best)} "
            f"on {percent(theirs.mean())}. Say which the model's order is: {_flag(layout, best)} "
            f"or {_flag(layout, classes)}."
        )


def _orders(classes: Sequence[str], labels: Sequence[str], *, named: bool) -> Iterator[list[str]]:
    """Yield the classes sorted as text, counted from elsewhere, and as the labels that occur."""
    sets = [list(classes)]
    if not named or not set(labels) <= set(classes):
        counted = ([str(first + at) for at in range(len(classes))] for first in (0, 1))
        sets += [names for names in counted if set(labels) <= set(names)]
    if not named and len(labels) == len(classes):
        sets.append(in_order(labels))
    for names in sets:
        yield names
        yield sorted(names)


def _start(order: Sequence[str]) -> str:
    return ", ".join(order[:4]) + (", ..." if len(order) > 4 else "")


def _flag(layout: Layout, order: Sequence[str]) -> str:
    if len(order) > _MOST_SPELT_OUT:
        return f"{named('classes', [*order[:4], '...'])} in full"
    return named("classes", [*order])
