"""A table in the course of being read: its roles, the rows set aside, and notes on how."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trueplumb.files import names
from trueplumb.files.column import Column, as_number
from trueplumb.files.labels import MISSING_WORDS, Options, all_yes_or_no, classes_of, rightness
from trueplumb.files.table import Reading, SetAside, Sieve, Table
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.hints import FoundScale, Hints
from trueplumb.predictions.roles import IGNORED, Roles, is_missing, says_wrong, without_ignored
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant
from trueplumb.questions import QUESTION_TYPES, QuestionType
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Floats, Ints

_TYPE_WORDS = {"choice": "choice", "noul": "yes/no", "score": "score", None: "other"}


class Draft(Sieve):
    """`parts` becomes the line that says how it was read, and `used` has each column's role.

    `declared` is the type of question that its rows state. `kept` marks those not yet set aside.
    """

    def __init__(
        self, table: Table, roles: Roles, hints: Hints, declared: QuestionType | None = None
    ) -> None:
        super().__init__(table)
        self.roles, self.hints, self.declared, self.error = roles, hints, declared, table.error
        self.notes: list[str] = []
        self.parts: list[str] = []
        self.scale: FoundScale | None = None
        self.options: list[str] = []
        self.used = {} if roles.text is None else {roles.text.name: "text"}
        gold, answers = roles.gold, roles.predicted
        if gold and IGNORED not in hints.classes and (masked := without_ignored(gold)) is not gold:
            # Padding fills every column, so nothing else in these rows is a fault.
            why = f"there is no true label in {quoted(gold.name)}, since {IGNORED} stands for none"
            padding = gold.labels.codes == gold.labels.names.index(IGNORED)
            self.drop_unlabelled(padding, why, final=True)
            self.roles = replace(roles, gold=masked, predicted=answers and without_ignored(answers))

    def drop_non_numbers(self, column: Column) -> None:
        """Set aside the rows that have no number in a column of probabilities."""
        for row in np.flatnonzero(np.isnan(column.numbers)).tolist():
            cell, where = column.cell(row), f"in {quoted(column.name)}"
            odd = f"{quoted(cell)} {where} is not a number"
            self.drop_row(row, odd if cell else f"there is no probability {where}", "Fill it in.")

    def of_kept(self, values: Floats) -> Floats:
        """Return the values of the rows that are kept, with no copy if all are."""
        return values if self.kept.all() else values[self.kept]

    def classes(self, stated: Sequence[str] = ()) -> Options:
        """Return the classes that are given, or else those of the true and predicted labels."""
        counts = (c.labels.counts() for c in (self.roles.gold, self.roles.predicted) if c)
        return Options(stated or classes_of(counts, self.notes))

    def use(self, column: Column, role: str, blank: Bools) -> None:
        """Record that a column of labels is used, and set aside the rows where it is blank.

        Only those that cannot be a hidden mistake are called unlabelled.
        """
        self.parts.append(f"{role} in {quoted(column.name)}")
        self.used[column.name], roles = role, self.roles
        cause, mend = f"there is no {role} in {quoted(column.name)}", "Fill it in."
        if column is roles.predicted or not blank.any():
            self.drop(blank, cause, mend)
            return
        # The truth may be in another column, on just the rows that lack it in this one.
        titled = [c for c in roles.rest if any(c.key in tier for tier in names.GOLD[:3])]
        complements = [c for c in titled if (c.labels.codes[~blank] < 0).all()]
        truths = [roles.gold, roles.correct, *complements]
        for other in (c for c in truths if c and c is not column):
            filled = ~is_missing(other)
            self.drop(blank & filled, f"{cause}, though {quoted(other.name)} is filled", mend)
        if len(column.take(np.flatnonzero(~blank)).labels.names) == 1:
            alike = "whose other cells are all alike, so an empty one may mean the opposite"
            self.drop(blank, f"{cause}, {alike}", mend)
        self.drop_unlabelled(blank, cause)

    def positions(self, column: Column, options: Options, role: str) -> Ints:
        """Find a column's labels among the options, setting aside those that are not."""
        places = column.labels.mapped(options.find)
        if self.hints.unlabelled and column is self.roles.gold:
            places = np.maximum(places, 0)
        blank = (places < 0) & is_missing(column, MISSING_WORDS)
        self.use(column, role, blank)
        self.drop((places < 0) & ~blank, lambda row: options.stranger(column.cell(row), role))
        return places

    def stated_rightness(self, column: Column) -> Bools:
        """Read a right-or-wrong column, setting aside the rows where it says neither."""
        said, blank = _rightness(column), is_missing(column, MISSING_WORDS)
        self.use(column, "right or wrong", blank)
        if says_wrong(column):
            self.parts[-1] += " (true means wrong)"
        neither = f"in {quoted(column.name)} is not true or false"
        self.drop((said < 0) & ~blank, lambda row: f"{quoted(column.cell(row))} {neither}")
        return np.equal(said, 1)

    def require_true_labels(self) -> None:
        """Stop if the true label is a column such as `is_error`, which the numbers do not fit."""
        gold, hints = self.roles.gold, self.hints
        if gold is None or hints.positive or hints.unlabelled or not says_wrong(gold):
            return
        if all_yes_or_no(gold.labels.names) and gold is self.table.find(gold.name):
            raise self.error(
                f"{quoted(gold.name)} seems to mark the wrong answers, and not to be the true "
                f"label. If so, say {named('correct', gold.name)}, which is read as true for a "
                "mistake. If it is the event that the model forecasts, say "
                f"{named('positive', gold.labels.names[-1])}."
            )

    def cross_check(self, correct: Bools) -> None:
        """Note where a right-or-wrong column disagrees with the labels, which win."""
        if (column := self.roles.correct) is not None and not self.hints.unlabelled:
            said = _rightness(column)
            if differing := int(np.count_nonzero((said >= 0) & (said != correct) & self.kept)):
                self.notes.append(
                    f"{quoted(column.name)} disagrees with the labels on "
                    f"{counted(differing, 'row')}; the labels were used."
                )

    def clipped(self, probabilities: Floats) -> Floats:
        """Take values that rounding pushed just past 0 or 1 as 0 or 1, and note it."""
        past = (probabilities > 1) | (probabilities < 0)
        if rows := int(np.count_nonzero(past.reshape(len(past), -1).any(axis=1) & self.kept)):
            self.notes.append(
                f"In {counted(rows, 'row')}, rounding put a probability just past 0 or 1; "
                "it was taken as 0 or 1."
            )
        return np.clip(probabilities, 0, 1) if past.any() else probabilities

    def choices(self, option_sets: Sequence[tuple[str, ...]], **arrays: Any) -> Predictions:
        """Gather all rows, as choices or the levels that they were declared to be."""
        n, text = len(self.table), self.roles.text
        type_ = QUESTION_TYPES.index("score" if self.declared == "score" else "choice")
        usual: dict[str, Any] = {"type": constant(type_, n), "option_set": constant(0, n)}
        return Predictions(
            tuple(option_sets),
            line=self.table.lines,
            kind=constant(UNKNOWN, n),
            text=None if text is None else text.strings,
            **usual | arrays,
        )

    def yes_or_no(
        self, pairs: Sequence[tuple[str, ...]], outcome: Bools, said: Bools, **arrays: Any
    ) -> Predictions:
        """Gather all rows as yes/no questions, from whether each was, and was `said` to be, yes."""
        type_ = constant(QUESTION_TYPES.index("noul"), len(self.table))
        labels = {"gold": outcome.astype(np.int64), "predicted": said.astype(np.int64)}
        return self.choices(pairs, type=type_, correct=outcome == said, **labels, **arrays)


