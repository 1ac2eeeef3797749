"""Add up the probabilities of one class's spellings, such as the tokens "Yes" and " yes"."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from trueplumb.phrases import listed, quoted
from trueplumb.predictions.labels import Options, label_key, tidy, truth
from trueplumb.predictions.layouts.layout import Layout
from trueplumb.stats.arrays import Floats, Ints

OptionSets = list[tuple[str, ...]]

# How byte-level BPE and SentencePiece write the space before a word.
_WORD_STARTS = "\u0120\u2581"


def merged_spellings(
    layout: Layout, stated: Floats, option_sets: OptionSets, option_set: Ints, *, tokens: bool
) -> tuple[Floats, OptionSets, Ints]:
    """Return the probabilities and the options, with each class under one name."""
    name_of = _class_names(layout, option_sets, tokens=tokens)
    if tokens:
        _require_whole_labels(layout, set(name_of.values()))
    if all(spelling == name for spelling, name in name_of.items()):
        return stated, option_sets, option_set
    places = np.zeros((len(option_sets), stated.shape[1]), np.int64)
    sets: dict[frozenset[str], tuple[int, tuple[str, ...]]] = {}
    renumbered = np.zeros(len(option_sets), np.int64)
    for at, spellings in enumerate(option_sets):
        names = [name_of[spelling] for spelling in spellings]
        new = (len(sets), tuple(dict.fromkeys(names)))
        renumbered[at], order = sets.setdefault(frozenset(names), new)
        places[at, : len(names)] = [order.index(name) for name in names]
    orders = [order for _, order in sets.values()]
    sizes = np.array([len(order) for order in orders])[renumbered[option_set]]
    summed = np.zeros(stated.shape)
    np.add.at(summed, (np.arange(len(stated))[:, None], places[option_set]), np.nan_to_num(stated))
    summed[np.arange(stated.shape[1]) >= sizes[:, None]] = np.nan
    others = [f"{quoted(s)} = {quoted(name)}" for s, name in name_of.items() if tidy(s) != name]
    if others:
        layout.notes.append(
            f"The probabilities of one class's spellings were added up: {listed(others, most=3)}."
        )
    return np.minimum(summed[:, : max(map(len, orders))], 1), orders, renumbered[option_set]


def _class_names(layout: Layout, option_sets: OptionSets, *, tokens: bool) -> dict[str, str]:
    """Name each spelling's class. Those that the user or the true labels tell apart stay apart."""
    gold = layout.roles.gold
    labels = [name for name, _ in gold.labels.counts().most_common()] if gold else []
    yes_no = tokens and Options(labels[:2]).yes() >= 0

    def key(spelling: str) -> Hashable:
        word = spelling.lstrip(_WORD_STARTS) if tokens else spelling
        return truth(word) if yes_no and truth(word) is not None else label_key(word)

    spellings = dict.fromkeys(spelling for names in option_sets for spelling in names)
    told_apart = set(layout.hints.classes or (() if tokens else labels)) & spellings.keys()
    times = Counter(map(key, told_apart))
    names = {key(label): label for label in reversed(labels) if tokens or label in spellings}
    return {
        s: tidy(s) if times[key(s)] > 1 else names.setdefault(key(s), tidy(s)) for s in spellings
    }


def _require_whole_labels(layout: Layout, tokens: set[str]) -> None:
    """Stop where a label takes several tokens, so that no row could ever give it."""
    gold = layout.roles.gold
    labels: Sequence[str] = () if gold is None or layout.hints.unlabelled else gold.labels.names
    known = set(map(label_key, labels))
    spare = {label_key(token.lstrip(_WORD_STARTS)) for token in tokens}
    for label in (label for label in labels if label_key(label) not in spare):
        starts = [t for t in spare - known if len(t) > 1 and label_key(label).startswith(t)]
        if starts:
            raise layout.table.error(
                f"the label {quoted(label)} is no row's token, though "
                f"{quoted(max(starts, key=len))} starts it. Write each true label as its first "
                "token, or ask the model for answers of one token, such as letters."
            )
