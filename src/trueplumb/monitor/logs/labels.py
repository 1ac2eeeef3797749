"""The true labels in a log, or in a file of their own, in the terms of each of a policy's rules."""

import difflib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from trueplumb import policy
from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import Column, name_key
from trueplumb.files.labels import SURELY_MISSING, label_key, rightness, truth
from trueplumb.files.table import Table
from trueplumb.monitor.watch.record import UNKNOWN, USED, Rows, code_of
from trueplumb.phrases import counted, listed, quoted
from trueplumb.policy import Rule
from trueplumb.predictions import layouts
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.multilabel import marks
from trueplumb.predictions.multilabel.search import truth_columns
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.roles import Roles, find_roles, without_ignored
from trueplumb.production.tables import with_unread
from trueplumb.spelling import named
from trueplumb.stats.arrays import Amounts, Bools

_MARK_WORDS = names.GOLD_WORDS | {"y", "is", "has"}
# In a log, a column of one of these names may as well hold the model's answer, or a feature.
_VAGUE = names.GOLD[3]
_FEW_LABELS = 10


class Labels(NamedTuple):
    """As (rows, rules): the code of each true class, and whether each answer was right."""

    truth: Amounts
    right: Amounts
    columns: tuple[str, ...] = ()

    @classmethod
    def blank(cls, n: int, rules: int) -> Self:
        """Return no labels."""
        return cls(np.full((n, rules), UNKNOWN, "<i4"), np.full((n, rules), UNKNOWN, "<i4"))

    @property
    def given(self) -> Bools:
        """Which rows have a label."""
        return np.asarray(((self.truth >= 0) | (self.right >= 0)).any(axis=1))

    def take(self, rows: Amounts) -> "Labels":
        """Return those of some rows."""
        return Labels(self.truth[rows], self.right[rows], self.columns)

    def settled(self, rows: Rows, rules: list[Rule]) -> "Labels":
        """Complete each from the other, by the model's answers."""
        said, used = rows["said"], rows["use"] == USED
        compared = np.where((self.truth >= 0) & (said >= 0), self.truth == said, UNKNOWN)
        right = np.where(self.right >= 0, self.right, compared)
        of_two = [rule["type"] == "noul" and not _has_others(rule) for rule in rules]
        implied = np.where(right == 1, said, np.where((right == 0) & of_two, 1 - said, UNKNOWN))
        true = np.where(self.truth >= 0, self.truth, implied)
        return Labels(np.where(used, true, UNKNOWN), np.where(used, right, UNKNOWN), self.columns)


def labels_in(
    table: Table, rules: list[Rule], hints: Hints, notes: list[str], said: Amounts | None = None
) -> Labels:
    """Read a table's labels. A log comes with the model's answers, as `said`."""
    labels = Labels.blank(len(table), len(rules))
    if "label" in rules[0]:
        return _of_several(table, rules, hints, labels)
    plain, hinted = (table, hints) if said is None else layouts.recast(table, hints)
    if len(plain) < len(table):
        # A layout may set rows aside, such as games that ended in a tie.
        plain = with_unread(replace(plain, unread=[]), table.lines)
    roles = find_roles(plain, hinted)
    gold, correct = roles.gold, roles.correct
    if gold is correct is None:
        gold = _unnamed(roles, rules, hints.probability, is_log=said is not None)
    if correct is not None and not hints.gold:
        verdicts = correct.labels.mapped(lambda name: _code(rightness(name)))
        labels.right[:] = verdicts[:, None]
        _note_odd(correct, verdicts, "say neither right nor wrong", notes)
    if gold is not None and not hints.correct:
        gold = without_ignored(gold)
        labels.truth[:] = np.column_stack([_codes(rule, gold) for rule in rules])
        is_vague = said is not None and not hints.gold and gold.key in _VAGUE
        fits = _fits(labels.truth, rules, gold, said)
        if not fits and said is not None:
            fits = _as_calibration_reads(table, rules, hints, labels)
        if is_vague and (not fits or np.array_equal(labels.truth, np.asarray(said))):
            labels.truth[:] = UNKNOWN
            notes.append(
                f"{quoted(gold.name)} was not taken for the true label. If it is, say "
                f"{named('gold', gold.name)}."
            )
            gold = None
        elif not fits and correct is None:
            raise _strangers(table, gold, rules[0])
        elif not fits:
            labels.truth[:] = UNKNOWN
        else:
            _note_odd(gold, labels.truth.max(axis=1), "are none of the policy's classes", notes)
    return labels._replace(columns=tuple(c.name for c in (gold, correct) if c is not None))


def _unnamed(
    roles: Roles, rules: list[Rule], numbers: Collection[str], *, is_log: bool
) -> Column | None:
    """Find labels under a name of their own. In a log, a column of yes and no may be a feature."""
    if not is_log and len(roles.rest) == 1:
        return roles.rest[0]
    classes = [name for rule in rules for name in policy.offered(rule)]
    words = {w for name in (*numbers, *classes) for w in name_key(name).split("_")}
    words = (words - names.NUMBER_WORDS - {"is", "not"}) | names.GOLD_WORDS
    found = [
        c
        for c in roles.unnamed_labels()
        if c.words <= words | {"is", "has", "was"} or c.words & names.GOLD_WORDS
    ]
    return found[0] if len(found) == 1 else None


