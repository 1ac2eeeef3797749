"""The rows' weights: their column, whether they are counts, and the correction to a base rate.

A count says that a row was seen so many times, and adds evidence. A sampling weight says how much
of the population a row stands for, and adds none. Whole numbers can be either, so they are counts
only on the user's word, or in a table that is plainly a tally.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Protocol, Self

import numpy as np
import polars as pl

from trueplumb.errors import InputError, UsageError
from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.labels import truth
from trueplumb.files.table import Reading, Table
from trueplumb.phrases import counted, listed, percent, quoted
from trueplumb.predictions.declarations import plain_weights, says_counts, weight_like
from trueplumb.predictions.hints import NONE, Hints
from trueplumb.predictions.rows import COUNT, UNKNOWN, WEIGHT, Predictions, distinct
from trueplumb.questions import QUESTION_TYPES
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.weights import are_equal

# Counted rows are written out in memory, with a probability for each of their classes.
MOST_ROWS, _MOST_CELLS = 10_000_000, 100_000_000
# The cube of a share of the heaviest weight must not vanish.
_LIGHTEST = 1e-30
# NumPy samples without replacement from fewer rows than this.
_MOST_TO_DEAL = 10**9
# Two files may hold the same weights to different numbers of digits.
_DIGITS_LOST = 1e-3
_ALL_EQUAL = (
    "The weights in {} are all equal. If some kind of row had less chance of being drawn, none "
    "came, and no verdict covers that kind."
)


class WeightOptions(Protocol):
    """The options that bear on weights."""

    weight: str | None
    weights_are: Literal["sampling", "counts"] | None
    base_rate: float | None
    limit: int | None
    by: tuple[str, ...]
    signal: tuple[str, ...]


@dataclass(frozen=True)
class Weights:
    """The name of any column of weights, and those of all the columns that look like one."""

    name: str | None
    hidden: tuple[str, ...]
    are_counts: bool
    base_rate: float | None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, table: Table, hints: Hints, options: WeightOptions, rng: np.random.Generator
    ) -> tuple[Self | None, Table]:
        """Find the weights, and return them with the table less its rows of weight 0."""
        taken = [hints.gold, hints.predicted, hints.correct, hints.text, *hints.probability]
        taken += options.signal
        if options.weight == NONE and options.weights_are is None:
            features = tuple(c.name for c in weight_like(table, taken))
            return cls(None, features, False, options.base_rate), table
        column = _column(table, options, hints.labels_weight, taken)
        if column is None:
            return cls(None, (), False, options.base_rate) if options.base_rate else None, table
        values, lacking = _numbers(table, column), [row.weight for row in table.unanswered]
        every = np.append(values, np.array(lacking, np.float64))
        whole = bool((every % 1 == 0)[np.isfinite(every)].all())
        are_counts = options.weights_are == "counts" or (
            options.weights_are is None and whole and says_counts(column)
        )
        notes = [_how_read(column, options, are_counts=are_counts, whole=whole)]
        if zeros := int(np.count_nonzero(every == 0)):
            notes.append(f"A weight of 0 leaves out {counted(zeros, 'row')}.")
        if are_counts:
            every = _counts(table, column, every, options.limit, rng, notes)
        else:
            if are_equal(every[every > 0]) and not zeros:
                notes = [_ALL_EQUAL.format(quoted(column.name))]
            every = np.where(every == 0, 0, np.maximum(every / np.nanmax(every), _LIGHTEST))
        values, rest = np.split(every, [len(table)])
        read = replace(column, values=pl.Series(values))
        others = zip(table.unanswered, rest.tolist(), strict=True)
        table = replace(
            table,
            columns=[read if c is column else c for c in table.columns],
            unanswered=[row.model_copy(update={"weight": w}) for row, w in others if w != 0],
        )
        hidden = {column.name, *(c.name for c in weight_like(table, taken))}
        weights = cls(column.name, tuple(hidden), are_counts, options.base_rate, (" ".join(notes),))
        return weights, table.take(np.flatnonzero(values != 0))

    def copies(self, table: Table, rows: Ints) -> Ints | None:
        """Return how many rows each of those at these places counts as, if there are counts."""
        if self.name is None or not self.are_counts:
            return None
        return np.nan_to_num(table.column(self.name).numbers[rows], nan=1).astype(np.int64)

    def attached(self, rows: Predictions, table: Table, reading: Reading) -> Predictions:
        """Add the weights to the context of the table's rows, and to the unscored ones."""
        n, unscored = len(rows), rows.unscored
        lines = rows.line if unscored is None else np.append(rows.line, unscored["line"])
        places = np.searchsorted(table.lines, lines).clip(max=len(table) - 1)
        places[table.lines[places] != lines] = -1
        given = self._given(table, lines, places, n)
        reading.notes += self.notes
        if self.name is not None:
            reading.roles[self.name] = "weight"
        columns: dict[str, np.ndarray] = {COUNT: given.astype(np.int64)} if self.are_counts else {}
        weight = np.ones(given.size) if self.are_counts else given
        if self.base_rate is not None:
            weight = weight * _to_base_rate(self.base_rate, rows, given, table, places, reading)
        if not are_equal(weight):
            columns[WEIGHT] = weight
        if self.are_counts:
            width = 1 if rows.distribution is None else rows.distribution.shape[1]
            _require_room(table, given.sum(), min(MOST_ROWS, _MOST_CELLS // width))
        if not (added := pl.DataFrame(columns)).width:
            return rows
        context = added.head(n) if rows.context is None else rows.context.hstack(added.head(n))
        unscored = None if unscored is None else unscored.hstack(added.slice(n))
        return replace(rows, context=context, unscored=unscored)

    def _given(self, table: Table, lines: Ints, places: Ints, scored: int) -> Floats:
        """An unscored row whose weight is not known counts as the heaviest."""
        if self.name is None:
            return np.ones(lines.size)
        given = np.where(places < 0, np.nan, table.column(self.name).numbers[places])
        if (missing := np.flatnonzero(np.isnan(given[:scored]))).size:
            more = f", nor on {counted(missing.size - 1, 'more row')}" if missing.size > 1 else ""
            raise InputError(
                f"{table.name}, {table.unit} {lines[missing[0]]}: there is no number in "
                f"{quoted(self.name)}{more}. Give each labelled row its weight, or 0 to leave it "
                "out."
            )
        lacking = {row.line: row.weight for row in table.unanswered}
        given[places < 0] = [lacking.get(line, np.nan) for line in lines[places < 0].tolist()]
        return np.where(np.isnan(given), np.nanmax(given), given)


def _column(
    table: Table, options: WeightOptions, joined: str | None, taken: list[str | None]
) -> Column | None:
    if options.weight is not None:
        column = table.column(joined or options.weight)
        if column in map(table.find, filter(None, taken)):
            raise table.error(f"{quoted(column.name)} has another role. Name a column of weights.")
        return column
    found = [table.column(joined)] if joined else []
    found += (weight_like if options.weights_are else plain_weights)(table, taken)
    # What the rows are sliced by describes them, unless its name leaves no doubt.
    found = [c for c in found if c not in map(table.find, options.by) or "_" in c.key]
    for other in found[1:]:
        if (np.abs(other.numbers - found[0].numbers) > _DIGITS_LOST * found[0].numbers).any():
            raise table.error(
                f"{listed(quoted(c.name) for c in found)} each seem to weight the rows, and they "
                f"differ. Name the one to use, as in {named('weight', found[0].name)}."
            )
    if options.weights_are and not found:
        raise table.error(
            f"{named('weights_are')} is about a column of weights, and none was found. "
            f"{table.listing()} Name it with {named('weight', 'COLUMN')}."
        )
    return found[0] if found else None


def _numbers(table: Table, column: Column) -> Floats:
    """Read the weights, with NaN where there is none."""
    is_mask = column.values.dtype == pl.Boolean
    values = column.values.cast(pl.Float64).to_numpy() if is_mask else column.numbers
    for row in np.flatnonzero((values < 0) | np.isinf(values))[:1].tolist():
        raise _fault(table, column, row, "is no weight. Give a finite number of 0 or more")
    if any(row.weight < 0 or row.weight == np.inf for row in table.unanswered):
        raise table.error(f"{quoted(column.name)} must hold finite numbers of 0 or more.")
    if column.values.dtype == pl.String:
        _require_plain_digits(table, column, values)
    if not (values > 0).any():
        raise table.error(f"{quoted(column.name)} has no number above 0. Give each row one weight.")
    return values


def _require_plain_digits(table: Table, column: Column, values: Floats) -> None:
    """Stop at separators of thousands, which may pass for a decimal comma or point."""

    def matching(pattern: str) -> Bools:
        return column.values.str.contains(pattern).fill_null(False).to_numpy()

    doubtful = np.isnan(values) & matching(r"\d")
    for mark, digits in ((",", r"\d{3}"), (r"\.", r"\d\d0")):
        marked, start = matching(mark), rf"^\s*[1-9]\d{{0,2}}{mark}"
        if (marked == matching(start + r"\d{3}\s*$")).all() and (~marked & (values > 0)).any():
            doubtful |= matching(start + digits)
    for row in np.flatnonzero(doubtful)[:1].tolist():
        raise _fault(
            table, column, row, "is not a plain number. Write it without separators of thousands"
        )


def _fault(table: Table, column: Column, row: int, cause: str) -> InputError:
    where = f"{table.name}, {table.unit} {table.lines[row]}"
    return InputError(f"{where}: {quoted(column.cell(row))} in {quoted(column.name)} {cause}.")


def _how_read(column: Column, options: WeightOptions, *, are_counts: bool, whole: bool) -> str:
    name = quoted(column.name)
    if are_counts:
        said = f"Each row is repeated as often as {name} says."
        other = f" If it undoes an uneven sample instead, say {named('weights_are', 'sampling')}."
    else:
        said = f"{name} is read as sampling weights."
        other = f" If it counts rows that were each seen, say {named('weights_are', 'counts')}."
    if options.weights_are is not None:
        return said
    if options.weight is None and "_" not in column.key:
        return f"{said} If it is a feature, say {named('weight', NONE)}."
    return said + other if whole else said


def _counts(
    table: Table,
    column: Column,
    counts: Floats,
    limit: int | None,
    rng: np.random.Generator,
    notes: list[str],
) -> Floats:
    """Check the counts, and thin them to a random sample of `limit` of the rows that they count."""
    known = ~np.isnan(counts)
    for row in np.flatnonzero((known & (counts % 1 != 0))[: len(table)])[:1].tolist():
        cause = f"is no count. Give whole numbers, or say {named('weights_are', 'sampling')}"
        raise _fault(table, column, row, cause)
    counts = np.ceil(counts).clip(max=1e100)
    total = float(counts[known].sum())
    _require_room(table, min(total, limit or total), MOST_ROWS)
    if limit is None or limit >= total:
        notes.append(f"The counts add up to {total:,.0f}.")
        return counts
    if any(c.key in names.MODEL and c.distinct > 1 for c in table.columns):
        raise UsageError(
            f"{table.name}: {named('limit')} cannot sample counted rows of several models alike. "
            "Leave it out, or measure one model at a time."
        )
    notes.append(f"These are a random sample of {limit:,} of the {total:,.0f} rows.")
    if total <= MOST_ROWS:
        # The same sample as the rows would give if they were written out.
        owner = np.repeat(np.arange(known.sum()), counts[known].astype(np.int64))
        counts[known] = np.bincount(owner, rng.permutation(owner.size) < limit, known.sum())
    elif total < _MOST_TO_DEAL:
        counts[known] = rng.multivariate_hypergeometric(counts[known].astype(np.int64), limit)
    else:
        counts[known] = rng.multinomial(limit, counts[known] / total)
    return counts


def _require_room(table: Table, total: float, most: int) -> None:
    if total > most:
        raise table.error(
            f"its counts add up to {total:,.0f} rows, and the limit is {most:,}. Measure a random "
            f"sample of them, as with {named('limit', most // 10)}. If they are weights that undo "
            f"an uneven sample, say {named('weights_are', 'sampling')}."
        )


def _to_base_rate(
    rate: float, rows: Predictions, given: Floats, table: Table, places: Ints, reading: Reading
) -> Floats:
    """Return the factor on each row's weight that makes the share of yes the base rate."""
    gold, yes = _yes_or_no(rows, table)
    n, outcome = len(rows), np.append(gold, np.full(places.size - len(rows), UNKNOWN))
    for label in (c for c in table.columns if reading.roles.get(c.name) == "true label"):
        # An unscored row's label means what it does in the scored rows.
        codes = np.where(places < 0, -1, label.labels.codes[places])
        meaning = np.full(len(label.labels.names) + 1, -1)
        meaning[codes[:n]] = gold
        outcome[n:] = np.where(codes[n:] < 0, -1, meaning[codes[n:]])
    totals = np.bincount(outcome + 1, given, 3)[1:]
    if not totals.all():
        raise table.error(
            f"{named('base_rate')} needs both yes and no rows, and these are all "
            f"{'yes' if totals[1] else 'no'}. Add rows of the other kind."
        )
    factors = np.maximum([1 - rate, rate], _LIGHTEST) * totals.sum() / totals
    share = totals[1] / totals.sum()
    reading.notes.append(
        f"The outcome {quoted(yes)} makes up {percent(share)} of these rows, and is weighted to "
        f"{100 * rate:.10g}%."
    )
    return np.asarray(np.append(factors, factors.max())[outcome])


def _yes_or_no(rows: Predictions, table: Table) -> tuple[Ints, str]:
    """Return 1 for each row that is a yes, and the name of yes. Two classes may be 0 and 1."""
    if rows.truths is None and distinct(rows.type) == [QUESTION_TYPES.index("noul")]:
        yeses = {rows.option_sets[at][1] for at in distinct(rows.option_set)}
        return rows.gold, yeses.pop() if len(yeses) == 1 else "yes"
    classes, gold = rows.names(rows.gold)
    meanings = [truth(name) for name in classes]
    if rows.truths is None and meanings in ([False, True], [True, False]) and gold.min() >= 0:
        return np.array(meanings, np.int64)[gold], classes[meanings.index(True)]
    fix = f"Say which class is yes with {named('positive', 'CLASS')}, or give"
    raise table.error(
        f"{named('base_rate')} is the share of yes in one yes/no question, and these rows are not "
        f"that. {fix if rows.truths is None else 'Give'} each row a weight with "
        f"{named('weight', 'COLUMN')}."
    )


def weighted_alike(sides: Mapping[str, Predictions]) -> dict[str, Predictions]:
    """Require that paired rows have the same weights, and put each side's in the first's unit."""
    (first, ours), *others = sides.items()
    alike = {first: ours}
    for name, theirs in others:
        ratio = _or_ones(ours, WEIGHT) / _or_ones(theirs, WEIGHT)
        unit = float(np.median(ratio))
        differ = _or_ones(ours, COUNT) != _or_ones(theirs, COUNT)
        if (differ := differ | (abs(ratio / unit - 1) > _DIGITS_LOST)).any():
            raise InputError(
                f"{first} and {name} give {counted(int(differ.sum()), 'row')} different weights, "
                f"starting at {ours.line[differ.argmax()]}, and a paired test needs one weighting. "
                f"Measure the same rows in both, with the same {named('weight')} or "
                f"{named('base_rate')}."
            )
        if (lost := theirs.unscored) is not None and WEIGHT in lost.columns:
            lost = lost.with_columns(pl.col(WEIGHT) * unit)
        alike[name] = replace(theirs, unscored=lost)
    return alike


def right_by_weight(answered: Predictions, failed: Predictions) -> float:
    """Return how many of all these rows the right answers stand for."""
    ours, theirs = (_or_ones(rows, WEIGHT) * _or_ones(rows, COUNT) for rows in (answered, failed))
    total = float(ours.sum() + theirs.sum())
    return float(ours @ answered.correct) * ((ours.size + theirs.size) / total) if total else 0.0


def _or_ones(rows: Predictions, name: str) -> np.ndarray:
    return np.ones(len(rows)) if (column := rows.column(name)) is None else column.to_numpy()
