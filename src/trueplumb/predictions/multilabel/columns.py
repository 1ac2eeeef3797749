"""Columns that are named for a label: `p_cat` holds its score, and `y_cat` its mark."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from trueplumb.files import names
from trueplumb.files.column import Column, name_key
from trueplumb.files.labels import truth
from trueplumb.files.table import Table
from trueplumb.predictions.declarations import identifier
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.roles import share_of

# These also begin the names of features, as in `is_new`.
_WEAK_MARK_WORDS = frozenset({"is", "has"})
_MARK_WORDS = names.GOLD_WORDS | _WEAK_MARK_WORDS | {"y", "labels", "gt", "ground", "obs"}
_SCORE_WORDS = names.NUMBER_WORDS | names.PERCENT_WORDS | {"y", "hat", "preds", "sigmoid", "log"}
_WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+(?![a-z])|\d+")
_MOST_SLICES = 200

_Affix = tuple[tuple[str, ...], tuple[str, ...]]


class Pair(NamedTuple):
    """A label's score, and the column that marks where the label is true."""

    score: Column
    mark: Column


def _stems(name: str, filler: frozenset[str]) -> Iterator[tuple[_Affix, str]]:
    """Yield what is left of a name without each run of filler at its ends, from the longest."""
    found = list(_WORD.finditer(name))
    words = [word[0].casefold() for word in found]
    front, back = (
        next((at for at, word in enumerate(order) if word not in filler), len(words))
        for order in (words, words[::-1])
    )
    cuts = ((a, len(words) - b) for a in range(front + 1) for b in range(back + 1))
    for start, end in sorted(cuts, key=lambda cut: cut[0] - cut[1]):
        if start < end:
            whole = end - start == len(words)
            stem = name if whole else name[found[start].start() : found[end - 1].end()]
            yield (tuple(words[:start]), tuple(words[end:])), stem


def families(columns: Sequence[Column], *, given: bool = False) -> list[dict[str, Column]]:
    """Gather the columns of scores that share a prefix and a suffix, each under its label.

    Those that the user has `given` may share any words.
    """
    filler = _SCORE_WORDS
    if given:
        words = [[word.casefold() for word in _WORD.findall(c.name)] for c in columns]
        filler |= set(words[0]).intersection(*words)
    found: dict[_Affix, dict[str, Column]] = defaultdict(dict)
    for column in (c for c in columns if c.named):
        for affix, stem in _stems(column.name, filler):
            found[affix].setdefault(stem, column)
    return list(found.values())


def given_columns(table: Table, wanted: Sequence[str]) -> list[Column]:
    """Return the columns that an option names, one by one or as A,B,C."""
    if len(wanted) == 1 and table.find(wanted[0]) is None and "," in wanted[0]:
        wanted = wanted[0].split(",")
    return [table.column(name) for name in wanted]


def marks_given(table: Table, hints: Hints) -> list[Column]:
    """Return the columns of true labels that the user named, or that came from another file."""
    return given_columns(table, [hints.gold] if hints.gold else hints.marks)


def holds_marks(column: Column) -> bool:
    """Say whether most of a column's cells say yes or no."""
    plain = column.shape in ("number", "text") and column.sample.distinct <= 12
    return plain and share_of(column, lambda label: truth(label) is not None) > 0.5


def pairs_in(table: Table, hints: Hints, marks: Sequence[Column] = ()) -> dict[str, Pair]:
    """Pair scores with marks by their names. The user's `marks` need no word such as "true"."""
    marks = marks or marks_given(table, hints)
    if hints.correct or len(marks) == 1 or len(table.columns) < 2:
        return {}
    given = given_columns(table, hints.probability)
    has_gold = not marks and any(c.key in tier for c in table.columns for tier in names.GOLD[:3])
    marked: dict[_Affix, dict[str, Column]] = defaultdict(dict)
    free = (c for c in marks or table.columns if c.named and not (has_gold and _is_bare(c)))
    for column in (c for c in free if c not in given):
        # A column of another file bears that file's name.
        for affix, stem in _stems(column.name.rpartition(":")[2], _MARK_WORDS):
            # Beside true labels, a bare `model_a` holds the answers of `model_a_prob`.
            if not (has_gold and _WEAK_MARK_WORDS.issuperset(sum(affix, ()))):
                marked[affix].setdefault(name_key(stem), column)
    if not marked:
        return {}
    scores = families(given or [c for c in table.columns if c not in marks], given=len(given) > 1)
    tried = [
        {
            label: Pair(score, mark)
            for label, score in family.items()
            if (mark := kin.get(name_key(label))) not in (None, score)
            and mark is not None
            and score.shape in ("number", "empty")
            and holds_marks(mark)
        }
        for family in scores
        for kin in marked.values()
    ]
    tried = [t for t in tried if given or any(pair.score.fractional for pair in t.values())]
    best = max(tried, key=_merit, default={})
    if len(marks) == len(given) > len(best):
        return {mark.name: Pair(score, mark) for score, mark in zip(given, marks, strict=True)}
    return best


def _is_bare(column: Column) -> bool:
    return _MARK_WORDS.isdisjoint(word.rstrip("0123456789") for word in column.words)


def _merit(pairs: dict[str, Pair]) -> tuple[int, ...]:
    """Prefer more labels; then marks that are called true, since others may be the model's own."""
    score, mark = next(iter(pairs.values()), (None, None))
    if score is None or mark is None:
        return (0,)
    called_true = bool(mark.words & _MARK_WORDS - _WEAK_MARK_WORDS) or ":" in mark.name
    return len(pairs), called_true, bool(score.words & names.PROBABILITY_WORDS)


def unpaired(table: Table, label: str, like: Column, used: Collection[Column]) -> dict[str, Column]:
    """Return, by label, the other columns that are named as this label's column is."""
    before, found, after = like.name.partition(label)
    kin = {
        c.name.removeprefix(before).removesuffix(after): c
        for c in (table.columns if found and (before or after) else ())
        if c not in used and c.name.startswith(before) and c.name.endswith(after)
    }
    return {
        name: c for name, c in kin.items() if _SCORE_WORDS.isdisjoint(name_key(name).split("_"))
    }


def with_labels_apart(table: Table) -> Table:
    """Slice by its label a table that has a row for each item and label, and a yes or no in it."""
    label = next((c for c in table.columns if c.key in ("label", "class", "tag")), None)
    truths = (c for c in table.columns if c.key in names.GOLD[0] | names.GOLD[1])
    if label is None or not any(map(holds_marks, truths)) or holds_marks(label):
        return table
    ids, count = identifier(table), len(label.labels.names)
    if ids is None or not 1 < count <= _MOST_SLICES or ids.distinct > len(table) / 2:
        return table
    return replace(table, apart=(*table.apart, label.name))
