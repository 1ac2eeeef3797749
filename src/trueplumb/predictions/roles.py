"""Find the columns that hold the true label, the predicted label and the text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from trueplumb.files import names
from trueplumb.files.column import NUMBERS_IN_CELLS, Column, as_number, name_key
from trueplumb.files.labels import SURELY_MISSING, all_yes_or_no, label_key, rightness, truth
from trueplumb.files.table import Table
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.hints import Hints
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools

# PyTorch's `ignore_index`.
IGNORED = "-100"
_Tiers = Sequence[frozenset[str]]


@dataclass(frozen=True)
class Roles:
    """The columns that have a role, and those that are left."""

    gold: Column | None
    predicted: Column | None
    correct: Column | None
    text: Column | None
    options: Column | None
    rest: list[Column]

    def assign(self, **columns: Any) -> "Roles":
        """Give roles to some of the remaining columns."""
        return replace(self, **columns, rest=[c for c in self.rest if c not in columns.values()])

    def unnamed_labels(self) -> list[Column]:
        """List the remaining columns that could be the true label under a name of their own."""
        free = [c for c in self.rest if c.key not in names.TYPE and holds_labels(c) and not c.prose]
        free = [c for c in free if not c.words & names.PREDICTED_WORDS]
        labels = [c for c in free if len(c.sample.labels.names) <= max(0.9 * len(c.sample), 2)]
        hinted = [c for c in labels if c.words & names.GOLD_WORDS or "__label__" in c.cell(0)]
        return hinted or labels


def holds_labels(column: Column) -> bool:
    """Say whether a column's cells could be labels."""
    return column.shape in ("text", "number") and not column.fractional


def may_be_scores(column: Column) -> bool:
    """Say whether a column holds fractions that are not, by its name, a latency or the like."""
    return column.fractional and not column.words & names.OTHER_MEASURES


def share_of(column: Column, holds: Callable[[str], object]) -> float:
    """Return the share of a sample of a column's labels for which something holds."""
    counts = column.sample.labels.counts()
    return sum(n for label, n in counts.items() if holds(label)) / (counts.total() or 1)


def relabelled(column: Column, rename: Callable[[str], str] = str) -> pl.Series:
    """Return each row's label, renamed, and null where it is blank."""
    labels = column.labels
    return pl.Series([*map(rename, labels.names), None], dtype=pl.String).gather(labels.codes)


def says_wrong(column: Column) -> bool:
    """Say whether a column's name is about being wrong, as `is_error` and `p_not_correct` are."""
    said = set(name_key(column.name.rpartition(":")[2]).split("_"))
    negated = bool(said & {"not", "no", "non", "free", "without"})
    if said & names.RIGHT_WORDS:
        return negated
    return not negated and bool(said & (names.WRONG_WORDS | names.FAILURE_WORDS))


def without_ignored(column: Column) -> Column:
    """Return a column in which -100 is blank, unless it is one step of a scale."""
    labels = column.labels.names
    if IGNORED not in labels:
        return column
    negative = [name for name in labels if name[0] == "-" and name not in (IGNORED, "-1")]
    if negative or ("100" in labels and len(labels) <= 10):
        return column
    return replace(column, no_label=IGNORED)


def is_missing(column: Column, words: frozenset[str] = SURELY_MISSING) -> Bools:
    """Mark the cells that are blank, or that hold a word such as "NaN"."""
    said = [label_key(name) in words for name in column.labels.names]
    return np.array([*said, True])[column.labels.codes]


def find_roles(table: Table, hints: Hints) -> Roles:
    """Give each role to the column that the user named, or else to one whose name claims it."""
    said = {role: getattr(hints, role) for role in ("gold", "predicted", "correct", "text")}
    hinted = {role: table.column(name) for role, name in said.items() if name is not None}
    reserved = [*hinted.values(), *(table.find(name) for name in hints.probability)]
    free = [c for c in table.columns if c not in reserved and c.shape != "empty"]
    free = [c for c in free if not _is_index(c, table)]

    def claim(role: str, tiers: _Tiers, fits: Callable[[Column], bool]) -> Column | None:
        if role in hinted:
            return hinted[role]
        for tier in tiers:
            claimed = [c for c in free if (c.key in tier or leaf(c) in tier) and fits(c)]
            claimed = [c for c in claimed if c.key in tier] or claimed
            if role in ("gold", "predicted", "correct"):
                _require_one(table, role, claimed)
            if claimed:
                free[:] = [c for c in free if c not in claimed]
                return claimed[0]
        return None

    text = claim("text", names.TEXT[:1], lambda c: c.shape != "number")
    correct = claim("correct", [names.CORRECT], _says_right_or_wrong)
    only_wrong = frozenset(c.key for c in free if c.words <= names.VERDICT_WORDS and says_wrong(c))
    correct = correct or claim("correct", [only_wrong], _says_right_or_wrong)
    if correct is not None and says_wrong(correct):
        correct = _inverted(correct)
    predicted = claim("predicted", [names.PREDICTED], holds_labels)
    # Beside a right-or-wrong column, a `category` or an `answer` is rarely the true label.
    tiers = names.GOLD[:3] if correct else [*names.GOLD, frozenset({"correct"})]
    gold = claim("gold", tiers, holds_labels) or claim("gold", tiers, _is_one_hot)
    if gold is not None and _is_one_hot(gold):
        # A cell that marks no class, or several, stays as it is: a label that no class matches.
        gold = Column.of(gold.name, [c if c is None else _hot(c) or str(c) for c in gold.nested])
    options = claim("options", [names.OPTIONS], lambda c: c.shape in ("text_list", "number_list"))
    text = text or claim("text", names.TEXT[1:], lambda c: c.shape == "text")
    if predicted is None and gold is not None:
        predicted = _predicted_by_content(gold, free)
    prose = [c for c in free if c.prose and c is not predicted]
    text = text or (prose[0] if len(prose) == 1 else None)
    rest = [c for c in free if c not in (predicted, text)]
    return Roles(gold, predicted, correct, text, options, rest)


