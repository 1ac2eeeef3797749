"""Which class each number of a distribution stands for: by its position, or its spelling."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from trueplumb.files.column import Column
from trueplumb.files.labels import Options, in_order, label_key, tidy, truth
from trueplumb.phrases import listed, percent, quoted
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities.matrix import Matrix, numbered
from trueplumb.predictions.probabilities.source import CLEARLY
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Ints

_MOST_SPELT_OUT = 120
# How byte-level BPE and SentencePiece write the space before a word.
_WORD_STARTS = "\u0120\u2581"


def name_classes(draft: Draft, matrix: Matrix) -> None:
    """Name the classes as the user says, or number them as the true labels do."""
    source, sets, width = matrix.source, matrix.option_sets, matrix.numbers.shape[1]
    if not (stated := tuple(map(tidy, draft.hints.classes or draft.table.classes))):
        labels = () if matrix.named or not draft.roles.gold else draft.roles.gold.labels.names
        if str(width) in labels and "0" not in labels:
            draft.notes.append(f"The labels run up to {width} with no 0, so classes count from 1.")
            matrix.option_sets = [numbered(len(options), 1) for options in sets]
        return
    lists_all = set(map(label_key, stated)) >= set(map(label_key, set().union(*sets)))
    # A data frame numbers its columns 0, 1, 2 even if the classes were sorted as text.
    as_text = source.classes == numbered(len(stated)) and list(stated) == sorted(source.classes)
    if matrix.named and lists_all and not as_text:
        if draft.declared == "score" or matrix.shuffled:
            _put_in_order(matrix, Options(stated))
    elif draft.declared == "score" or not (matrix.top_k or matrix.tokens):
        if matrix.shuffled:
            raise draft.error(
                f"{source.title} names its classes ({listed(sets[0])}). Give those names to "
                f"{named('classes')}, or write the labels as they are."
            )
        if len(sets) > 1 or len(stated) != len(sets[0]):
            raise draft.error(
                f"{named('classes')} names {len(stated):,}, but the rows of {source.title} hold "
                f"{width:,} numbers. Name each, in order."
            )
        matrix.option_sets, matrix.named = [stated], True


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
    margin = 0 if misfits else CLEARLY * np.sqrt(np.count_nonzero(ours != theirs))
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


def merge_spellings(draft: Draft, matrix: Matrix) -> None:
    """Put each class of a matrix of probabilities under one name."""
    name_of = _class_names(draft, matrix)
    if matrix.tokens:
        _require_whole_labels(draft, set(name_of.values()))
    if all(spelling == name for spelling, name in name_of.items()):
        return
    stated, count = matrix.numbers, len(matrix.option_sets)
    places, renumbered = np.zeros((count, stated.shape[1]), np.int64), np.zeros(count, np.int64)
    sets: dict[frozenset[str], tuple[int, tuple[str, ...]]] = {}
    for at, spellings in enumerate(matrix.option_sets):
        names = [name_of[spelling] for spelling in spellings]
        new = (len(sets), tuple(dict.fromkeys(names)))
        renumbered[at], order = sets.setdefault(frozenset(names), new)
        places[at, : len(names)] = [order.index(name) for name in names]
    summed, rows = np.zeros(stated.shape), np.arange(len(stated))[:, None]
    np.add.at(summed, (rows, places[matrix.option_set]), np.nan_to_num(stated))
    matrix.option_sets = [order for _, order in sets.values()]
    matrix.option_set = renumbered[matrix.option_set]
    summed[np.arange(stated.shape[1]) >= matrix.sizes[:, None]] = np.nan
    matrix.numbers = np.minimum(summed[:, : max(map(len, matrix.option_sets))], 1)
    if others := [f"{quoted(s)} = {quoted(n)}" for s, n in name_of.items() if tidy(s) != n]:
        draft.notes.append(
            f"The probabilities of one class's spellings were added up: {listed(others, most=3)}."
        )


def _class_names(draft: Draft, matrix: Matrix) -> dict[str, str]:
    """Name each spelling's class. Those that the user or the true labels tell apart stay apart."""
    gold, tokens = draft.roles.gold, matrix.tokens
    labels = [name for name, _ in gold.labels.counts().most_common()] if gold else []
    yes_no = tokens and Options(labels[:2]).yes() >= 0

    def key(spelling: str) -> Hashable:
        word = spelling.lstrip(_WORD_STARTS) if tokens else spelling
        return truth(word) if yes_no and truth(word) is not None else label_key(word)

    spellings = dict.fromkeys(spelling for names in matrix.option_sets for spelling in names)
    told_apart = set(draft.hints.classes or (() if tokens else labels)) & spellings.keys()
    times = Counter(map(key, told_apart))
    names = {key(label): label for label in reversed(labels) if tokens or label in spellings}
    return {
        s: tidy(s) if times[key(s)] > 1 else names.setdefault(key(s), tidy(s)) for s in spellings
    }


def _require_whole_labels(draft: Draft, tokens: set[str]) -> None:
    """Stop where a label takes several tokens, so that no row could ever give it."""
    gold = draft.roles.gold
    labels: Sequence[str] = () if gold is None or draft.hints.unlabelled else gold.labels.names
    known = set(map(label_key, labels))
    spare = {label_key(token.lstrip(_WORD_STARTS)) for token in tokens}
    for label in (label for label in labels if label_key(label) not in spare):
        starts = [t for t in spare - known if len(t) > 1 and label_key(label).startswith(t)]
        if starts:
            raise draft.error(
                f"the label {quoted(label)} is no row's token, though "
                f"{quoted(max(starts, key=len))} starts it. Write each true label as its first "
                "token, or ask the model for answers of one token, such as letters."
            )
