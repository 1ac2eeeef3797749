"""Any other records, in a file too large to hold: only their plain and their named fields."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any

import polars as pl

from trueplumb.files import names
from trueplumb.files.column import NUMBERS_IN_CELLS, Column, name_key
from trueplumb.files.json_records import json_table, listed_records
from trueplumb.files.paths import getter
from trueplumb.predictions.layouts.logs.log import Log, Record, Request, Source

_LONGEST_TEXT, _START_OF_TEXT = 80, 50
_LABELS = names.PREDICTED.union(names.IDENTIFIER, *names.GOLD)


class PlainFields:
    """The fields that a table would have, less the bulky ones, as the first records show them."""

    def __init__(self, source: Source, *, keeps_scores: bool) -> None:
        records = source.first.records[:300]
        columns = json_table(listed_records(source.stream.name, records)).columns
        tops = {key.strip() for key in chain.from_iterable(records)}
        kept = [c.name for c in columns if _is_kept(c, c.name in tops, keeps_scores)]
        self.skipped = {c.name for c in columns if c.shape != "empty"}.difference(kept)
        self.inner = {name: getter(name) for name in kept if name not in tops}
        self._spellings: dict[str, str] = {}

    def leave_out(self, keys: Iterable[str]) -> None:
        """Keep nothing of these keys."""
        self.skipped.update(keys := set(keys))
        self.inner = {n: get for n, get in self.inner.items() if n.partition(".")[0] not in keys}

    def of(self, records: list[Record]) -> dict[str, list[Any]]:
        """Return the fields of some records. Keys that differ only in spelling share a column."""
        cells: dict[str, list[Any]] = {}
        for key in dict.fromkeys(chain.from_iterable(records)):
            if key in self.skipped:
                continue
            name, own = self._spellings.setdefault(_plain(key), key), [r.get(key) for r in records]
            if name != key and any(key in record and name in record for record in records):
                name = key
            if name in cells:
                own = [a if b is None else b for a, b in zip(cells[name], own, strict=True)]
            cells[name] = own
        return cells | {name: list(map(get, records)) for name, get in self.inner.items()}


@lru_cache(1_000)
def _plain(key: str) -> str:
    return plain if names.is_known(plain := name_key(key)) else key


def with_texts_cut(name: str, series: pl.Series) -> pl.Series:
    """Cut long texts, and add a digest so that equal ones still show. Labels stay whole."""
    if series.dtype != pl.String or name_key(name) in _LABELS:
        return series
    if not (is_long := series.str.len_bytes() > _LONGEST_TEXT).any():
        return series
    cut = series.str.head(_START_OF_TEXT) + "… " + series.hash().cast(pl.String)
    # Joining copies the texts, and so lets go of the long ones that they lie among.
    return cut.zip_with(is_long.fill_null(False), series) + ""


def _is_kept(column: Column, is_top: bool, keeps_scores: bool) -> bool:
    key = name_key(column.name.rpartition(".")[2])
    said = set(key.split("_"))
    if column.shape in ("text", "number", "empty"):
        return is_top or names.is_known(key) or bool(said & names.WEIGHT_WORDS)
    if column.shape in NUMBERS_IN_CELLS and keeps_scores and not said & names.NO_SCORES:
        return True
    return key in names.OPTIONS.union(*names.GOLD) and "{" not in column.sample.cell(0)


class Nested(Log):
    """Records that no tool is known to write."""

    tool = ""
    fields = ()

    def __init__(self, source: Source, request: Request) -> None:
        super().__init__(source, request)
        self.plain = PlainFields(source, keeps_scores=not request.hints.probability)

    @staticmethod
    def fits(record: Record, request: Request, /) -> bool:
        """Texts that are to be put to a model must stay whole, so there must be probabilities."""
        stating = names.NUMBER_WORDS - names.SCORE_WORDS
        states = any(stating & {*name_key(key).split("_")} for key in record)
        return bool(request.hints.probability) or (states and any("." in p for p in request.paths))

    def advice(self) -> str:
        """Give none of its own."""
        return ""

    def row(self, record: Record) -> tuple[Any, ...]:  # noqa: ARG002
        """Take no field by its meaning."""
        return ()

    def other_fields(self, records: list[Record]) -> dict[str, list[Any]]:
        """Return the plain fields."""
        return self.plain.of(records)