def only_gold(table: Table, candidates: Sequence[Column]) -> Column:
    """Return the one column that could hold the true labels, or ask for them."""
    if len(candidates) > 1:
        raise table.error(
            f"the true label could be any of {listed(quoted(c.name) for c in candidates)}. "
            f"Name it, as in {named('gold', candidates[0].name)}."
        )
    if not candidates and len(table.columns) == 1:
        in_file = named("gold", "FILE")
        raise table.error(f"it holds no true labels. Give the file that does with {in_file}.")
    if not candidates:
        raise table.error(
            f"no true labels were found. {table.listing()} Name the one that holds them with "
            f"{named('gold', 'COLUMN')}, or the file that holds them with {named('gold', 'FILE')}."
        )
    return candidates[0]


def leaf(column: Column) -> str:
    """Return the last part of a nested field's name: `result.predicted` is a `predicted`."""
    parent, dot, leaf = column.name.rpartition(".")
    plain = dot and not (names.GOLD_WORDS | names.PREDICTED_WORDS | {"question"}) & {parent.lower()}
    return leaf.lower() if plain else ""


def _require_one(table: Table, role: str, rivals: Sequence[Column]) -> None:
    for other in rivals[1:]:
        if not relabelled(other, label_key).equals(relabelled(rivals[0], label_key)):
            meaning = {"gold": "the true label", "predicted": "the predicted label"}
            raise table.error(
                f"both {quoted(rivals[0].name)} and {quoted(other.name)} could be "
                f"{meaning.get(role, 'whether the answer was right')}, and they differ. "
                f"Choose with {named(role, rivals[0].name)} or {named(role, other.name)}."
            )


def _predicted_by_content(gold: Column, free: Sequence[Column]) -> Column | None:
    """Find a `model_prediction`, or a `label` beside a `true_label`, with the same labels."""
    classes = {label_key(name) for name in gold.labels.names}
    # Beside whole distributions, a second `label` is someone else's, and would flatter the model.
    whole = any(c.shape in NUMBERS_IN_CELLS for c in free)
    whole = whole or sum(c.fractional for c in free) >= max(len(classes), 2)
    loose = {"answer", "output", "response", *(() if whole else ("label", "class"))}
    answers = [
        c
        for c in free
        if (c.words & names.PREDICTED_WORDS or (gold.key in names.GOLD[0] and c.key in loose))
        and holds_labels(c)
        and (classes & (keys := {*map(label_key, c.labels.names)}) or all_yes_or_no(classes | keys))
    ]
    return answers[0] if len(answers) == 1 else None


def _says_right_or_wrong(column: Column) -> bool:
    plain = column.shape in ("text", "number")
    return plain and share_of(column, lambda label: rightness(label) is not None) > 0.5


def _inverted(column: Column) -> Column:
    """Turn "was it wrong?" into "was it right?". Cells that say "right" or "wrong" stay."""
    flipped = {True: "false", False: "true", None: ""}
    return Column(column.name, relabelled(column, lambda label: flipped[truth(label)] or label))


def _is_index(column: Column, table: Table) -> bool:
    """A column `id` of fractions is the probability of a class, such as Indonesian."""
    if column.named or column is not table.columns[0] or len(table) < 3 or len(table.columns) < 3:
        return column.key in names.INDEX and not column.fractional
    return holds_labels(column) and not column.prose and column.strings.n_unique() == len(table)


def _is_one_hot(column: Column) -> bool:
    return column.shape == "number_list" and None not in map(_hot, column.sample.nested)


def _hot(cell: object) -> str | None:
    numbers = np.array([as_number(value) for value in cell] if isinstance(cell, list) else [])
    is_hot = numbers.size > 1 and np.count_nonzero(numbers) == numbers.sum() == 1
    return str(numbers.argmax()) if is_hot else None
