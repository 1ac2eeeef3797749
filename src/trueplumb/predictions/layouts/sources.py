"""Find where a table keeps its probabilities: one column, a column a class, or a list a row."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from trueplumb.errors import InputError
from trueplumb.files.column import Column, as_number, labelled_numbers, name_key
from trueplumb.files.table import Table
from trueplumb.phrases import listed, quoted
from trueplumb.predictions import names
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.labels import Options, tidy
from trueplumb.predictions.roles import Roles, no_gold, words
from trueplumb.spelling import named

_SAMPLE = 200
_BREAK = re.compile(r"[\W_]+|(?<=[^\W\d])(?=\d)|(?<=[a-z])(?=[A-Z])")
_NOT_CLASSES = names.OTHER_MEASURES | names.TOP_WORDS | names.NUMBER_WORDS

_Affix = tuple[str, str]


@dataclass(frozen=True)
class Source:
    """The columns of numbers. `classes` names those of a wide table, where the header does."""

    layout: Literal["single", "wide", "nested"]
    columns: list[Column]
    classes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """The columns' names, for a message."""
        return listed((quoted(c.name) for c in self.columns), most=4)

    @property
    def tokens(self) -> bool:
        """Whether the classes are a language model's likeliest tokens."""
        column = self.columns[0]
        if self.layout != "nested" or column.shape != "number_map":
            return False
        first = column.sample.nested[0]
        listed_tokens = isinstance(first, list) and any("token" in str(item) for item in first[:1])
        return listed_tokens or "top_logprobs" in column.key or "tokens" in words(column)

    @property
    def key(self) -> str:
        """The words that all the columns' names share, which may say what the numbers are."""
        shared = frozenset.intersection(*map(words, self.columns))
        return "_".join(word for word in self.columns[0].key.split("_") if word in shared)


def find_source(table: Table, roles: Roles, hints: Hints) -> tuple[Source, Roles] | None:
    """Return the probabilities and the roles that go with them; None if there are none."""
    golds = [roles.gold] if roles.gold or roles.correct else [*roles.unnamed_labels()]
    if hints.probability:
        source: Source | None = _named_source(table, hints, roles.gold or next(iter(golds), None))
    else:
        numeric = [c for c in roles.rest if c.shape == "number"]
        wide = [(s, gold) for gold in golds[:20] if gold for s in _wide_by_name(numeric, gold)]
        source = _nested(table, roles, hints) or _best(table, roles, hints, [s for s, _ in wide])
        golds = [gold for found, gold in wide if found == source] or golds
    if source is None:
        return None
    if roles.gold or roles.correct:
        return source, roles
    candidates = [gold for gold in golds if gold and gold not in source.columns]
    if len(candidates) > 1 and source.layout == "single":
        # `p_fraud` goes with `fraud` or `is_fraud`, and P(yes) with a column of two values.
        linked = [c for c in candidates if words(c) & words(source.columns[0])]
        candidates = linked or [c for c in candidates if len(c.labels.names) <= 2] or candidates
    if len(candidates) != 1:
        raise no_gold(table, hints, candidates)
    return source, roles.with_gold(candidates[0])


def vendor_confidence(roles: Roles, source: Source) -> Column | None:
    """Return a `confidence` column that stands beside the probabilities: a ranking signal."""
    found = [c for c in roles.rest if c.key == "confidence" and c not in source.columns]
    return next((c for c in found if c.shape == "number"), None)


def _named_source(table: Table, hints: Hints, gold: Column | None) -> Source:
    wanted = hints.probability
    if len(wanted) == 1 and table.find(wanted[0]) is None:
        wanted = tuple(wanted[0].split(","))
    columns = [table.column(name) for name in wanted]
    if len(columns) == 1:
        nested = columns[0].shape in ("number_list", "number_map")
        return Source("nested" if nested else "single", columns)
    for _, _, kin in _families(columns, gold) if gold else ():
        if len(kin) == len(columns):
            return Source("wide", columns, tuple(kin[column] for column in columns))
    return Source("wide", columns)


def _nested(table: Table, roles: Roles, hints: Hints) -> Source | None:
    found = [c for c in roles.rest if c.shape in ("number_list", "number_map")]
    for tier in (
        [c for c in found if c.key in names.PROBABILITY_WORDS],
        [c for c in found if words(c) & names.PROBABILITY_WORDS],
        [c for c in found if _add_up([_total(cell) for cell in c.sample.nested])],
        [c for c in found if words(c) & names.NUMBER_WORDS],
        found if len(table.columns) <= 2 and roles.text is None else [],
    ):
        if tier:
            return _only(table, hints, [Source("nested", [column]) for column in tier])
    return None


