"""Columns that describe the rows: an id, slices, groups, signals and a second model's answers."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import polars as pl

from trueplumb.errors import UsageError
from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.labels import in_order, label_key, rightness
from trueplumb.files.table import Reading, Sieve, Table
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions import layouts
from trueplumb.predictions.declarations import declared_types, identifier, unique_columns
from trueplumb.predictions.groups import Grouping, groups_of, identifiers
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.probabilities.source import Evidence
from trueplumb.predictions.roles import find_roles, relabelled
from trueplumb.predictions.rows import (
    BY,
    GROUP,
    TRUTH,
    UNKNOWN,
    Predictions,
    constant,
    unscored_frame,
)
from trueplumb.predictions.weights import Weights
from trueplumb.stats.arrays import Ints

# The names of the context's columns.
ID = "id"
KEY = "key:"
SIGNAL = "signal:"
SECOND_ANSWER = "second_answer"
SECOND_RIGHT = "second_right"

MOST_SLICES = 200
MOST_MODELS = 12
# With no id, columns of unique values may pair the rows. Only their digests are kept.
_KEYS = 2
_MOST_HASHED = 1_000_000
_TRUTH_ROLES = ("true label", "right or wrong")
_BLANK = "(blank)"
# A column of more different numbers than this is cut into ranges.
_FEW_NUMBERS = 20
_RANGE_ENDS = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Context:
    """The columns that the user named: to slice by, to group by, to escalate to, to rank by."""

    by: tuple[str, ...] = ()
    group: Grouping = None
    second: str | None = None
    signals: tuple[str, ...] = ()
    # A policy's slices: the ends of a column's ranges, or none where each value is a slice.
    ends: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    weights: Weights | None = None

    def with_a_signal(self, table: Table, hints: Hints) -> Hints:
        """Measure the first signal that is a probability, where the table has no other."""
        signals = [table.column(name) for name in self.signals]
        for column in (c for c in signals if c.shape != "number"):
            raise table.error(
                f"{quoted(column.name)} does not hold a number a row, so it is no signal. Write a "
                "number for each, higher or lower as the answer is surer."
            )
        if not signals or hints.probability:
            return hints
        rest, hinted = layouts.recast(self.hidden_from(table, hints), hints)
        roles = find_roles(rest, hinted)
        if (pick := layouts.pick(rest, roles, hinted)) and pick.source.why is not Evidence.IN_RANGE:
            return hints
        shares = (c for c in signals if np.nanmin(c.numbers) >= 0 and np.nanmax(c.numbers) <= 1)
        if (first := next(shares, None)) is None:
            return hints
        answered = roles.predicted is not None or roles.correct is not None
        return replace(hints, probability=(first.name,), of_answer=answered)

    def hidden_from(self, table: Table, hints: Hints) -> Table:
        """Return the table without these columns, so that none is taken for a label."""
        if not (columns := self._columns(table)):
            return table
        hinted = [table.find(name) for name in (hints.predicted, hints.text, *hints.probability)]
        second = table.find(self.second)
        needed = names.PREDICTED | names.TYPE | names.IDENTIFIER | names.CONFIDENCE_WORDS
        needed = needed.union(*names.TEXT, names.PROBABILITY_WORDS)
        signals = [table.column(name) for name in self.signals]
        spare = (c for c in columns if c in signals or c.key not in needed)
        hidden = [*(c for c in spare if c not in hinted), *filter(None, [second])]
        rest = replace(table, columns=[c for c in table.columns if c not in hidden])
        if truth := next((c for c in hidden if _holds_the_truth(c, table, rest, hints)), None):
            raise UsageError(
                f"{table.name}: {quoted(truth.name)} holds the truth. Even a perfect model looks "
                "dishonest on rows that were picked by their outcome, so name a column that is "
                "known before the answer is. Each predicted class is checked anyway."
            )
        return rest

    def attached(
        self, rows: Predictions, table: Table, reading: Reading, *, pairable: bool = True
    ) -> Predictions:
        """Return rows of the table with their context, and with the rows that are unscored.

        Rows that will never be paired with another model's need no digests.
        """
        unscored = _unscored_lines(table, reading, len(rows))
        known = unscored[np.isin(unscored, table.lines)] if unscored.size else unscored
        lines = np.append(rows.line, known) if known.size else rows.line
        context = self._read(table, lines, reading, pairable=pairable)
        rows = replace(rows, context=None if context is None else context.head(len(rows)))
        if unscored.size:
            # A line that could not be read at all may be of any type, slice and group.
            broken = np.setdiff1d(unscored, known)
            types = declared_types(Sieve(table))[np.searchsorted(table.lines, known)]
            theirs = None if context is None else context.slice(len(rows))
            frames = [
                unscored_frame(known, types, theirs).hstack(_truths(rows, table, reading, known)),
                unscored_frame(broken, constant(UNKNOWN, broken.size), None),
            ]
            rows = replace(rows, unscored=pl.concat(frames, how="diagonal"))
        return rows if self.weights is None else self.weights.attached(rows, table, reading)

    def _read(
        self, whole: Table, lines: Ints, reading: Reading, *, pairable: bool
    ) -> pl.DataFrame | None:
        notes, ids = reading.notes, identifier(whole)
        if (by_whom := whole.find("labelled_by")) and "model" in by_whom.labels.names:
            notes.append(
                f"By {quoted(by_whom.name)}, rows are model-labelled, so the verdicts are against "
                "a model's labels."
            )
        hashed = pairable and ids is None and len(whole) <= _MOST_HASHED
        keys = {c.key: c for c in unique_columns(whole)[:_KEYS]} if hashed else {}
        free = [c for c in whole.columns if reading.roles.get(c.name, "text") == "text"]
        if not free and self == Context():
            return None
        every = lines is whole.lines
        rows = np.arange(len(whole)) if every else np.searchsorted(whole.lines, lines)

        def cut(column: Column) -> Column:
            return column if every else column.take(rows)

        series = [] if ids is None else [identifiers(cut(ids)).alias(ID)]
        series += [pl.Series(KEY + k, digests(cut(c).strings), pl.UInt64) for k, c in keys.items()]
        taken = {*reading.roles, *(column.name for column in self._columns(whole))}
        by = [cut(column) for column in dict.fromkeys(map(whole.column, self.by))]
        apart = _crossed([cut(c) for c in free if c.name in whole.apart])
        if apart is not None and apart.name not in taken:
            by.append(apart)
            notes.append(
                f"Each {apart.name} of the log ({listed(apart.labels.names, most=3)}) is measured "
                "on its own too."
            )
        taken.update(whole.apart)
        for column in (cut(c) for c in free if c.key in names.MODEL and c.name not in taken):
            # A good model could hide a bad one.
            if 1 < len(models := column.labels.names) <= MOST_MODELS:
                by.append(column)
                notes.append(
                    f"The rows come from several models ({listed(models, most=3)}), so each gets a "
                    f"verdict too. To pool them, take out the column {quoted(column.name)}."
                )
        ends = {whole.column(name).name: own for name, own in self.ends.items()}
        copies = None if self.weights is None else self.weights.copies(whole, rows)
        series += [
            _slices(c, whole, notes, ends.get(c.name), copies).alias(BY + c.name) for c in by
        ]
        text = next((c for c in free if reading.roles.get(c.name) == "text"), None)
        if groups := groups_of(whole, self.group, rows, text=text, taken=taken, copies=copies):
            notes.append(groups.note)
            series.append(pl.Series(GROUP, groups.codes))
        if self.second is not None:
            series.append(_second(cut(whole.column(self.second)), notes))
        stated = [c for c in whole.columns if reading.roles.get(c.name) == "probability"]
        lone = stated if self.signals and [c.shape for c in stated] == ["number"] else []
        for column in dict.fromkeys([*lone, *map(whole.column, self.signals)]):
            series.append(pl.Series(SIGNAL + column.name, cut(column).numbers))
        return pl.DataFrame(series) if series else None

    def _columns(self, table: Table) -> list[Column]:
        titles = (*self.by, self.group, self.second, *self.signals)
        titles += () if self.weights is None else self.weights.hidden
        return [table.column(name) for name in titles if name]


def _crossed(columns: list[Column]) -> Column | None:
    """Join the columns that vary, since one model's faults on two tasks could cancel."""
    varied = [column for column in columns if len(column.labels.names) > 1]
    if len(varied) < 2:
        return next(iter(varied), None)
    cells = pl.concat_str(
        [c.strings.alias(c.name) for c in varied], separator=": ", ignore_nulls=True
    )
    return Column(" and ".join(c.name for c in varied), pl.select(cells).to_series())


