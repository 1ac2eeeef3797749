"""A column for each class, such as `p_cat, p_dog`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from trueplumb.files import names
from trueplumb.files.column import Column, name_key
from trueplumb.files.labels import Options, tidy
from trueplumb.phrases import quoted
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities.distributions import read_distributions
from trueplumb.predictions.probabilities.matrix import Matrix
from trueplumb.predictions.probabilities.source import (
    Evidence,
    Search,
    Source,
    add_up_to_one,
    shared_words,
    surest,
)
from trueplumb.predictions.roles import may_be_scores
from trueplumb.predictions.rows import Predictions

_BREAK = re.compile(r"[\W_]+|(?<=[^\W\d])(?=\d)|(?<=[a-z])(?=[A-Z])")
_NOT_CLASSES = names.OTHER_MEASURES | names.TOP_WORDS | names.NUMBER_WORDS

_Affix = tuple[str, str]


def fits(search: Search) -> Iterator[Source]:
    """Yield each set of columns that belong together."""
    if len(given := search.given) > 1:
        families = (kin for gold in search.golds[:1] for _, _, kin in _families(given, gold))
        classes = next(([kin[c] for c in given] for kin in families if len(kin) == len(given)), [])
        yield Source(given, Evidence.GIVEN, tuple(classes))
    for gold in search.golds[:20]:
        yield from _by_labels(search.numeric, gold)
    yield from (by_stem := list(_by_stem(search)))
    if not (search.golds or by_stem) and (answers := search.roles.predicted):
        # With no true labels, the answers tell the classes from other numbers.
        for source in _by_labels(search.numeric, answers):
            if source.why is Evidence.CLASSES_ADD_UP:
                yield Source(source.columns, Evidence.COLUMNS_ADD_UP, source.classes)


def read(draft: Draft, source: Source) -> Predictions:
    """Read the columns, unless logits under bare names stand beside what could be one more."""
    others = [c for c in draft.roles.rest if c not in source.columns and _could_be_class(c, c.name)]
    if source.why is Evidence.CLASSES_ALONE and others:
        every = [c for c in draft.table.columns if c in source.columns or c in others]
        raise draft.error(
            f"{quoted(others[0].name)} could be a class that is never the true label. If it is, "
            f"say {Source(every, source.why).option}. If it is not a class, say {source.option}."
        )
    for column in source.columns:
        draft.drop_non_numbers(column)
    matrix = Matrix.of(source, np.column_stack([column.numbers for column in source.columns]))
    return read_distributions(draft, matrix, "a column of", f"per class ({source.title})")


def _by_labels(numeric: Sequence[Column], gold: Column) -> Iterator[Source]:
    """Find columns named as the true labels are, and those of classes that are never true."""
    for affix, members, kin in _families(numeric, gold):
        plain = [c for c, middle in kin.items() if c in members or _is_kin(c, middle, affix)]
        fractional = [c for c in kin if c in members or c.fractional]
        tried = [members, plain, fractional, list(kin), _within_remainder(members, list(kin))]
        if any(affix):
            tried = [plain, *tried]
        whole = [t for t in map(list, dict.fromkeys(map(tuple, tried))) if add_up_to_one(t)]
        chosen = (min(whole, key=_misfit) if len(whole) > 1 else whole[0]) if whole else tried[0]
        for measure in (c for c in chosen if whole and c not in plain and c.fractional):
            chosen = min(chosen, [c for c in chosen if c is not measure], key=_misfit)
        if len(columns := [c for c in numeric if c in chosen]) > 1:
            shared = shared_words(columns)
            reasons = {
                Evidence.CLASSES_ADD_UP: add_up_to_one(columns),
                Evidence.CLASSES_CALLED_SCORES: names.NUMBER_WORDS.intersection(shared),
                Evidence.CLASSES_ALONE: not shared,
            }
            yield Source(columns, surest(reasons), tuple(kin[c] for c in columns), gold)


def _by_stem(search: Search) -> Iterator[Source]:
    """Find columns that belong together although no true label names them."""
    stems: dict[str, dict[Column, str]] = defaultdict(dict)
    for column in search.numeric:
        first = _BREAK.search(column.name)
        if column.named and column.fractional and first and first.end() < len(column.name):
            stem, rest = column.name[: first.end()].casefold(), column.name[first.end() :]
            # After `p_`, even "loss" is a class.
            if may_be_scores(column) or name_key(stem) in names.NUMBER_WORDS:
                stems[stem][column] = tidy(rest)
    scores = {c: tidy(c.name) for c in search.numeric if may_be_scores(c)}
    bare = {c: name for c, name in scores.items() if _could_be_class(c, c.name)}
    for members in (own for own in (*stems.values(), bare, scores) if len(own) > 1):
        columns = list(members)
        classes = tuple(members.values()) if all(c.named for c in columns) else ()
        if add_up_to_one(columns):
            yield Source(columns, Evidence.COLUMNS_ADD_UP, classes)
            return
        if classes and names.LOG_WORDS.intersection(shared_words(columns)):
            yield Source(columns, Evidence.COLUMNS_CALLED_LOGITS, classes)
    if len(scores) > 1 and not any(column.named for column in search.table.columns):
        yield Source(list(scores), Evidence.NO_HEADER)


def _is_kin(column: Column, middle: str, affix: _Affix) -> bool:
    """Say whether a column's name lets it be a class. After `logit_`, even "price" is one."""
    if names.NUMBER_WORDS.isdisjoint(name_key(" ".join(affix).replace("log_", "log")).split("_")):
        return _could_be_class(column, middle)
    return not set(name_key(middle).split("_")) <= names.TOP_WORDS | names.PREDICTED_WORDS


