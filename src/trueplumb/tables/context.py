"""Columns that describe the rows: an id, slices, groups, and a second model's answers."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from trueplumb.errors import UsageError
from trueplumb.phrases import counted, quoted
from trueplumb.stats.arrays import Ints
from trueplumb.tables import names
from trueplumb.tables.column import Column
from trueplumb.tables.declared import identifier, unique_columns
from trueplumb.tables.hints import Hints
from trueplumb.tables.labels import in_order, label_key, rightness
from trueplumb.tables.roles import find_roles, words
from trueplumb.tables.table import Table

# The names of the context's columns.
ID = "id"
KEY = "key:"
GROUP = "group"
BY = "by:"
SECOND_ANSWER = "second_answer"
SECOND_RIGHT = "second_right"

MOST_SLICES = 200
# With no id, columns of unique values may pair the rows. Only their digests are kept.
_KEYS = 2
_MOST_HASHED = 1_000_000
_BLANK = "(blank)"
# A column of more different numbers than this is cut into ranges.
_FEW_NUMBERS = 20
_RANGES = 5


@dataclass(frozen=True)
class Context:
    """The columns that the user named: to slice by, to group by, and to escalate to."""

    by: tuple[str, ...] = ()
    group: str | None = None
    second: str | None = None

    def hidden_from(self, table: Table, hints: Hints) -> Table:
        """Return the table without these columns, so that none is taken for a label."""
        named = [table.column(n) for n in (*self.by, self.group, self.second) if n is not None]
        if not named:
            return table
        own = [table.find(n or "") for n in (hints.predicted, hints.text, *hints.probability)]
        second = table.find(self.second or "")
        needed = names.PREDICTED | names.TYPE | names.IDENTIFIER | names.CONFIDENCE_WORDS
        needed = needed.union(*names.TEXT, names.PROBABILITY_WORDS)
        hidden = [c for c in named if c is second or (c not in own and c.key not in needed)]
        rest = replace(table, columns=[c for c in table.columns if c not in hidden])
        for column in hidden:
            if _holds_the_truth(column, table, rest, hints):
                raise UsageError(
                    f"{table.name}: {quoted(column.name)} holds the truth. Even a perfect model "
                    "looks dishonest on rows that were picked by their outcome, so name a column "
                    "that is known before the answer is. Each predicted class is checked anyway."
                )
        return rest

    def hidden_where_present(self, table: Table) -> Table:
        """Return another table of the same kind without the second model's answers."""
        second = table.find(self.second or "")
        return replace(table, columns=[column for column in table.columns if column is not second])

    def read(
        self, table: Table, lines: Ints, notes: list[str], *, pairable: bool = True
    ) -> pl.DataFrame | None:
        """Return the context of the rows that start on these lines; None if there is none.

        Rows that will never be paired with another model's need no digests.
        """
        ids = identifier(table)
        hashed = pairable and ids is None and len(table) <= _MOST_HASHED
        keys = unique_columns(table)[:_KEYS] if hashed else []
        if ids is None and not keys and self == Context():
            return None
        rows = (
            np.arange(len(table)) if lines is table.lines else np.searchsorted(table.lines, lines)
        )
        found = [] if ids is None else [_identifiers(ids).gather(rows).alias(ID)]
        found += [
            pl.Series(KEY + c.key, digests(c.take(rows).strings), pl.UInt64)
            for c in {c.key: c for c in keys}.values()
        ]
        for column in dict.fromkeys(map(table.column, self.by)):
            found.append(_slices(column.take(rows), table, notes).alias(BY + column.name))
        if self.group is not None:
            found.append(_groups(table.column(self.group).take(rows), notes))
        if self.second is not None:
            found.append(_second(table.column(self.second).take(rows), notes))
        return pl.DataFrame(found)


def digests(values: pl.Series) -> list[int]:
    """Return a number for each value that is the same in every version, and hides the value."""
    texts = values.cast(pl.String).fill_null("").str.strip_chars()
    return [int.from_bytes(hashlib.blake2b(t.encode(), digest_size=6).digest()) for t in texts]


def _holds_the_truth(column: Column, table: Table, rest: Table, hints: Hints) -> bool:
    if column in (table.find(hints.gold or ""), table.find(hints.correct or "")):
        return True
    if column.key in names.CORRECT | names.GOLD[0]:
        return True
    left = find_roles(rest, hints)
    return left.gold is left.correct is None and any(column.key in tier for tier in names.GOLD)


def _identifiers(column: Column) -> pl.Series:
    values = column.values
    return values if values.dtype.is_integer() else column.strings.str.strip_chars()


def _slices(column: Column, table: Table, notes: list[str]) -> pl.Series:
    few = _FEW_NUMBERS if column.fractional else MOST_SLICES // 4
    if column.shape == "number" and column.values.n_unique() > few:
        notes.append(f"{quoted(column.name)} holds many numbers, so its slices are ranges of them.")
        return _ranges(column)
    labels = column.labels
    spelling: dict[str, str] = {}
    for name, _ in labels.counts().most_common():
        spelling.setdefault(label_key(name), name)
    if len(spelling) > MOST_SLICES:
        raise table.error(
            f"{quoted(column.name)} has {len(spelling):,} different values, and the limit for "
            f"slices is {MOST_SLICES}. Merge the rare ones, or use it as the group instead."
        )
    shown = [*(spelling[label_key(name)] for name in labels.names), _BLANK]
    return _ordered(shown, labels.codes, [*in_order(spelling.values()), _BLANK])


def _ranges(column: Column) -> pl.Series:
    numbers = column.numbers
    known = np.isfinite(numbers)
    ends = np.unique(np.quantile(numbers[known], np.arange(1, _RANGES) / _RANGES, method="lower"))
    shown = [f"up to {ends[0]:.10g}", *(f"over {end:.10g}" for end in ends)]
    shown[1:-1] = [
        f"{start}, up to {end:.10g}" for start, end in zip(shown[1:], ends[1:], strict=False)
    ]
    shown.append(_BLANK)
    return _ordered(shown, np.where(known, np.searchsorted(ends, numbers), -1), shown)


def _ordered(shown: list[str], codes: Ints, order: list[str]) -> pl.Series:
    return pl.Series(shown, dtype=pl.Enum(list(dict.fromkeys(order)))).gather(codes)


def _groups(column: Column, notes: list[str]) -> pl.Series:
    codes, count = column.labels.codes.copy(), len(column.labels.names)
    if blank := int(np.count_nonzero(codes < 0)):
        codes[codes < 0] = count + np.arange(blank)
        notes.append(
            f"{quoted(column.name)} is empty on {counted(blank, 'row')}; each stands alone."
        )
    notes.append(
        f"The rows form {counted(count + blank, 'group')} by {quoted(column.name)}. Only groups "
        "are taken as independent."
    )
    return pl.Series(GROUP, codes)


def _second(column: Column, notes: list[str]) -> pl.Series:
    labels = column.labels
    if blank := int(np.count_nonzero(labels.codes < 0)):
        notes.append(
            f"{quoted(column.name)} is empty on {counted(blank, 'row')}; each counts as a mistake "
            "of the second model."
        )
    if words(column) & names.CORRECT and all(rightness(n) is not None for n in labels.names):
        return pl.Series(SECOND_RIGHT, labels.mapped(lambda name: int(bool(rightness(name)))) == 1)
    return pl.Series(SECOND_ANSWER, [*labels.names, None], pl.String).gather(labels.codes)