def reading_of(table: Table, drafts: Sequence[Draft], others: list[SetAside]) -> Reading:
    """Say how a table was read: what its groups of rows share once, and then each one's own."""
    shared = [p for first in drafts[:1] for p in first.parts if all(p in d.parts for d in drafts)]
    apart = [
        f"{_TYPE_WORDS[draft.declared]} rows: {', '.join(parts)}"
        for draft in drafts
        if (parts := [part for part in draft.parts if part not in shared])
    ]
    how = "; ".join(dict.fromkeys(filter(None, [", ".join(shared), *apart]))) or "nothing usable"
    aside = [*table.unread, *others, *(row for draft in drafts for row in draft.set_aside.values())]
    return Reading(
        source=table.name,
        unit=table.unit,
        description=f"Read as {table.form}: {how}.",
        roles={name: role for draft in drafts for name, role in draft.used.items()},
        scale=drafts[0].scale if len(drafts) == 1 else None,
        options=drafts[0].options if len(drafts) == 1 else [],
        notes=list(dict.fromkeys([*table.notes, *(n for draft in drafts for n in draft.notes)])),
        set_aside=sorted(aside, key=lambda row: row.line),
    )


def require_known_order(table: Table, levels: Sequence[str]) -> None:
    """Stop where levels are words, and nothing says how they are ordered."""
    if any(np.isnan(as_number(level)) for level in levels):
        raise table.error(
            f"the order of the levels ({listed(levels)}) is not known. "
            f"List them from lowest to highest with {named('classes', [*'ABC'])}."
        )


def _rightness(column: Column) -> Ints:
    return column.labels.mapped(lambda label: {True: 1, False: 0, None: -1}[rightness(label)])


def outside_note(labels: Sequence[str], mend: str) -> str:
    """Say that rows with these true labels, one for each row, count as wrong."""
    commonest = [quoted(name) for name, _ in Counter(labels).most_common()]
    return (
        f"In {counted(len(labels), 'row')} the true label ({listed(commonest, most=3)}) is not "
        f"among the model's options, so the answer counts as wrong. {mend}"
    )
