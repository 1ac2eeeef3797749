"""Which class each number of a distribution stands for."""

from collections.abc import Iterator, Sequence

import numpy as np

from trueplumb.files.column import Column
from trueplumb.files.labels import Options, in_order, label_key, tidy
from trueplumb.phrases import listed, percent, quoted
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities.matrix import Matrix, numbered
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Ints

_CLEARLY = 3.0  # standard errors
_MOST_SPELT_OUT = 120


def name_classes(draft: Draft, matrix: Matrix) -> None:
    """Name the classes as the user says, or number them as the true labels do."""
    source, sets, width = matrix.source, matrix.option_sets, matrix.numbers.shape[1]
    if not (given := tuple(map(tidy, draft.hints.classes or draft.table.classes))):
        labels = () if matrix.named or not draft.roles.gold else draft.roles.gold.labels.names
        if str(width) in labels and "0" not in labels:
            draft.notes.append(f"The labels run up to {width} with no 0, so classes count from 1.")
            matrix.option_sets = [numbered(len(options), 1) for options in sets]
        return
    lists_all = set(map(label_key, given)) >= set(map(label_key, set().union(*sets)))
    # A data frame numbers its columns 0, 1, 2 even if the classes were sorted as text.
    as_text = source.classes == numbered(len(given)) and list(given) == sorted(source.classes)
    if matrix.named and lists_all and not as_text:
        if draft.declared == "score" or matrix.shuffled:
            _put_in_order(matrix, Options(given))
    elif draft.declared == "score" or not (matrix.top_k or matrix.tokens):
        if matrix.shuffled:
            raise draft.error(
                f"{source.title} names its classes ({listed(sets[0])}). Give those names to "
                f"{named('classes')}, or write the labels as they are."
            )
        if len(sets) > 1 or len(given) != len(sets[0]):
            raise draft.error(
                f"{named('classes')} names {len(given):,}, but the rows of {source.title} hold "
                f"{width:,} numbers. Name each, in order."
            )
        matrix.option_sets, matrix.named = [given], True


def _put_in_order(matrix: Matrix, levels: Options) -> None:
    sets, width = matrix.option_sets, matrix.numbers.shape[1]
    orders = [np.argsort(list(map(levels.find, options))).tolist() for options in sets]
    padded = np.array([[*order, *range(len(order), width)] for order in orders])
    matrix.numbers = np.take_along_axis(matrix.numbers, padded[matrix.option_set], axis=1)
    matrix.option_sets = [tuple(s[at] for at in o) for s, o in zip(sets, orders, strict=True)]
    matrix.shuffled = False


def require_same_start(draft: Draft, column: Column, classes: tuple[str, ...]) -> None:
    """Stop where the columns count from 1 and the labels from 0, or the other way round."""
    size, seen = len(classes), set(column.labels.names)
    for first in (0, 1):
        if classes == numbered(size, first) and seen == set(numbered(size, 1 - first)):
            raise draft.error(
                f"the classes count from {first} but {quoted(column.name)} counts from "
                f"{1 - first}. Name the classes with {named('classes', [*'ABC'])}."
            )


def require_fitting_order(draft: Draft, gold: Column, matrix: Matrix, top: Ints) -> None:
    """Check the place of each row's largest number against its label, in each likely order.

    The better order is never taken unasked: a model whose classes are mixed up looks the same.
    """
    classes, labels = matrix.option_sets[0], gold.labels
    if draft.hints.classes or draft.hints.unlabelled or not all(map(str.isdecimal, classes)):
        return

    def right(order: Sequence[str]) -> Bools:
        place = {name: at for at, name in enumerate(order)}
        return np.equal(labels.mapped(lambda name: place.get(name, -1)), top)[draft.kept]

    rivals = [order for order in _orders(matrix, labels.names) if order != [*classes]]
    if not rivals or not set(labels.names) & set(classes):
        return
    ours, best = right(classes), max(rivals, key=lambda order: right(order).sum())
    theirs = right(best)
    # Where only the other order has a place for every label, any gain is evidence enough.
    misfits = not set(labels.names) <= set(classes) and set(labels.names) <= set(best)
    margin = 0 if misfits else _CLEARLY * np.sqrt(np.count_nonzero(ours != theirs))
    if theirs.sum() - ours.sum() > margin:
        raise draft.error(
            f"the classes may be in another order. As {_start(classes)} the largest number is "
            f"that of {quoted(gold.name)} on {percent(ours.mean())} of rows, and as {_start(best)} "
            f"on {percent(theirs.mean())}. Say which the model's order is: {_option(best)} "
            f"or {_option(classes)}."
        )


def _orders(matrix: Matrix, labels: Sequence[str]) -> Iterator[list[str]]:
    """Yield the classes sorted as text, counted from elsewhere, and as the labels that occur."""
    sets = [classes := list(matrix.option_sets[0])]
    if not matrix.named or not set(labels) <= set(classes):
        counted = ([*numbered(len(classes), first)] for first in (0, 1))
        sets += [names for names in counted if set(labels) <= set(names)]
    if not matrix.named and len(labels) == len(classes):
        sets.append(in_order(labels))
    for names in sets:
        yield names
        yield sorted(names)


def _start(order: Sequence[str]) -> str:
    return ", ".join(order[:4]) + (", ..." if len(order) > 4 else "")


def _option(order: Sequence[str]) -> str:
    if len(order) > _MOST_SPELT_OUT:
        return f"{named('classes', [*order[:4], '...'])} in full"
    return named("classes", [*order])