def _unscored_lines(table: Table, reading: Reading, scored: int) -> Ints:
    """List the rows set aside for more than a missing label; a sample, if the scored ones are."""
    lines = np.array([row.line for row in reading.set_aside if not row.unlabelled], np.int64)
    truths = [c.labels.codes for c in table.columns if reading.roles.get(c.name) in _TRUTH_ROLES]
    for at in (0, -1) if lines.size and not table.tool else ():
        # The first or the last line may hold totals, if no other shares its label.
        alone = all(c[at] < 0 or np.count_nonzero(c == c[at]) == 1 for c in truths)
        lines = np.setdiff1d(lines, [table.lines[at]] if alone else [])
    usable = len(table) + len(table.unread) - len(reading.set_aside)
    count = math.ceil(lines.size * scored / max(usable, scored))
    return lines[np.linspace(0, lines.size - 1, count).astype(np.int64)]


def _truths(rows: Predictions, table: Table, reading: Reading, lines: Ints) -> list[pl.Series]:
    """An unscored row's label means the one class that it does in the scored rows."""
    labels = [c.labels.codes for c in table.columns if reading.roles.get(c.name) == "true label"]
    if len(labels) != 1:
        return []
    ours, theirs = (labels[0][np.searchsorted(table.lines, own)] for own in (rows.line, lines))
    pairs = pl.DataFrame([pl.Series("code", ours), rows.true_names()]).unique()
    meaning = dict(pairs.unique("code", keep="none").filter(pl.col("code") >= 0).iter_rows())
    return [pl.Series(TRUTH, [meaning.get(code) for code in theirs.tolist()], pl.String)]


