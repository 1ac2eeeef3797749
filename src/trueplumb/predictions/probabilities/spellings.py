"""Add up the probabilities of one class's spellings, such as the tokens "Yes" and " yes"."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from trueplumb.files.labels import Options, label_key, tidy, truth
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities.matrix import Matrix

# How byte-level BPE and SentencePiece write the space before a word.
_WORD_STARTS = "\u0120\u2581"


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