def _has_others(rule: Rule) -> bool:
    """Say whether a yes/no rule is about one class of many."""
    return len(policy.offered(rule)) > 2 or rule["classes"][0] == f"not {rule['classes'][1]}"


def _code(meaning: bool | None) -> int:
    return UNKNOWN if meaning is None else int(meaning)


def _codes(rule: Rule, column: Column) -> Amounts:
    """A true class that the model cannot answer is a mistake, unless it looks like a slip."""
    classes, offered = rule["classes"], policy.offered(rule)
    are_numbered = any(name.lstrip("-").isdecimal() for name in offered)

    def code(name: str) -> int:
        if classes and (at := code_of(rule, name)) >= 0:
            return at
        if label_key(name) in SURELY_MISSING:
            return UNKNOWN
        if not classes:
            return code_of(rule, name)
        if name.isdecimal() and int(name) < len(offered) and not are_numbered:
            return max(code_of(rule, offered[int(name)]), 0)
        if rule["type"] == "noul" and not are_numbered and (meaning := truth(name)) is not None:
            return int(meaning)
        if not are_numbered and difflib.get_close_matches(name[:80], classes[:200], 1, 0.8):
            return UNKNOWN
        return len(classes) if rule["type"] != "noul" else 0 if _has_others(rule) else UNKNOWN

    return column.labels.mapped(code)


def _filled(column: Column) -> Bools:
    return np.asarray(column.labels.mapped(lambda n: label_key(n) not in SURELY_MISSING) > 0)


def _fits(true: Amounts, rules: list[Rule], column: Column, said: Amounts | None) -> bool:
    """Say whether labels are spelt as the policy's classes, or else as the answers, are."""
    filled = _filled(column)
    if filled.sum() < _FEW_LABELS:
        return True
    for at, rule in enumerate(rules):
        codes = true[filled, at]
        if rule["classes"] and ((codes >= 0) & (codes < len(rule["classes"]))).mean() > 0.2:
            return True
        if not rule["classes"] and (said is None or np.isin(codes, said[:, at]).any()):
            return True
    return False


def _as_calibration_reads(table: Table, rules: list[Rule], hints: Hints, labels: Labels) -> bool:
    """Take labels that only their layout gives a meaning, such as places among a row's options."""
    with suppress(InputError):
        rows, _ = read_predictions(table, hints)
        if rows.correct.any():
            at, (known, gold) = np.searchsorted(table.lines, rows.line), rows.names(rows.gold)
            labels.truth[:], labels.right[at] = UNKNOWN, rows.correct[:, None]
            for number, rule in enumerate(rules):
                codes = np.array([*(code_of(rule, name) for name in known), UNKNOWN])
                labels.truth[at, number] = codes[gold]
            return True
    return False


def _strangers(table: Table, column: Column, rule: Rule) -> InputError:
    ours = f"the classes {listed(rule['classes'])}" if rule["classes"] else "the model's answers"
    return table.error(
        f"the labels in {quoted(column.name)}, such as {listed(column.labels.names, most=3)}, are "
        f"not spelt as {ours} are. Spell them alike, or name another column with {named('gold')}."
    )


def _note_odd(column: Column, codes: Amounts, fault: str, notes: list[str]) -> None:
    if (odd := np.flatnonzero(_filled(column) & (codes < 0))).size:
        notes.append(
            f"Taken as missing, since they {fault}: {counted(odd.size, 'label')} in "
            f"{quoted(column.name)}, such as {quoted(column.cell(odd[0]))}."
        )


def _of_several(table: Table, rules: list[Rule], hints: Hints, labels: Labels) -> Labels:
    """Read a column of yes and no for each label, or one that lists the true labels."""
    wanted = [rule["label"] for rule in rules]
    free = [c for c in table.columns if c.name not in hints.probability and not c.fractional]
    if hints.gold and table.find(hints.gold) is None:
        free = [table.column(name) for name in hints.gold.split(",")]
        hints = replace(hints, gold=None)
    found = {}
    for at, words in enumerate(set(name_key(label).split("_")) for label in wanted):
        if own := [c for c in free if words <= c.words <= words | _MARK_WORDS]:
            found[at] = own[0].name
            labels.truth[:, at] = marks.of_column(own[0]).clip(UNKNOWN)
    if (hints.gold or not found) and (lists := truth_columns(table, hints)):
        column = lists[0]
        values = marks.indicators(column, len(wanted))
        values = marks.of_names(column, wanted).values if values is None else values
        # In a log, an empty cell is a label that has not come.
        labels.truth[:] = np.where(
            column.blank[:, None], UNKNOWN, values[:, : len(wanted)].clip(UNKNOWN)
        )
        found = {0: column.name}
    return labels._replace(columns=tuple(found.values()))
