"""True labels that are kept as a column of 0 and 1 for each class, beside its probability."""

from dataclasses import replace

import numpy as np
import polars as pl

from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.labels import Options, truth
from trueplumb.files.table import SetAside, Table
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.multilabel import marks, scores
from trueplumb.predictions.multilabel.columns import Pair, pairs_in
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats.arrays import Bools

# In FiveThirtyEight's tables, these tell one forecast of a contest from another.
_WHEN = frozenset({"forecast_date", "forecast_type", "period", "secs", "mins"})
_OF_A_FORECAST = _WHEN | {"party", "candidate", "projected_voteshare", "actual_voteshare"}
# A column of this name makes groups of the rows.
_CONTEST = "contest group id"
_TIE = "The model gives a tie no probability, so it counts neither way."


def recast(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Turn `p_cat, y_cat, p_dog, y_dog` into one column of labels."""
    if hints.multi_label or not (pairs := pairs_in(table, hints)):
        return None
    if len(pairs) == 1:
        return _of_one_pair(table, hints, *next(iter(pairs.items())))
    found = scores.of_columns({label: pair.score for label, pair in pairs.items()})
    outcomes = [pair.mark for pair in pairs.values()]
    values = np.column_stack([marks.of_column(column) for column in outcomes])
    if scores.are_independent(hints, found, values):
        return None
    titles = [column.name for column in found.source.columns]
    true, blank = values == 1, (values == UNKNOWN).all(axis=1)
    places = np.where(blank, -1, np.where(true.any(axis=1), true.argmax(axis=1), -2))
    classes = pl.Series([*titles, "(none of them)", None])
    gold = Column(listed((column.name for column in outcomes), most=3), classes.gather(places))
    table = replace(table, columns=[*(c for c in table.columns if c not in outcomes), gold])
    shares = np.nan_to_num(np.column_stack([column.numbers for column in outcomes]))
    unclear = (values == marks.UNCLEAR).any(axis=1) | (true.sum(axis=1) > 1)
    tied = unclear & (shares >= 0).all(axis=1) & (np.abs(shares.sum(axis=1) - 1) < 0.02)
    if hints.positive and (at := Options(found.labels).find(hints.positive)) >= 0:
        hints = replace(hints, positive=titles[at])
    hints = replace(hints, gold=gold.name, marks=(), probability=tuple(titles))
    return _without(table, outcomes, unclear, tied), hints


def _of_one_pair(table: Table, hints: Hints, label: str, pair: Pair) -> tuple[Table, Hints] | None:
    """Read `probwin` beside `probwin_outcome`, or the one of several pairs that the user named."""
    every = pairs_in(table, replace(hints, probability=())) if hints.probability else {}
    is_clear = pair.mark.key == f"{pair.score.key}_outcome" or len(every) > 1
    titled = any(column.key in tier for column in table.columns for tier in names.GOLD[:3])
    if hints.of_answer or titled or not is_clear:
        return None
    tied = pair.mark.numbers == 0.5
    if hints.positive in (None, label):
        hints = replace(hints, positive=next(filter(truth, pair.mark.labels.names), "1"))
    hints = replace(hints, gold=pair.mark.name, probability=(pair.score.name,))
    return _without(table, [pair.mark], tied, tied), hints


def _without(table: Table, outcomes: list[Column], unclear: Bools, tied: Bools) -> Table:
    """Set rows aside. A tie is no class, so no forecast can have been wrong about it."""
    where = listed(quoted(column.name) for column in outcomes)
    aside = [
        SetAside(line=line, cause=f"it is a tie, by {where}", mend=_TIE, unlabelled=True)
        if is_tie
        else SetAside(line=line, cause=f"{where} mark no one class", mend="Mark one class with 1.")
        for line, is_tie in zip(table.lines[unclear].tolist(), tied[unclear].tolist(), strict=True)
    ]
    return replace(table, unread=[*table.unread, *aside]).take(np.flatnonzero(~unclear))


def with_contests(table: Table) -> Table:
    """Tell which rows forecast one contest at different times, since they share its outcome."""
    keys = {column.key for column in table.columns}
    paired = {k for key in keys if key.endswith("_outcome") for k in (key, key[:-8])}
    facts = [c for c in table.columns if c.key not in paired | _OF_A_FORECAST and not c.fractional]
    if len(paired & keys) < 2 or keys.isdisjoint(_WHEN) or not facts or table.find(_CONTEST):
        return table
    frame = pl.DataFrame({str(at): column.labels.codes for at, column in enumerate(facts)})
    contest = frame.select(pl.struct(pl.all()).rank("dense").cast(pl.Int64)).to_series()
    if contest.n_unique() == len(table):
        return table
    note = (
        f"Rows with the same {listed(quoted(c.name) for c in facts)} forecast one outcome at "
        f"several times, so they share a {quoted(_CONTEST)}."
    )
    columns = [*table.columns, Column(_CONTEST, contest)]
    return replace(table, columns=columns, notes=(*table.notes, note))