def _best(table: Table, roles: Roles, hints: Hints, wide: Sequence[Source]) -> Source | None:
    """Choose among flat layouts, from the surest evidence to the weakest."""
    numeric = [c for c in roles.rest if c.shape == "number"]
    fractional = [c for c in numeric if c.fractional and not words(c) & names.OTHER_MEASURES]
    unlabelled = list(_wide_by_stem(numeric, fractional))

    def singles(vocabulary: frozenset[str], among: Sequence[Column]) -> list[Source]:
        return [Source("single", [c]) for c in among if words(c) & vocabulary]

    def says(source: Source, vocabulary: frozenset[str]) -> bool:
        return bool(vocabulary.intersection(source.key.split("_")))

    logits = names.LOGIT_WORDS | names.LOG_PROBABILITY_WORDS
    for tier in (
        [s for s in wide if add_up_to_one(s.columns)],
        [s for s in wide if says(s, names.NUMBER_WORDS)],
        [s for s in unlabelled if add_up_to_one(s.columns)][:1],
        [s for s in unlabelled if says(s, logits) and s.classes],
        singles(names.PROBABILITY_WORDS, [c for c in numeric if c.key != "p_value"]),
        singles(names.CONFIDENCE_WORDS, numeric),
        singles(logits, numeric),
        [s for s in wide if not s.key],
        singles(names.SCORE_WORDS | names.PERCENT_WORDS, fractional),
    ):
        if tier:
            return _with_every_class(table, hints, _only(table, hints, tier), fractional)
    if not any(c.named for c in table.columns) and len(fractional) > 1:
        return Source("wide", fractional)
    plausible = [Source("single", [c]) for c in fractional if _mostly_in_range(c)]
    if plausible and roles.text is not None and roles.predicted is roles.correct is None:
        raise table.error(
            f"{plausible[0].title} could be a model's probability, or this could be a file of "
            "texts to put to a model. "
            f"Choose with {named('probability', plausible[0].columns[0].name)}"
            f" or {named('model', 'embedded')}."
        )
    return _only(table, hints, plausible) if plausible else None


def _with_every_class(
    table: Table, hints: Hints, source: Source, fractional: Sequence[Column]
) -> Source:
    """Stop where logits under bare names stand beside a column that could be one more of them."""
    others = [c for c in fractional if c not in source.columns and _could_be_class(c, c.name)]
    if source.layout != "wide" or source.key or not others or add_up_to_one(source.columns):
        return source
    every = [c for c in table.columns if c in source.columns or c in others]
    flags = [named("probability", [c.name for c in own]) for own in (every, source.columns)]
    raise table.error(
        f"{quoted(others[0].name)} could be a class that is never the true label. If it is, say "
        f"{flags[0]}. If it is not a class, say {flags[1]}."
    )


def _only(table: Table, hints: Hints, found: Sequence[Source]) -> Source:
    found = list({tuple(source.columns): source for source in reversed(found)}.values())[::-1]
    if len(found) > 1:
        raise _ambiguous(table, hints, found)
    return found[0]


def _ambiguous(table: Table, hints: Hints, found: Sequence[Source]) -> InputError:
    flags = [named("probability", [c.name for c in s.columns]) for s in found[:2]]
    if max(len(s.columns) for s in found) > 8:
        flags = [named("probability", "COLUMN,COLUMN,...")]
    others = f" (or {len(found) - 2} more)" if len(found) > 2 else ""
    return table.error(
        f"the probabilities could be in {found[0].title} or in {found[1].title}{others}. "
        f"Choose with {' or '.join(flags)}."
    )


def _wide_by_name(numeric: Sequence[Column], gold: Column) -> Iterator[Source]:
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
            yield Source("wide", columns, tuple(kin[c] for c in columns))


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


def _wide_by_stem(numeric: Sequence[Column], fractional: Sequence[Column]) -> Iterator[Source]:
    """Find columns that belong together although no true label names them."""
    stems: dict[str, dict[Column, str]] = defaultdict(dict)
    for column in numeric:
        first = _BREAK.search(column.name)
        if column.named and first and first.end() < len(column.name):
            stem, rest = column.name[: first.end()].casefold(), column.name[first.end() :]
            # After `p_`, even "loss" is a class.
            if column in fractional or (column.fractional and name_key(stem) in names.NUMBER_WORDS):
                stems[stem][column] = tidy(rest)
    for members in stems.values():
        if len(members) > 1:
            yield Source("wide", list(members), tuple(members.values()))
    others = [c for c in fractional if _could_be_class(c, c.name)]
    for columns in (others, list(fractional)):
        if len(columns) > 1:
            titled = all(c.named for c in columns)
            yield Source("wide", columns, tuple(tidy(c.name) for c in columns) if titled else ())


def add_up_to_one(columns: Sequence[Column]) -> bool:
    """Say whether most rows of these columns add up to 1, or to 100."""
    rows = np.linspace(0, len(columns[0]) - 1, min(_SAMPLE, len(columns[0]))).astype(np.int64)
    with np.errstate(invalid="ignore", over="ignore"):
        totals = np.sum([column.numbers[rows] for column in columns], axis=0)
    return len(columns) > 1 and _add_up(totals.tolist())


def _add_up(totals: Sequence[float]) -> bool:
    known = np.array([total for total in totals if np.isfinite(total)])
    return known.size > 0 and any(np.mean(abs(known / w - 1) <= 0.0201) >= 0.5 for w in (1, 100))


def _total(cell: object) -> float:
    mapping = labelled_numbers(cell)
    values = mapping.values() if mapping else cell if isinstance(cell, list) else [None]
    return sum(map(as_number, values))


def _mostly_in_range(column: Column) -> bool:
    numbers = column.sample.numbers
    return bool(np.mean((numbers >= 0) & (numbers <= 1)) >= 0.8)