def digests(values: pl.Series) -> list[int]:
    """Return a number for each value that is the same in every version, and hides the value."""
    texts = values.cast(pl.String).fill_null("").str.strip_chars()
    return [int.from_bytes(hashlib.blake2b(t.encode(), digest_size=6).digest()) for t in texts]


def _holds_the_truth(column: Column, table: Table, rest: Table, hints: Hints) -> bool:
    stated = map(table.find, (hints.gold, hints.correct))
    if column in stated or column.key in names.CORRECT | names.GOLD[0]:
        return True
    left = find_roles(rest, hints)
    return left.gold is left.correct is None and any(column.key in tier for tier in names.GOLD)


def _slices(
    column: Column,
    table: Table,
    notes: list[str],
    fixed: tuple[float, ...] | None,
    copies: Ints | None,
) -> pl.Series:
    # A log's tasks and models cannot be merged.
    of_log = bool(table.tool) and column.name.partition(" and ")[0] in table.apart
    few = _FEW_NUMBERS if column.fractional else MOST_SLICES // 4
    fixed = () if of_log else fixed
    if fixed or (fixed is None and column.shape == "number" and column.distinct > few):
        notes.append(f"{quoted(column.name)} holds many numbers, so its slices are ranges of them.")
        numbers, known = column.numbers, np.isfinite(column.numbers)
        seen = numbers[known] if copies is None else np.repeat(numbers[known], copies[known])
        ends = np.unique(fixed or np.quantile(seen, _RANGE_ENDS, method="lower"))
        at = [f"{end:.10g}" for end in ends]
        # A policy keeps the ends as they are printed.
        ends = np.array([float(end) for end in at])
        between = (f"over {low}, up to {high}" for low, high in pairwise(at))
        shown = order = [f"up to {at[0]}", *between, f"over {at[-1]}"]
        codes = np.where(known, np.searchsorted(ends, numbers), -1)
    else:
        labels, codes = column.labels, column.labels.codes
        spelling = {label_key(name): name for name, _ in reversed(labels.counts().most_common())}
        shown, order = [spelling[label_key(n)] for n in labels.names], in_order(spelling.values())
    if len(order) > MOST_SLICES and not of_log:
        raise table.error(
            f"{quoted(column.name)} has {len(order):,} different values, and the limit for "
            f"slices is {MOST_SLICES}. Merge the rare ones, or use it as the group instead."
        )
    ordered = pl.Enum(list(dict.fromkeys([*order, _BLANK])))
    return pl.Series([*shown, _BLANK], dtype=ordered).gather(codes)


def _second(column: Column, notes: list[str]) -> pl.Series:
    labels = column.labels
    if blank := int(np.count_nonzero(labels.codes < 0)):
        notes.append(
            f"{quoted(column.name)} is empty on {counted(blank, 'row')}; each counts as a mistake "
            "of the second model."
        )
    if column.words & names.CORRECT and all(rightness(n) is not None for n in labels.names):
        return pl.Series(SECOND_RIGHT, labels.mapped(lambda name: int(bool(rightness(name)))) == 1)
    return relabelled(column).alias(SECOND_ANSWER)
