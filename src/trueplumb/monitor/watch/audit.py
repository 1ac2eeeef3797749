"""Draw rows at random for an audit sheet, and know them again when they come back."""

import json
import math
import zlib

import numpy as np

from trueplumb.files.column import Column
from trueplumb.files.table import Table
from trueplumb.monitor.logs.rows import Piece
from trueplumb.monitor.watch.record import UNKNOWN, USED, Record, Rows
from trueplumb.monitor.watch.store import LOG, SAMPLE, Store
from trueplumb.stats.arrays import Bools, Floats, Ints

ROW = "trueplumb:row"
# Rows that have a label cost nothing to draw. So many are drawn for each on the sheet, at most.
_SPARE = 20
_DRAWS_KEPT = 30


def lacks_label(rows: Rows) -> Bools:
    """Mark the rows that a label would tell more about."""
    return np.asarray(((rows["use"] == USED) & (rows["right"] < 0)).any(axis=1))


class Draw:
    """A simple random sample of one call's new rows, gathered as the pieces pass.

    Labelled rows are drawn like any other, since having a label may depend on the outcome.
    """

    def __init__(self, store: Store, wanted: int, seed: int) -> None:
        self._store, self._wanted, self.start = store, wanted, store.record.rows
        self._rng = np.random.default_rng([seed, self.start, *store.record.name.encode()])
        self._lots: Floats = np.zeros(0)
        self._rows: list[tuple[int, Table, int]] = []
        self.unlabelled = 0

    def offer(self, piece: Piece, at: Ints) -> None:
        """Consider those of a table's rows that are about to be added, in that order."""
        if not (most := self._wanted * _SPARE):
            return
        lots = self._rng.random(at.size)
        best = np.argpartition(lots, most)[:most] if lots.size > most else np.arange(lots.size)
        shown = [
            c.take(at[best]) for c in piece.table.columns if c.name not in piece.labels.columns
        ]
        table, first = Table("", "", shown, best), self._store.record.rows
        rows = [*self._rows, *((first + int(own), table, n) for n, own in enumerate(best))]
        lots = np.append(self._lots, lots[best])
        order = np.argsort(lots)[:most]
        self._lots, self._rows = lots[order], [rows[own] for own in order]

    def finish(self) -> None:
        """Add the sample to the watch, and its unlabelled rows to the sheet."""
        store, record = self._store, self._store.record
        if not self._rows or (record.sampled_from is None and not self.unlabelled):
            return
        n = record.rows - self.start
        count = min(math.ceil(n * self._wanted / max(self.unlabelled, n / _SPARE)), n)
        drawn = sorted(self._rows[:count], key=lambda row: row[0])
        places = np.array([place for place, *_ in drawn])
        rows = store.take(LOG, places)
        rows["link"] = record.sampled + np.arange(places.size)
        store.put(LOG, places, rows, stale=False)
        rows["link"] = places
        rows["weight"] *= n / places.size
        store.append(SAMPLE, rows)
        if record.sampled_from is None or record.sampled_to < self.start:
            record.sampled_from = self.start
        record.sampled_to = record.rows
        draw = 1 + (store.one("SELECT max(draw) FROM sheet") or 0)
        for at in np.flatnonzero(lacks_label(rows)):
            place, table, row = drawn[at]
            cells = {ROW: f"r{place + 1}-{_seal(record, rows['check'][at]):08x}"}
            cells |= {column.name: column.cell(row) for column in table.columns}
            cells |= dict.fromkeys(_to_fill(record, rows[at : at + 1]), "")
            store.run("INSERT INTO sheet VALUES (?, ?, ?)", place, draw, json.dumps(cells))
        store.run("DELETE FROM sheet WHERE draw <= ?", draw - _DRAWS_KEPT)


def _to_fill(record: Record, row: Rows) -> list[str]:
    if "label" in record.rules[0]:
        return [f"true_{rule['label']}" for rule in record.rules]
    return ["true_label" if (row["said"] >= 0).any() else "correct"]


def _seal(record: Record, check: Ints) -> Ints:
    return check ^ np.uint32(zlib.crc32(record.name.encode()))


def sheet_rows(store: Store) -> list[list[str]]:
    """Return a header and the rows of the latest draw that still lacks labels, or nothing."""
    query = "SELECT cells FROM sheet WHERE draw = (SELECT max(draw) FROM sheet) ORDER BY place"
    rows = [json.loads(cells) for (cells,) in store.run(query)]
    header = list(dict.fromkeys(title for row in rows for title in row))
    return [header, *([row.get(title, "") for title in header] for row in rows)] if rows else []


def places_on_sheet(store: Store, tokens: Column) -> Ints:
    """Return the place in the log of each row of a sheet; -1 if it is not of this watch."""
    parts = tokens.strings.str.to_lowercase().str.extract_groups(r"r(\d{1,15})-([0-9a-f]{8})")
    places = parts.struct[0].str.to_integer().fill_null(0).to_numpy() - 1
    seals = parts.struct[1].str.to_integer(base=16).fill_null(-1).to_numpy()
    at = np.flatnonzero((places >= 0) & (places < store.record.rows))
    at = at[_seal(store.record, store.take(LOG, places[at])["check"]) == seals[at]]
    return np.where(np.isin(np.arange(places.size), at), places, UNKNOWN)
