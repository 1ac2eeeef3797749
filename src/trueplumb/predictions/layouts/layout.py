"""What the readers of each layout of predictions share: the table's roles, faults and notes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from trueplumb.files.column import Column, as_number
from trueplumb.files.table import Sieve, Table
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.labels import (
    MISSING_WORDS,
    Options,
    all_yes_or_no,
    in_order,
    label_key,
    rightness,
    truth,
)
from trueplumb.predictions.missing_labels import drop_ignored, drop_unlabelled
from trueplumb.predictions.roles import Roles, says_wrong
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant
from trueplumb.questions import QUESTION_TYPES, QuestionType
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Floats, Ints

_STRAY_MARKS = " .,;:!?'\"`*\x00"


class Layout:
    """A table in the course of being read. `parts` becomes the line that says how."""

    def __init__(
        self, table: Table, roles: Roles, hints: Hints, type_: QuestionType | None
    ) -> None:
        self.table, self.hints, self.declared = table, hints, type_
        self.sieve = Sieve(table)
        self.roles = drop_ignored(self.sieve, roles, hints)
        self.notes: list[str] = []
        self.parts: list[str] = []
        self.used = {} if roles.text is None else {roles.text.name: "text"}

    def use(self, column: Column, role: str, blank: Bools) -> None:
        """Record that a column of labels is used, and set aside the rows where it has none."""
        self.parts.append(f"{role} in {quoted(column.name)}")
        self.used[column.name] = role
        if column is self.roles.predicted:
            cause = f"there is no {role} in {quoted(column.name)}"
            self.sieve.drop(blank, cause, "Fill it in.")
        else:
            drop_unlabelled(self.sieve, column, blank, role, self.roles)

    def positions(self, column: Column, options: Options, role: str) -> Ints:
        """Find a column's labels among the options, setting aside those that are not."""
        found = column.labels.mapped(options.find)
        if self.hints.unlabelled and column is self.roles.gold:
            found = np.maximum(found, 0)
        blank = (found < 0) & _empty_or_missing(column)
        self.use(column, role, blank)
        self.sieve.drop(
            (found < 0) & ~blank,
            lambda row: options.stranger(column.cell(row), role),
            "Correct it.",
        )
        return found

    def stated_rightness(self, column: Column) -> Bools:
        """Read a right-or-wrong column, setting aside the rows where it says neither."""
        said, blank = _rightness(column), _empty_or_missing(column)
        self.use(column, "right or wrong", blank)
        if says_wrong(column):
            self.parts[-1] += " (true means wrong)"
        self.sieve.drop(
            (said < 0) & ~blank,
            lambda row: f"{quoted(column.cell(row))} in {quoted(column.name)} is not true or false",
            "Correct it.",
        )
        right: Bools = said == 1
        return right

    def cross_check(self, correct: Bools) -> None:
        """Note where a right-or-wrong column disagrees with the labels, which win."""
        if (column := self.roles.correct) is not None and not self.hints.unlabelled:
            said = _rightness(column)
            if differing := int(
                np.count_nonzero((said >= 0) & (said != correct) & self.sieve.kept)
            ):
                self.notes.append(
                    f"{quoted(column.name)} disagrees with the labels on "
                    f"{counted(differing, 'row')}; the labels were used."
                )

    def clipped(self, probabilities: Floats) -> Floats:
        """Take values that rounding pushed just past 0 or 1 as 0 or 1, and note it."""
        past = (probabilities > 1) | (probabilities < 0)
        rows = int(np.count_nonzero(past.reshape(len(past), -1).any(axis=1) & self.sieve.kept))
        if rows:
            self.notes.append(
                f"In {counted(rows, 'row')}, rounding put a probability just past 0 or 1; "
                "it was taken as 0 or 1."
            )
        return np.clip(probabilities, 0, 1) if past.any() else probabilities

    def type_codes(self, type_: QuestionType) -> Ints:
        """Mark every row as one type of question."""
        return constant(QUESTION_TYPES.index(type_), len(self.table))

    def result(
        self,
        type_: QuestionType,
        option_sets: Sequence[tuple[str, ...]],
        *,
        gold: Ints,
        predicted: Ints,
        correct: Bools,
        probability: Floats,
    ) -> Predictions:
        """Gather rows that share the first option set, before any is set aside."""
        n, text = len(self.table), self.roles.text
        return Predictions(
            tuple(option_sets),
            line=self.table.lines,
            type=self.type_codes(type_),
            kind=constant(UNKNOWN, n),
            option_set=constant(0, n),
            gold=gold,
            predicted=predicted,
            correct=correct,
            probability=probability,
            text=None if text is None else text.strings,
        )


def require_known_order(table: Table, hints: Hints, levels: Sequence[str]) -> None:
    """Stop where levels are words, and nothing says how they are ordered."""
    if any(np.isnan(as_number(level)) for level in levels):
        raise table.error(
            f"the order of the levels ({listed(levels)}) is not known. "
            f"List them from lowest to highest with {named('classes', [*'ABC'])}."
        )


def _empty_or_missing(column: Column) -> Bools:
    missing = [label_key(name) in MISSING_WORDS for name in column.labels.names]
    empty: Bools = np.array([*missing, True])[column.labels.codes]
    return empty


def _rightness(column: Column) -> Ints:
    return column.labels.mapped(lambda label: {True: 1, False: 0, None: -1}[rightness(label)])


def outside_note(labels: Sequence[str], mend: str) -> str:
    """Say that rows with these true labels, one for each row, count as wrong."""
    commonest = [quoted(name) for name, _ in Counter(labels).most_common()]
    return (
        f"In {counted(len(labels), 'row')} the true label ({listed(commonest, most=3)}) is not "
        f"among the model's options, so the answer counts as wrong. {mend}"
    )


def classes_of(columns: Sequence[Column], notes: list[str]) -> list[str]:
    """List the classes in columns of labels, each under its commonest spelling."""
    counts: Counter[str] = sum((column.labels.counts() for column in columns), Counter())
    counts = +counts
    said = [name for name in counts if label_key(name) not in MISSING_WORDS]
    # Beside yes and no, "NA" is a missing value; among other labels it is a class.
    if all_yes_or_no(said) and len({truth(name) for name in said}) == 2:
        meant = {truth(name): name for name in sorted(said, key=counts.__getitem__)}
        return [meant[False], meant[True]]
    spellings: dict[str, list[str]] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name.swapcase())):
        spellings.setdefault(label_key(name), []).append(name)
    if merged := [" = ".join(map(quoted, same)) for same in spellings.values() if len(same) > 1]:
        notes.append(
            f"Labels that differ only in spelling were taken as one: {listed(merged, most=3)}."
        )
    bare: dict[str, list[str]] = {}
    for key, same in spellings.items():
        bare.setdefault(key.strip(_STRAY_MARKS), []).append(quoted(same[0]))
    if alike := [" and ".join(same) for key, same in bare.items() if key and len(same) > 1]:
        notes.append(
            f"Kept as different classes, though only punctuation differs: {listed(alike, most=3)}."
        )
    if odd := [quoted(same[0]) for key, same in spellings.items() if key in MISSING_WORDS]:
        notes.append(f"Taken as a class, not as a missing label: {listed(odd)}.")
    return in_order(same[0] for same in spellings.values())