def _families(
    numeric: Sequence[Column], gold: Column
) -> Iterator[tuple[_Affix, list[Column], dict[Column, str]]]:
    """Yield the prefix and suffix under which most true labels name a column, as in p_cat, p_dog.

    With it come those columns, and all that share it, each with the middle of its name.
    """
    if len(numeric) < 2:
        return
    options = Options(gold.labels.names)
    groups: dict[_Affix, dict[Column, str]] = defaultdict(dict)
    parts = {column: list(_splits(column.name)) for column in numeric if column.named}
    for column, splits in parts.items():
        for affix, middle in splits:
            if options.find(middle) >= 0:
                groups[affix].setdefault(column, tidy(middle))
    most = max(map(len, groups.values()), default=0)
    for affix, members in groups.items():
        if len(members) == most:
            kin = {c: tidy(m) for c, splits in parts.items() for a, m in splits if a == affix}
            yield affix, list(members), kin | members


def _within_remainder(members: list[Column], kin: list[Column]) -> list[Column]:
    """Return the members, and the other columns that never exceed what those leave of the whole."""
    if len(members) == len(kin):
        return members
    with np.errstate(invalid="ignore", over="ignore"):
        total = sum(column.numbers for column in members)
        whole = 100 if np.mean(total > 2) > 0.5 else 1
        return [
            c
            for c in kin
            if c in members or np.mean((c.numbers < 0) | (total + c.numbers > 1.02 * whole)) < 0.02
        ]


def _misfit(columns: Sequence[Column]) -> float:
    """Return how far the totals are from the whole, on all rows: a class may win on only a few."""
    with np.errstate(invalid="ignore", over="ignore"):
        total = np.asarray(sum(np.nan_to_num(column.numbers) for column in columns))
        return round(min(float(np.fmin(abs(total / whole - 1), 1).sum()) for whole in (1, 100)), 3)


def _could_be_class(column: Column, middle: str) -> bool:
    return column.fractional and _NOT_CLASSES.isdisjoint(name_key(middle).split("_"))


def _splits(name: str) -> Iterator[tuple[_Affix, str]]:
    """Cut a name into a prefix, a middle and a suffix in each way that its word breaks allow."""
    breaks = list(_BREAK.finditer(name))
    starts = dict.fromkeys(
        [0, *(at for b in breaks[:4] for at in (b.start() + 1, b.end()) if at <= b.end())]
    )
    ends = dict.fromkeys([len(name), *(b.start() for b in reversed(breaks[-3:]))])
    for start in starts:
        for end in ends:
            if start < end:
                yield (name[:start].casefold(), name[end:].casefold()), name[start:end]
