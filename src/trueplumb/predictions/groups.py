"""Rows that are not independent: those that share a value of a named column, an id or a text."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.labels import MISSING_WORDS
from trueplumb.files.table import Table
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.roles import holds_labels
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.spelling import named
from trueplumb.stats.arrays import Ints
from trueplumb.stats.groups import renumbered, typical_size

# A column's name, None to find the groups, or False to take every row as independent.
Grouping = str | Literal[False] | None

# Unless its name says otherwise, a column of fewer values holds categories, such as regions.
_FEWEST_UNITS = 10
# Rows that share one of these share only the lack of an id or a text.
NOBODY = sorted({"", "anonymous", "guest", "unknown", "[deleted]", "[removed]", *MISSING_WORDS})


class Groups(NamedTuple):
    """Each row's group, numbered from 0, and a sentence that says where they come from."""

    codes: Ints
    note: str


def groups_of(
    table: Table,
    grouping: Grouping,
    rows: Ints,
    *,
    text: Column | None,
    taken: Collection[str],
    copies: Ints | None = None,
) -> Groups | None:
    """Return the groups of the rows at these places; None if each stands alone.

    `taken` names the columns that have another role. Rows with counts are grouped as so many
    `copies` of them would be, and one whose copies each stand alone has the code UNKNOWN.
    """
    if grouping is False:
        return None
    if copies is not None:
        groups = groups_of(table, grouping, np.repeat(rows, copies), text=text, taken=taken)
        if groups is None:
            return None
        first = groups.codes[np.cumsum(copies) - copies]
        alone = np.bincount(groups.codes)[first] == 1
        # These get their numbers again, in order, when the copies are written out.
        alone &= first >= first[alone & (copies > 1)].min(initial=groups.codes.size)
        return groups._replace(codes=np.where(alone, UNKNOWN, first))
    if grouping is not None:
        labels = (column := table.column(grouping)).take(rows).labels
        codes = _with_blanks_apart(labels.codes)
        note = (
            f"The rows form {counted(int(codes.max()) + 1, 'group')} by {quoted(column.name)}. "
            "Only groups are taken as independent."
        )
        if blank := int(np.count_nonzero(labels.codes < 0)):
            note += f" It is empty on {counted(blank, 'row')}; each stands alone."
        return Groups(codes, note)
    coded = _candidates(table, rows, text, taken)
    sources = {column.name: codes for column, codes in coded if codes.max() < len(codes) - 1}
    if not sources:
        return None
    codes, used = _linked(sources)
    return Groups(
        codes,
        f"Rows that share their {listed(map(quoted, used))} are not taken as independent, so the "
        f"{counted(len(codes), 'row')} count as {counted(int(codes.max()) + 1, 'group')}. If they "
        f"are independent, say {named('no_group', True)}.",
    )


def _candidates(
    table: Table, rows: Ints, text: Column | None, taken: Collection[str]
) -> Iterator[tuple[Column, Ints]]:
    for column in table.columns:
        few = fewest_groups(column.key)
        if column is text:
            # Two copies of a text may differ in their case and their spaces.
            plain = column.strings.gather(rows).str.to_lowercase().str.replace_all(r"\s+", " ")
            codes = _codes(plain.str.strip_chars())
            # A question or a prompt that every row has is the instruction.
            if codes.any() or column.key in names.TEXT[0]:
                yield column, codes
        elif few and column.name not in taken and holds_labels(column):
            codes = _codes(identifiers(column).gather(rows))
            # A few dozen values in many thousand rows are categories too.
            if codes.max() + 1 >= (few if few < _FEWEST_UNITS else max(few, rows.size**0.5 / 2)):
                yield column, codes


def fewest_groups(key: str) -> int | None:
    """Return how many values make a column of this name one of groups; None if none would."""
    *rest, last = key.split("_")
    as_one_word = key.endswith("id") and key[:-2] in names.UNITS | {"q", "u"}
    of_a_unit = last in names.ID_WORDS and (not rest or rest[-1] in names.UNITS)
    if key in names.IDENTIFIER or as_one_word or of_a_unit:
        return 2
    names_a_thing = last in names.ID_WORDS or last in names.SOURCES
    if key in names.UNITS or (names_a_thing and names.NO_UNITS.isdisjoint(rest)):
        return _FEWEST_UNITS
    return None


def identifiers(column: Column) -> pl.Series:
    """Return a column's cells as whole numbers, or else as text."""
    return column.values if column.values.dtype.is_integer() else column.strings.str.strip_chars()


def _codes(values: pl.Series) -> Ints:
    if values.n_unique() == len(values):
        return np.arange(len(values))
    if values.dtype == pl.String:
        values = values.set(values.str.to_lowercase().is_in(NOBODY).fill_null(True), None)
    return _with_blanks_apart(values.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy())


def _with_blanks_apart(codes: Ints) -> Ints:
    return renumbered(np.where(codes < 0, codes.max() + 1 + np.arange(codes.size), codes))


def first_places(values: Iterable[Hashable]) -> Ints:
    """Code each value by the place where it first stands. None is equal to nothing."""
    first: dict[Hashable, int] = {}
    return np.array([at if v is None else first.setdefault(v, at) for at, v in enumerate(values)])


def joined_groups(sources: Sequence[Ints]) -> Ints:
    """Number the groups of rows that share a code in any source, through any chain of others."""
    from scipy import sparse

    n = len(sources[0])
    first_rows = [np.unique(codes, return_index=True)[1][renumbered(codes)] for codes in sources]
    ends = np.tile(np.arange(n), len(sources)), np.concatenate(first_rows)
    links = sparse.coo_array((np.ones(ends[0].size), ends), shape=(n, n))
    joined: Ints = sparse.csgraph.connected_components(links, directed=False)[1].astype(np.int64)
    return joined


def _linked(sources: dict[str, Ints]) -> tuple[Ints, list[str]]:
    """Join the groups that share a row, or else take the column of the largest groups.

    A text such as "thanks" stands in most conversations, and would chain them all into one.
    """
    sizes = {name: typical_size(np.bincount(codes)) for name, codes in sources.items()}
    coarsest = max(sizes, key=sizes.__getitem__)
    if len(sources) > 1:
        joined = joined_groups(list(sources.values()))
        if typical_size(np.bincount(joined)) <= 2 * sizes[coarsest]:
            return joined, list(sources)
    return sources[coarsest], [coarsest]
